"""What every database does alike: read-only queries and their shapes, transactions, and copying."""

import re
import sys
import time
from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from runs.databases.errors import Empty, OutcomeUnknown, SourceError, WrongShape
from runs.databases.session import Session
from runs.language.statements import Statement, committing_word, split
from runs.language.tokens import POSTGRESQL, tokenize

BATCH = 2_000
BATCH_BYTES = 8 * 2**20
IDLE_SECONDS = 1
# How much of a secret is looked for in a column's name, which the database may have cut.
_TELLING = 20
# How many rows of a batch are measured.
_SAMPLE = 16

_QUERY_WORDS = {"SELECT", "WITH", "VALUES", "TABLE"}

Row = dict[str, Any]
Sql = Statement | str
Batch = Sequence[Sequence[Any]]
Transaction = dict[str, Any]


class Bits(str):
    """A string of bits, as its digits."""


class Interval(str):
    """A length of time, as PostgreSQL writes it."""


class Result(NamedTuple):
    columns: list[str]
    batches: Iterator[Batch]


class Pending(NamedTuple):
    """Work that is done and not yet committed."""

    rows: int
    transaction: Transaction | None = None  # what `outcome` needs, where the database can answer it


class Outcome(StrEnum):
    COMMITTED = "committed"
    ABORTED = "aborted"
    UNKNOWN = "unknown"


class Connection(Session):
    """For one thread, except `cancel`. Each `timeout` is in seconds and covers the whole call."""

    version_query: ClassVar[str] = "SELECT version()"
    ping_query: ClassVar[str] = "SELECT 1"

    def still_usable(self) -> bool:
        """Asks the server if the connection has been idle, since servers and firewalls close those without a word."""
        if self.ping_query and time.monotonic() - self._used_at > IDLE_SECONDS and self.usable:
            with suppress(SourceError):
                self.execute_autocommit([self.ping_query], timeout=10)
        return self.usable

    def value(self, sql: Sql, *, timeout: float | None = None) -> object:
        """The one value that a read-only query gives."""
        columns, rows = self._first_rows(sql, timeout)
        if len(columns) != 1:
            raise WrongShape(f"The query returned {len(columns)} columns, and must return one.")
        if (value := _only(rows)[0]) is None:
            raise Empty("The query returned NULL.")
        return value

    def row(self, sql: Sql, *, timeout: float | None = None) -> Row:
        columns, rows = self._first_rows(sql, timeout)
        return dict(zip(_names(columns, sql), _only(rows), strict=True))

    def rows(self, sql: Sql, *, timeout: float | None = None) -> Generator[Row, None, None]:
        with self.reading(sql, timeout=timeout) as result:
            columns = _names(result.columns, sql)
            for batch in result.batches:
                yield from (dict(zip(columns, row, strict=True)) for row in batch)

    @contextmanager
    def reading(self, sql: Sql, *, timeout: float | None = None, batch: int = BATCH) -> Iterator[Result]:
        """A read-only query's rows, a batch at a time."""
        statement = _statement(sql)
        with self._working(timeout, [statement]), closing(self._read(self._query(statement), timeout, batch)) as read:
            columns = next(read)
            if not columns:
                raise WrongShape("The SQL is not a query: it returned no columns.")
            yield Result(columns, self._own_errors(read))

    def check_mark(self, mark: datetime, column: int = 0, *, timeout: float | None = None) -> None:
        """Refuses a watermark that would skip rows or load one twice. `column` is its index in the latest query."""

    def rolls_back(self, texts: Iterable[str], *, timeout: float | None = None) -> bool:
        """Whether a transaction would undo all that this SQL changes, as far as its text shows."""
        return True

    def execute(self, statements: Sequence[Sql], *, timeout: float | None = None) -> Pending:
        """Run the statements in a new transaction, which is left open unless they fail."""
        prepared = [_statement(each) for each in statements]
        for each in prepared:
            if word := _committing_word(each, self.dialect):
                raise SourceError(f"{word} would end the step's transaction. Say `autocommit: true` to allow it.")
        with self._all_or_nothing(), self._working(timeout, prepared):
            return self._execute([each.text for each in prepared], timeout)

    def execute_autocommit(self, statements: Sequence[Sql], *, timeout: float | None = None) -> int:
        """Run the statements outside any transaction. Those before a failure stay done."""
        prepared = [_statement(each) for each in statements]
        finished = False
        try:
            with self._all_or_nothing(), self._working(timeout, prepared):
                rows = sum(self._execute_alone(each.text) for each in prepared)
                if self._in_transaction():
                    raise SourceError("The SQL began a transaction and did not commit it, so it was rolled back.")
                finished = True
        except SourceError as error:
            error.may_have_committed = finished or not self._answers()
            raise
        return rows

    def copy(self, source: "Connection", sql: Sql, table: str, *, timeout: float | None = None) -> Pending:
        """Stream a query's rows from another connection into a table here, in a transaction that is left open."""
        statement = _statement(sql)
        if not _is_table_name(table, self.dialect):
            raise SourceError("`table` must be a table's name, such as orders or sales.orders.")
        with self._all_or_nothing(), self._working(timeout, [statement]):
            return self._copy(source, statement, table, timeout)

    def commit(self) -> None:
        """It has what is left of the time limit of the work that it commits."""
        timer = self._watch(ending=True)
        try:
            self._commit()
        except (self.driver_error, SourceError) as error:
            message = self._message(error, self._secrets)
            if not self._answers():
                raise OutcomeUnknown(f"The database gave no answer to the commit: {message}") from None
            self.rollback()  # It refused, as it does for a deferred constraint.
            raise SourceError(message) from None
        finally:
            self._unwatch(timer)

    def outcome(self, transaction: Transaction) -> Outcome:
        """Whether a transaction that an earlier connection left pending was committed."""
        return Outcome.UNKNOWN

    def version(self) -> str:
        return str(self.value(self.version_query, timeout=10))

    def _first_rows(self, sql: Sql, timeout: float | None) -> tuple[list[str], Batch]:
        with self.reading(sql, timeout=timeout, batch=2) as result:
            return result.columns, next(result.batches, ())

    def _query(self, statement: Statement) -> str:
        """The text of the one statement, without its semicolon."""
        found = split(statement.text, self.dialect)
        if len(found) != 1:
            raise WrongShape(f"A query must be one statement, and this is {len(found)}.")
        first = next((token.word for token in found[0] if token.word != "("), "")
        if first not in _QUERY_WORDS:
            raise WrongShape("Only a query can run here, and it is read-only. Start it with SELECT or WITH.")
        if self.dialect != POSTGRESQL and any(token.word == "INTO" for token in found[0]):
            raise WrongShape("A query is read-only, so it cannot select INTO anything.")
        return statement.text[: found[0][-1].end]

    def _execute(self, texts: list[str], timeout: float | None) -> Pending:
        self._begin()
        rows = 0
        for text in texts:
            self._refuse_if_stopped()
            rows += self._run(text)
        return Pending(rows)

    def _execute_alone(self, text: str) -> int:
        self._refuse_if_stopped()
        return self._run(text)

    def _copy(self, source: "Connection", query: Statement, table: str, timeout: float | None) -> Pending:
        rows = 0
        with source._reading_to_copy(query, timeout) as result:
            self._begin()
            for batch in result.batches:
                self._refuse_if_stopped()
                self._insert(table, _distinct(result.columns), batch)
                rows += len(batch)
        return Pending(rows)

    def _reading_to_copy(self, query: Statement, timeout: float | None) -> AbstractContextManager[Result]:
        return self.reading(query, timeout=timeout)

    @abstractmethod
    def _read(self, query: str, timeout: float | None, batch: int) -> Generator[Any, None, None]:
        """Yield the names of the columns and then batches of rows, without being able to write."""

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def _run(self, text: str) -> int:
        """Run SQL as it is, and give the number of rows that it changed."""

    @abstractmethod
    def _insert(self, table: str, columns: list[str], rows: Batch) -> None: ...

    @abstractmethod
    def _commit(self) -> None: ...

    @abstractmethod
    def _in_transaction(self) -> bool: ...


