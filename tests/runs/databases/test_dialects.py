from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest

from runs.databases import Outcome, connect
from runs.databases.addresses import Address
from runs.databases.errors import OutcomeUnknown, SourceError, TimedOut, Unreachable, WrongShape
from runs.language.literals import timestamp
from tests.runs.databases.zones import AUTUMN, EASTERN, SPRING
from variables.errors import Invalid, Problem

INSERT = ["INSERT INTO t VALUES (1, '')"]


def test_postgresql_says_whether_a_transaction_committed(url_of, opened):
    url = url_of("postgresql")
    worker, successor = opened(url), opened(url)
    dropped = worker.execute(INSERT).transaction
    worker.rollback()
    kept = worker.execute(INSERT).transaction
    worker.commit()
    assert (successor.outcome(dropped), successor.outcome(kept)) == (Outcome.ABORTED, Outcome.COMMITTED)
    assert successor.outcome(kept | {"since": "before a crash"}) == Outcome.UNKNOWN
    assert successor.outcome(kept | {"xid": kept["xid"] + 10**6}) == Outcome.UNKNOWN


def test_a_paused_worker_loses_its_transaction(url_of, opened):
    url = url_of("postgresql")
    sleeper, successor = opened(url), opened(url)
    assert successor.outcome(sleeper.execute(INSERT).transaction) == Outcome.ABORTED
    with pytest.raises(OutcomeUnknown):
        sleeper.commit()
    assert (sleeper.usable, successor.value("SELECT count(*) FROM t")) == (False, 0)


@pytest.mark.parametrize("statement", ["VACUUM t", "CALL batches()"])
def test_postgresql_says_how_to_run_what_no_transaction_may_hold(url_of, opened, statement):
    database = opened(url_of("postgresql"))
    database.execute_autocommit(["CREATE PROCEDURE batches() LANGUAGE plpgsql AS 'BEGIN COMMIT; END'"])
    with pytest.raises(SourceError, match="autocommit: true"):
        database.execute([statement])
    with pytest.raises(SourceError, match="an item of its own"):
        database.execute_autocommit([f"{statement}; {statement}"])
    database.execute_autocommit([statement, statement])
    with pytest.raises(SourceError, match=r"before any query$"):
        database.execute(["SELECT 1; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE"])


def test_a_commit_that_is_refused_is_known_to_have_failed(url_of, opened):
    database = opened(url_of("postgresql"))
    database.execute(["CREATE TABLE u (a int UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO u VALUES (1), (1)"])
    with pytest.raises(SourceError, match="duplicate key"):
        database.commit()


@pytest.mark.parametrize(
    ("dialect", "setting"),
    [("postgresql", "SET standard_conforming_strings = off"), ("mysql", "SET sql_mode = 'NO_BACKSLASH_ESCAPES'")],
)
def test_nothing_runs_once_quoting_has_been_changed(url_of, opened, dialect, setting):
    with pytest.raises(SourceError, match="cannot be written safely"):
        opened(url_of(dialect)).execute([setting, *INSERT])


def test_postgresql_may_have_another_style_of_dates(url_of, opened):
    database = opened(url_of("postgresql") + "?options=-c%20DateStyle=SQL,DMY")
    assert database.value("SELECT TIMESTAMPTZ '01/02/2024 10:00 UTC'") == datetime(2024, 2, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("side", "setting"),
    [(0, "DateStyle = 'SQL, DMY'"), (0, "IntervalStyle = sql_standard"), (1, "client_encoding = LATIN1")],
)
def test_postgresql_is_not_made_to_garble_a_copy(url_of, opened, side, setting):
    url = url_of("postgresql")
    source, target = sides = opened(url), opened(url)
    target.execute_autocommit(["CREATE TABLE u (day date, length interval, note text)"])
    query = "SELECT DATE '2024-02-01' AS day, INTERVAL '-1 day -2 hours' AS length, 'é' AS note"
    sides[side].execute_autocommit([f"SET {setting}"])
    with pytest.raises(SourceError, match=setting.split()[0]):
        target.copy(source, query, "u")
    sides[side].execute_autocommit(["RESET ALL; SET DateStyle = 'ISO, DMY'"])
    target.copy(source, query, "u")
    target.commit()
    assert target.value("SELECT u::text FROM u") == '(2024-02-01,"-1 days -02:00:00",é)'


