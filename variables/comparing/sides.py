"""The two sides of a comparison, and each variable's pair of values on them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, OuterRef

from variables import reading, resolving, sql, types
from variables.access import Actor
from variables.models import Context, Head
from variables.reading import Reading, clear_value
from variables.records import Drift, expected_drift


@dataclass(frozen=True, slots=True)
class Side:
    context: Context
    at: datetime | None = None  # None is now


# A type, and the left and the right value in the clear.
Values = tuple[str, str | None, str | None]
# A variable's id, project id, name and drift, and its values unless they are plainly the same.
Pair = tuple[int, int, str, str, Values | None]


def counterpart(actor: Actor, context: Context) -> Context | None:
    """What a context is compared with unless someone chooses: another that has values, and an open one if possible."""
    used = Exists(Head.objects.filter(actor.readable("variable__project_id"), context=OuterRef("pk")))
    return actor.contexts().exclude(pk=context.pk).order_by(used.desc(), "protected", "name").first()


def later(left: Side, right: Side) -> datetime | None:
    """The instant whose expectations and acceptances hold."""
    return max(left.at, right.at) if left.at and right.at else None


def read(actor: Actor, variable_ids: Collection[int], side: Side) -> dict[int, Reading]:
    # Today's value in place of a replaced one would hide the very change that is looked for.
    readings = reading.read_many(actor, variable_ids, [side.context], side.at, replaced=True)
    return {each.variable_id: each for each in readings}


def pairs(
    project_ids: list[int], left: Side, right: Side, names: Collection[str] | None, *, with_same: bool
) -> Iterator[Pair]:
    """By name. History that has outlived its variable is left to the findings.

    Most values are the same text on both sides. Those stay in the database, since each overview compares them all.
    """
    newer = "r" if right.at == later(left, right) else "l"
    (l_value, l_sealed, l_type), (r_value, r_sealed, r_type) = resolving.value("l"), resolving.value("r")
    statement = f"""
        SELECT id, project_id, name, drift, watermark, secret, refreshed, CASE WHEN NOT same THEN type END,
               CASE WHEN NOT same THEN a END, a_sealed, CASE WHEN NOT same THEN b END, b_sealed, retyped
        FROM (
            SELECT v.id, v.project_id, v.name, {newer}.drift, {newer}.watermark, {newer}.secret, {newer}.type,
                   {newer}.refresh_sql <> '' AS refreshed,
                   {l_value} AS a, {l_sealed} AS a_sealed, {r_value} AS b, {r_sealed} AS b_sealed,
                   {l_type} <> {newer}.type OR {r_type} <> {newer}.type AS retyped,
                   {l_value} IS NOT DISTINCT FROM {r_value} AND {newer}.drift <> '{Drift.MUST_DIFFER}' AS same
            FROM variables_variable v {_joins("l", left)} {_joins("r", right)}
            WHERE v.project_id = ANY(%(projects)s::bigint[]) AND NOT v.orphan AND NOT (l.deleted AND r.deleted)
              AND (%(names)s::text[] IS NULL OR v.name = ANY(%(names)s::text[]))
            OFFSET 0
        ) pair WHERE %(with_same)s OR NOT same
        ORDER BY name
    """
    params = {"l": left.context.pk, "l_at": left.at, "r": right.context.pk, "r_at": right.at, "with_same": with_same}
    rows = sql.rows(statement, params | {"projects": project_ids, "names": None if names is None else list(names)})
    for id, project_id, name, drift, watermark, secret, refreshed, type, a, a_sealed, b, b_sealed, retyped in rows:
        if type is not None and (a_sealed or b_sealed or retyped):
            a, b = types.fitted(type, clear_value(id, a, a_sealed)), types.fitted(type, clear_value(id, b, b_sealed))
        yield id, project_id, name, expected_drift(drift, watermark, secret, refreshed), (type, a, b) if type else None


def _joins(d: str, side: Side) -> str:
    context = f"%({d})s"
    return resolving.then(d, context, f"%({d}_at)s", replaced=True) if side.at else resolving.now(d, context)
