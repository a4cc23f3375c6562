"""What can be told of the SQL Server adapter without a server."""

import pytest

pymssql = pytest.importorskip("pymssql")


def test_copied_values_are_written_so_that_they_arrive_unchanged():
    from runs.databases.mssql import _quotable

    written = pymssql._mssql.substitute_params("%s %s", (_quotable(b"ab"), _quotable("C:\\\nD:")))
    assert written == b"0x6162 N'C:\\\\\n\nD:'"