@pytest.mark.parametrize("setting", ["array_nulls = off", "extra_float_digits = 0"])
def test_no_setting_of_postgresql_changes_a_copied_value(url_of, opened, setting):
    url = url_of("postgresql")
    source, target = opened(url), opened(url)
    for each in (source, target):
        each.execute_autocommit([f"SET {setting}"])
    target.execute_autocommit(["CREATE TABLE u (tags text[], share float8)"])
    target.copy(source, "SELECT ARRAY['a', NULL] AS tags, 0.1::float8 + 0.2 AS share", "u")
    target.commit()
    assert opened(url).value("SELECT u::text FROM u") == '("{a,NULL}",0.30000000000000004)'


def test_money_is_not_copied_into_a_locale_that_would_misread_it(url_of, opened, monkeypatch):
    url = url_of("postgresql")
    source, target = opened(url), opened(url)
    target.execute_autocommit(["CREATE TABLE u (price money)"])
    # The server may have no locale but C, which skips a comma as others skip a point.
    monkeypatch.setattr("runs.databases.postgresql._ONE", "1,0")
    with pytest.raises(SourceError, match="lc_monetary reads 1,0 as 10"):
        target.copy(source, "SELECT 12.50 AS price", "u")
    assert target.copy(source, "SELECT 12.50::money AS price", "u").rows == 1


@pytest.mark.parametrize(
    ("name", "chosen", "used"),
    [("gin_fuzzy_search_limit", 10, "0"), ("synchronous_commit", "off", "local"), ("synchronous_commit", "on", "on")],
)
def test_the_defaults_of_postgresql_cut_no_result_and_lose_no_commit(url_of, opened, name, chosen, used):
    database = opened(f"{url_of('postgresql')}?options=-c%20{name}={chosen}")
    assert database.value(f"SELECT current_setting('{name}')") == used


def opened_with_globals(opened, url, **settings):
    """A session that began while the server had these defaults."""
    admin = opened(url)
    try:
        admin.execute_autocommit([f"SET GLOBAL {name} = {value!r}" for name, value in settings.items()])
        return opened(url)
    finally:
        admin.execute_autocommit([f"SET GLOBAL {name} = DEFAULT" for name in settings])


def test_the_defaults_of_mariadb_keep_an_empty_string_and_hide_no_cut(url_of, opened):
    url = url_of("mysql")
    source = opened(url)
    database = opened_with_globals(opened, url, sql_mode="EMPTY_STRING_IS_NULL", max_error_count=0)
    database.copy(source, "SELECT 1 AS id, '' AS note", "t")
    database.commit()
    assert database.value("SELECT note FROM t") == ""
    with pytest.raises(SourceError, match="max_allowed_packet"):
        database.value("SELECT REPEAT('x', @@max_allowed_packet + 1)")


def test_mariadb_reads_afresh_after_a_step_has_turned_autocommit_off(url_of, opened):
    url = url_of("mysql")
    database = opened(url)
    database.execute_autocommit(["SET autocommit = 0"])
    assert database.value("SELECT COUNT(*) FROM t") == 0
    opened(url).execute_autocommit(INSERT)
    assert database.value("SELECT COUNT(*) FROM t") == 1


def test_a_recursion_that_mariadb_has_cut_is_refused(url_of, opened):
    database = opened(url_of("mysql"))
    series = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)"
    for query in (f"{series} SELECT MAX(i) FROM n", f"{series} SELECT i FROM n"):
        with pytest.raises(SourceError, match="max_recursive_iterations"):
            list(database.rows(query))
    database.execute_autocommit(["SET max_recursive_iterations = 3000"])
    assert database.value(f"{series} SELECT MAX(i) FROM n") == 3000


def test_the_defaults_of_mariadb_cut_no_result_and_end_no_session(url_of, opened):
    database = opened_with_globals(opened, url_of("mysql"), sql_select_limit=1, completion_type="RELEASE")
    database.execute(["INSERT INTO t VALUES (1, ''), (2, '')"])
    database.commit()
    assert len(list(database.rows("SELECT id FROM t"))) == 2


