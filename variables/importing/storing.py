"""The values and the history of an import, on their way to `entries.store`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain
from zoneinfo import ZoneInfo

from variables import archives, entries, heads
from variables.access import Actor
from variables.entries import Status, Write
from variables.errors import Invalid, quoted
from variables.evidence import Evidence
from variables.formats.records import Number, Place
from variables.formats.spelling import Spelling
from variables.importing.conflicts import Claim, settle
from variables.importing.gathering import Series
from variables.importing.ordering import in_order, newest_first, rank_of
from variables.importing.plans import Item, Options, Plan
from variables.importing.repeated_hour import Dated, Misplaced
from variables.importing.spool import RUN_ROWS, Row, Spool
from variables.importing.subjects import Subject
from variables.models import Act, Context, Variable
from variables.reading import Origin
from variables.records import Persistence
from variables.types import equal, why_unfit
from variables.wording import MASK, Why, counted, shortened


def _unfit(subject: Subject, place: Place, error: Invalid, *, discreet: bool = False) -> Invalid:
    why = why_unfit(subject.definition.type, error, hidden=discreet or subject.definition.secret)
    return place.invalid(f"{subject.qualified} is of the type {subject.definition.type}. {why}", **error.details)


def _shown(subject: Subject, value: str | None) -> str:
    return "no value" if value is None else MASK if subject.definition.secret else shortened(value) or "empty"


class Storer:
    def __init__(self, actor: Actor, options: Options, spellings: dict[str, Spelling], plan: Plan) -> None:
        self.actor, self.options, self.spellings, self.plan = actor, options, spellings, plan
        # The plan's counts of values and history, by project id and context.
        self.written: dict[int, dict[Context, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        self.store: Callable[[Iterable[Write]], entries.Stored] = (
            entries.Rehearsal(actor, Act.IMPORT, options.reason, None).store
            if options.dry_run
            else partial(entries.store, actor, act=Act.IMPORT, reason=options.reason)
        )

    def values(self, subjects: list[Subject]) -> None:
        wanted = [each for subject in subjects if subject.values for each in self._wanted(subject)]
        writes = (Write(s.variable_id, c.pk, claim.value, where=str(claim.place)) for s, c, claim in wanted)
        outcomes = self.store(writes).outcomes
        for subject, context, claim in wanted:
            before = subject.current.get(context.pk)
            if outcomes[subject.variable_id, context.pk].status == Status.UNCHANGED:
                self.plan.unchanged("value")
                continue
            action = "change" if before and before.version else "create"
            self.written[subject.project.pk][context][f"value {action}"] += 1
            if self.plan.tally(action, "value"):
                was = f"{_shown(subject, before.clear)} → " if before and before.version else ""
                detail = was + _shown(subject, claim.value)
                self.plan.items.append(Item(action, "value", subject.qualified, context.name, detail, str(claim.place)))

    def _wanted(self, subject: Subject) -> Iterator[tuple[Subject, Context, Claim]]:
        claims: dict[int, tuple[Context, list[Claim]]] = {}
        for context, record in subject.values:
            try:
                value = self.spellings[record.place.file].value(subject.definition.type, record.value)
            except Invalid as error:
                raise _unfit(subject, record.place, error) from None
            if value is not None:
                claims.setdefault(context.pk, (context, []))[1].append(Claim(value, record.place))
        for context, said in claims.values():
            verdict = settle(said, self.options.prefer)
            if verdict.outcome:
                secret = subject.definition.secret
                self.plan.conflict(verdict.shown(subject.qualified, "value", context.name, secret=secret))
            if verdict.taken and self._needs_storing(subject, context, verdict.taken):
                yield subject, context, verdict.taken

    def _needs_storing(self, subject: Subject, context: Context, claim: Claim) -> bool:
        definition, now = subject.definition, subject.current.get(context.pk)
        # An export gives a default as a value, and taking it back must not pin it.
        by_default = now is not None and now.origin == Origin.DEFAULT and not subject.series
        # It also has values that the actor may only read, such as GLOBAL's.
        repeated = now is not None and now.clear == claim.value and not self.actor.can_write(now.project_id, context)
        if repeated or (by_default and equal(definition.type, definition.default, claim.value)):
            self.plan.unchanged("value")
            return False
        if definition.constant or definition.persistence == Persistence.NON_PERSISTENT:
            why = f"It is {'a constant' if definition.constant else 'non-persistent'}, so it stores no value."
            self.plan.add(Item("skip", "value", subject.qualified, context.name, why, str(claim.place)))
            return False
        return True

    def history(self, subjects: list[Subject], spool: Spool, progress: Callable[[int], None]) -> None:
        streams = {
            series.number: _Stream(subject, context, series, self.spellings[series.place.file], self.options)
            for subject in subjects
            for context, series in subject.series
        }
        misplaced: Misplaced = defaultdict(set)
        stored = self.store(in_order(_dated(streams, spool, progress), misplaced))
        if not self.options.dry_run:
            for key, head in heads.lock(misplaced).items():
                archives.hide(self.actor, Variable.objects.get(pk=head.variable_id), head, misplaced[key], Why.MOVED)
        self.plan.unchanged("history", stored.counts[Status.UNCHANGED])
        for subject in subjects:
            for context, file in {context: series.place.file for context, series in subject.series}.items():
                key = (subject.variable_id, context.pk)
                if new := stored.added.get(key, 0):
                    self.written[subject.project.pk][context]["history create"] += new
                    detail = counted(new, "entry", "entries")
                    self.plan.add(Item("create", "history", subject.qualified, context.name, detail, file, new))
        for stream in streams.values():
            for item in stream.skipped():
                self.plan.add(item)


class _Stream:
    """Turns the rows of one series into writes."""

    def __init__(
        self, subject: Subject, context: Context, series: Series, spelling: Spelling, options: Options
    ) -> None:
        self.subject, self.context, self.series, self.spelling = subject, context, series, spelling
        self.key = (subject.variable_id, context.pk)
        self.table = (series.place.file, series.place.unit)
        self.type = subject.definition.type
        self.origin = series.origin or options.origin
        zone = options.timezone or context.timezone
        self.zone = UTC if zone == "UTC" else ZoneInfo(zone)  # The built-in one needs no converting.
        self.unfit = self.bad = 0
        self.first_fault = ""
        self.mirrored = options.mirrored
        # No wrong zone explains a later time.
        self.latest = datetime.now(UTC) + timedelta(days=2)

    def write(self, row: Row) -> Write | None:
        try:
            return self._write(row)
        except Invalid as error:
            if not self.mirrored or "ambiguous" in error.details:
                raise
            self.bad, self.first_fault = self.bad + 1, self.first_fault or error.message
            return None

    def _write(self, row: Row) -> Write | None:
        _, line, text, time, source_key, actor = row
        file, _, unit = self.series.place
        try:
            value = self.spelling.value(self.type, Number(text) if self.series.numbers else text)
        except Invalid as error:
            # A tool keeps rows from before a change of type, and they must not block every import.
            if self.series.type in ("", self.type) or "ambiguous" in error.details:
                # A mirror's report is read by people who may have no role in this variable's project.
                raise _unfit(self.subject, Place(file, line, unit), error, discreet=self.mirrored) from None
            self.unfit += 1
            return None
        try:
            if not 1000 <= (at := self.spelling.moment(time)).year < 9000:
                raise Invalid(f"{quoted(time)} is outside the years 1000 to 8999.")
        except Invalid as error:
            raise Place(file, line, unit).invalid(error.message, **error.details) from None
        if at.tzinfo is None:
            at = datetime.combine(at, at.time(), self.zone)  # several times quicker than replace()
        if self.mirrored and at > self.latest:
            raise Place(file, line, unit).invalid(f"{quoted(time)} is in the future.")
        where = f"{file}, {unit} {line}" if line else file
        evidence = Evidence(at, self.origin, source_key, actor, self.mirrored, rank_of(source_key))
        return Write(*self.key, value, None, evidence, where)

    def skipped(self) -> Iterator[Item]:
        item = partial(Item, "skip", "history", self.subject.qualified, self.context.name)
        if self.unfit:
            why = f"{self.unfit:,} of its rows are {self.series.type}, and do not fit its type, {self.type}."
            yield item(why, self.series.place.file, self.unfit)
        if self.bad:
            why = f"{self.bad:,} of its rows cannot be stored. {self.first_fault}"
            yield item(why, self.series.place.file, self.bad)


def _dated(streams: dict[int, _Stream], spool: Spool, progress: Callable[[int], None]) -> Iterator[Dated]:
    rows: Iterable[Row] = spool
    if backward := newest_first({n: (each.table, each.key, each.spelling) for n, each in streams.items()}, spool):
        rows = chain(
            (row for row in spool if row[0] not in backward), (row for row in reversed(spool) if row[0] in backward)
        )
    for done, row in enumerate(rows):
        if done % RUN_ROWS == 0:
            progress(done)
        # A series has no stream where its context is skipped.
        if (stream := streams.get(row[0])) and (write := stream.write(row)) and write.evidence:
            yield stream.table, write, write.evidence
