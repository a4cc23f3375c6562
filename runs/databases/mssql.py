"""SQL Server, on pymssql. Written from the driver's documentation and not tested against a server."""

import re
from collections.abc import Generator
from datetime import date, datetime
from typing import Any

import pymssql

from runs.databases.addresses import CONNECT_SECONDS
from runs.databases.connection import Batch, Connection, Pending, fetched, quoted_names, refuse_arrays, samples
from runs.databases.errors import OutcomeUnknown, TooFine, WrongShape
from runs.language.literals import keeping_backslashes
from runs.language.statements import Statement
from runs.language.tokens import MSSQL, code

# It has no read-only mode and its statements need no semicolon, so a query may hold none of these.
_WRITING = {
    *("ALTER", "BACKUP", "BEGIN", "BULK", "CHECKPOINT", "COMMIT", "CREATE", "DBCC", "DECLARE", "DELETE", "DENY"),
    *("DISABLE", "DROP", "ENABLE", "EXEC", "EXECUTE", "GRANT", "INSERT", "KILL", "MERGE", "OPENDATASOURCE"),
    *("OPENQUERY", "OPENROWSET", "RECONFIGURE", "RESTORE", "REVOKE", "ROLLBACK", "SAVE", "SET", "SETUSER"),
    *("SHUTDOWN", "TRUNCATE", "UPDATE", "UPDATETEXT", "USE", "WRITETEXT", "INTO"),
}
# The driver tells no column's decimals. Where the server cannot tell either, this gives NULL and no error.
_TYPES = "SELECT system_type_name FROM sys.dm_exec_describe_first_result_set(%s, NULL, 0) ORDER BY column_ordinal"


class Adapter(Connection):
    dialect = MSSQL
    driver_error = pymssql.Error
    version_query = "SELECT @@VERSION"
    _latest: Statement  # query
    _types: list[str | None] | None = None  # of its columns, once they have been asked for

    def _connect(self) -> Any:
        address = self.address
        options: dict[str, Any] = address.options
        return pymssql.connect(
            server=address.host,
            port=str(address.port or 1433),
            user=address.user,
            password=address.password,
            database=address.database,
            login_timeout=CONNECT_SECONDS,
            autocommit=True,
            use_datetime2=True,
            **options,
        )

    def _open(self) -> None:
        self._open_in_time(self._log_in)

    def _log_in(self) -> None:
        self._db = self._connect()
        self._run("SET XACT_ABORT ON; SET QUOTED_IDENTIFIER ON")
        self._session = self._ask("SELECT @@SPID")

    def _cursor(self) -> Any:
        """With the driver's own time limit, which holds also where the user has no right to KILL."""
        if self._alive():
            self._db._conn.query_timeout = self._driver_seconds() if self._work else 0
        return self._db.cursor()

    def _ask(self, query: str) -> int:
        with self._cursor() as cursor:
            cursor.execute(query)
            return int(cursor.fetchone()[0])

    def _close(self) -> None:
        self._db.close()

    def _alive(self) -> bool:
        return not self._closed and bool(self._db._conn.connected)

    def _interrupt(self) -> None:
        # The driver's own cancel is not safe from another thread. KILL needs ALTER ANY CONNECTION.
        with self._connect() as other, other.cursor() as cursor:
            cursor.execute(f"KILL {self._session:d}")

    def _describe(self, error: Exception) -> str:
        match error.args:
            case [(int(), bytes() as message)] | [int(), bytes() as message]:
                return message.decode(errors="replace")
        return str(error)

    def _query(self, statement: Statement) -> str:
        self._latest, self._types = statement, None
        return super()._query(statement)

    def _read(self, query: str, timeout: float | None, batch: int) -> Generator[Any, None, None]:
        # A number ends a word here: `1DROP` is 1 and then DROP.
        words = {re.sub(r"^(0X[0-9A-F]*|\d+(E\d*)?)", "", token.word) for token in code(query, MSSQL)}
        words |= {token.word.lstrip("0123456789") for token in code(query, MSSQL)}
        if found := words & _WRITING:
            raise WrongShape(f"A query is read-only, so it cannot hold {min(found)}.")
        self._begin()
        try:
            with self._cursor() as cursor:
                cursor.execute(query)
                self._in_ticks = [column[1] == pymssql.DATETIME for column in cursor.description or ()]
                yield from fetched(cursor, batch)
        finally:
            self.rollback()

    def check_mark(self, mark: datetime, column: int = 0, *, timeout: float | None = None) -> None:
        if self._in_ticks[column] and mark.microsecond:
            raise TooFine("a DATETIME's 300ths of a second", "DATETIME2")
        if self._types is None:
            with self._working(timeout, [self._latest]), self._cursor() as cursor:
                cursor.execute(_TYPES, (_quotable(self._latest.text),))
                self._types = [name for (name,) in cursor.fetchall()]
        for name in self._types[column : column + 1]:
            if name in ("datetime2(7)", "datetimeoffset(7)"):
                raise TooFine(f"the seventh decimal of a {name.upper()}", name.upper().removesuffix("(7)"))

    def _execute(self, texts: list[str], timeout: float | None) -> Pending:
        pending = super()._execute(texts, timeout)
        if self._ask("SELECT @@TRANCOUNT") != 1:
            raise OutcomeUnknown("The SQL ended its transaction by itself. Say `autocommit: true` to allow it.")
        return pending

    def _begin(self) -> None:
        self._run("BEGIN TRANSACTION")

    def _run(self, text: str) -> int:
        with self._cursor() as cursor:
            cursor.execute(text)
            rows = max(int(cursor.rowcount), 0)
            while cursor.nextset():  # a later statement's error comes with its result
                pass
            return rows

    def _insert(self, table: str, columns: list[str], rows: Batch) -> None:
        refuse_arrays(rows)
        insert = f"INSERT INTO {table} ({quoted_names(columns)}) VALUES ({', '.join(map(_place, samples(rows)))})"
        with self._cursor() as cursor:
            cursor.executemany(insert, [tuple(map(_quotable, row)) for row in rows])

    def _commit(self) -> None:
        self._run("COMMIT")

    def _rollback(self) -> None:
        self._run("IF @@TRANCOUNT > 0 ROLLBACK")

    def _in_transaction(self) -> bool:
        return self._ask("SELECT @@TRANCOUNT") > 0


def _place(value: object) -> str:
    """The driver writes times as text. DATETIME refuses its six decimals, and in some languages swaps day and month."""
    if isinstance(value, datetime):
        return f"CAST(%s AS {'DATETIMEOFFSET' if value.tzinfo else 'DATETIME2'})"
    return "CAST(%s AS DATE)" if isinstance(value, date) else "%s"


def _quotable(value: object) -> object:
    """The driver writes values into the SQL. It would write bytes that look like text as text."""
    if isinstance(value, bytes):
        return bytearray(value)
    return keeping_backslashes(value) if isinstance(value, str) else value
