"""What can be told of the SQL Server adapter without a server."""

from datetime import UTC, date, datetime

import pytest

pymssql = pytest.importorskip("pymssql")


def test_copied_values_are_written_so_that_they_arrive_unchanged():
    from runs.databases.mssql import _quotable

    written = pymssql._mssql.substitute_params("%s %s", (_quotable(b"ab"), _quotable("C:\\\nD:")))
    assert written == b"0x6162 N'C:\\\\\n\nD:'"


def test_copied_times_are_cast_so_that_any_column_of_times_takes_them():
    from runs.databases.mssql import _place

    places = map(_place, (date(2023, 1, 6), datetime(2023, 1, 6), datetime(2023, 1, 6, tzinfo=UTC), "2023-01-06"))
    assert list(places) == ["CAST(%s AS DATE)", "CAST(%s AS DATETIME2)", "CAST(%s AS DATETIMEOFFSET)", "%s"]