@pytest.mark.parametrize("setting", ["NAMES latin1", "CHARACTER SET gbk", "@@character_set_results = NULL"])
def test_mariadb_is_not_made_to_garble_text(url_of, opened, setting):
    database = opened(url_of("mysql"))
    with pytest.raises(SourceError, match="UTF-8"):
        database.execute([f"SET {setting}; INSERT INTO t VALUES (1, 'é')"])
    database.execute(["INSERT INTO t VALUES (2, 'é')", "/*!40101 SET NAMES utf8 */"])
    database.commit()
    assert database.row("SELECT note, CHAR_LENGTH(note) AS n FROM t") == {"note": "é", "n": 1}


def test_three_byte_utf8_does_not_cost_an_emoji(url_of, opened):
    database = opened(url_of("mysql"))
    database.execute_autocommit(["SET sql_mode = ''", "SET NAMES utf8", "INSERT INTO t VALUES (1, 'SET NAMES gbk 🙂')"])
    assert database.value("SELECT note FROM t") == "SET NAMES gbk 🙂"


@pytest.mark.parametrize("setting", ["NAMES utf8", "NAMES 'latin1'", "@@session.character_set_client = utf8mb3"])
def test_text_is_not_garbled_between_two_changes_of_character_set(url_of, opened, setting):
    database = opened(url_of("mysql"))
    with pytest.raises(SourceError, match="UTF-8"):
        database.execute_autocommit(
            [f"SET sql_mode = '', {setting}; INSERT INTO t VALUES (1, '🙂'); SET NAMES utf8mb4"]
        )
    assert database.value("SELECT COUNT(*) FROM t") == 0


def test_sql_that_fails_leaves_the_session_in_full_utf8(url_of, opened):
    database = opened(url_of("mysql"))
    database.execute_autocommit(["INSERT INTO t VALUES (1, '🙂')"])
    with pytest.raises(SourceError, match="nothing"):
        database.execute(["SET NAMES utf8; SELECT nothing"])
    assert database.value("SELECT note FROM t") == "🙂"


def test_a_mariadb_procedure_that_commits_is_noticed(url_of, opened):
    database = opened(url_of("mysql"))
    database.execute_autocommit(["CREATE PROCEDURE p() COMMIT"])
    with pytest.raises(OutcomeUnknown, match="committed by itself"):
        database.execute([*INSERT, "CALL p()"])
    with pytest.raises(OutcomeUnknown, match="committed by itself"):
        database.execute(["DELETE FROM t", "CALL p()", "SELECT nothing"])


@pytest.mark.parametrize("called", [False, True])
def test_a_script_does_not_go_on_once_its_wait_for_a_lock_has_been_stopped(url_of, opened, called):
    url = url_of("mysql")
    holder, lock = opened(url), "DO GET_LOCK(DATABASE(), 600)"
    script = f"{lock}; {INSERT[0]}"
    holder.execute_autocommit([lock, f"CREATE PROCEDURE p() BEGIN {script}; END"])
    with pytest.raises(TimedOut):
        opened(url).execute_autocommit(["CALL p()" if called else script], timeout=0.3)
    assert holder.value("SELECT COUNT(*) FROM t") == 0


def test_a_failure_that_mariadb_cannot_roll_back_is_not_called_clean(url_of, opened):
    url = url_of("mysql")
    database = opened(url)
    database.execute_autocommit(["ALTER TABLE t ENGINE = MyISAM"])
    with pytest.raises(OutcomeUnknown, match="no transactions"):
        database.execute([*INSERT, "SELECT nothing"])
    with pytest.raises(OutcomeUnknown, match="Duplicate entry"):
        database.copy(opened(url), "SELECT 2 AS id UNION ALL SELECT 1", "t")
    with pytest.raises(SourceError):
        database.execute(["SELECT nothing"])


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati"])
def test_a_copy_into_mariadb_keeps_the_instant(url_of, opened, zone):
    database, source = opened(url_of("mysql")), opened(url_of("postgresql"))
    source.execute_autocommit([f"SET TIME ZONE '{zone}'"])
    database.execute_autocommit(["CREATE TABLE u (at TIMESTAMP(6))", "SET time_zone = '+09:00'"])
    database.copy(source, "SELECT to_timestamp(1700000000.5) AS at", "u")
    database.commit()
    assert database.value("SELECT UNIX_TIMESTAMP(at) FROM u") == 1700000000.5


