"""Which acceptances still hold."""

from typing import NamedTuple

from variables import sql, types
from variables.comparing.sides import Side, later
from variables.models import Acceptance
from variables.reading import clear_value


class Standing(NamedTuple):
    """An acceptance with the values that it accepted, the way round that they are being compared."""

    record: Acceptance
    left: str | None
    right: str | None

    def covers(self, type: str, left: str | None, right: str | None) -> bool:
        return types.equal(type, self.left, left) and types.equal(type, self.right, right)


def _accepted_entry(side: str) -> str:
    return f"""LEFT JOIN variables_entry {side}_entry
        ON ({side}_entry.variable_id, {side}_entry.context_id, {side}_entry.version)
            = (a.variable_id, a.{side}_id, a.{side}_version) AND {side}_entry.value IS NOT NULL"""


def _unmoved(side: str) -> str:
    """A value that changed and changed back has lapsed too. Older evidence, or a repeat, is no change."""
    return f"""NOT EXISTS (
        SELECT FROM variables_entry e
        WHERE (e.variable_id, e.context_id) = (a.variable_id, a.{side}_id)
          AND e.at BETWEEN coalesce({side}_entry.at, a.at) AND %(at)s AND e.recorded_at > a.at
          AND (e.at IS DISTINCT FROM {side}_entry.at OR e.rank >= {side}_entry.rank)
          AND e.value IS DISTINCT FROM {side}_entry.value
    )"""


_STANDING = f"""
    SELECT a.*,
           coalesce(left_entry.value, r.default_value) AS left_value,
           coalesce(left_entry.sealed, r.sealed) AS left_sealed,
           coalesce(right_entry.value, r.default_value) AS right_value,
           coalesce(right_entry.sealed, r.sealed) AS right_sealed
    FROM variables_acceptance a
    JOIN variables_variable v ON v.id = a.variable_id
    JOIN variables_revision r ON r.id = a.revision_id
    {_accepted_entry("left")}
    {_accepted_entry("right")}
    WHERE v.project_id = ANY(%(projects)s::bigint[]) AND a.at <= %(at)s AND a.until > %(at)s
      AND (a.left_id, a.right_id) IN ((%(left)s, %(right)s), (%(right)s, %(left)s))
      AND {_unmoved("left")} AND {_unmoved("right")}
"""


def standing(project_ids: list[int], left: Side, right: Side) -> dict[int, Standing]:
    """By variable id, the acceptances between these contexts that have neither expired nor seen a write."""
    params = {"projects": project_ids, "left": left.context.pk, "right": right.context.pk}
    found = {}
    for record in Acceptance.objects.raw(_STANDING, params | {"at": later(left, right) or sql.now()}):
        values = [
            clear_value(record.variable_id, getattr(record, f"{side}_value"), getattr(record, f"{side}_sealed"))
            for side in (("left", "right") if record.left_id == left.context.pk else ("right", "left"))
        ]
        found[record.variable_id] = Standing(record, *values)
    return found
