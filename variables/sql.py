"""Plain SQL on Django's connection, for the few statements that are hot or work in bulk."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

import orjson
import psycopg
from django.db import connections, models
from django.db.models.expressions import RawSQL


def rows(statement: str, params: Sequence[Any] | Mapping[str, Any] = (), *, prepare: bool = False) -> list[Any]:
    """The rows as tuples. `prepare` keeps the plan, so use it only where one plan suits any table size."""
    database = connections["default"]
    if database.connection is None:
        database.ensure_connection()
    database.validate_no_broken_transaction()
    if earlier := vars(database).get("under_way"):
        earlier.result()
    if database.queries_logged:
        database.queries_log.append({"sql": statement, "time": "0"})
    with database.wrap_database_errors:
        # psycopg recognises a statement by identity.
        statement = sys.intern(statement) if prepare else statement
        cursor = _kept(database, statement) if prepare else psycopg.Cursor(database.connection)
        cursor.execute(statement, params, prepare=prepare, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []


@contextmanager
def meanwhile(statement: str, params: Sequence[Any]) -> Iterator[None]:
    """PostgreSQL carries out a write of this transaction while the block works. The block's `rows` wait for it."""
    database = connections["default"]
    cursor, errors = psycopg.Cursor(database.connection), database.wrap_database_errors

    def execute() -> None:
        with errors:
            cursor.execute(statement, params, prepare=False)

    # Leaving the pool waits for the write, so it cannot come after a rollback.
    with ThreadPoolExecutor(1) as pool:
        under_way = vars(database)["under_way"] = pool.submit(execute)
        try:
            yield
        finally:
            del vars(database)["under_way"]
    under_way.result()


def _kept(database: Any, statement: str) -> psycopg.Cursor[Any]:
    """A cursor that has run a statement keeps its adapters, and finding those is a third of a short query."""
    cursors: dict[str, psycopg.Cursor[Any]] = vars(database).setdefault("kept_cursors", {})
    cursor = cursors.get(statement)
    if cursor is None or cursor.connection is not database.connection:
        cursor = cursors[statement] = psycopg.Cursor(database.connection)
    return cursor


def now() -> datetime:
    """The database's clock, which every process shares. Unlike now(), it moves within a transaction."""
    moment: datetime = rows("SELECT clock_timestamp()", prepare=True)[0][0]
    return moment


def _interval(value: timedelta) -> str:
    return f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds"


def as_json(data: Any) -> str:
    """Many rows as one parameter, which is several times quicker than arrays of columns."""
    return orjson.dumps(data, default=_interval).decode()


def texts(values: Iterable[str]) -> RawSQL:
    """For `__in` with thousands of texts, each of which Django would prepare by itself."""
    return RawSQL("SELECT json_array_elements_text(%s::json)", [as_json(list(values))])


def insert(model: type[models.Model], records: Sequence[Mapping[str, Any]], *, replace: bool = False) -> None:
    """Inserts rows that are keyed by column. With `replace`, a row takes the place of one with its id."""
    if not records:
        return
    table, names = model._meta.db_table, [f'"{name}"' for name in records[0]]
    columns = ", ".join(names)
    updates = ", ".join(f"{name} = excluded.{name}" for name in names)
    rows(
        f"INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s::json)"
        + (f" ON CONFLICT (id) DO UPDATE SET {updates}" if replace else ""),
        [as_json(records)],
    )


def new_ids(model: type[models.Model], count: int) -> list[int]:
    statement = "SELECT nextval(s) FROM pg_get_serial_sequence(%s, 'id') s, generate_series(1, %s::int)"
    return [row[0] for row in rows(statement, [model._meta.db_table, count])] if count else []


def lock(kind: str, key: int | str = 0) -> None:
    """Waits for a lock that lasts until the transaction ends. It can stand for rows that do not exist yet."""
    rows("SELECT pg_advisory_xact_lock(hashtext(%s), hashtext(%s))", [kind, str(key)], prepare=True)


def try_lock(kind: str, key: int | str) -> bool:
    """As `lock`, but gives False at once where another transaction holds it."""
    return bool(rows("SELECT pg_try_advisory_xact_lock(hashtext(%s), hashtext(%s))", [kind, str(key)])[0][0])


def allow_sealing() -> None:
    """Lets this transaction encrypt or mask secrets in the tables that triggers keep append-only."""
    rows("SELECT set_config('etlvars.sealing', 'on', true)")