@pytest.mark.parametrize("zone", ["+00:00", "+09:00", "-03:30", "SYSTEM"])
def test_a_copy_from_mariadb_keeps_the_instant(url_of, opened, zone):
    database, source = opened(url_of("postgresql")), opened(url_of("mysql"))
    source.execute_autocommit([f"SET time_zone = '{zone}'", "CREATE TABLE u (at TIMESTAMP(6) NULL, clock DATETIME)"])
    source.execute_autocommit(["INSERT INTO u VALUES (FROM_UNIXTIME(1700000000.5), '2023-01-06 12:00'), (NULL, NULL)"])
    database.execute_autocommit(["CREATE TABLE u (at timestamptz, clock text)", "SET TIME ZONE 'America/Lima'"])
    assert database.copy(source, "SELECT * FROM u", "u").rows == 2
    database.commit()
    copied = database.row("SELECT extract(epoch FROM at) AS at, clock FROM u WHERE at IS NOT NULL")
    assert copied == {"at": 1700000000.5, "clock": "2023-01-06 12:00:00"}


class TestAZoneWithSummerTime:
    @pytest.fixture
    def copy(self, url_of, opened):
        database, source = opened(url_of("postgresql")), opened(url_of("mysql"))
        database.execute_autocommit(["CREATE TABLE u (at timestamptz)"])
        source.execute_autocommit([*EASTERN, "CREATE TABLE u (at TIMESTAMP(6))"])

        def copied(instants):
            inserts = [f"INSERT INTO u VALUES (FROM_UNIXTIME({each}))" for each in instants]
            source.execute_autocommit(["SET time_zone = '+00:00'", *inserts, "SET time_zone = 'Eastern'"])
            database.copy(source, "SELECT at FROM u", "u")
            database.commit()
            return [row["at"] for row in database.rows("SELECT extract(epoch FROM at) AS at FROM u ORDER BY 1")]

        return copied

    def test_a_copy_keeps_each_instant(self, copy):
        instants = [1, SPRING - 0.5, SPRING, 1690000000, AUTUMN - 3600.5, AUTUMN + 3600, 2**31 - 1]
        assert copy(instants) == instants

    @pytest.mark.parametrize("seconds", [-3600, 0, 3599.5])
    def test_a_copy_refuses_the_hour_that_comes_twice(self, copy, seconds):
        with pytest.raises(WrongShape, match="came twice in the zone Eastern"):
            copy([AUTUMN + seconds])

    def test_nor_is_that_hour_written_as_another_instant(self, copy, url_of, opened):
        database, source = opened(url_of("mysql")), opened(url_of("postgresql"))
        database.execute_autocommit(["CREATE TABLE u (at TIMESTAMP NULL, clock DATETIME)", "SET time_zone = 'Eastern'"])
        with pytest.raises(WrongShape, match="came twice in the zone Eastern"):
            database.copy(source, f"SELECT to_timestamp({AUTUMN}) AS at", "u")
        both = f"SELECT to_timestamp({AUTUMN + 3600}) AS at, to_timestamp({AUTUMN}) AS clock"
        database.copy(source, both, "u")
        database.commit()
        assert database.value("SELECT UNIX_TIMESTAMP(at) FROM u") == AUTUMN + 3600

    @pytest.fixture
    def database(self, copy, url_of, opened):
        """Each row's id is its minutes since the clocks went back."""
        database = opened(url_of("mysql"))
        rows = ", ".join(f"({each}, FROM_UNIXTIME({AUTUMN + 60 * each}))" for each in (-90, -50, -10, 10, 50, 90))
        table = ["CREATE TABLE u (id INT, at TIMESTAMP NULL)", f"INSERT INTO u VALUES {rows}"]
        database.execute_autocommit(["SET time_zone = '+00:00'", *table, "SET time_zone = 'Eastern'"])
        return database

    def after(self, minutes):
        mark = datetime.fromtimestamp(AUTUMN + 60 * minutes, UTC)
        return f"SELECT id, '' AS note FROM u WHERE at > {timestamp(mark, 'mysql')} ORDER BY id"

    def test_a_mark_beside_that_hour_selects_the_later_rows(self, database):
        assert [row["id"] for row in database.rows(self.after(-61))] == [-50, -10, 10, 50, 90]
        assert [row["id"] for row in database.rows(self.after(60))] == [90]

    @pytest.mark.parametrize(("minutes", "later"), [(-30, [-10, 10, 50, 90]), (30, [50, 90])])
    def test_a_mark_in_that_hour_is_refused_until_the_session_is_in_utc(self, database, minutes, later):
        query = self.after(minutes)
        with pytest.raises(WrongShape, match="came twice in the zone Eastern"):
            list(database.rows(query))
        with pytest.raises(WrongShape, match="SET time_zone"):
            database.execute([f"INSERT INTO t {query}"])
        database.execute_autocommit(["SET time_zone = '+00:00'"])
        assert [row["id"] for row in database.rows(query)] == later
        with pytest.raises(WrongShape, match="came twice"):
            database.execute([f"SET time_zone = 'Eastern'; INSERT INTO t {query}"])
        assert database.value("SELECT COUNT(*) FROM t") == 0

    def test_no_mark_is_read_from_that_hour(self, database):
        with pytest.raises(WrongShape, match="came twice in the zone Eastern"):
            database.value("SELECT MAX(at) FROM u WHERE id < 0")
        assert database.value("SELECT MAX(at) FROM u") == datetime(2023, 11, 5, 2, 30)


