"""The one function that writes entries, for every route and in bulk."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from variables import approvals, audit, heads, reasons, types, watermarks
from variables.access import Actor
from variables.errors import Conflict, Invalid, Problem, Refused, quoted
from variables.evidence import Evidence, already_kept, checked_evidence, watch_mark
from variables.heads import Key, Locked
from variables.models import Act, Archive, Route
from variables.records import Persistence

BATCH = 5_000
UNKNOWN_ACTOR = "unknown"


class Write(NamedTuple):
    variable_id: int
    context_id: int
    value: str | None  # any spelling of the variable's type; None only with evidence
    if_version: int | None = None  # the current version that the writer saw, 0 for none
    evidence: Evidence | None = None
    where: str = ""  # such as "history.csv, line 7", to name it in an error


class Status(StrEnum):
    STORED = "stored"
    UNCHANGED = "unchanged"
    # Only for a run, whose work is done by now and must not fail here. `note` says why.
    NOT_STORED = "not-stored"


class Outcome(NamedTuple):
    status: Status
    head: Locked  # as the call left it
    note: str = ""


@dataclass(slots=True)
class Stored:
    counts: Counter[Status] = field(default_factory=Counter)
    # The last outcome for each (variable id, context id), so memory does not grow with a history.
    outcomes: dict[Key, Outcome] = field(default_factory=dict)
    added: Counter[Key] = field(default_factory=Counter)  # new entries


class Backwards(Refused):
    code = "watermark-backwards"


class NeedsApproval(Refused):
    code = "needs-approval"


def store(
    actor: Actor, writes: Iterable[Write], *, act: Act = Act.SET, reason: str = "", run_id: int | None = None
) -> Stored:
    """Stores all of the writes or none. Give a long history as one iterable: it is read in batches."""
    return _Writer(actor, act, reason, run_id).store(writes)


def note_regression(variable_id: int, context_id: int, lower: str) -> None:
    """Remembers that a refresh gave a mark below the stored one."""
    with transaction.atomic():
        head = heads.lock([(variable_id, context_id)])[variable_id, context_id]
        head.regress(head.value, lower)
        heads.save([head])


def check(head: Locked, write: Write, act: Act) -> str:
    """The canonical value of a write that is not evidence, or the reason why it cannot be stored."""
    if head.deleted:
        raise Refused(f"{head.variable} has been deleted.")
    if head.constant:
        raise Refused(f"{head.variable} is a constant. It has only its default, which an admin can change.")
    if head.persistence == Persistence.NON_PERSISTENT:
        raise Refused(f"{head.variable} is non-persistent, so it stores no value.")
    value = _canonical(head, write.value)
    if value is None:
        raise Invalid(f"Give a value for {head.variable}.", field="value")
    if write.if_version not in (None, head.version):
        # Of two marks from runs the greater stays, unless someone moved it back on purpose.
        seen = write.if_version or 0
        race = act == Act.RUN and head.watermark and head.rewound <= seen and not _archived(head, seen)
        if not race:
            raise _conflict(head)
    reformed = head.watermark and act == Act.RUN and watermarks.changes_form(head.type, value, head.value)
    if head.watermark and act != Act.REWIND and not reformed and head.below(value, head.value):
        raise Backwards(
            f"{head.variable} is a watermark at {head.shown(head.value)}, and {head.shown(value)} is lower. "
            "To move it back, rewind it with a reason.",
            field="value",
        )
    if act == Act.REWIND and head.type == types.Type.TIMESTAMP and head.value is not None:
        _keep_form(head, datetime.fromisoformat(value), datetime.fromisoformat(head.value))
    return value


def _keep_form(head: Locked, time: datetime, mark: datetime) -> None:
    """A database reads a time without an offset in its session's zone, so the other form may be hours away."""
    if (time.tzinfo is None) != (mark.tzinfo is None) and time.replace(tzinfo=None) != mark.replace(tzinfo=None):
        raise Invalid(
            f"{head.variable} is at {head.shown(head.value)}. Give a time {'with' if mark.tzinfo else 'without'} an "
            "offset too, or the next load could read it in another zone. "
            "To change the form, rewind to its own time in the new form.",
            field="value",
        )


def _archived(head: Locked, version: int) -> bool:
    standing = Archive.objects.filter(variable_id=head.variable_id, context_id=head.context.pk, undone_at=None)
    return standing.filter(RawSQL("%s::int <@ versions", [version], BooleanField())).exists()


def _conflict(head: Locked) -> Conflict:
    value = head.shown(head.value)
    now = f"{head.actor} stored {quoted(value)}" if value is not None else "it has no stored value now"
    return Conflict(
        f"{head.variable} has changed in {head.context.name}: {now} (version {head.version}).",
        value=value,
        version=head.version,
        actor=head.actor,
        at=head.at and head.at.isoformat(),
    )


def _canonical(head: Locked, value: str | None) -> str | None:
    try:
        return None if value is None else types.canonical(head.type, value)
    except Invalid as error:
        why = types.why_unfit(head.type, error, hidden=head.secret)
        raise Invalid(f"{head.variable} is of the type {head.type}. {why}", field="value") from None


