import pytest

from runs.language.tokens import MSSQL, MYSQL, ORACLE, POSTGRESQL, SQLITE
from runs.language.traces import still_lost, traces
from variables.errors import Invalid

DUMP = ["SET @old = @@foreign_key_checks", "SET foreign_key_checks = 0", "SET foreign_key_checks = @old"]
CONFIGS = "SELECT set_config('a.n', 7::text, false), set_config('a.day', DATE '2023-01-06'::text, false)"
LOOSEN = "SET sql_mode = (SELECT REPLACE(@@sql_mode, 'ONLY_FULL_GROUP_BY', ''))"


@pytest.mark.parametrize(
    ("dialect", "sql", "settings", "made"),
    [
        (
            POSTGRESQL,
            "-- a\nSET search_path = a; UPDATE t SET x = 1; RESET ROLE",
            ["SET search_path = a", "RESET ROLE"],
            [],
        ),
        (POSTGRESQL, "SET LOCAL work_mem = '1GB'; SET CONSTRAINTS ALL DEFERRED; SELECT 'SET x = 1'", [], []),
        (POSTGRESQL, "SELECT set_config('a.b', 'c', false)", ["SELECT set_config('a.b', 'c', false)"], []),
        (POSTGRESQL, "SELECT set_config('a.b', note, false) FROM t", [], ["the setting 'a.b'"]),
        (POSTGRESQL, "SELECT set_config('a.b', note, true) FROM t", [], []),
        (POSTGRESQL, 'CREATE TEMP TABLE "A" (); SELECT 1 INTO TEMP b; CREATE TABLE pg_temp.c ()', [], ["a", "b", "c"]),
        (POSTGRESQL, "DO $$ BEGIN UPDATE t SET a = 1; SET work_mem = 64; END $$", [], ["the setting work_mem"]),
        (POSTGRESQL, "DO $x$ BEGIN CREATE TEMPORARY TABLE a (); END $x$", [], ["a"]),
        (POSTGRESQL, "CREATE TEMP TABLE a () ON COMMIT DROP; CREATE TEMP TABLE b (); DROP TABLE b", [], []),
        (POSTGRESQL, "INSERT INTO temp VALUES (1); INSERT INTO temp (a) SELECT 1; INSERT INTO temp.a SELECT 1", [], []),
        (POSTGRESQL, "CREATE TABLE temp.a (); MERGE INTO temp.a USING b ON true WHEN MATCHED THEN DELETE", [], []),
        (POSTGRESQL, "DO $$ DECLARE temp int; BEGIN SELECT 1 INTO temp FROM t; END $$", [], []),
        (MYSQL, "CREATE TABLE temp.a (n int); INSERT IGNORE INTO temp.a SELECT 1; REPLACE INTO temp SELECT 1", [], []),
        (SQLITE, "CREATE TABLE temp.a (n); INSERT OR REPLACE INTO temp.a VALUES (1)", [], ["a"]),
        (POSTGRESQL, CONFIGS, [CONFIGS], []),
        (POSTGRESQL, "CREATE TEMP TABLE a (); CREATE TEMP TABLE b (); DROP TABLE other.a, pg_temp.b", [], ["a"]),
        (SQLITE, "CREATE TEMP TRIGGER g DELETE ON t BEGIN SELECT 1; END", [], ["the setting made by the trigger g"]),
        (MYSQL, "/* a */ /*!40101 SET NAMES utf8 */; SELECT 1", ["/*!40101 SET NAMES utf8 */"], []),
        (MYSQL, LOOSEN, [LOOSEN], []),
        (MYSQL, "USE dw; DELETE FROM t; SET @@time_zone = '+01:00'", ["USE dw", "SET @@time_zone = '+01:00'"], []),
        (MYSQL, "; DELETE FROM t; ".join(DUMP), DUMP, []),
        (MYSQL, "SET @day = DATE '2023-01-06', @n := (-1)", ["SET @day = DATE '2023-01-06', @n := (-1)"], []),
        (MYSQL, "SET @n = @n + 1; SET @at = NOW(); SELECT 1, 2 INTO @a, @b", [], ["@a", "@at", "@b", "@n"]),
        (MYSQL, "SET time_zone = (SELECT zone FROM t); CALL p(@out)", [], ["@out", "the setting time_zone"]),
        (MYSQL, "SET @a = UTC_TIMESTAMP; SET @b = @@identity", [], ["@a", "@b"]),
        (MYSQL, "SET STATEMENT max_statement_time = 1 FOR DELETE FROM t", [], []),
        (MYSQL, "BEGIN NOT ATOMIC DECLARE n INT; SET n = 1; SET @n = n; END", [], ["@n"]),
        (SQLITE, "PRAGMA foreign_keys = ON; PRAGMA user_version = 2", ["PRAGMA foreign_keys = ON"], []),
        (ORACLE, "ALTER SESSION SET CURRENT_SCHEMA = dw", ["ALTER SESSION SET CURRENT_SCHEMA = dw"], []),
        (MSSQL, "SET DATEFORMAT dmy UPDATE t SET a = 1 SET NOCOUNT ON", ["SET DATEFORMAT dmy", "SET NOCOUNT ON"], []),
        (MSSQL, "USE [my dw] SELECT 1 OPTION (USE HINT ('x'))", ["USE [my dw]"], []),
    ],
)
def test_what_can_safely_run_again_is_kept_and_the_rest_is_named(dialect, sql, settings, made):
    found = traces([sql], dialect)
    assert (found.settings, sorted(found.made)) == (settings, made)