def test_a_copy_into_mariadb_keeps_extreme_doubles_and_refuses_arrays(url_of, opened):
    database, source = opened(url_of("mysql")), opened(url_of("postgresql"))
    database.execute_autocommit(["CREATE TABLE u (x DOUBLE)"])
    database.copy(source, "SELECT unnest('{1e-300, 1.5e300}'::float8[]) AS x", "u")
    database.commit()
    assert [float(row["x"]) for row in database.rows("SELECT x FROM u")] == [1e-300, 1.5e300]
    with pytest.raises(SourceError, match="no arrays"):
        database.copy(source, "SELECT ARRAY[5] AS x", "u")


def test_a_copy_into_mariadb_keeps_bits_and_intervals_or_says_why_not(url_of, opened):
    database, source = opened(url_of("mysql")), opened(url_of("postgresql"))
    database.execute_autocommit(["CREATE TABLE u (a BIT(3), b BIT(64), c INT, d TEXT, e TIME, f TEXT)"])
    bits = "B'101' AS a, B'101'::varbit AS b, B'101' AS c, B'001' AS d"
    database.copy(source, f"SELECT {bits}, interval '-26 hours' AS e, interval '1 month' AS f", "u")
    database.commit()
    assert list(database.row("SELECT * FROM u").values()) == [5, 5, 5, "001", "-26:00:00", "1 mon"]
    for interval, column in [("1 day 02:00", "e"), ("1 month", "e"), ("1 hour", "c")]:
        with pytest.raises(WrongShape, match=f"column {column} cannot hold the interval"):
            database.copy(source, f"SELECT interval '{interval}' AS {column}", "u")


def test_mariadb_knows_beforehand_what_it_could_not_roll_back(url_of, opened):
    database, other = opened(url_of("mysql")), opened(url_of("mysql"))
    elsewhere = [f"UPDATE `{other.address.database}`.t SET id = 1 ORDER BY `\N{ROCKET}`"]
    other.execute_autocommit(["ALTER TABLE t ENGINE = Aria"])
    assert (database.rolls_back(INSERT), database.rolls_back(elsewhere)) == (True, False)
    database.execute([f"USE {other.address.database}"])
    assert not database.rolls_back(INSERT)


def test_a_float_that_mariadb_would_round_is_refused(url_of, opened):
    database = opened(url_of("mysql"))
    database.execute_autocommit(["CREATE TABLE u (x FLOAT, y FLOAT(12, 2))", "INSERT INTO u VALUES (1234567, 1234567)"])
    for query in ("SELECT x FROM u", "SELECT MAX(x) FROM u"):
        with pytest.raises(WrongShape, match="six digits"):
            database.value(query)
    assert database.row("SELECT CAST(x AS DOUBLE) AS x, y FROM u") == {"x": 1234567, "y": 1234567}


def test_a_copy_into_myisam_cuts_no_value_short(url_of, opened):
    url = url_of("mysql")
    database = opened(url)
    database.execute_autocommit(["CREATE TABLE u (code CHAR(2)) ENGINE = MyISAM"])
    with pytest.raises(OutcomeUnknown, match="too long"):
        database.copy(opened(url), "SELECT 'ab' AS code UNION ALL SELECT 'abc'", "u")


