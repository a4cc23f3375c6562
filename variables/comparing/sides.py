"""The two sides of a comparison, and each variable's pair of values on them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from variables import reading, sql
from variables.access import Actor
from variables.models import Context, Revision, Variable
from variables.reading import Reading, clear_value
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


def pairs(actor: Actor, project_ids: list[int], left: Side, right: Side, names: Collection[str] | None) -> list[Pair]:
    """By name. History that has outlived its variable is left to the findings."""
    if left.at or right.at:
        return list(_read_pairs(actor, project_ids, left, right, names))
    params = {"projects": project_ids, "left": left.context.pk, "right": right.context.pk}
    rows = sql.rows(_PRESENT, params | {"names": None if names is None else list(names)})
    return [
        Pair(
            id,
            project,
            name,
            expected_drift(*expects),
            type,
            clear_value(id, a, a_sealed),
            clear_value(id, b, b_sealed),
        )
        for id, project, name, type, a, a_sealed, b, b_sealed, *expects in rows
    ]


# What `reading` gives for the present, cut down to the bare values: every overview compares all variables.
_PRESENT = """
    SELECT v.id, v.project_id, v.name, v.type,
           coalesce(l.value, v.default_value), coalesce(l.sealed, v.sealed),
           coalesce(r.value, v.default_value), coalesce(r.sealed, v.sealed),
           v.drift, v.watermark, v.secret, left(v.refresh_sql, 1)
    FROM variables_variable v
    LEFT JOIN variables_head l ON l.variable_id = v.id AND l.context_id = %(left)s
        AND l.value IS NOT NULL AND v.persistence <> 'non-persistent' AND NOT v.constant
    LEFT JOIN variables_head r ON r.variable_id = v.id AND r.context_id = %(right)s
        AND r.value IS NOT NULL AND v.persistence <> 'non-persistent' AND NOT v.constant
    WHERE v.project_id = ANY(%(projects)s::bigint[]) AND v.deleted_at IS NULL AND NOT v.orphan
      AND (%(names)s::text[] IS NULL OR v.name = ANY(%(names)s::text[]))
    ORDER BY v.name
"""


def _read_pairs(
    actor: Actor, project_ids: list[int], left: Side, right: Side, names: Collection[str] | None
) -> Iterator[Pair]:
    variables = Variable.with_deleted.filter(project__in=project_ids, orphan=False)
    if names is not None:
        variables = variables.filter(name__in=names)
    revisions = Revision.objects.filter(variable__in=variables)
    if at := later(left, right):
        revisions = revisions.filter(Q(at__lte=at) | Q(number=1))
    standing = revisions.order_by("variable", "-number").distinct("variable")
    columns = standing.values_list("variable", "drift", "watermark", "secret", "refresh_sql")
    drifts = {row[0]: expected_drift(*row[1:]) for row in columns}
    on_left, on_right = read(actor, drifts, left), read(actor, drifts, right)
    for id, known in sorted((on_left | on_right).items(), key=lambda item: item[1].name):
        a, b = on_left.get(id), on_right.get(id)
        yield Pair(
            id, known.project_id, known.name, drifts[id], known.type, a.clear if a else None, b.clear if b else None
        )
