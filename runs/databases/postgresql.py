"""PostgreSQL, on psycopg. It alone can say afterwards whether a transaction was committed."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from itertools import accumulate
from operator import call
from typing import Any

import psycopg
from psycopg.adapt import Buffer, Loader
from psycopg.errors import InvalidTransactionTermination
from psycopg.pq import TransactionStatus
from psycopg.types.string import TextLoader

from runs.databases.addresses import CONNECT_SECONDS
from runs.databases.connection import (
    Batch,
    Bits,
    Connection,
    Interval,
    Outcome,
    Pending,
    Transaction,
    fetched,
    quoted_names,
)
from runs.databases.errors import OutcomeUnknown, SourceError
from runs.databases.session import hang_up
from runs.language.statements import Statement
from runs.language.tokens import POSTGRESQL, code
from variables.durability import make_commits_durable

_DEFAULTS = {
    "application_name": "etlvars",
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
# Literals are written for the first setting, and the styles make one server's text right for another.
# A fuzzy search leaves out rows.
_SETTINGS = """
    SET standard_conforming_strings = on; SET DateStyle = ISO; SET IntervalStyle = postgres;
    SET extra_float_digits = 3; SET gin_fuzzy_search_limit = 0
"""
# The server reports no change of the second, which a step may have set so that floats are rounded.
_READING = "SET LOCAL cursor_tuple_fraction = 1; SET LOCAL extra_float_digits = 3"
# In other styles, the text of a date or an interval means another one to the target of a copy.
_STYLES = {"DateStyle": "ISO", "IntervalStyle": "postgres"}
# Ends the query of a worker that was killed. It exists from version 14, and not on Windows.
_WATCH_CLIENT = "SET client_connection_check_interval = 1000"
# Recovery from a crash resets the statistics, also where the postmaster lives on; a clean restart does not.
_SERVER = "SELECT pg_postmaster_start_time(), stats_reset FROM pg_stat_archiver"
# The older names of pg_current_xact_id() and pg_xact_status(), which servers before version 13 have too.
_IDENTIFY = "SELECT txid_current(), pg_backend_pid()"
_TERMINATE = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid = %(pid)s AND backend_xid::text = (%(xid)s::bigint %% 4294967296)::text
"""
_OUTCOME_SECONDS = 10
_CHANGING = ("INSERT", "UPDATE", "DELETE", "MERGE", "COPY")
_RANGES = [kind + name for kind in ("int4", "int8", "num", "date", "ts", "tstz") for name in ("range", "multirange")]
_BIT, _VARBIT, _BYTEA, _MONEY = (psycopg.postgres.types[name].oid for name in ("bit", "varbit", "bytea", "money"))
_NUMBERS = {psycopg.postgres.types[name].oid for name in ("int2", "int4", "int8", "numeric", "float4", "float8")}
_BINARY = {_BIT: (0, 1), _VARBIT: (), _BYTEA: ()}  # with the numbers that each takes for what they are
_ONE = "1.0"  # as a column that is not money writes it

_Column = tuple[str, int | None]  # its name, and its type if the table has it


class _ExactLoader(Loader):
    def load(self, data: Buffer) -> Decimal:
        return Decimal(bytes(data).decode())


class _BitsLoader(Loader):
    def load(self, data: Buffer) -> Bits:
        return Bits(data, "ascii")


class _IntervalLoader(Loader):
    def load(self, data: Buffer) -> Interval:
        return Interval(data, "ascii")


