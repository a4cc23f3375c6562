"""The audit trail as one list, newest first. A stored value's entry is its own record."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple, Self

from django.db.models import Q

from variables import sql
from variables.access import Actor
from variables.errors import Invalid
from variables.models.entries import BY_NEWEST
from variables.reading import shown_value
from variables.resolving import shown
from variables.trail import strands
from variables.trail.filters import Filters, Scope, scope_of
from variables.wording import MASK

BATCH = 2_000
_ENTRY, _EVENT = 0, 1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Up to this many entries are simply read and filtered.
_FEW = 20_000


class Position(NamedTuple):
    """A row's place in the trail. As text it is the cursor of the page that follows the row."""

    at: datetime
    table: int
    id: int

    def __str__(self) -> str:
        return f"{(self.at - _EPOCH) // _MICROSECOND}.{self.table}.{self.id}"

    @classmethod
    def parse(cls, cursor: str) -> Self:
        if not (found := re.fullmatch(r"(-[0-5]?\d{1,16}|\d{1,17})\.([01])\.(\d{1,18})", cursor, re.ASCII)):
            raise Invalid("That is not a cursor of the audit trail.", field="cursor")
        return cls(_EPOCH + int(found[1]) * _MICROSECOND, int(found[2]), int(found[3]))

    def bound(self, table: int) -> int:
        """At this very instant, the rows of `table` that follow are those with a lower id than this."""
        return self.id if table == self.table else 2**63 - 1 if table < self.table else 0


@dataclass(slots=True)
class Row:
    position: Position
    at: datetime
    actor: str
    route: str
    action: str
    object: str
    project: str
    context: str
    before: Any
    after: Any
    reason: str
    run_id: int | None = None
    # When imported evidence arrived. Its `at` is when the other tool stored it.
    imported_at: datetime | None = None
    # The name of the variable, while it has a page.
    variable: str = ""

    @property
    def is_value(self) -> bool:
        return self.position.table == _ENTRY

    @property
    def fields(self) -> list[tuple[str, str, str | None, str | None]]:
        """An event's details as (name, which sides have it, before, after), without those that stayed."""
        before, after = (
            {} if side is None else side if isinstance(side, dict) else {"": side} for side in (self.before, self.after)
        )
        return [
            (
                name if " " in name else name.replace("_", " "),  # such as "with BATCH_SIZE"
                "before" if name not in after else "both" if name in before else "after",
                _text(before.get(name)),
                _text(after.get(name)),
            )
            for name in before | after
            if before.get(name) != after.get(name) or after.get(name) == MASK
        ]

    @property
    def long_changes(self) -> list[tuple[str, str]]:
        """Changes that do not fit on a line, and are small enough to compare for a whole page of rows."""
        sides = [(self.before, self.after)] if self.is_value else [field[2:] for field in self.fields]
        texts = [(before or "", after or "") for before, after in sides]
        return [(a, b) for a, b in texts if ("\n" in a + b or max(len(a), len(b)) > 60) and len(a + b) < 10_000]


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else sql.as_json(value)


class Page(NamedTuple):
    rows: list[Row]
    next: str  # a cursor, or nothing on the last page


def page(actor: Actor, filters: Filters, *, cursor: str = "", limit: int = 50) -> Page:
    rows = Reader(scope_of(actor, filters)).after(Position.parse(cursor) if cursor else None, limit + 1)
    return Page(rows[:limit], str(rows[limit - 1].position) if len(rows) > limit else "")


def every_row(actor: Actor, filters: Filters) -> Iterator[Row]:
    """Checks rights and filters at once, and then reads batch by batch as the rows are taken."""
    return iter(Reader(scope_of(actor, filters)))


_FOLLOWING = "(e.at, e.id) < (%(at)s, %(id)s)"
_NEWEST = "ORDER BY e.at DESC, e.id DESC LIMIT"
_OF_VARIABLES = "(%(variables)s::bigint[] IS NULL OR e.variable_id = ANY(%(variables)s::bigint[]))"

# A page can hold rows only of the strands whose own newest rows would make it onto that page.
_BY_STRAND = f"""
    SELECT e.* FROM (
        SELECT s.* FROM {strands.STRANDS},
        LATERAL (SELECT at, id FROM variables_entry e WHERE {strands.WITHIN} AND {_FOLLOWING} {_NEWEST} 1) e
        {_NEWEST} CASE WHEN %(variables)s::bigint[] IS NULL THEN %(limit)s END
    ) s,
    LATERAL (
        SELECT at, id FROM variables_entry e
        WHERE {strands.WITHIN} AND {_FOLLOWING} AND {_OF_VARIABLES} {_NEWEST} %(limit)s
    ) e
"""
_NEWEST_MATCH = f"""
    SELECT coalesce(max((SELECT max(at) FROM variables_entry e WHERE {strands.WITHIN})), '-infinity')
    FROM {strands.STRANDS}
"""
# The as-of index orders the entries of one time by rank, not by id, so a head gives all of its last time.
_BY_HEAD = f"""
    SELECT e.* FROM variables_head h,
    LATERAL (
        SELECT at, id FROM variables_entry e
        WHERE (e.variable_id, e.context_id) = (h.variable_id, h.context_id)
          AND e.at >= %(since)s AND e.at <= least(%(at)s, ({_NEWEST_MATCH})) AND {_FOLLOWING}
          AND ((e.context_id, e.route, e.act, e.actor) IN (
                SELECT context_id, route, act, actor FROM {strands.STRANDS}
          )) IS TRUE
        ORDER BY e.at DESC FETCH FIRST (%(limit)s) ROWS WITH TIES
    ) e
    WHERE h.variable_id = ANY(%(variables)s::bigint[]) AND h.context_id = ANY(%(contexts)s::bigint[])
"""


