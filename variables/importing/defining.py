"""What an import makes of each variable's definition."""

from collections import defaultdict
from typing import Any

from variables import definitions, effects
from variables.access import Actor
from variables.credentials import holds_credential, looks_like_credential, names_credential
from variables.errors import Invalid, Problem
from variables.formats.spelling import Spelling, clues, type_shown_by
from variables.importing.conflicts import Claim, settle
from variables.importing.plans import Item, Options, Plan, placed
from variables.importing.subjects import Subject
from variables.revisions import Change
from variables.types import MAX_ALPHANUMERIC, TEXTUAL, Type, converted, why_unfit
from variables.wording import MASK, shortened

Spec = dict[str, Any]


def choose_type(subject: Subject, options: Options) -> str:
    """The type comes first, since it decides how the variable's values and default are read."""
    type = subject.definition.type
    if claims := _claims(subject, "type"):
        taken = settle(claims, options.prefer).taken
        type = taken.value if taken else type
    elif subject.existing is None:
        type = _implied_type(subject)
    if type not in Type.__members__.values():
        with placed(subject.place):
            subject.definition.changed({"type": type})
    return Type.TEXT if type == Type.ALPHANUMERIC and _has_long_text(subject) else type


def _claims(subject: Subject, field: str) -> list[Claim]:
    return [Claim(r.fields[field], r.place, r.changed_at) for r in subject.stated if field in r.fields]


def _implied_type(subject: Subject) -> str:
    for record in subject.implied:
        type = record.fields.get("type")
        if type and all(converted(type, value.value) for _, value in subject.values if value.value):
            return str(type)
    # One value says too little of its type. A history does, and only a number or a date gets a chart.
    if not subject.series or names_credential(subject.name):
        return Type.ALPHANUMERIC
    if len(held := {series.type for _, series in subject.series if series.type}) == 1:
        return held.pop()
    seen = 0
    for _, series in subject.series:
        seen |= series.value_clues
    for _, value in subject.values:
        seen |= clues(value.value or "")
    return type_shown_by(seen)


def _texts(subject: Subject) -> list[str]:
    texts = [record.value for _, record in subject.values]
    texts += [record.fields.get("default") for record in subject.stated + subject.implied]
    return [text for text in texts if text]


def _has_long_text(subject: Subject) -> bool:
    in_history = any(type_shown_by(series.value_clues) == Type.TEXT for _, series in subject.series)
    return in_history or any(len(text) > MAX_ALPHANUMERIC for text in _texts(subject))


def _is_secret(subject: Subject) -> bool:
    """An import never clears the flag, and sets it again only when it brings something new."""
    records = subject.stated + subject.implied
    if subject.definition.secret or any(_says_secret(record.fields.get("secret")) for record in records):
        return True
    if subject.type not in TEXTUAL:
        return False
    if any(series.credential for _, series in subject.series):
        return True
    same_default = all(claim.value == subject.definition.default for claim in _claims(subject, "default"))
    if subject.existing and same_default and subject.holds(subject.current):
        return False
    return looks_like_credential(subject.name) or any(map(holds_credential, _texts(subject)))


def _says_secret(flag: Any) -> bool:
    return bool(flag) and converted(Type.BOOLEAN, str(flag)) != "false"


