"""The two sides of a comparison, and each variable's pair of values on them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from variables import reading, sql, types
from variables.access import Actor
from variables.models import Context
from variables.reading import Reading, clear_value, unarchived
from variables.records import expected_drift


@dataclass(frozen=True, slots=True)
class Side:
    context: Context
    at: datetime | None = None  # None is now


class Pair(NamedTuple):
    """Just enough to give a variable its status. Secrets are in the clear."""

    variable_id: int
    project_id: int
    name: str
    drift: str
    type: str
    left: str | None
    right: str | None


def later(left: Side, right: Side) -> datetime | None:
    """The instant whose expectations and acceptances hold."""
    return max(left.at, right.at) if left.at and right.at else None


def read(actor: Actor, variable_ids: Collection[int], side: Side) -> dict[int, Reading]:
    return {each.variable_id: each for each in reading.read_many(actor, variable_ids, [side.context], side.at)}


def pairs(project_ids: list[int], left: Side, right: Side, names: Collection[str] | None) -> Iterator[Pair]:
    """By name. History that has outlived its variable is left to the findings.

    It resolves values as `reading` does, but fetches nothing else: each overview compares all variables.
    """
    newer = "r" if right.at == later(left, right) else "l"
    statement = f"""
        SELECT v.id, v.project_id, v.name, {newer}.type, {_value("l")}, {_value("r")},
               {newer}.drift, {newer}.watermark, {newer}.secret, left({newer}.refresh_sql, 1)
        FROM variables_variable v {_joins("l", left)} {_joins("r", right)}
        WHERE v.project_id = ANY(%(projects)s::bigint[]) AND NOT v.orphan AND NOT (l.deleted AND r.deleted)
          AND (%(names)s::text[] IS NULL OR v.name = ANY(%(names)s::text[]))
        ORDER BY v.name
    """
    params = {"l": left.context.pk, "l_at": left.at, "r": right.context.pk, "r_at": right.at}
    rows = sql.rows(statement, params | {"projects": project_ids, "names": None if names is None else list(names)})
    for id, project_id, name, type, a, a_sealed, a_type, b, b_sealed, b_type, *expects in rows:
        if a_sealed or b_sealed or a_type != type or b_type != type:
            a, b = _as_type(type, clear_value(id, a, a_sealed)), _as_type(type, clear_value(id, b, b_sealed))
        yield Pair(id, project_id, name, expected_drift(*expects), type, a, b)


def _as_type(type: str, value: str | None) -> str | None:
    return value and (types.converted(type, value) or value)


_DEFINITION = "type, persistence, constant, default_value, sealed, drift, watermark, secret, refresh_sql"
_TODAY = ", ".join(f"v.{column}" for column in _DEFINITION.split(", ")) + ", v.deleted_at IS NOT NULL AS deleted"


def _joins(d: str, side: Side) -> str:
    """A side's definition as the table `d`, and its stored value, where it reads one, as `d_stored`."""
    reads = f"{d}.persistence <> 'non-persistent' AND NOT {d}.constant"
    if side.at is None:
        return f"""
            CROSS JOIN LATERAL (SELECT {_TODAY}) {d}
            LEFT JOIN (SELECT *, NULL AS type FROM variables_head) {d}_stored
                ON {d}_stored.variable_id = v.id AND {d}_stored.context_id = %({d})s
                AND {d}_stored.value IS NOT NULL AND {reads}"""
    unchanged = f"(v.revision = 1 OR v.changed_at <= %({d}_at)s)"
    until = f"CASE {d}.persistence WHEN 'historize' THEN %({d}_at)s ELSE 'infinity'::timestamptz END"
    return f"""
        CROSS JOIN LATERAL (
            SELECT {_TODAY} WHERE {unchanged}
            UNION ALL (
                SELECT {_DEFINITION}, deleted FROM variables_revision
                WHERE NOT {unchanged} AND variable_id = v.id AND (at <= %({d}_at)s OR number = 1)
                ORDER BY number DESC LIMIT 1
            )
        ) {d}
        LEFT JOIN LATERAL (
            SELECT value, sealed, type FROM variables_entry e
            WHERE variable_id = v.id AND context_id = %({d})s AND {reads} AND at <= {until} AND {unarchived("e", until)}
            ORDER BY at DESC, version DESC LIMIT 1
        ) {d}_stored ON {d}_stored.value IS NOT NULL"""


def _value(d: str) -> str:
    return f"""CASE WHEN NOT {d}.deleted THEN coalesce({d}_stored.value, {d}.default_value) END,
        coalesce({d}_stored.sealed, {d}.sealed), coalesce({d}_stored.type, {d}.type)"""
