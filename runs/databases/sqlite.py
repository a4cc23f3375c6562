"""SQLite, on Python's own driver. SQL reaches no file but the source's."""

import re
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from operator import call
from os.path import exists, isdir, isfile
from pathlib import Path
from typing import Any
from uuid import UUID

from runs.databases.connection import Batch, Connection, Pending, fetched, quoted_names, refuse_arrays
from runs.databases.errors import SourceError, Unreachable
from runs.language.literals import BY_TIME
from runs.language.statements import Statement
from runs.language.tokens import SQLITE, code

BUSY_SECONDS = 30

_FILE_PRAGMAS = {"temp_store_directory", "data_store_directory"}
_EXACT_TEXT = "CASE typeof({0}) WHEN 'real' THEN etlvars_text({0}) ELSE {0} END"
_TEXT_AFFINITY = re.compile(r"(?!.*INT).*(CHAR|CLOB|TEXT)", re.IGNORECASE)


def _authorize(action: int, first: str | None, *_: str | None) -> int:
    # VACUUM INTO attaches its file too. A plain VACUUM attaches a nameless, temporary one.
    other_file = action == sqlite3.SQLITE_ATTACH and first != ""
    if other_file or (action == sqlite3.SQLITE_PRAGMA and (first or "").lower() in _FILE_PRAGMAS):
        return sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_OK


def _by_time(left: str, right: str) -> int:
    try:
        a, b = datetime.fromisoformat(left), datetime.fromisoformat(right)
        # As in SQLite's own functions, a time without an offset is in UTC.
        a, b = (each.replace(tzinfo=each.tzinfo or UTC) for each in (a, b))
    except ValueError:
        return (left > right) - (left < right)
    return (a > b) - (a < b)


class Adapter(Connection):
    dialect = SQLITE
    driver_error = sqlite3.Error
    version_query = "SELECT 'SQLite ' || sqlite_version() FROM (SELECT count(*) FROM sqlite_master)"
    ping_query = ""

    def _open(self) -> None:
        self._opened: sqlite3.Connection | None = None

    def _db(self, *, create: bool = True) -> sqlite3.Connection:
        """Opened at first use, so that a query on a mistyped path fails and makes no empty database."""
        if self._opened is None:
            path = Path(self.address.database)
            # Path's own tests raise for a name that is too long, or a folder that may not be read.
            if not (isfile(path) or (create and not exists(path) and isdir(path.parent))):
                raise Unreachable("There is no SQLite database at the source's path.")
            # A wait for a lock cannot be interrupted, so each is short and `_patiently` repeats it.
            self._opened = sqlite3.connect(path, timeout=0.1, isolation_level=None, check_same_thread=False)
            self._opened.set_authorizer(_authorize)
            self._opened.create_collation(BY_TIME, _by_time)
            self._opened.create_function("etlvars_text", 1, _as_text)
        return self._opened

    def _patiently(self, statement: str) -> sqlite3.Cursor:
        for _ in range(BUSY_SECONDS * 10):
            try:
                return self._db().execute(statement)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:  # also while another recovers its log
                    raise
                if self._work:
                    self._refuse_if_stopped()
        return self._db().execute(statement)

    def _close(self) -> None:
        if self._opened:
            self._opened.close()

    def _alive(self) -> bool:
        return not self._closed

    def _interrupt(self) -> None:
        if self._opened:
            self._opened.interrupt()

    def _read(self, query: str, timeout: float | None, batch: int) -> Generator[Any, None, None]:
        self._db(create=False).execute("PRAGMA query_only = ON")
        with closing(self._patiently(query)) as cursor:
            yield from fetched(cursor, batch)

    def _execute_alone(self, text: str) -> int:
        self._db().execute("PRAGMA query_only = OFF")
        return super()._execute_alone(text)

    def _begin(self) -> None:
        self._db().execute("PRAGMA query_only = OFF")
        self._patiently("BEGIN IMMEDIATE")

    def _run(self, text: str) -> int:
        before = self._db().total_changes
        for statement in _statements(text):
            self._refuse_if_stopped()
            if _sets_foreign_keys(statement) and self._in_transaction():
                raise SourceError(
                    "SQLite ignores PRAGMA foreign_keys in a transaction. Give it a step with `autocommit: true`."
                )
            for _ in self._patiently(statement):
                pass
        return self._db().total_changes - before

    def _copy(self, source: Connection, query: Statement, table: str, timeout: float | None) -> Pending:
        if source.address != self.address:
            return super()._copy(source, query, table, timeout)
        # Within one file, the reader's lock would hold up every page that the writer's cache cannot keep.
        rows = f"FROM ({self._query(query)})"
        self._begin()
        columns = [each[0] for each in self._db().execute(f"SELECT * {rows} LIMIT 0").description]
        forms = (_EXACT_TEXT if textual else "{0}" for textual in self._textual(table, columns))
        values = ", ".join(form.format(quoted_names([column])) for form, column in zip(forms, columns, strict=True))
        insert = f"INSERT INTO {table} ({quoted_names(columns)}) SELECT {values} {rows}"
        return Pending(self._db().execute(insert).rowcount)

    def _textual(self, table: str, columns: list[str]) -> list[bool]:
        declared = self._db().execute(f"PRAGMA table_info({code(table, SQLITE)[-1].text})")
        textual = {name.casefold() for _, name, type, *_ in declared if _TEXT_AFFINITY.match(type)}
        return [column.casefold() in textual for column in columns]

    def _insert(self, table: str, columns: list[str], rows: Batch) -> None:
        insert = f"INSERT INTO {table} ({quoted_names(columns)}) VALUES ({', '.join('?' * len(columns))})"
        writers = [_as_text if textual else _as_number for textual in self._textual(table, columns)]
        try:
            self._db().executemany(insert, (list(map(call, writers, row)) for row in rows))
        except sqlite3.ProgrammingError:
            refuse_arrays(rows)
            raise

    def _commit(self) -> None:
        self._patiently("COMMIT")

    def _rollback(self) -> None:
        if self._opened:
            self._opened.rollback()

    def _in_transaction(self) -> bool:
        return bool(self._opened and self._opened.in_transaction)


def _statements(text: str) -> Iterator[str]:
    """The driver takes one at a time, and its `executescript` commits."""
    start = 0
    for token in code(text, SQLITE) if ";" in text else ():
        if token.word == ";" and sqlite3.complete_statement(text[start : token.end]):
            yield text[start : token.end]
            start = token.end
    yield text[start:]


def _sets_foreign_keys(statement: str) -> bool:
    words = [token.word for token in code(statement, SQLITE)] if "foreign_keys" in statement.lower() else []
    return words[:3] in (["PRAGMA", "FOREIGN_KEYS", "="], ["PRAGMA", "FOREIGN_KEYS", "("])


def _as_number(value: object) -> object:
    """SQLite can miss the last digit of a double that it reads from text, and a column with no type keeps the text."""
    if isinstance(value, Decimal) and not value.is_nan():
        if -(2**63) <= value < 2**63 and "." not in f"{value:f}":
            return int(value)
        if Decimal(repr(double := float(value))) == value:
            return double
    return _storable(value)


def _as_text(value: object) -> Any:
    """SQLite would keep only 15 digits of a double."""
    return repr(value) if isinstance(value, float) else _storable(value)


def _storable(value: object) -> object:
    """Exact numbers go as text, which a numeric column converts by SQLite's own rules."""
    match value:
        case datetime():
            return value.isoformat(" ")
        case Decimal():
            return f"{value:f}"
        case int() if value.bit_length() > 63:
            return str(value)
        case date() | time() | UUID():
            return str(value)
    return value
