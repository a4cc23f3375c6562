"""Locking heads, and saving them together with the entries that moved them."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from variables import encryption, masking, sql, types
from variables.credentials import SEARCHED, holds_credential
from variables.errors import Conflict, Invalid
from variables.models import Context
from variables.reading import clear_value

Key = tuple[int, int]  # variable id, context id

_STATE = [
    "arrivals",
    "live",
    "version",
    "at",
    "rank",
    "actor",
    "checked_at",
    "rewound",
    "regressed_at",
    "regressed_from",
    "regressed_to",
]
_ENTRY = (
    "variable_id, context_id, project_id, version, at, recorded_at, value, sealed, type, replaces, act, actor, route, "
    "reason, run_id, origin, source_key, rank"
)

# The share lock keeps the definition still. The upsert waits for other writers and then returns the
# head as they left it, which a join could not. The clock is read after that wait.
_LOCK = f"""
    WITH wanted AS (
        SELECT d.*, w.context_id FROM json_to_recordset(%s::json) AS w(variable_id bigint, context_id bigint),
        LATERAL (
            SELECT id, project_id, name, type, persistence, secret, constant, watermark, deleted_at
            FROM variables_variable WHERE id = w.variable_id FOR SHARE
        ) d
    ), locked AS (
        INSERT INTO variables_head AS h (variable_id, context_id) SELECT id, context_id FROM wanted
        ON CONFLICT (variable_id, context_id) DO UPDATE SET arrivals = h.arrivals
        RETURNING h.*, clock_timestamp() AS now
    )
    SELECT v.id, v.project_id, (SELECT code FROM variables_project WHERE id = v.project_id) || '.' || v.name,
           v.type, v.persistence, v.secret, v.constant, v.watermark, v.deleted_at IS NOT NULL,
           h.now, {", ".join(f"h.{name}" for name in _STATE)}, h.value, h.sealed,
           c.id, c.name, c.timezone, c.protected, c.approval, c.queue
    FROM locked h JOIN wanted v ON (v.id, v.context_id) = (h.variable_id, h.context_id)
    JOIN variables_context c ON c.id = h.context_id
"""
_SAVED = ["value", "sealed", "credential", *_STATE]
_SAVE = f"""
    WITH entries AS (
        INSERT INTO variables_entry ({_ENTRY})
        SELECT {_ENTRY} FROM json_populate_recordset(NULL::variables_entry, %s::json)
    )
    INSERT INTO variables_head (variable_id, context_id, {", ".join(_SAVED)})
    SELECT variable_id, context_id, {", ".join(_SAVED)} FROM json_populate_recordset(NULL::variables_head, %s::json)
    ON CONFLICT (variable_id, context_id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _SAVED)}
"""


@dataclass(slots=True)
class Locked:
    """A head that this transaction holds, with its variable's definition. The fields are those of `Head`."""

    context: Context
    value: str | None = field(repr=False)  # in the clear
    variable_id: int
    project_id: int
    variable: str
    type: str
    persistence: str
    secret: bool
    constant: bool
    watermark: bool
    deleted: bool
    now: datetime
    arrivals: int
    live: int
    version: int
    at: datetime | None
    rank: int
    actor: str
    checked_at: datetime | None
    rewound: int
    regressed_at: datetime | None
    regressed_from: str | None
    regressed_to: str | None
    # The earliest time of its entries, known only where this writer brought them all.
    oldest: datetime | None = None

    def may_hold(self, at: datetime) -> bool:
        """False where no entry can have this time, so a history in either order needs no search for repeats."""
        if not self.arrivals or (self.oldest and at < self.oldest):
            return False
        return self.live < self.arrivals or self.at is None or at <= self.at

    def yields_to(self, at: datetime, rank: int) -> bool:
        """Whether a new entry would be the current one."""
        return self.at is None or (at, rank) >= (self.at, self.rank)

    def at_rest(self, value: str | None) -> str | None:
        """A value of this variable as the tables hold it."""
        if value is None or not self.secret:
            return value
        return encryption.seal(value, encryption.variable_scope(self.variable_id))

    def shown(self, value: str | None) -> str | None:
        return masking.masked(value, self.secret)

    def below(self, value: str | None, mark: str | None) -> bool:
        if value is None or mark is None:
            return False
        try:
            return types.compare(self.type, value, mark) < 0
        except Invalid:
            raise Invalid(
                f"{self.variable} cannot be compared with its stored mark, because only one has an offset. "
                "To change the form, rewind it to its own time in the new form.",
                field="value",
            ) from None

    def regress(self, high: str | None, low: str | None) -> None:
        self.regressed_at = self.now
        self.regressed_from, self.regressed_to = (None, None) if self.secret else (high, low)


def lock(keys: Collection[Key]) -> dict[Key, Locked]:
    """Locks in one order, so that two writers do not deadlock. Call it inside a transaction."""
    if not keys:
        return {}
    wanted = [{"variable_id": variable, "context_id": context} for variable, context in sorted(keys)]
    contexts: dict[int, Context] = {}
    heads = {}
    for row in sql.rows(_LOCK, [sql.as_json(wanted)], prepare=len(wanted) < 100):
        context = contexts.get(row[-6]) or contexts.setdefault(row[-6], Context(*row[-6:]))
        heads[row[0], row[-6]] = Locked(context, clear_value(row[0], row[-8], row[-7]), *row[:-8])
    if len(heads) < len(keys):
        raise Conflict("The context has been removed meanwhile.")
    return heads


def glimpse(keys: Collection[Key]) -> dict[Key, Locked]:
    """What `lock` gives, with the locks let go at once."""
    if not keys:
        return {}
    sql.rows("SAVEPOINT glimpse")  # Not Django's, which would not wait for a batch that is being appended.
    heads = lock(keys)
    sql.rows("ROLLBACK TO glimpse")
    sql.rows("RELEASE glimpse")
    return heads


def save(heads: Collection[Locked], entries: Collection[dict[str, Any]] = ()) -> None:
    states = [
        {name: getattr(head, name) for name in _STATE}
        | {
            "variable_id": head.variable_id,
            "context_id": head.context.pk,
            "value": head.at_rest(head.value),
            "sealed": head.secret,
            "credential": not head.secret and holds_credential((head.value or "")[:SEARCHED]),
        }
        for head in heads
    ]
    if states or entries:
        # A prepared statement's cursor keeps its last parameters, which here could be megabytes.
        sql.rows(_SAVE, [sql.as_json(entries), sql.as_json(states)], prepare=len(entries) + len(states) < 100)


def appending(entries: Collection[dict[str, Any]]) -> AbstractContextManager[None]:
    """Inserts one batch of a long history while the block prepares the next."""
    return sql.meanwhile(_SAVE, [sql.as_json(entries), "[]"]) if entries else nullcontext()