class Adapter(Connection):
    dialect = POSTGRESQL
    driver_error = psycopg.Error
    version_query = "SELECT 'PostgreSQL ' || current_setting('server_version')"

    def _open(self) -> None:
        address = self.address
        given = {"host": address.host, "port": address.port, "dbname": address.database}
        given |= {"user": address.user, "password": address.password}
        settings = _DEFAULTS | {name: value for name, value in given.items() if value} | address.options
        info = psycopg.conninfo.make_conninfo("", **settings | {"client_encoding": "utf8"})  # type: ignore[arg-type]
        self._db = psycopg.connect(info, autocommit=True, prepare_threshold=None)
        for name in ("float4", "float8"):
            self._db.adapters.register_loader(name, _ExactLoader)
        for name in ("json", "jsonb", "timetz", "inet", "cidr", *_RANGES):
            self._db.adapters.register_loader(name, TextLoader)
        for name, loader in (("bit", _BitsLoader), ("varbit", _BitsLoader), ("interval", _IntervalLoader)):
            self._db.adapters.register_loader(name, loader)
        self._cursor = self._db.cursor()
        # A pooler lets a client in, and then keeps it waiting for a server.
        with self._working(CONNECT_SECONDS):
            self._cursor.execute(_SETTINGS)
            make_commits_durable(self._db)  # or a crash could undo a load whose watermark has moved
            started, statistics = self._cursor.execute(_SERVER).fetchall()[0]
            with suppress(psycopg.errors.UndefinedObject, psycopg.errors.InvalidParameterValue):
                self._cursor.execute(_WATCH_CLIENT)
        self._server = {"started": str(started.timestamp()), "since": statistics and str(statistics.timestamp())}

    def _close(self) -> None:
        self._db.close()

    def _alive(self) -> bool:
        return not self._db.closed

    def _interrupt(self) -> None:
        self._db.cancel_safe(timeout=2)

    def _abandon(self) -> None:
        hang_up(self._db.fileno())

    def _describe(self, error: Exception) -> str:
        if str(error).startswith("COPY cannot be used with this method"):
            return "A `sql` step has no STDIN or STDOUT for COPY. Use a `copy` step, or a file on the server."
        # The full text goes on to quote the statement, values and all.
        found = getattr(error, "diag", None)
        if found is None or not found.message_primary:
            return str(error)
        lines = [found.message_primary, found.message_detail, found.message_hint]
        # The first has no SQLSTATE to itself. Statements that are sent together share a transaction too.
        if found.source_function == "PreventInTransactionBlock" or isinstance(error, InvalidTransactionTermination):
            lines.append("This needs `autocommit: true`, and an item of its own if the step has more statements.")
        return "\n".join(filter(None, lines))

    def _send(self, text: str) -> psycopg.Cursor[Any]:
        self._refuse_if_stopped()
        if self._db.pgconn.parameter_status(b"standard_conforming_strings") != b"on":
            raise SourceError("standard_conforming_strings was turned off, so values cannot be written safely.")
        return self._cursor.execute(text)

    @contextmanager
    def _read_only(self, timeout: float | None) -> Iterator[None]:
        for name, style in _STYLES.items():
            if not (self._db.info.parameter_status(name) or style).startswith(style):
                raise SourceError(f"{name} was changed, so rows could be misread. Set it back to {style} first.")
        try:
            self._send(f"BEGIN READ ONLY{_limit(timeout)}; {_READING}")
            yield
        finally:
            self.rollback()

    def _read(self, query: str, timeout: float | None, batch: int) -> Generator[Any, None, None]:
        # A cursor makes the server itself refuse a second statement, such as COMMIT.
        with self._read_only(timeout), self._db.cursor("etlvars") as cursor:
            yield from fetched(cursor.execute(query), batch)

    def _execute(self, texts: list[str], timeout: float | None) -> Pending:
        # BEGIN and the question for the id travel with the statements, so one statement is one round trip.
        texts = [f"BEGIN{_limit(timeout)};{texts[0]}", *texts[1:]]
        texts[-1] += f"\n;{_IDENTIFY}"
        return self._pending(sum(map(self._run, texts)))

    def _pending(self, rows: int) -> Pending:
        if not self._in_transaction():
            raise OutcomeUnknown("The SQL ended its transaction by itself. Say `autocommit: true` to allow it.")
        xid, pid = self._cursor.fetchall()[0]
        return Pending(rows, {"xid": xid, "pid": pid, **self._server})

    def _begin(self) -> None:
        self._send("BEGIN; SET LOCAL array_nulls = on")  # or a copied {NULL} holds the word

    def _run(self, text: str) -> int:
        cursor = self._send(text)
        rows = 0
        while True:
            rows += cursor.rowcount if (cursor.statusmessage or "").startswith(_CHANGING) else 0
            if not cursor.nextset():
                return rows

    def _commit(self) -> None:
        self._db.commit()

    def _rollback(self) -> None:
        self._db.rollback()

    def _in_transaction(self) -> bool:
        return self._db.pgconn.transaction_status != TransactionStatus.IDLE

    def _copy(self, source: Connection, query: Statement, table: str, timeout: float | None) -> Pending:
        if isinstance(source, Adapter):
            self._begin()
            rows = self._pipe(source, query, table, timeout)
        else:
            rows = super()._copy(source, query, table, timeout).rows
        self._send(_IDENTIFY)
        return self._pending(rows)

    def _insert(self, table: str, columns: list[str], rows: Batch) -> None:
        found = self._columns(table, columns, {})
        for index, (name, type) in enumerate(found):
            if type in _BINARY:
                _refuse_numbers(name, (row[index] for row in rows), but=_BINARY[type])
        writers = [_binary if type == _BYTEA else _textual for _, type in found]
        with self._cursor.copy(_copy_into(table, found)) as copy:
            for row in rows:
                copy.write_row(list(map(call, writers, row)))

    def _columns(self, table: str, columns: list[str], ones: dict[str, str]) -> list[_Column]:
        """Other databases spell names in other letter cases, so take the table's own spelling."""
        own = {each.name: each.type_code for each in self._send(f"SELECT * FROM {table} LIMIT 0").description or ()}
        folded = {name.casefold(): name for name in own}
        names = [name if name in own else folded.get(name.casefold(), name) for name in columns]
        for given, name in zip(columns, names, strict=True):
            if own.get(name) == _MONEY:
                self._refuse_misread_money(ones.get(given, _ONE))
        return [(name, own.get(name)) for name in names]

    def _refuse_misread_money(self, one: str) -> None:
        """A locale with a decimal comma skips a point, and so reads 12.50 as 1250."""
        if (read := self._cursor.execute("SELECT %s::money::numeric", [one]).fetchall()[0][0]) != 1:
            raise SourceError(f"The target's lc_monetary reads {one} as {read}. Set one that fits in an earlier step.")

    def _pipe(self, source: "Adapter", query: Statement, table: str, timeout: float | None) -> int:
        """From one PostgreSQL to another, the rows pass as the text of COPY and are never parsed."""
        if source._db.info.encoding != self._db.info.encoding:
            raise SourceError("client_encoding was changed, so text would be garbled. Set it back to UTF8 first.")
        with closing(source._copy_out(query, timeout)) as read:
            given, ones = next(read)
            found = self._columns(table, [column.name for column in given], ones)
            texts = [at for at, (_, type) in enumerate(found) if type == _BYTEA and given[at].type_code != _BYTEA]
            with self._cursor.copy(_copy_into(table, found)) as copy:
                for block in read:
                    self._refuse_if_stopped()
                    for at, (name, type) in enumerate(found):
                        if type in _BINARY and given[at].type_code in _NUMBERS:
                            _refuse_numbers(name, _numbers(block, at), but=_BINARY[type])
                    copy.write(_escaped_for_bytea(block, texts) if texts and block else block)
        return self._cursor.rowcount

    def _copy_out(self, query: Statement, timeout: float | None) -> Generator[Any, None, None]:
        """Yield the columns, with how those of money write 1, and then blocks of rows."""
        text = self._query(query)
        depths = accumulate((token.word == "(") - (token.word == ")") for token in code(text, POSTGRESQL))
        if min(depths) < 0:  # it would close the parenthesis of COPY
            raise SourceError("The query closes a parenthesis that it has not opened.")
        with self._working(timeout, [query]), self._read_only(timeout):
            described = self._send(f"SELECT * FROM ({text}) AS query LIMIT 0").description or ()
            money = [column.name for column in described if column.type_code == _MONEY]
            ones = {name: self._send("SELECT 1::money::text").fetchall()[0][0] for name in money}
            yield described, ones
            block = bytearray()
            with self._cursor.copy(f"COPY ({text}) TO STDOUT") as copy:
                for line in copy:
                    block += line
                    if len(block) > 128 * 1024:
                        yield bytes(block)
                        block.clear()
            yield bytes(block)

    def outcome(self, transaction: Transaction) -> Outcome:
        if not self._remembers(transaction):
            return Outcome.UNKNOWN
        with suppress(SourceError), self._working(_OUTCOME_SECONDS):
            while True:
                status = self._cursor.execute("SELECT txid_status(%(xid)s)", transaction).fetchall()[0][0]
                if status != "in progress":
                    return Outcome(status or Outcome.UNKNOWN)
                self._cursor.execute(_TERMINATE, transaction)
                time.sleep(0.02)
                self._refuse_if_stopped()
        return Outcome.UNKNOWN

    def _remembers(self, transaction: Transaction) -> bool:
        """After a crash or a failover, the id may have gone to another transaction."""
        mark = "since" if transaction["since"] else "started"
        return bool(transaction[mark] == self._server[mark])