_MANY = f"""
    SELECT FROM {strands.STRANDS}, LATERAL (SELECT FROM variables_entry e WHERE {strands.WITHIN} ORDER BY at) e
    OFFSET %(few)s LIMIT 1
"""


# Imported history arrives in any order, so what it follows is known only from its time.
_REPLACED = f"""
    SELECT value, sealed FROM variables_entry
    WHERE (variable_id, context_id, version) = (e.variable_id, e.context_id, e.replaces)
    UNION ALL
    SELECT value, sealed FROM (
        SELECT value, sealed FROM variables_entry
        WHERE e.origin <> '' AND (variable_id, context_id) = (e.variable_id, e.context_id)
          AND (at, rank, version) < (e.at, e.rank, e.version) AND {shown("e.variable_id", "e.context_id", "e.at")}
        {BY_NEWEST} LIMIT 1
    ) earlier
"""


def _with_details(newest: str) -> str:
    return f"""
        SELECT e.id, e.at, e.actor, e.route, e.act, e.reason, e.run_id, e.project_id, e.context_id,
               CASE WHEN e.origin <> '' THEN e.recorded_at END,
               v.id, v.name, v.deleted_at IS NULL, v.secret, old.value, old.sealed, e.value, e.sealed
        FROM ({newest} {_NEWEST} %(limit)s) chosen
        JOIN variables_entry e ON e.id = chosen.id
        JOIN variables_variable v ON v.id = e.variable_id
        LEFT JOIN LATERAL ({_REPLACED}) old ON true
        ORDER BY chosen.at DESC, chosen.id DESC
    """


class Reader:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.strands = strands.matching(scope)
        self._statement = _with_details(_BY_HEAD if self._by_head() else _BY_STRAND)
        self._params = strands.params(scope, self.strands) | {
            "variables": scope.variable_ids,
            "contexts": list(scope.contexts),
        }

    def __iter__(self) -> Iterator[Row]:
        rows = self.after(None, BATCH)
        while rows:
            yield from rows
            rows = self.after(rows[-1].position, BATCH) if len(rows) == BATCH else []

    def after(self, position: Position | None, limit: int) -> list[Row]:
        end = Position(self.scope.filters.before or strands.LATEST, _ENTRY, 0)
        start = min(position or end, end)
        both = (self._entries(start, limit), self._events(start, limit))
        return list(islice(heapq.merge(*both, key=lambda row: row.position, reverse=True), limit))

    def _by_head(self) -> bool:
        """A variable's own index serves best, unless the other filters leave few entries of any variable."""
        if self.scope.variable_ids is None:
            return False
        return bool(sql.rows(_MANY, strands.params(self.scope, self.strands) | {"few": _FEW}))

    def _entries(self, start: Position, limit: int) -> Iterator[Row]:
        params = self._params | {"at": start.at, "id": start.bound(_ENTRY), "limit": limit}
        for found in sql.rows(self._statement, params):
            id, at, actor, route, act, reason, run_id, project_id, context_id, imported_at = found[:10]
            variable_id, name, alive, secret, old, old_sealed, new, new_sealed = found[10:]
            project = self.scope.projects[project_id].code
            yield Row(
                Position(at, _ENTRY, id),
                at,
                actor,
                route,
                f"value.{act}",
                f"{project}.{name}",
                project,
                self.scope.contexts[context_id].name,
                shown_value(variable_id, old, old_sealed, secret),
                shown_value(variable_id, new, new_sealed, secret),
                reason,
                run_id,
                imported_at,
                name if alive else "",
            )

    def _events(self, start: Position, limit: int) -> Iterator[Row]:
        following = Q(at__lt=start.at) | Q(id__lt=start.bound(_EVENT))
        events = self.scope.events().filter(following, at__lte=start.at).order_by("-at", "-id")
        columns = ("at", "actor", "route", "action", "object", "project", "context", "before", "after", "reason")
        for id, *row in events.values_list("id", *columns)[:limit]:
            yield Row(Position(row[0], _EVENT, id), *row)
