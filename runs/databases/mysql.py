"""MariaDB and MySQL, on PyMySQL."""

import math
import re
import socket
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any

import pymysql
from pymysql.constants import CLIENT, ER, FIELD_TYPE, SERVER_STATUS
from pymysql.converters import conversions
from pymysql.cursors import SSCursor

from runs.databases.addresses import CONNECT_SECONDS
from runs.databases.connection import (
    Batch,
    Connection,
    Pending,
    Result,
    Sql,
    fetched,
    quoted_names,
    refuse_arrays,
)
from runs.databases.errors import OutcomeUnknown, SourceError, WrongShape
from runs.databases.mysql_charsets import staying_in_utf8
from runs.databases.mysql_columns import Target
from runs.databases.mysql_scripts import may_read_row_count, parts
from runs.databases.mysql_warnings import query_faults, refuse_wrong_change
from runs.databases.mysql_zones import Zone, refuse_repeated_instants
from runs.databases.session import hang_up
from runs.language.literals import timestamp
from runs.language.statements import Statement, split
from runs.language.tokens import MYSQL, code

_MAX_DECIMAL = 67  # 65 digits, a sign and a point
_ANY_SCALE = 31  # what the protocol gives for a FLOAT that declares no number of decimals
_KEEPALIVE = {socket.TCP_KEEPIDLE: 30, socket.TCP_KEEPINTVL: 10, socket.TCP_KEEPCNT: 3}
# After these, a name may mean another table.
_REDEFINING = re.compile(r"\b(ALTER|CALL|CREATE|EXECUTE|RENAME|USE)\b", re.IGNORECASE)
_REZONING = re.compile(r"\btime_zone\s*:?=", re.IGNORECASE)
# A server's defaults may cut every result short, or make a commit end the session.
_SETTINGS = f"SET SESSION sql_select_limit = {2**64 - 1}, completion_type = 'NO_CHAIN'"
# So that the warning of a cut is not dropped. MySQL lets only admins choose this, and keeps 1,024 by default.
_KEEP_WARNINGS = "SET SESSION max_error_count = 65535"
_WITHOUT_TRANSACTIONS = """
    SELECT 1 FROM information_schema.tables WHERE CONVERT(table_name USING utf8mb4) IN %(names)s
    AND (table_schema = DATABASE() OR CONVERT(table_schema USING utf8mb4) IN %(names)s)
    AND table_schema NOT IN ('information_schema', 'performance_schema')
    AND engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'NO')
"""


def _number(number: Decimal, mapping: object) -> str:
    """Written out, a double such as 1e-300 has more digits than the server reads, and would become 0."""
    plain: str = conversions[Decimal](number, mapping)
    return plain if len(plain) <= _MAX_DECIMAL else f"{number:e}"