def test_a_number_copied_into_an_untyped_sqlite_column_stays_a_number(url_of, opened):
    database = opened(url_of("sqlite"))
    database.execute_autocommit(['CREATE TABLE "u 1" (A, b, c TEXT)'])
    query = "SELECT 1 / 3::float8 AS a, 7::numeric AS b, 1.10 AS c"
    database.copy(opened(url_of("postgresql")), query, 'main."u 1"')
    database.commit()
    assert database.row('SELECT * FROM "u 1"') == {"A": 1 / 3, "b": 7, "c": "1.10"}


@pytest.mark.parametrize(
    ("origin", "expression", "target", "type", "expected"),
    [
        ("mysql", "CAST('é' AS BINARY)", "postgresql", "text", "é"),
        ("mysql", "x'00ff5c'", "postgresql", "bytea", b"\0\xff\\"),
        ("sqlite", r"'\x41'", "postgresql", "bytea", rb"\x41"),
        ("mysql", "0.000000001", "postgresql", "text", "0.000000001"),
        ("mysql", "1e15", "postgresql", "bigint", 10**15),
        ("postgresql", "daterange('2020-01-01', NULL)", "mysql", "text", "[2020-01-01,)"),
        ("postgresql", "'{[1,2)}'::int4multirange", "sqlite", "text", "{[1,2)}"),
        ("postgresql", "'Infinity'::float8", "sqlite", "real", float("inf")),
        ("sqlite", "0.1 + 0.2", "sqlite", "varchar(30)", "0.30000000000000004"),
    ],
)
def test_a_copy_does_not_respell_a_value(url_of, opened, origin, expression, target, type, expected):
    database = opened(url_of(target))
    database.execute_autocommit([f"CREATE TABLE u (x {type})"])
    database.copy(opened(url_of(origin)), f"SELECT {expression} AS x", "u")
    database.commit()
    assert database.value("SELECT x FROM u") == expected


def test_bytes_that_are_no_text_are_not_copied_into_a_text_column(url_of, opened):
    with pytest.raises(SourceError, match="decode byte 0xff"):
        opened(url_of("postgresql")).copy(opened(url_of("sqlite")), "SELECT 1 AS id, x'ff' AS note", "t")


def test_a_copy_into_sqlite_keeps_every_bit_of_a_double(url_of, opened):
    database, source = opened(url_of("sqlite")), opened(url_of("postgresql"))
    query = "SELECT sqrt(n) * 1e200::float8 AS x FROM generate_series(1, 20000) n"
    database.execute_autocommit(["CREATE TABLE u (x REAL)"])
    database.copy(source, query, "u")
    database.commit()
    assert [row["x"] for row in database.rows("SELECT x FROM u")] == [float(row["x"]) for row in source.rows(query)]


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        ("SELECT GROUP_CONCAT(seq) AS note FROM seq_1_to_100", "group_concat_max_len"),
        ("SELECT REPEAT('x', @@max_allowed_packet + 1) AS note", "max_allowed_packet"),
    ],
)
def test_a_value_that_mariadb_has_cut_is_refused(url_of, opened, query, limit):
    database = opened(url_of("mysql"))
    database.execute_autocommit(["SET group_concat_max_len = 20"])
    for read in (database.value, lambda query: list(database.rows(f"{query} UNION ALL SELECT 'second'"))):
        with pytest.raises(SourceError, match=limit):
            read(query)
    assert len(list(database.rows("SELECT seq / 0 AS warned FROM seq_1_to_5000"))) == 5000


def test_sqlite_reaches_no_other_file(url_of, opened, tmp_path):
    database = opened(url_of("sqlite"))
    for sql in (
        f"ATTACH '{tmp_path}/a.db' AS a",
        f"ATTACH '{tmp_path}/' || 'a.db' AS a",
        f"VACUUM INTO '{tmp_path}/b.db'",
    ):
        with pytest.raises(SourceError, match="authoriz"):
            database.execute_autocommit([sql])
    with pytest.raises(Unreachable, match="no SQLite database"):
        opened(f"sqlite:///{tmp_path}/mistyped.db").value("SELECT 1")
    assert list(tmp_path.iterdir()) == []


