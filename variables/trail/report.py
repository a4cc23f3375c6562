"""The report on one context for a period: who changed it, what was open, what drifted and what is unknown."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any, Generic, TypeVar

from django.db.models import Count, Exists, Max, Min, OuterRef, Q

from variables import sql
from variables.access import Actor
from variables.comparing.comparison import judge
from variables.comparing.sides import Side, counterpart
from variables.comparing.statuses import ATTENTION, Status
from variables.entries import UNKNOWN_ACTOR
from variables.findings import listing
from variables.models import Context, Finding, Route, Spell
from variables.models.audit import PEOPLE
from variables.trail import strands
from variables.trail.filters import Filters, Scope, scope_of
from variables.trail.reading import Reader, Row

T = TypeVar("T")

LISTED = 200
# Runs and imports write millions. Their entries are counted this far, and people's to the end.
COUNTED = 10_000


@dataclass(frozen=True, slots=True)
class Listed(Generic[T]):
    items: list[T]  # the first LISTED
    more: bool

    def mapped(self, change: Callable[[T], Any]) -> "Listed[Any]":
        return Listed([change(item) for item in self.items], self.more)


@dataclass(slots=True)
class Contribution:
    actor: str
    route: str
    action: str
    first_at: datetime
    last_at: datetime
    count: int = 0
    at_least: bool = False


@dataclass(frozen=True, slots=True, order=True)
class Drifted:
    variable: str
    status: Status
    accepted_by: str
    accepted_reason: str


@dataclass(slots=True)
class Gap:
    """Consecutive days on which imported values name nobody."""

    project: str
    first_day: date
    last_day: date


@dataclass(frozen=True)
class Report:
    context: Context
    against: Context | None
    since: datetime
    before: datetime
    made_at: datetime
    contributions: list[Contribution]
    manual: Listed[Row]
    definitions: Listed[Row]
    findings: Listed[Finding]
    drift: Listed[Drifted]
    gaps: Listed[Gap]


def report(
    actor: Actor,
    context: Context,
    since: datetime,
    before: datetime,
    *,
    project: str = "",
    against: Context | None = None,
) -> Report:
    """Drift is taken at the end of the period, from `against` or else the context's counterpart."""
    scope = scope_of(actor, Filters(project=project, context=context.name, since=since, before=before))
    against = against or counterpart(actor, context)
    now, found = sql.now(), strands.matching(scope)
    manual = replace(scope, filters=replace(scope.filters, people=True))
    definitions = replace(scope, filters=replace(scope.filters, context="", action="variable"))
    end = before - timedelta(microseconds=1) if before <= now else None
    return Report(
        context,
        against,
        since,
        before,
        now,
        _contributions(scope, found),
        _listed(Reader(manual).after(None, LISTED + 1)),
        _listed(Reader(definitions).after(None, LISTED + 1)),
        _listed(_open_findings(scope, since, before)),
        _listed(_drifted(scope, Side(against, end), Side(context, end)) if against else []),
        _listed(_gaps(scope, found, context)),
    )


def _listed(items: list[T]) -> Listed[T]:
    return Listed(items[:LISTED], len(items) > LISTED)


_CONTRIBUTIONS = f"""
    SELECT s.actor, s.route, 'value.' || s.act,
           (SELECT min(at) FROM variables_entry e WHERE {strands.WITHIN}),
           (SELECT max(at) FROM variables_entry e WHERE {strands.WITHIN}),
           (SELECT count(*) FROM (
                SELECT FROM variables_entry e WHERE {strands.WITHIN} ORDER BY at
                LIMIT CASE WHEN s.route <> ALL(%(people)s::text[]) THEN {COUNTED} END
           ) counted)
    FROM {strands.STRANDS}
"""


def _contributions(scope: Scope, found: list[strands.Strand]) -> list[Contribution]:
    entries = sql.rows(_CONTRIBUTIONS, strands.params(scope, found) | {"people": PEOPLE})
    events = scope.events().values_list("actor", "route", "action").annotate(Min("at"), Max("at"), Count("id"))
    totals: dict[tuple[str, str, str], Contribution] = {}
    for actor, route, action, first, last, count in [*entries, *events]:
        if count:
            total = totals.setdefault((actor, route, action), Contribution(actor, route, action, first, last))
            total.first_at, total.last_at = min(total.first_at, first), max(total.last_at, last)
            total.count += count
            total.at_least |= count == COUNTED and route not in PEOPLE
    return sorted(totals.values(), key=lambda each: (each.route not in PEOPLE, each.actor, each.action, each.route))


def _open_findings(scope: Scope, since: datetime, before: datetime) -> list[Finding]:
    during = Q(opened_at__lt=before) & (Q(closed_at=None) | Q(closed_at__gte=since))
    earlier = Spell.objects.filter(finding=OuterRef("pk"), opened_at__lt=before, closed_at__gte=since)
    found = listing.current(scope.actor, project=scope.filters.project, context=scope.filters.context, state="all")
    return listing.first(found.filter(during | Exists(earlier)), LISTED + 1, ("-severity", "rule", "name", "id"))


def _drifted(scope: Scope, left: Side, right: Side) -> list[Drifted]:
    return sorted(
        Drifted(
            f"{scope.projects[verdict.project_id].code}.{verdict.name}",
            verdict.status,
            verdict.acceptance.actor if verdict.acceptance else "",
            verdict.acceptance.reason if verdict.acceptance else "",
        )
        for verdict in judge(scope.actor, list(scope.projects), left, right)
        if verdict.status in (*ATTENTION, Status.ACCEPTED)
    )


# From each day that has an entry, one probe finds the next such day.
_DAYS = f"""
    WITH RECURSIVE day AS (
        SELECT s.*, (SELECT min(at) FROM variables_entry e WHERE {strands.WITHIN}) AS at FROM {strands.STRANDS}
        UNION ALL
        SELECT project_id, context_id, route, act, actor, (
            SELECT min(e.at) FROM variables_entry e
            WHERE {strands.WITHIN} AND e.at > s.at
              AND e.at >= ((s.at AT TIME ZONE %(zone)s)::date + 1)::timestamp AT TIME ZONE %(zone)s
        ) FROM day s WHERE s.at IS NOT NULL
    )
    SELECT DISTINCT project_id, (at AT TIME ZONE %(zone)s)::date FROM day WHERE at IS NOT NULL ORDER BY 2
"""


def _gaps(scope: Scope, found: list[strands.Strand], context: Context) -> list[Gap]:
    nameless = [strand for strand in found if (strand.route, strand.actor) == (Route.IMPORT, UNKNOWN_ACTOR)]
    gaps: dict[str, list[Gap]] = defaultdict(list)
    for project_id, day in sql.rows(_DAYS, strands.params(scope, nameless) | {"zone": context.timezone}):
        code = scope.projects[project_id].code
        if gaps[code] and gaps[code][-1].last_day + timedelta(days=1) == day:
            gaps[code][-1].last_day = day
        else:
            gaps[code].append(Gap(code, day, day))
    return [gap for code in sorted(gaps) for gap in gaps[code]]