class Definer:
    def __init__(self, actor: Actor, options: Options, spellings: dict[str, Spelling], plan: Plan) -> None:
        self.actor, self.options, self.spellings, self.plan = actor, options, spellings, plan

    def define(self, subjects: list[Subject]) -> None:
        groups: dict[tuple[int, str, bool], list[tuple[Subject, Spec]]] = defaultdict(list)
        for subject in subjects:
            spec = self._spec(subject)
            if self._may_change(subject, spec):
                # A mirror only follows its repository, and nobody reads a plan first.
                if subject.existing and spec and not self.options.owner:
                    for effect in effects.in_words(self.actor, subject.existing, spec):
                        self.plan.note(subject.place, effect.text)
                owned = subject.stated or (subject.existing and subject.existing.owner)
                owner = self.options.owner if owned else ""
                groups[subject.project.pk, owner, self._is_orphan(subject)].append((subject, spec))
        # Projects are locked in one order, so that two imports do not deadlock.
        for (_, owner, orphan), members in sorted(groups.items()):
            self._define_group(members, owner, orphan)

    def _spec(self, subject: Subject) -> Spec:
        spec: Spec = {} if subject.type == subject.definition.type else {"type": subject.type}
        secret = _is_secret(subject)
        claims = self._implied_claims(subject)
        for field in dict.fromkeys(field for record in subject.stated for field in record.fields):
            claims[field] = _claims(subject, field)
        claims.pop("secret", None)
        for field, said in claims.items():
            if field == "default":
                said = [self._read_default(subject, claim, secret) for claim in said]
            verdict = settle(said, self.options.prefer)
            if verdict.outcome:
                self.plan.conflict(verdict.shown(subject.qualified, field, secret=secret and field == "default"))
            if verdict.taken and field != "type":
                spec[field] = verdict.taken.value
        return spec | {"secret": True} if secret else spec

    def _implied_claims(self, subject: Subject) -> dict[str, list[Claim]]:
        if not subject.implied or subject.existing or _claims(subject, "type"):
            return {}
        record = subject.implied[0]
        return {field: [Claim(value, record.place)] for field, value in record.fields.items()}

    def _read_default(self, subject: Subject, claim: Claim, secret: bool) -> Claim:
        try:
            return claim._replace(value=self.spellings[claim.place.file].value(subject.type, claim.value))
        except Invalid as error:
            if len({other.value for other in _claims(subject, "type")}) > 1:
                return claim  # It belongs to a rival type, which the plan shows.
            why = why_unfit(subject.type, error, hidden=secret)
            raise claim.place.invalid(f"the default of {subject.qualified} is wrong. {why}") from None

    def _is_orphan(self, subject: Subject) -> bool:
        if subject.stated:
            return False
        outlived = any(series.orphan_if_unknown for _, series in subject.series)
        if subject.existing is None:
            return outlived
        return subject.existing.orphan or (outlived and subject.existing.owner == self.options.owner != "")

    def _may_change(self, subject: Subject, spec: Spec) -> bool:
        owner = subject.existing.owner if subject.existing else ""
        if owner in ("", self.options.owner):
            return True
        with placed(subject.place):
            if subject.definition.changed(spec) == subject.definition:
                self.plan.unchanged("variable")
                return False
        why = f"The mirror {owner} owns its definition."
        self.plan.add(Item("skip", "variable", subject.qualified, detail=why, place=str(subject.place)))
        return False

    def _define_group(self, members: list[tuple[Subject, Spec]], owner: str, orphan: bool) -> None:
        specs = {subject.name: spec for subject, spec in members}
        project, reason = members[0][0].project, self.options.reason
        try:
            changes = definitions.define(self.actor, project, specs, reason=reason, owner=owner, orphan=orphan)
        except Problem as problem:
            for subject, _ in members:
                if subject.name == problem.details.get("variable"):
                    raise problem.at(f"{subject.place}, {subject.qualified}") from None
            raise
        for (subject, _), change in zip(members, changes, strict=True):
            subject.variable_id, subject.definition = change.variable_id, change.after
            if change.action == "unchanged":
                self.plan.unchanged("variable")
            elif self.plan.tally(action := "create" if change.action == "created" else "change", "variable"):
                detail = _summary(change) if action == "create" else _differences(change)
                self.plan.items.append(Item(action, "variable", subject.qualified, "", detail, str(subject.place)))


def _shown(change: Change, value: Any, field: str) -> str:
    if value is None or value == "":
        return "none" if value is None or field != "default" else "empty"
    if field == "default" and change.after.secret:
        return MASK
    return str(value).lower() if isinstance(value, bool) else shortened(str(value))


_ORPHAN = "orphan: its tool no longer defines it"


def _summary(change: Change) -> str:
    after = change.after
    parts = [after.type, after.persistence, "secret" * after.secret, "refresh query" * bool(after.refresh_sql)]
    if after.default is not None:
        parts.append(f"default {_shown(change, after.default, 'default')}")
    return ", ".join(filter(None, [*parts, _ORPHAN * change.orphan]))


def _differences(change: Change) -> str:
    parts = [
        f"{field.replace('_', ' ')}: {_shown(change, getattr(change.before, field), field)} → "
        f"{_shown(change, getattr(change.after, field), field)}"
        for field in change.fields
    ]
    if change.old and change.old.orphan != change.orphan:
        parts.append(_ORPHAN if change.orphan else "defined again")
    if change.old and change.old.owner != change.owner:
        parts.append(f"owned by the mirror {change.owner}")
    return "; ".join(parts)
