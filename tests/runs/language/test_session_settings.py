import pytest

from runs.language.statements import session_settings
from runs.language.tokens import MSSQL, MYSQL, ORACLE, POSTGRESQL


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        (
            POSTGRESQL,
            "-- staging\nSET search_path = a; UPDATE t SET x = 1; RESET ROLE",
            ["SET search_path = a", "RESET ROLE"],
        ),
        (POSTGRESQL, "SET LOCAL work_mem = '1GB'; SET CONSTRAINTS ALL DEFERRED; SELECT 'SET x = 1'", []),
        (MYSQL, "USE dw; SET @@time_zone = '+01:00'; DELETE FROM t", ["USE dw", "SET @@time_zone = '+01:00'"]),
        (MYSQL, "SET @n = @n + 1", []),
        (MYSQL, "SET STATEMENT max_statement_time = 1 FOR DELETE FROM t", []),
        (MYSQL, "BEGIN NOT ATOMIC DECLARE n INT; SET n = 1; END", []),
        (ORACLE, "ALTER SESSION SET CURRENT_SCHEMA = dw", ["ALTER SESSION SET CURRENT_SCHEMA = dw"]),
        (MSSQL, "SET NOCOUNT ON DELETE FROM t", []),
        (MSSQL, "USE dw DELETE FROM t", []),
    ],
)
def test_only_what_can_safely_run_again_is_a_session_setting(dialect, sql, expected):
    assert session_settings(sql, dialect) == expected