def fetched(cursor: Any, batch: int) -> Iterator[Any]:
    """What `_read` yields, from a DB-API cursor. Wide rows come in smaller batches, so that memory stays flat."""
    yield [column[0] for column in cursor.description or ()]
    size = min(batch, _SAMPLE)
    while rows := cursor.fetchmany(size):
        widest = max(sum(map(sys.getsizeof, row)) for row in rows[:: len(rows) // _SAMPLE + 1])
        size = min(batch, 4 * size, BATCH_BYTES // widest + 1)
        yield rows


def samples(rows: Batch) -> list[object]:
    """Each column's first value that is not NULL, which tells its type."""
    return [next((value for value in column if value is not None), None) for column in zip(*rows, strict=True)]


def refuse_arrays(rows: Batch) -> None:
    """A driver that writes values into the SQL would write {5} as 5, and others do not say what to do."""
    if any(type(value) in (list, tuple) for row in rows for value in row):
        raise SourceError("The target has no arrays or records. Cast the column to text in the query.")


def quoted_names(columns: Iterable[str], quote: str = '"') -> str:
    return ", ".join(quote + column.replace(quote, quote * 2) + quote for column in columns)


def _statement(sql: Sql) -> Statement:
    return Statement(sql, sql) if isinstance(sql, str) else sql


_shape_commits = lru_cache(maxsize=256)(committing_word)


def _committing_word(statement: Statement, dialect: str) -> str | None:
    if statement.shape:
        return _shape_commits(statement.shape, dialect)
    return committing_word(statement.text, dialect)


def _is_table_name(table: str, dialect: str) -> bool:
    kinds = "".join(
        "n" if token.kind in ("word", "quoted") else token.word or "?" for token in tokenize(table, dialect)
    )
    return re.fullmatch(r"n(\.n){0,2}", kinds) is not None


def _only(rows: Batch) -> Sequence[Any]:
    if not rows:
        raise Empty("The query returned no row.")
    if len(rows) > 1:
        raise WrongShape("The query returned more than one row, and must return one.")
    return rows[0]


def _names(columns: list[str], sql: Sql) -> list[str]:
    """They become the names of variables, which nothing masks. Some databases name a column after its expression."""
    statement = _statement(sql)
    starts = [secret[:_TELLING].casefold() for secret in statement.secrets if secret]
    for name in map(str.casefold, columns) if starts else ():
        quotes = any(start == name or (len(start) > 3 and start in name) for start in starts)
        if quotes and name not in statement.shown.casefold():
            raise WrongShape("The name of one of the query's columns holds a secret. Give the column an alias.")
    return _distinct(columns)


def _distinct(columns: list[str]) -> list[str]:
    if len({column.casefold() for column in columns}) < len(columns):
        raise WrongShape("Two of the query's columns have the same name. Give each its own alias.")
    return columns