_CONVERSIONS: dict[Any, Any] = conversions | {
    FIELD_TYPE.FLOAT: Decimal,
    FIELD_TYPE.DOUBLE: Decimal,
    FIELD_TYPE.TIME: str,
    FIELD_TYPE.BIT: int.from_bytes,
    Decimal: _number,
    # PyMySQL would drop the offset.
    datetime: lambda moment, _: timestamp(moment, MYSQL) if moment.tzinfo else f"'{moment}'",
}
# Literals are written for backslash escapes, and with double quotes round strings.
_OTHER_QUOTING = {"NO_BACKSLASH_ESCAPES", "ANSI_QUOTES", "ANSI", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"}


class Adapter(Connection):
    dialect = MYSQL
    driver_error = pymysql.Error
    _kept_changes = False  # in spite of the latest rollback
    _script = ""  # what is running outside a transaction

    def _connect(self, seconds: int = 0) -> Any:
        address = self.address
        options: dict[str, Any] = address.options | {"charset": "utf8mb4"}
        options["connect_timeout"] = seconds or int(options.get("connect_timeout", CONNECT_SECONDS))
        if "ssl_ca" in options:
            options |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
        return pymysql.connect(
            host=address.host or "localhost",
            port=address.port or 3306,
            user=address.user or None,
            password=address.password.encode(),
            database=address.database or None,
            autocommit=True,
            conv=_CONVERSIONS,
            client_flag=CLIENT.MULTI_STATEMENTS,
            # Without it, a server that accepts and then says nothing is waited for without end.
            read_timeout=options["connect_timeout"],
            **options,
        )

    def _open(self) -> None:
        self._db = self._connect()
        self._known_to_roll_back: set[frozenset[str]] = set()  # the names in each such step
        if "unix_socket" not in self.address.options:  # or a server that has vanished is waited for two hours
            for option, value in _KEEPALIVE.items():
                self._db._sock.setsockopt(socket.IPPROTO_TCP, option, value)
        with self._db.cursor() as cursor:
            cursor.execute(_SETTINGS)
            try:
                cursor.execute(_KEEP_WARNINGS)
            except pymysql.Error as error:
                if error.args[0] != ER.SPECIFIC_ACCESS_DENIED_ERROR:
                    raise
            cursor.execute("SELECT @@session.sql_mode")
            modes = set(cursor.fetchone()[0].split(",")) - _OTHER_QUOTING - {"EMPTY_STRING_IS_NULL"}
            if "STRICT_TRANS_TABLES" in modes:  # which lets MyISAM cut the values of any row but the first to fit
                modes.add("STRICT_ALL_TABLES")
            cursor.execute("SET SESSION sql_mode = %s", [",".join(filter(None, modes))])
        self._db._read_timeout = None  # PyMySQL has no public way to lift it

    def _close(self) -> None:
        self._db.close()

    def _alive(self) -> bool:
        return bool(self._db.open)

    def _interrupt(self) -> None:
        # An interrupted GET_LOCK or SLEEP is no error, so the statements after it would run, and commit.
        statements = split(self._script, MYSQL)
        what = "CONNECTION" if len(statements) > 1 or any(each[0].word == "CALL" for each in statements) else "QUERY"
        with closing(self._connect(2)) as other:
            other.query(f"KILL {what} {self._db.thread_id():d}")

    def _abandon(self) -> None:
        if self._db.open:
            hang_up(self._db._sock.fileno())

    def _describe(self, error: Exception) -> str:
        return str(error.args[-1]) if isinstance(error, pymysql.Error) and error.args else str(error)

    def _limit(self, timeout: float | None) -> str:
        """The server's own limit, for when the worker is not there to cancel."""
        seconds = None if timeout is None else max(timeout, 0) + 0.05
        if "MariaDB" in self._db.get_server_info():
            return f"SET SESSION max_statement_time = {'DEFAULT' if seconds is None else f'{seconds:.3f}'}"
        return f"SET SESSION max_execution_time = {'DEFAULT' if seconds is None else math.ceil(seconds * 1000)}"

    def _read(self, query: str, timeout: float | None, batch: int) -> Generator[Any, None, None]:
        (statement,) = self._statements
        refuse_repeated_instants(self._db, query)
        # START TRANSACTION READ ONLY would still allow DROP TABLE.
        self._run(f"SET SESSION TRANSACTION READ ONLY; {self._limit(timeout)}")
        cursor = self._db.cursor(SSCursor)
        try:
            cursor.execute(query)
            columns = cursor.description or ()
            if any(kind == FIELD_TYPE.FLOAT and scale >= _ANY_SCALE for _, kind, *_, scale, _ in columns):
                raise WrongShape(
                    "The server would round a FLOAT column to six digits. Select it as CAST(... AS DOUBLE)."
                )
            self._instants = [index for index, column in enumerate(columns) if column[1] == FIELD_TYPE.TIMESTAMP]
            for part in fetched(cursor, batch):
                self._refuse_wrong_rows(cursor, statement)
                yield part
            self._refuse_wrong_rows(cursor, statement)
        finally:
            with suppress(pymysql.Error):
                self._finish(cursor)
            try:
                if not self._db.get_autocommit():  # A step turned it off, so later queries would see this snapshot.
                    self._run("ROLLBACK")
                self._run(f"SET SESSION TRANSACTION READ WRITE; {self._limit(None)}")
            except (pymysql.Error, SourceError):
                self.close()

    def _first_rows(self, sql: Sql, timeout: float | None) -> tuple[list[str], Batch]:
        """A watermark in the hour that comes twice would skip the rows of the second that have an earlier clock."""
        columns, rows = super()._first_rows(sql, timeout)
        if moments := [(row[at], at) for row in rows for at in self._instants if isinstance(row[at], datetime)]:
            with self._working(timeout):
                zone = Zone(self._db)
                for moment, at in moments:
                    zone.placed(moment, str(at + 1))  # by number, since a name may quote a secret
        return columns, rows

    def check_mark(self, mark: datetime, column: int = 0, *, timeout: float | None = None) -> None:
        """It may come from a DATETIME, or as the text that COALESCE makes of a TIMESTAMP."""
        if not mark.tzinfo:
            with self._working(timeout):
                Zone(self._db).placed(mark)

    @contextmanager
    def _reading_to_copy(self, query: Statement, timeout: float | None) -> Iterator[Result]:
        """A TIMESTAMP is an instant, which the server gives in the session's zone and without the offset."""
        with self._working(timeout):
            zone = Zone(self._db)
        with self.reading(query, timeout=timeout) as result:
            if not self._instants:
                yield result
                return
            with closing(zone.with_offsets(result, self._instants, self._connect)) as batches:
                yield result._replace(batches=self._own_errors(batches))

    def _refuse_wrong_rows(self, cursor: Any, query: Statement) -> None:
        """The server only warns, at the end of the rows, where it has left some out or spoilt a value."""
        if cursor.warning_count and (fault := next(query_faults(self._db.show_warnings(), query), None)):
            raise pymysql.DataError(fault)

    def _finish(self, cursor: Any) -> None:
        """Closing a cursor reads all that is left, so stop a query that has more."""
        try:
            if self._db.open and cursor.description and len(cursor.fetchmany(100)) == 100:
                self._interrupt()
            if self._db.open:
                cursor.close()
        finally:
            if self._db._result:  # or PyMySQL would wait for the rest of a result that an error has ended
                self._db._result.unbuffered_active = False

    def rolls_back(self, texts: Iterable[str], *, timeout: float | None = None) -> bool:
        tokens = (token for text in texts for token in code(text, MYSQL) if token.kind in ("word", "quoted"))
        names = frozenset(token.text.strip("`") for token in tokens if not token.text.isdigit())
        if names and names not in self._known_to_roll_back:
            with self._working(timeout), self._db.cursor() as cursor:
                if cursor.execute(_WITHOUT_TRANSACTIONS, {"names": tuple(names)}):
                    return False
            self._known_to_roll_back.add(names)
        return True

    def _execute(self, texts: list[str], timeout: float | None) -> Pending:
        try:
            pending = super()._execute(texts, timeout)
        except pymysql.Error as error:
            # A deadlock rolls everything back, savepoint included.
            rolled_back = not self._alive() or error.args[0] in (ER.LOCK_DEADLOCK, ER.LOCK_WAIT_TIMEOUT)
            if not rolled_back:
                self._refuse_if_committed(f" Then it failed: {self._message(error, self._secrets)}")
            raise
        self._refuse_if_committed()
        return pending

    def _execute_alone(self, text: str) -> int:
        self._script = text
        try:
            return super()._execute_alone(text)
        finally:
            self._script = ""

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        try:
            with super()._all_or_nothing():
                yield
        except SourceError as error:
            if self._kept_changes:
                raise OutcomeUnknown(
                    f"It changed a table that has no transactions, as MyISAM's. Then it failed: {error.message}"
                ) from None
            error.may_have_committed = not self._answers()
            raise

    def _refuse_if_committed(self, more: str = "") -> None:
        try:
            self._run("RELEASE SAVEPOINT etlvars")
        except pymysql.Error as error:
            if error.args[0] != ER.SP_DOES_NOT_EXIST:
                raise
            raise OutcomeUnknown(f"The SQL committed by itself, which needs `autocommit: true`.{more}") from None

    def _begin(self) -> None:
        # The savepoint is gone afterwards if a procedure commits.
        self._run("START TRANSACTION; SAVEPOINT etlvars")

    def _run(self, text: str) -> int:
        if _REDEFINING.search(text):
            self._known_to_roll_back.clear()
        refuse_repeated_instants(self._db, text)
        with staying_in_utf8(self._db, text):
            rows = self._send_in_parts(text)
        if _REZONING.search(text):
            refuse_repeated_instants(self._db, text)
        return rows

    def _send_in_parts(self, text: str) -> int:
        total = 0
        for (part, changes), (rest, _) in pairwise([*parts(text), ("", False)]):
            rows, warned = self._send(part)
            total += rows
            if changes and warned:
                following = [rest] if rest else [b.text for a, b in pairwise(self._statements) if a.text == text]
                if not any(map(may_read_row_count, following)):  # which asking for the warnings would reset
                    refuse_wrong_change(self._db)
            if rest:
                self._refuse_if_stopped()
        return total

    def _send(self, text: str) -> tuple[int, bool]:
        """Gives the rows that it changed, and whether its last statement left warnings."""
        if self._db.open and self._db.server_status & SERVER_STATUS.SERVER_STATUS_NO_BACKSLASH_ESCAPES:
            raise SourceError("NO_BACKSLASH_ESCAPES was turned on, so values cannot be written safely.")
        with self._db.cursor() as cursor:
            cursor.execute(text)
            rows = 0
            while True:
                rows += 0 if cursor.description else cursor.rowcount
                warned = bool(cursor.warning_count)
                if not cursor.nextset():
                    return rows, warned

    def _copy(self, source: Connection, query: Statement, table: str, timeout: float | None) -> Pending:
        self._target = Target(self._db, table)
        # Or a row whose key is 0 would get the next number.
        self._send("SET @etlvars_mode = @@sql_mode, sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_VALUE_ON_ZERO')")
        try:
            return super()._copy(source, query, table, timeout)
        finally:
            with suppress(pymysql.Error):  # The copy's own error says more.
                self._send("SET sql_mode = @etlvars_mode")

    def _insert(self, table: str, columns: list[str], rows: Batch) -> None:
        refuse_arrays(rows)
        rows = self._target.fitted(rows, columns)
        into = f"{table} ({quoted_names(columns, '`')})".replace("%", "%%")
        with self._db.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {into} VALUES ({', '.join(['%s'] * len(columns))})", rows)

    def _commit(self) -> None:
        self._db.commit()

    def _rollback(self) -> None:
        self._kept_changes = False
        with self._db.cursor() as cursor:
            cursor.execute("ROLLBACK")
            warnings = self._db.show_warnings() if cursor.warning_count else ()
        self._kept_changes = any(number == ER.WARNING_NOT_COMPLETE_ROLLBACK for _, number, _ in warnings)

    def _in_transaction(self) -> bool:
        return bool(self._db.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS)