@pytest.mark.parametrize(
    ("lost", "sql"),
    [
        ("a", "INSERT INTO t SELECT * FROM `A`"),
        ("a", "DROP VIEW IF EXISTS a"),
        ("a", "DROP TABLE IF EXISTS dw.a"),
        ("a", "CREATE TEMPORARY TABLE IF NOT EXISTS a (n int); INSERT INTO a VALUES (1)"),
        ("a", "CALL p()"),
        ("@n", "SET @n = @n + 1"),
        ("@n", "SELECT @N + 1 INTO @n"),
        ("@n", "DELETE FROM t WHERE id > @n; SET @n = 1"),
        ("the setting time_zone", "DELETE FROM t"),
        ("last_insert_id", "INSERT INTO t VALUES (LAST_INSERT_ID())"),
    ],
)
def test_sql_that_may_need_what_is_lost_is_refused(lost, sql):
    with pytest.raises(Invalid, match=f"may need {lost},"):
        still_lost([sql], MYSQL, {lost})


@pytest.mark.parametrize(
    ("lost", "sql"),
    [
        ("a", "DROP TABLE IF EXISTS a; CREATE TEMPORARY TABLE a (n int); INSERT INTO a VALUES (1)"),
        ("a", "CREATE TEMPORARY TABLE IF NOT EXISTS a (n int); TRUNCATE a"),
        ("a", "DROP TEMPORARY TABLE IF EXISTS a"),
        ("@n", "SELECT MAX(id) INTO @n FROM t; CALL p(@n)"),
        ("@n", "SELECT @n := @n + 1 FROM t, (SELECT @n := 0) AS first"),
        ("the setting time_zone", "SET time_zone = @zone; DELETE FROM t"),
        ("last_insert_id", "CALL p(); INSERT INTO t VALUES (NULL); SELECT LAST_INSERT_ID()"),
        ("last_insert_id", "INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id)"),
        ("last_insert_id", "UPDATE counter SET id = LAST_INSERT_ID(id + 1); SELECT LAST_INSERT_ID()"),
    ],
)
def test_sql_can_make_afresh_what_is_lost(lost, sql):
    assert still_lost([sql], MYSQL, {lost}).names == set()


def test_other_sql_runs_and_leaves_it_lost():
    assert still_lost(["SELECT 'a', ab, '@n' FROM t -- a"], MYSQL, {"a", "@n"}).names == {"a", "@n"}