def test_sqlite_is_kept_out_of_forbidden_folders(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "home")
    for path in ("home/keys.json", "link/a.db", "other/../home/a.db", "%68ome/a.db"):
        with pytest.raises(Invalid, match="files of etlvars itself"):
            connect(f"sqlite:///{tmp_path}/{path}", forbidden=[tmp_path / "home"])


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://etl:p%40ss-w0rd@/dw?host={}",
        "postgresql://etl@/dw?host={}&password=p%40ss-w0rd&sslmode=p%40ss-w0rd",
        "mariadb://etl:p%40ss-w0rd@localhost/dw?unix_socket={}/none",
        "postgresql://etl:p/ss-w0rd@/dw?host={}",
        "postgresql://etl:p#ss-w0rd@/dw?host={}",
        "etl:p%40ss-w0rd@{}",
    ],
)
def test_a_failure_to_connect_holds_no_password(template, tmp_path):
    with pytest.raises((Unreachable, Invalid)) as raised:
        connect(template.format(tmp_path))
    assert "w0rd" not in raised.value.message


def test_a_sqlite_path_that_the_system_refuses_has_a_message(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for name in ("loop", "x" * 3000):
        with pytest.raises(Problem, match="SQLite"), connect(f"sqlite:///{tmp_path}/{name}") as source:
            list(source.rows("SELECT 1"))


def test_addresses():
    address = Address.parse("postgresql+psycopg://Etl:a%2Fb@%2FTmp%2FSockets:5433/Dw?sslmode=require")
    assert (address.password, str(address)) == ("a/b", "postgresql://Etl@/Tmp/Sockets:5433/Dw")
    with pytest.raises(Invalid, match="no option 'local_infile'"):
        Address.parse("mysql://etl@db/dw?local_infile=1")
    assert Address.parse("mysql://etl@db/dw?charset=utf8mb4").database == "dw"
    with pytest.raises(Invalid, match="always in utf8mb4"):
        Address.parse("mysql://etl@db/dw?charset=latin1")
    with pytest.raises(Invalid, match="absolute path"):
        Address.parse("sqlite:///relative.db")
    with pytest.raises(Invalid, match="'ssl_ca' is empty"):
        Address.parse("mysql://etl@db/dw?ssl_ca=")
    with pytest.raises(Invalid, match="whole number of seconds"):
        Address.parse("mysql://etl@db/dw?connect_timeout=2.5")


def test_bits_from_mariadb_are_a_number_that_no_binary_column_takes_for_its_digits(url_of, opened):
    database, source = opened(url_of("postgresql")), opened(url_of("mysql"))
    source.execute_autocommit(["CREATE TABLE u (one BIT, four BIT(4))", "INSERT INTO u VALUES (1, b'1010')"])
    database.execute_autocommit(["CREATE TABLE u (a int, b bool, c bit, d bit(4), e varbit, f bytea)"])
    for column in "def":
        with pytest.raises(SourceError, match="A number cannot go into"):
            database.copy(source, f"SELECT four AS {column} FROM u", "u")
    digits = "LPAD(BIN(four), 4, '0')"
    database.copy(source, f"SELECT four a, one b, one c, {digits} d, {digits} e, CHAR(four) f FROM u", "u")
    database.commit()
    assert list(database.row("SELECT * FROM u").values()) == [10, True, "1", "1010", "1010", b"\n"]


def test_no_binary_column_takes_a_number_for_its_digits_between_postgresql_databases(url_of, opened):
    database, source = opened(url_of("postgresql")), opened(url_of("postgresql"))
    database.execute_autocommit(["CREATE TABLE u (a text, b bit, c bit(2), d varbit, e bytea)"])
    for query in ("10 AS c", "10::bigint AS d", "10 AS e", "'a' AS a, 1.5 AS e", "10::float AS e"):
        with pytest.raises(SourceError, match="A number cannot go into"):
            database.copy(source, f"SELECT {query}", "u")
    database.copy(source, "SELECT 10 AS e WHERE false", "u")
    database.commit()
    database.copy(source, "SELECT E'\\r\\t' AS a, 1 AS b, 2::bit(2) AS c, '10' AS d, NULL::int AS e", "u")
    database.commit()
    assert list(database.row("SELECT * FROM u").values()) == ["\r\t", "1", "10", "10", None]


def test_text_keeps_its_backslashes_in_bytea_between_postgresql_databases(url_of, opened):
    database, source = opened(url_of("postgresql")), opened(url_of("postgresql"))
    database.execute_autocommit(["CREATE TABLE u (a text, b bytea, c bytea, d bytea)"])
    texts = ["a\\\\b", "\\x41", "\\101", "\\N", "\t\\\n\\n\r\\", "é", ""]
    rows = ", ".join(f"('{text}')" for text in texts)
    query = f"SELECT a, a AS b, convert_to(a, 'UTF8') AS c, NULL AS d FROM (VALUES {rows}) AS given (a)"
    assert database.copy(source, f"{query} LIMIT 0", "u").rows == 0
    database.commit()
    database.copy(source, query, "u")
    database.commit()
    found = [list(row.values()) for row in database.rows("SELECT * FROM u")]
    assert found == [[text, text.encode(), text.encode(), None] for text in texts]


@pytest.mark.parametrize("statement", ["COPY t FROM STDIN", "COPY t TO STDOUT"])
@pytest.mark.parametrize("method", ["execute", "execute_autocommit"])
def test_postgresql_says_that_sql_has_no_stream_to_copy(url_of, opened, method, statement):
    with pytest.raises(SourceError, match="Use a `copy` step"):
        getattr(opened(url_of("postgresql")), method)([statement], timeout=10)


def test_a_copy_into_sqlite_refuses_arrays(url_of, opened):
    with pytest.raises(SourceError, match="no arrays"):
        opened(url_of("sqlite")).copy(opened(url_of("postgresql")), "SELECT 1 AS id, ARRAY[5] AS note", "t")


def test_a_copy_within_one_sqlite_file_keeps_a_doubles_digits_in_text(url_of, opened):
    database, source = opened(url := url_of("sqlite")), opened(url)
    database.execute_autocommit(['CREATE TABLE u (a text, "b""{}" text, c real, d text, e)'])
    database.copy(source, """SELECT 12345678901234.56 a, 'é' "b""{}", 0.1 + 0.2 c, NULL d, x'00' e""", "u")
    database.commit()
    row = database.row('SELECT a, "b""{}", c = 0.1 + 0.2, d, e FROM u')
    assert list(row.values()) == ["12345678901234.56", "é", 1, None, b"\0"]


@pytest.mark.parametrize("mode", ["''", "@@sql_mode"])
def test_a_copy_into_mariadb_keeps_a_key_of_0_and_the_names_of_an_enum(url_of, opened, mode):
    database, source = opened(url_of("mysql")), opened(url_of("postgresql"))
    table = "CREATE TABLE u (id int PRIMARY KEY AUTO_INCREMENT, active ENUM('0', '1'), level ENUM('0', '1', '2'))"
    database.execute_autocommit([table, f"SET sql_mode = {mode}"])
    before = database.row("SELECT @@sql_mode")
    database.copy(source, "SELECT * FROM (VALUES (0, true, 2), (5, false, NULL)) AS v (id, active, level)", "u")
    database.commit()
    assert [list(row.values()) for row in database.rows("SELECT * FROM u")] == [[0, "1", "2"], [5, "0", None]]
    assert database.row("SELECT @@sql_mode") == before
    database.copy(source, "SELECT 6 AS id, 1::float8 AS active, 2.0 AS level", "u")
    database.commit()
    assert list(database.row("SELECT active, level FROM u WHERE id = 6").values()) == ["1", "2"]
    for two in ("2", "'2'", "'2'::char(3)"):
        with pytest.raises(SourceError, match="not a member of the column active"):
            database.copy(source, f"SELECT 7 AS id, {two} AS active", "u")


def test_a_copy_into_mariadb_needs_only_the_right_to_insert(url_of, opened):
    database, parts = opened(url := url_of("mysql")), urlsplit(url)
    users = "loader@localhost, loader@'127.0.0.1'"
    grant = [f"CREATE USER IF NOT EXISTS {users}", f"GRANT INSERT ON `{parts.path[1:]}`.* TO {users}"]
    database.execute_autocommit(["CREATE TABLE u (id int, level ENUM('0', '1', '2'))", *grant])
    loader = opened(parts._replace(netloc="loader@" + parts.netloc.rpartition("@")[2]).geturl())
    loader.copy(opened(url_of("postgresql")), "SELECT 1 AS id, 2 AS level", "u")
    loader.commit()
    assert list(database.row("SELECT * FROM u").values()) == [1, "2"]
