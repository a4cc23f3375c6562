"""What the charts and sparklines of variables show."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from variables import reading, sql, thinning, types
from variables.access import Actor
from variables.errors import Invalid
from variables.models import Context, Head, Revision, Variable
from variables.models.entries import BY_NEWEST
from variables.records import FIELDS, Persistence
from variables.resolving import unarchived
from variables.wording import shortened

MAX_MARKS = 200
MAX_LABEL = 200
SPARK_POINTS = 24

_EARLIEST = f"""
    SELECT clock_timestamp(), min(e.at) FROM variables_head h, LATERAL (
        SELECT at FROM variables_entry e
        WHERE e.variable_id = h.variable_id AND e.context_id = h.context_id AND {unarchived("e")}
        ORDER BY at LIMIT 1
    ) e WHERE h.id = ANY(%s::bigint[])
"""
_RECENT = f"""
    SELECT h.variable_id, h.context_id, e.type, e.value FROM variables_head h, LATERAL (
        SELECT type, value, sealed, at, rank, version FROM variables_entry e
        WHERE e.variable_id = h.variable_id AND e.context_id = h.context_id AND e.at <= %(at)s
          AND {unarchived("e", "%(at)s")}
        {BY_NEWEST} LIMIT {SPARK_POINTS}
    ) e
    WHERE h.variable_id = ANY(%(variables)s::bigint[]) AND h.context_id = ANY(%(contexts)s::bigint[])
      AND h.live > 1 AND e.type = ANY(%(types)s::text[]) AND e.value IS NOT NULL AND NOT e.sealed
    ORDER BY e.at, e.rank, e.version
"""


@dataclass(frozen=True, slots=True)
class Point:
    at: datetime
    version: int
    value: str | None
    actor: str


@dataclass(slots=True)
class Series:
    context: str
    protected: bool
    thinned: bool = False
    points: list[Point] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Mark:
    at: datetime
    label: str
    major: bool = False


@dataclass(frozen=True, slots=True)
class Chart:
    kind: str  # steps, or spans for what has no order or is secret
    type: str
    since: datetime
    until: datetime
    series: list[Series]
    marks: list[Mark]


def chart(
    actor: Actor,
    variable: Variable,
    contexts: Sequence[Context],
    *,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Chart:
    """The unarchived history in these contexts, by default all of it."""
    for context in contexts:
        actor.require_read(variable.project_id, context.pk)
    heads = list(variable.heads.filter(context__in=contexts, live__gt=0))
    ids = [head.pk for head in heads]
    [(now, earliest)] = sql.rows(_EARLIEST, [ids])
    newest_only = variable.persistence == Persistence.LAST_VALUE
    if newest_only:
        earliest = min((head.at for head in heads if head.at), default=None)
    until = until or now
    start = since or min(earliest or until, until - timedelta(minutes=1))
    if start >= until:
        raise Invalid("The period must end after it begins.", field="since")
    rows = _newest(heads, until) if newest_only else thinning.thinned(ids, start, until, carry=bool(since))
    series = {context.pk: Series(context.name, context.protected) for context in contexts}
    for context_id, at, _, version, value, sealed, by, thinned in rows:
        series[context_id].points.append(Point(at, version, _label(variable, value, sealed), by))
        series[context_id].thinned |= thinned
    kind = "steps" if variable.type in types.ORDERED and not variable.secret else "spans"
    return Chart(kind, variable.type, start, until, list(series.values()), _marks(variable, contexts))


def _newest(heads: list[Head], until: datetime) -> list[Any]:
    current = (head for head in heads if head.at and head.at <= until)
    return [(h.context_id, h.at, h.rank, h.version, h.value, h.sealed, h.actor, False) for h in current]


def _label(variable: Variable, value: str | None, sealed: bool) -> str | None:
    shown = reading.shown_value(variable.pk, value, sealed, variable.secret)
    return shown and shortened(shown, MAX_LABEL)


def changed_fields(old: Revision, new: Revision) -> list[str]:
    """Which fields a revision changed, leaving out a default that was only sealed or unsealed."""
    fields = old.definition.differences(new.definition)
    return ["name"] * (old.name != new.name) + [name for name in FIELDS if name in fields]


def _marks(variable: Variable, contexts: Sequence[Context]) -> list[Mark]:
    marks = []
    for new, old in pairwise(variable.revisions.order_by("-number")[:MAX_MARKS]):
        fields = [name for name in changed_fields(old, new) if name != "description"]
        if "persistence" in fields:
            marks.append(Mark(new.at, f"Switched to {new.persistence}", major=True))
        elif fields:
            marks.append(Mark(new.at, f"{fields[0].replace('_', ' ').capitalize()} changed"))
    archives = variable.archives.filter(context__in=contexts, undone_at=None).order_by("-id")
    archived = archives.values_list("at", "context__name")[:MAX_MARKS]
    return marks + [Mark(at, f"{name} archived") for at, name in archived]


def sparklines(
    actor: Actor, variables: Sequence[Variable], contexts: Sequence[Context], at: datetime | None = None
) -> dict[tuple[int, int], list[float]]:
    """The heights of the latest values, oldest first, by (variable id, context id)."""
    drawn = {
        each.pk: each.type
        for each in variables
        if each.persistence == Persistence.HISTORIZE and not each.secret and actor.can_read(each.project_id)
    }
    params = {
        "variables": [id for id, type in drawn.items() if type in types.ORDERED],
        "contexts": [each.pk for each in contexts if actor.can_see(each.pk)],
        "types": [type.value for type in types.ORDERED],
        "at": at or datetime.max.replace(tzinfo=UTC),
    }
    heights = defaultdict(list)
    for variable_id, context_id, type, value in sql.rows(_RECENT, params):
        if type == drawn[variable_id]:
            heights[variable_id, context_id].append(_height(type, value))
    return heights


def _height(type: str, value: str) -> float:
    if type == types.Type.NUMERIC:
        return float(Decimal(value))
    moment = datetime.fromisoformat(value)
    return (moment.date() - date.min).days * 86_400 + moment.hour * 3_600 + moment.minute * 60 + moment.second