class _Writer:
    def __init__(self, actor: Actor, act: Act, reason: str, run_id: int | None) -> None:
        self.actor, self.act, self.reason, self.run_id = actor, act, reason, run_id
        self.explained = audit.explained(actor, reason)
        self.heads: dict[Key, Locked] = {}
        self.hiders: dict[Key, reasons.Hider] = {}
        self.entries: list[dict[str, Any]] = []
        self.stored = Stored()

    def store(self, writes: Iterable[Write]) -> Stored:
        remaining = iter(writes)
        with transaction.atomic():
            for first in remaining:
                with heads.appending(self._take_entries()):
                    self._write([first, *islice(remaining, BATCH - 1)])
            self._save()
        return self.stored

    def _save(self) -> None:
        heads.save(self.heads.values(), self.entries)

    def _fetch(self, keys: set[Key]) -> dict[Key, Locked]:
        return heads.lock(keys)

    def _take_entries(self) -> list[dict[str, Any]]:
        taken, self.entries = self.entries, []
        return taken

    def _write(self, batch: list[Write]) -> None:
        self._lock({(write.variable_id, write.context_id) for write in batch} - self.heads.keys())
        evidence = []
        for write in batch:
            head = self.heads[write.variable_id, write.context_id]
            try:
                if write.evidence:
                    evidence.append((head, checked_evidence(head, write.evidence), _canonical(head, write.value)))
                else:
                    self._assign(head, write)
            except Problem as problem:
                if self.act != Act.RUN:
                    raise _placed(problem, head, write.where) from None
                self._report(head, Status.NOT_STORED, problem.message)
        if evidence:
            self._keep(evidence)

    def _lock(self, keys: set[Key]) -> None:
        locked = self._fetch(keys)
        self.heads |= locked
        for head in {(each.project_id, each.context.pk): each for each in locked.values()}.values():
            self.actor.require_write(head.project_id, head.context, self.reason)
            if self.act != Act.RUN and approvals.needed(self.actor, head.context):
                raise NeedsApproval(
                    f"Values in {head.context.name} need a second operator's approval, so set or promote them. "
                    "History can be imported only while the context does not ask for approval.",
                    context=head.context.name,
                )

    def _assign(self, head: Locked, write: Write) -> None:
        value = check(head, write, self.act)
        head.checked_at = head.now
        if self.act == Act.REWIND or not watermarks.falls_short(head.type, value, head.regressed_from):
            head.regressed_at = head.regressed_from = head.regressed_to = None
        if types.equal(head.type, value, head.value):
            self._report(head, Status.UNCHANGED)
            return
        self._append(head, value, max(head.now, head.at or head.now), self.actor.name, self.actor.route)
        if self.act == Act.REWIND:
            head.rewound = head.version

    def _keep(self, batch: list[tuple[Locked, Evidence, str | None]]) -> None:
        known = already_kept(batch)
        seen = set()
        for n, (head, evidence, value) in enumerate(batch):
            identity = (id(head), evidence.at, evidence.origin, evidence.key, value)
            if n in known or identity in seen:
                self._report(head, Status.UNCHANGED)
                continue
            seen.add(identity)
            if not head.arrivals or (head.oldest and evidence.at < head.oldest):
                head.oldest = evidence.at
            if head.watermark:
                watch_mark(head, evidence, value)
            head.checked_at = max(evidence.at, head.checked_at or evidence.at)
            self._append(head, value, evidence.at, evidence.actor or UNKNOWN_ACTOR, Route.IMPORT, evidence)

    def _append(
        self,
        head: Locked,
        value: str | None,
        at: datetime,
        actor: str,
        route: str,
        evidence: Evidence | None = None,
    ) -> None:
        rank = evidence.rank if evidence else head.rank if at == head.at else 0
        current = head.yields_to(at, rank)
        head.arrivals += 1
        head.live += 1
        self.entries.append(
            {
                "variable_id": head.variable_id,
                "context_id": head.context.pk,
                "project_id": head.project_id,
                "version": head.arrivals,
                "at": at,
                "rank": rank,
                "recorded_at": head.now,
                "value": head.at_rest(value),
                "sealed": head.secret,
                "type": head.type,
                "replaces": None if evidence else head.version or None,
                "act": self.act,
                "actor": actor,
                "route": route,
                "reason": self._reason(head, value),
                "run_id": self.run_id,
                "origin": evidence.origin if evidence else "",
                "source_key": evidence.key if evidence else "",
            }
        )
        if current:
            head.version, head.at, head.rank, head.value, head.actor = head.arrivals, at, rank, value, actor
        self.stored.added[head.variable_id, head.context.pk] += 1
        self._report(head, Status.STORED)

    def _reason(self, head: Locked, value: str | None) -> str:
        if not (head.secret and self.reason) or self.act in reasons.SHARED:
            return self.explained
        if (key := (head.variable_id, head.context.pk)) not in self.hiders:
            contexts = reasons.revealable(self.actor, head.project_id, head.context)
            self.hiders[key] = reasons.hider(head.variable_id, contexts)
        self.hiders[key].add([value])
        return self.hiders[key](self.explained)

    def _report(self, head: Locked, status: Status, note: str = "") -> None:
        self.stored.counts[status] += 1
        last = self.stored.outcomes.get(key := (head.variable_id, head.context.pk))
        if last is None or last.status is not status or note:
            self.stored.outcomes[key] = Outcome(status, head, note)


class Rehearsal(_Writer):
    """Stores for a transaction that will be rolled back, and keeps no other writer waiting.

    Its heads move only in memory, so one rehearsal must take all of the transaction's writes.
    """

    def store(self, writes: Iterable[Write]) -> Stored:
        self.stored = Stored()
        return super().store(writes)

    def _save(self) -> None:
        heads.save([], self._take_entries())

    def _fetch(self, keys: set[Key]) -> dict[Key, Locked]:
        return heads.glimpse(keys)

    def _take_entries(self) -> list[dict[str, Any]]:
        # They are inserted so that a repeated row is recognised. No real entry competes for these versions.
        return [entry | {"version": -entry["version"]} for entry in super()._take_entries()]


def _placed(problem: Problem, head: Locked, where: str) -> Problem:
    problem.details["variable"] = head.variable
    return problem.at(where) if where else problem
