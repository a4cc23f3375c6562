"""What can be told of the SQL Server adapter without a server."""

from contextlib import nullcontext
from datetime import UTC, date, datetime
from unittest.mock import MagicMock

import pytest

from runs.databases import connect
from runs.databases.errors import WrongShape

pymssql = pytest.importorskip("pymssql")


def test_copied_values_are_written_so_that_they_arrive_unchanged():
    from runs.databases.mssql import _quotable

    written = pymssql._mssql.substitute_params("%s %s", (_quotable(b"ab"), _quotable("C:\\\nD:")))
    assert written == b"0x6162 N'C:\\\\\n\nD:'"


def test_copied_times_are_cast_so_that_any_column_of_times_takes_them():
    from runs.databases.mssql import _place

    places = map(_place, (date(2023, 1, 6), datetime(2023, 1, 6), datetime(2023, 1, 6, tzinfo=UTC), "2023-01-06"))
    assert list(places) == ["CAST(%s AS DATE)", "CAST(%s AS DATETIME2)", "CAST(%s AS DATETIMEOFFSET)", "%s"]


# The driver calls a DATETIME2 binary.
@pytest.mark.parametrize(
    ("code", "type", "microsecond", "refused"),
    [
        ("DATETIME", "datetime", 3000, True),
        ("DATETIME", "datetime", 0, False),
        ("BINARY", "datetime2(6)", 3000, False),
        ("BINARY", "datetime2(7)", 3000, True),
        ("BINARY", "datetimeoffset(7)", 0, True),
    ],
)
def test_no_watermark_is_read_from_fractions_that_it_cannot_hold(monkeypatch, code, type, microsecond, refused):
    driver, mark = MagicMock(), datetime(2023, 1, 6, 12, 0, 0, microsecond)
    cursor = driver().cursor().__enter__()
    cursor.description = [("seen", getattr(pymssql._mssql, code), None, None, None, None, None)]
    cursor.fetchmany.side_effect, cursor.rowcount, cursor.nextset.return_value = [[(mark,)], []], 0, None
    cursor.fetchall.return_value = [(type,)]
    monkeypatch.setattr(pymssql, "connect", driver)
    with connect("mssql://etl@db/dw") as database:
        assert database.value("SELECT MAX(seen) FROM t") == mark
        with pytest.raises(WrongShape, match=r"load twice.*\(6\)") if refused else nullcontext():
            database.check_mark(mark)
