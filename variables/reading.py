"""What variables resolve to in a context, now or at an earlier instant."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from variables import encryption, lookup, masking, resolving, sql, types
from variables.access import Actor
from variables.errors import NotFound
from variables.models import Context, Project
from variables.records import Persistence
from variables.wording import MASK


class Origin(StrEnum):
    STORED = "stored"
    # Asked at an earlier instant, a last-value variable gives its newest value.
    LAST_VALUE = "last-value"
    DEFAULT = "default"
    NONE = "none"


class NoValue(NotFound):
    code = "no-value"

    def __init__(self, variable: str) -> None:
        super().__init__(f"Variable has no value: {variable}")


@dataclass(slots=True)
class Reading:
    variable_id: int
    project_id: int
    project: str
    name: str
    context_id: int
    context: str
    type: str
    persistence: str
    secret: bool
    watermark: bool
    constant: bool
    origin: str
    clear: str | None = field(repr=False)  # for runs and comparisons; people get `value`
    # The entry that the answer rests on, which is what a writer names as `if_version`. 0 for none.
    version: int
    at: datetime | None
    actor: str | None
    checked_at: datetime | None

    @property
    def variable(self) -> str:
        return f"{self.project}.{self.name}"

    @property
    def value(self) -> str | None:
        return masking.masked(self.clear, self.secret)

    def to_json(self) -> dict[str, Any]:
        return {
            "variable": self.variable,
            "context": self.context,
            "value": self.value,
            "type": self.type,
            "persistence": self.persistence,
            "secret": self.secret,
            "watermark": self.watermark,
            "origin": self.origin,
            "version": self.version,
            "at": self.at,
            "actor": self.actor,
            "checked_at": self.checked_at,
        }


def clear_value(variable_id: int, value: str | None, sealed: bool) -> str | None:
    """The `value` column of an entry or a head, in the clear."""
    if value is None or not sealed:
        return value
    return encryption.unseal(value, encryption.variable_scope(variable_id))


def shown_value(variable_id: int, value: str | None, sealed: bool, secret: bool) -> str | None:
    """The same for people. `secret` is the variable's flag today, whatever it was then."""
    return MASK if secret and value is not None else clear_value(variable_id, value, sealed)


def _statement(joins: str, stored: str) -> str:
    """Its first columns are the fields of `Reading`. `stored` is the origin of a stored value."""
    value, sealed, written_as = resolving.value("d")
    return f"""
        SELECT v.id, v.project_id, p.code, v.name, c.id, c.name, d.type, d.persistence, v.secret, d.watermark,
               d.constant,
               CASE WHEN d_stored.value IS NOT NULL THEN {stored}
                    WHEN d.default_value IS NULL THEN '{Origin.NONE}' ELSE '{Origin.DEFAULT}' END,
               {value}, coalesce(d_stored.version, 0),
               CASE WHEN d_stored.value IS NOT NULL THEN d_stored.at END,
               CASE WHEN d_stored.value IS NOT NULL THEN d_stored.actor END,
               d_stored.checked_at, {sealed}, nullif({written_as}, d.type)
        FROM variables_variable v JOIN variables_project p ON p.id = v.project_id CROSS JOIN variables_context c
        {joins}
        WHERE NOT d.deleted
    """


_NOW = _statement(resolving.now("d", "c.id"), f"'{Origin.STORED}'")
_THEN = _statement(
    resolving.then("d", "c.id", "%(at)s"),
    f"CASE d.persistence WHEN '{Persistence.LAST_VALUE}' THEN '{Origin.LAST_VALUE}' ELSE '{Origin.STORED}' END",
)
_HELD_THEN = _statement(resolving.then("d", "c.id", "%(at)s", replaced=True), f"'{Origin.STORED}'")


def _reading(row: tuple[Any, ...]) -> Reading:
    reading, sealed, other_type = Reading(*row[:-2]), row[-2], row[-1]
    if sealed:
        reading.clear = clear_value(reading.variable_id, reading.clear, sealed)
    if other_type and reading.clear is not None:
        # Evidence that arrived after a change of type may not fit the type of its own time.
        fitted = types.converted(reading.type, reading.clear)
        reading.clear, reading.type = (reading.clear, other_type) if fitted is None else (fitted, reading.type)
    return reading


def _select(
    where: str, params: dict[str, Any], at: datetime | None, *, prepare: bool = False, then: str = _THEN
) -> list[Reading]:
    found = sql.rows(f"{then if at else _NOW} AND {where}", params | {"at": at}, prepare=prepare)
    return list(map(_reading, found))


def read(actor: Actor, project_code: str, context_name: str, name: str, at: datetime | None = None) -> Reading:
    """One variable, by the names that people type. Its origin is `none` where it has no value."""
    types.storable(project_code + context_name + name)
    where = "p.code = %(project)s AND v.name = %(name)s AND c.name = %(context)s"
    for rank, (code, bare) in enumerate(lookup.meanings(project_code, name)):
        if rank == 1:
            lookup.project(actor, project_code)
        for reading in _select(where, {"project": code, "name": bare, "context": context_name}, at, prepare=True):
            actor.require_read(reading.project_id, reading.context_id)
            return reading
    lookup.context(actor, context_name)
    raise NotFound(f"{lookup.variable(actor, project_code, name).qualified} was deleted at that time.")


def read_project(
    actor: Actor,
    project: Project | str,
    context: Context | str,
    at: datetime | None = None,
    *,
    after: str = "",
    limit: int | None = None,
) -> list[Reading]:
    """A project's own variables by name, from the one that follows `after`."""
    where = """v.project_id = (SELECT id FROM variables_project WHERE code = %(project)s)
        AND c.id = (SELECT id FROM variables_context WHERE name = %(context)s)
        AND v.name > %(after)s ORDER BY v.name LIMIT %(limit)s"""
    found = _select(where, {"project": str(project), "context": str(context), "after": after, "limit": limit}, at)
    if found:
        actor.require_read(found[0].project_id, found[0].context_id)
    else:
        lookup.project(actor, str(project))
        lookup.context(actor, str(context))
    return found


def read_many(
    actor: Actor,
    variable_ids: Collection[int],
    contexts: Collection[Context],
    at: datetime | None = None,
    *,
    replaced: bool = False,
) -> list[Reading]:
    """Each of these variables in each of these contexts, in one query and no order. Deleted ones are left out."""
    if not variable_ids:
        return []
    where = "v.id = ANY(%(variables)s::bigint[]) AND c.id = ANY(%(contexts)s::bigint[])"
    params = {"variables": list(variable_ids), "contexts": [each.pk for each in contexts]}
    readings = _select(where, params, at, then=_HELD_THEN if replaced else _THEN)
    for project_id, context_id in {(each.project_id, each.context_id) for each in readings}:
        actor.require_read(project_id, context_id)
    return readings


def read_all(actor: Actor, variable_ids: Collection[int], contexts: Collection[Context]) -> list[Reading]:
    """`read_many` of the present, for a caller that has just looked them up and needs every one."""
    readings = read_many(actor, variable_ids, contexts)
    if len(readings) < len(set(variable_ids)) * len(contexts):
        raise NotFound("The variable or its context has been deleted meanwhile.")
    return readings