def _copy_into(table: str, columns: list[_Column]) -> str:
    return f"COPY {table} ({quoted_names(name for name, _ in columns)}) FROM STDIN"


def _refuse_numbers(column: str, values: Iterator[object], but: tuple[int, ...]) -> None:
    """The server would take the decimal digits for bits or bytes. MariaDB's BIT is read as a number too."""
    if any(isinstance(value, int | float | Decimal) and value not in but for value in values):
        raise SourceError(
            f"A number cannot go into the binary column {column}. "
            "Select bytes for bytea, and for bits their digits as text, such as LPAD(BIN(flags), 4, '0')."
        )


def _numbers(block: bytes, column: int) -> Iterator[Decimal]:
    fields = (line.split(b"\t")[column] for line in block.splitlines())
    return (Decimal(field.decode()) for field in fields if field != rb"\N")


def _binary(value: object) -> object:
    """In text, the server would read a backslash as an escape."""
    return value.encode() if isinstance(value, str) else value


def _escaped_for_bytea(block: bytes, columns: list[int]) -> bytes:
    """COPY reads two backslashes as one, and bytea does so again."""
    rows = [line.split(b"\t") for line in block[:-1].split(b"\n")]
    for row in rows:
        for at in columns:
            row[at] = row[at].replace(b"\\" * 2, b"\\" * 4)
    return b"".join(b"\t".join(row) + b"\n" for row in rows)


def _textual(value: object) -> object:
    """The driver would write bytes in hexadecimal, and a small or round decimal with an exponent."""
    if isinstance(value, bytes):
        return value.decode()
    return f"{value:f}" if isinstance(value, Decimal) else value


def _limit(timeout: float | None) -> str:
    """The server's own limit, for when the worker is not there to cancel."""
    return "" if timeout is None else f"; SET LOCAL statement_timeout = {max(math.ceil(timeout * 1000), 0) + 50}"
