"""Two histories of one variable against each other: when they parted, and what only one ever held."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

from variables import sql, types
from variables.access import Actor
from variables.comparing.sides import Side
from variables.models import Archive, Variable
from variables.models.entries import BY_NEWEST, MAX_RANK
from variables.reading import clear_value, shown_value
from variables.records import Persistence
from variables.resolving import unarchived

# How many of each side's newest entries are read, unless the whole history is asked for.
WINDOW = 2_000
LISTED = 20
_BEGINNING = datetime.min.replace(tzinfo=UTC)
_END = datetime(9000, 1, 1, tzinfo=UTC)


class Move(NamedTuple):
    """From `at` on, a context held `value`, in today's type where it fits."""

    at: datetime
    value: str | None
    context: str = ""
    actor: str = ""
    act: str = ""
    reason: str = ""
    run: int | None = None


class Parting(NamedTuple):
    at: datetime
    context: str
    actor: str
    act: str
    reason: str
    run: int | None


class Held(NamedTuple):
    value: str | None
    last_at: datetime


class Only(NamedTuple):
    total: int
    values: list[Held]  # the newest


@dataclass(frozen=True, slots=True)
class Histories:
    parted: Parting | None
    # Set in place of `parted` where they differ through all the entries that were read.
    apart_since: datetime | None
    only_left: Only
    only_right: Only
    # False where `only_left` and `only_right` speak only of each side's newest `WINDOW` entries.
    complete: bool


def histories(actor: Actor, variable: Variable, left: Side, right: Side, *, whole: bool = False) -> Histories:
    actor.require_read(variable.project_id, left.context.pk)
    actor.require_read(variable.project_id, right.context.pk)
    last, certain = _walk_back(_moves(variable, left, whole), _moves(variable, right, whole), variable)
    longer = variable.heads.filter(context__in=[left.context, right.context], arrivals__gt=WINDOW).exists()
    only_left, only_right = _held_by_one(variable, left, right, whole)
    return Histories(
        parted=Parting(last.at, *last[2:]) if last and certain else None,
        apart_since=last.at if last and not certain else None,
        only_left=only_left,
        only_right=only_right,
        complete=whole or not longer,
    )


# One spelling of each value, so that 1.10 is 1.1 and an instant is the same in any zone.
_KEY = r"""CASE
    WHEN sealed THEN value
    WHEN type = 'numeric' THEN trim_scale(value::numeric)::text
    WHEN type = 'timestamp' AND value ~ '[+-](0\d|1[0-5]):\d\d$' THEN value::timestamptz::text
    ELSE value END"""
_ENTRIES = f"""
    SELECT at, rank, version, {unarchived("e", "%(seen_at)s")}, value, sealed, type, actor, act, reason, run_id
    FROM variables_entry e
    WHERE variable_id = %(variable)s AND context_id = %(context)s
      AND (at, rank, version) < (%(at)s, %(rank)s, %(version)s)
    {BY_NEWEST} LIMIT {WINDOW}
"""


def _walk_back(left: Iterator[Move], right: Iterator[Move], variable: Variable) -> tuple[Move | None, bool]:
    """The move since which the two have never agreed, and whether the walk got far enough to be sure."""
    type, default = variable.type, variable.definition.default

    def held(move: Move) -> str | None:
        return default if move.value is None else move.value

    def same(one: Move, other: Move) -> bool:
        return types.equal(type, held(one), held(other))

    def step(newest: Move, earlier: Iterator[Move], at: datetime) -> tuple[Move | None, Move | None]:
        """The move at `at` that brought the side's value, if it changed then, and the move before that instant."""
        if newest.at < at:
            return None, newest
        brought, repeated = newest, True
        # Moves at one instant are one step: nobody could have read what lay between them.
        while (before := next(earlier, None)) and before.at >= at:
            if repeated := repeated and same(before, newest):
                brought = before
        return None if before and same(before, newest) else brought, before

    a, b, last = next(left, None), next(right, None), None
    while a and b and not same(a, b):
        at = max(a.at, b.at)
        newest = a if a.at == at else b
        (in_left, a), (in_right, b) = step(a, left, at), step(b, right, at)
        # Where both changed at once, the name decides, so that swapping the sides gives the same answer.
        last = min(filter(None, (in_left, in_right)), key=lambda move: move.context, default=newest)
    return last, bool(a and b)


