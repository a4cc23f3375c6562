"""A TIMESTAMP of MariaDB or MySQL is an instant, which travels as the clock time of the session's zone."""

import re
from bisect import bisect_left
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from itertools import product
from typing import Any

from runs.databases.connection import Batch, Result
from runs.databases.errors import WrongShape

_DAY = 86_400
_NAME = "SELECT IF(@@time_zone = 'SYSTEM' AND @@system_time_zone = 'UTC', '+00:00', @@time_zone)"
# Outside the years of a TIMESTAMP, the nearest offset stands.
_OFFSET = """SELECT COALESCE(
    TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(GREATEST(%(at)s, 1))) - GREATEST(%(at)s, 1),
    TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(2147483647)) - 2147483647
)"""

_INSTANT = re.compile(r"CONVERT_TZ\(TIMESTAMP '([\d: .-]+)', '\+00:00', @@session\.time_zone\)")


def refuse_repeated_instants(db: Any, sql: str) -> None:
    """The server compares clock times, so it would take such a value from `literals.timestamp` for its twin."""
    if found := set(_INSTANT.findall(sql)):
        zone = Zone(db)
        for text in found:
            with suppress(ValueError):  # a job's own SQL, for the server to judge
                if zone.repeats(datetime.fromisoformat(text).replace(tzinfo=UTC)):
                    raise zone.refusal()


class Zone:
    """A session's zone. Only the server knows its rules, so it is asked. Instants and offsets are in seconds."""

    def __init__(self, db: Any) -> None:
        self._db = db
        self.name: str = self._ask(_NAME)
        self._fixed = re.fullmatch(r"[-+]\d\d:\d\d", self.name) and datetime.strptime(self.name, "%z").utcoffset()
        self._around = cache(self._changes_around)

    def with_offsets(self, result: Result, columns: list[int], connect: Callable[[], Any]) -> Generator[Batch]:
        with ExitStack() as stack:
            if self._fixed is None:  # The session's own connection is busy with the rows.
                self._db = stack.enter_context(closing(connect()))
                self._db.query(f"SET time_zone = {self._db.escape(self.name)}")
            for batch in result.batches:
                rows = [list(row) for row in batch]
                for row, column in product(rows, columns):
                    if isinstance(row[column], datetime):  # and not NULL, or the text of a zero date
                        row[column] = self.placed(row[column], result.columns[column])
                yield rows

    def repeats(self, moment: datetime) -> bool:
        """Whether another instant has the same clock time."""
        at = int(moment.timestamp() // 1)
        before, change, after = self._around(at // _DAY)
        return change - (before - after) <= at < change + (before - after)

    def refusal(self, column: str = "") -> WrongShape:
        what = f"The column {column} has a TIMESTAMP" if column else "The SQL holds or gives a time"
        return WrongShape(
            f"{what} in an hour that came twice in the zone {self.name}, and the server cannot tell the two apart "
            "there. Run SET time_zone = '+00:00' on that server in an earlier step. Times without an offset, such as "
            "a mark that was read from it before, must then be in UTC."
        )

    def placed(self, moment: datetime, column: str = "") -> datetime:
        """A clock time with its offset. One that stands for two instants is refused."""
        clock = int(moment.replace(tzinfo=UTC).timestamp() // 1)
        before, change, after = self._around(clock // _DAY)
        if change + after <= clock < change + before:
            raise self.refusal(column)
        return moment.replace(tzinfo=timezone(timedelta(seconds=before if clock < change + before else after)))

    def _changes_around(self, day: int) -> tuple[int, int, int]:
        """The offset on the day before, the instant at which it changes, and the offset on the day after."""
        first, last = (day - 1) * _DAY, (day + 2) * _DAY
        before, after = self._offset(first), self._offset(last)
        if before == after:
            return before, first, after
        return before, first + bisect_left(range(first, last), True, key=lambda at: self._offset(at) == after), after

    def _offset(self, at: int) -> int:
        return int(self._ask(_OFFSET % {"at": at}) if self._fixed is None else self._fixed.total_seconds())

    def _ask(self, query: str) -> Any:
        with self._db.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetchone()[0]
