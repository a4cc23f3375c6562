"""Oracle, on python-oracledb. Written from the driver's documentation and not tested against a server."""

import threading
from collections.abc import Generator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import oracledb

from runs.databases.addresses import CONNECT_SECONDS
from runs.databases.connection import Batch, Connection, fetched, quoted_names, samples
from runs.databases.errors import TooFine, WrongShape
from runs.language.tokens import ORACLE, code

_UNITS = {"FUNCTION", "PACKAGE", "PROCEDURE", "TRIGGER", "TYPE"}
_BEFORE_UNIT = {"OR", "REPLACE", "EDITIONABLE", "NONEDITIONABLE"}
_FORMATS = """
    ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD"T"HH24:MI:SS.FF'
    NLS_NUMERIC_CHARACTERS = '.,'
"""


def _is_block(words: list[str]) -> bool:
    if words[0] == "CREATE":
        return next((word for word in words[1:] if word not in _BEFORE_UNIT), "") in _UNITS
    return words[0] in ("BEGIN", "DECLARE") or words[0].startswith("<")  # <<a label>>


def _exactly(cursor: Any, column: Any) -> Any:
    """Numbers as decimals and large objects whole, without changing the driver's process-wide defaults."""
    if column.type_code in (oracledb.DB_TYPE_TIMESTAMP_TZ, oracledb.DB_TYPE_TIMESTAMP_LTZ):
        raise WrongShape(
            f"Oracle's driver would drop the offset of the column {column.name}. Select it as text, with "
            """TO_CHAR(..., 'YYYY-MM-DD"T"HH24:MI:SS.FF6TZH:TZM'), or in UTC, with SYS_EXTRACT_UTC(...)."""
        )
    wanted = {
        oracledb.DB_TYPE_NUMBER: Decimal,
        oracledb.DB_TYPE_CLOB: oracledb.DB_TYPE_LONG,
        oracledb.DB_TYPE_NCLOB: oracledb.DB_TYPE_LONG_NVARCHAR,
        oracledb.DB_TYPE_BLOB: oracledb.DB_TYPE_LONG_RAW,
    }.get(column.type_code)
    return cursor.var(wanted, arraysize=cursor.arraysize) if wanted else None


def _in_utc(value: object) -> object:
    """The driver would drop a timestamp's offset and keep its clock time."""
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value


def _bound_as(value: object) -> Any:
    """The driver would choose DATE, which has no fractions. A plain TIMESTAMP is read in the worker's zone."""
    if not isinstance(value, datetime):
        return None
    return oracledb.DB_TYPE_TIMESTAMP_TZ if value.tzinfo else oracledb.DB_TYPE_TIMESTAMP


class Adapter(Connection):
    dialect = ORACLE
    ping_query = "SELECT 1 FROM dual"
    driver_error = oracledb.Error
    _too_fine: Sequence[bool] = ()  # for each column of the latest query: a timestamp with more than six decimals

    def _open(self) -> None:
        self._open_in_time(self._log_in)

    def _log_in(self) -> None:
        address = self.address
        self._db = oracledb.connect(
            user=address.user,
            password=address.password,
            host=address.host,
            port=address.port or 1521,
            tcp_connect_timeout=CONNECT_SECONDS,
            expire_time=1,  # minutes between probes, which notice a server that has vanished
            **{"service_name": address.database} | address.options,
        )
        self._run(_FORMATS)

    def version(self) -> str:
        return f"Oracle {self._db.version}"

    def _close(self) -> None:
        self._db.close()

    def _alive(self) -> bool:
        return bool(self._db.is_healthy())

    def _watch(self, *, ending: bool = False) -> threading.Timer | None:
        """With the driver's own time limit, which holds also where the server no longer answers a cancel."""
        if self._alive():
            self._db.call_timeout = self._driver_seconds() * 1000
        return super()._watch(ending=ending)

    def _interrupt(self) -> None:
        self._db.cancel()

    def _read(self, query: str, timeout: float | None, batch: int) -> Generator[Any, None, None]:
        self._db.autocommit = False
        try:
            with self._db.cursor() as cursor:
                cursor.arraysize, cursor.outputtypehandler = batch, _exactly
                cursor.execute("SET TRANSACTION READ ONLY")
                cursor.execute(query)
                self._too_fine = [
                    kind == oracledb.DB_TYPE_TIMESTAMP and (scale or 0) > 6
                    for _, kind, *_, scale, _ in cursor.description or ()
                ]
                yield from fetched(cursor, batch)
        finally:
            self.rollback()

    def check_mark(self, mark: datetime, column: int = 0, *, timeout: float | None = None) -> None:
        if self._too_fine[column]:
            raise TooFine("more than six decimals", "TIMESTAMP")

    def _begin(self) -> None:
        self._db.autocommit = False

    def _execute_alone(self, text: str) -> int:
        self._db.autocommit = True
        return super()._execute_alone(text)

    def _run(self, text: str) -> int:
        # Plain SQL may not end in a semicolon, and a PL/SQL block must.
        tokens = code(text, ORACLE)
        if tokens and tokens[-1].word == ";" and not _is_block([token.word for token in tokens[:5]]):
            text = text[: tokens[-1].start]
        with self._db.cursor() as cursor:
            cursor.execute(text)
            return 0 if cursor.description else max(int(cursor.rowcount), 0)

    def _insert(self, table: str, columns: list[str], rows: Batch) -> None:
        names = quoted_names(column.upper() for column in columns)
        places = ", ".join(f":{number + 1}" for number in range(len(columns)))
        with self._db.cursor() as cursor:
            cursor.setinputsizes(*map(_bound_as, samples(rows)))
            cursor.executemany(
                f"INSERT INTO {table} ({names}) VALUES ({places})", [[*map(_in_utc, row)] for row in rows]
            )

    def _commit(self) -> None:
        self._db.commit()

    def _rollback(self) -> None:
        self._db.rollback()

    def _in_transaction(self) -> bool:
        return bool(self._db.transaction_in_progress)
