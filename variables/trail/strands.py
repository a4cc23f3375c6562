"""Finding entries for the audit trail without reading those that do not match.

A strand is the entries that share a project, context, route, act and actor. There are few strands, and
one index holds each in order of time. So any mix of those filters picks whole strands, and a page costs
a few index probes for each, however rare or old its rows are.
"""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from variables import sql
from variables.models import Act
from variables.models.audit import PEOPLE
from variables.trail.filters import Scope

EARLIEST, LATEST = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_COLUMNS = "project_id, context_id, route, act, actor"
# SQL for a list of strands as the table `s`, and for the entries `e` of one within the period.
STRANDS = (
    "json_to_recordset(%(strands)s::json) s(project_id bigint, context_id bigint, route text, act text, actor text)"
)
_OF_STRAND = (
    "(e.project_id, e.context_id, e.route, e.act, e.actor) = (s.project_id, s.context_id, s.route, s.act, s.actor)"
)
WITHIN = f"{_OF_STRAND} AND e.at >= %(since)s AND e.at < %(before)s"

# Each probe finds the strand that follows the last. The first row of each project only says where to begin.
_AMONG = f"""
    WITH RECURSIVE strand ({_COLUMNS}) AS (
        SELECT unnest(%(projects)s::bigint[]), %(first)s::bigint, '', '', ''
        UNION ALL
        SELECT following.* FROM strand s, LATERAL (
            SELECT {_COLUMNS} FROM variables_entry
            WHERE ({_COLUMNS}) > (s.project_id, s.context_id, s.route, s.act, s.actor)
            ORDER BY {_COLUMNS} LIMIT 1
        ) following
        WHERE following.project_id = s.project_id AND following.context_id <= %(last)s
    )
    SELECT * FROM strand WHERE route <> ''
"""


class Strand(NamedTuple):
    project_id: int
    context_id: int
    route: str
    act: str
    actor: str


def matching(scope: Scope) -> list[Strand]:
    filters = scope.filters
    acts = {act.value for act in Act if filters.matches(f"value.{act}")}
    if not acts or not scope.contexts:
        return []
    among = {"projects": list(scope.projects), "first": min(scope.contexts), "last": max(scope.contexts)}
    return [
        strand
        for strand in map(Strand._make, sql.rows(_AMONG, among))
        if strand.context_id in scope.contexts
        and strand.act in acts
        and filters.actor in ("", strand.actor)
        and (strand.route in PEOPLE or not filters.people)
    ]


def params(scope: Scope, strands: list[Strand]) -> dict[str, Any]:
    """What `STRANDS` and `WITHIN` need."""
    return {
        "strands": sql.as_json([strand._asdict() for strand in strands]),
        "since": scope.filters.since or EARLIEST,
        "before": scope.filters.before or LATEST,
    }