def _moves(variable: Variable, side: Side, whole: bool) -> Iterator[Move]:
    """Newest first, back to the beginning. It ends short of that where the window is used up."""
    name, end = side.context.name, side.at or _END
    # Between two archivings the same entries are visible. Each archiving may itself change the value.
    for start in [*_archivings(variable, side), Move(_BEGINNING, None)]:
        held = None
        for row in _entries(variable, side, start.at, end, whole):
            if row is None:
                return
            at, _, _, visible, value, sealed, type, *who = row
            value = clear_value(variable.pk, value, sealed) if visible else None
            if type != variable.type:
                value = types.fitted(variable.type, value)
            if visible and at <= start.at:
                held = value
                break
            if visible:
                yield Move(at, value, name, *who)
        yield start._replace(value=held)
        end = start.at


def _archivings(variable: Variable, side: Side) -> list[Move]:
    name, moves = side.context.name, []
    for archive in Archive.objects.filter(variable=variable, context=side.context).defer("versions"):
        moves.append(Move(archive.at, None, name, archive.actor, "archive", archive.reason))
        if archive.undone_at:
            moves.append(Move(archive.undone_at, None, name, archive.undone_by, "unarchive"))
    return sorted((move for move in moves if move.at <= (side.at or _END)), key=lambda move: move.at, reverse=True)


def _entries(variable: Variable, side: Side, seen_at: datetime, end: datetime, whole: bool) -> Iterator[Any]:
    """The entries up to `end`, newest first, and then None if more were left unread."""
    params = {"variable": variable.pk, "context": side.context.pk, "seen_at": seen_at}
    before = {"at": end, "rank": MAX_RANK, "version": 2**31 - 1}
    for _ in count() if whole else range(1):
        rows = sql.rows(_ENTRIES, params | before)
        yield from rows
        if len(rows) < WINDOW:
            return
        before = dict(zip(before, rows[-1], strict=False))
    yield None


def _newest(side: str) -> str:
    return f"""
        SELECT '{side}' AS side, {_KEY} AS key, value, sealed, at FROM variables_entry
        WHERE variable_id = %(variable)s AND context_id = %({side})s AND at <= %({side}_at)s
        {BY_NEWEST} LIMIT %(limit)s"""


_ONLY = f"""
    WITH alone AS (
        SELECT min(side) AS side, min(value) AS value, bool_or(sealed) AS sealed, max(at) AS at
        FROM (({_newest("left")}) UNION ALL ({_newest("right")})) held
        WHERE key IS NOT NULL GROUP BY key COLLATE "C" HAVING min(side) = max(side)
    )
    SELECT s.side, (SELECT count(*) FROM alone WHERE side = s.side), newest.*
    FROM (VALUES ('left'), ('right')) s(side),
    LATERAL (SELECT value, sealed, at FROM alone WHERE side = s.side ORDER BY at DESC LIMIT {LISTED}) newest
"""


def _held_by_one(variable: Variable, left: Side, right: Side, whole: bool) -> list[Only]:
    """Archived values count: they were held. The history of a last-value variable is its newest entry."""
    limit = 1 if variable.persistence == Persistence.LAST_VALUE else None if whole else WINDOW
    params = {"variable": variable.pk, "limit": limit, "left": left.context.pk, "right": right.context.pk}
    rows = sql.rows(_ONLY, params | {"left_at": left.at or _END, "right_at": right.at or _END})
    found = []
    for side in ("left", "right"):
        own = [row for row in rows if row[0] == side]
        values = [Held(shown_value(variable.pk, value, sealed, variable.secret), at) for *_, value, sealed, at in own]
        found.append(Only(own[0][1] if own else 0, values))
    return found
