"""Gives a TIMESTAMP of MariaDB or MySQL its offset. The server sends only the clock time of the session's zone."""

import re
from bisect import bisect_left
from collections.abc import Callable, Generator
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, partial
from itertools import product
from typing import Any

from runs.databases.connection import Batch, Result
from runs.databases.errors import WrongShape

_DAY = 86_400
# Outside the years of a TIMESTAMP, the nearest offset stands.
_OFFSET = """SELECT COALESCE(
    TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(GREATEST(%(at)s, 1))) - GREATEST(%(at)s, 1),
    TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(2147483647)) - 2147483647
)"""

# The zone's offset at an instant, both in seconds.
Offset = Callable[[int], int]


def with_offsets(result: Result, columns: list[int], zone: str, connect: Callable[[], Any]) -> Generator[Batch]:
    if zone == "UTC" or re.fullmatch(r"[-+]\d\d:\d\d", zone):
        fixed = datetime.strptime(zone.replace("UTC", "Z"), "%z").utcoffset() or timedelta()
        yield from _placed(result, columns, zone, lambda _: int(fixed.total_seconds()))
        return
    # Only the server knows its zones, and the session's own connection is busy with the rows.
    with closing(connect()) as other, other.cursor() as cursor:
        cursor.execute("SET time_zone = %s", [zone])

        def offset(at: int) -> int:
            cursor.execute(_OFFSET, {"at": at})
            return int(cursor.fetchone()[0])

        yield from _placed(result, columns, zone, cache(offset))


def _placed(result: Result, columns: list[int], zone: str, offset: Offset) -> Generator[Batch]:
    around = cache(partial(_around, offset))
    for batch in result.batches:
        rows = [list(row) for row in batch]
        for row, column in product(rows, columns):
            if not isinstance(row[column], datetime):  # NULL, or the text of a zero date
                continue
            clock = int(row[column].replace(tzinfo=UTC).timestamp() // 1)
            before, change, after = around(clock // _DAY)
            if change + after <= clock < change + before:
                raise WrongShape(
                    f"The column {result.columns[column]} has a TIMESTAMP in an hour that came twice in the zone "
                    f"{zone}, and the server does not say which. To copy the instant, run SET time_zone = '+00:00' "
                    "in an earlier step. To copy the clock time, select CAST(... AS DATETIME)."
                )
            seconds = before if clock < change + before else after
            row[column] = row[column].replace(tzinfo=timezone(timedelta(seconds=seconds)))
        yield rows


def _around(offset: Offset, day: int) -> tuple[int, int, int]:
    """The offset on the day before, the instant at which it changes, and the offset on the day after."""
    first, last = (day - 1) * _DAY, (day + 2) * _DAY
    before, after = offset(first), offset(last)
    if before == after:
        return before, first, after
    return before, first + bisect_left(range(first, last), True, key=lambda at: offset(at) == after), after
