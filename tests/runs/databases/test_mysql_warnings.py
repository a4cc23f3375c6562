import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.databases.errors import SourceError
from runs.databases.mysql_scripts import parts
from runs.databases.mysql_warnings import query_faults
from runs.language.names import Names
from runs.language.sql import SqlTemplate
from tests.runs.language.catalog import catalog, values

DELETE = "DELETE FROM t WHERE day > '20/12/2026'"
MISREADS = [
    ("id IN (0, ${X})", "1,2"),
    ("id IN (0, ${X})", "1," * 200),
    ("id > ${X}", "é1" * 200),
    ("day > ${X}", "20/12/2026 " * 50),
    ("id > ${X}", "soon..."),
    ("id > ${X}", "é😀\n\\o'x"),
    ("day > '${X}'", "20/12/2026"),
    ("day > '${X}/2026'", "20/12"),
    ("day > '${X}' AND note <> ''", ""),
    ("day > CONCAT(${X}, ' 00:00:00')", "20/12/2026"),
    ("day > concat(20, '/', '${X}', N'/2026')", "12"),
    ("id < '${DAY}'", ""),
]


def filled(sql, **texts):
    return SqlTemplate(sql, Names(catalog(), "SALES"), "mysql").render(values(DAY="2023-01-06", **texts))


@pytest.fixture
def database(url_of, opened):
    database = opened(url_of("mysql"))
    database.execute_autocommit(
        [
            "ALTER TABLE t ADD day DATE DEFAULT '2023-01-06', ADD price DECIMAL(5, 2)",
            "INSERT INTO t (id, note) VALUES (1, '7up'), (2, '')",
        ]
    )
    return database


def test_a_query_fails_where_a_variables_text_is_misread(database):
    for test, text in MISREADS:
        with pytest.raises(SourceError, match="misreads text"):
            list(database.rows(filled(f"SELECT id FROM t WHERE {test}", X=text)))


def test_mysql_cuts_a_long_text_in_its_warning_without_dots():
    warning = ("Warning", 1292, f"Truncated incorrect DOUBLE value: '{'1,' * 64}'")
    assert list(query_faults([warning], filled("SELECT 1 IN (0, ${X})", X="1," * 200)))


def test_a_query_passes_beside_warnings_about_rows_and_its_own_strings(database):
    for query, text, wanted in [
        ("SELECT SUM(note + 0) FROM t WHERE id <> 'x' AND day <> '' AND id < ${X}", "7", 7),
        ("SELECT id FROM t WHERE note = 7 AND note LIKE CONCAT(${X}, '%')", "7", 1),
        ("SELECT SUM(id) FROM t WHERE id = COALESCE(NULLIF(${X}, 'ALL'), id)", "ALL", 3),
    ]:
        assert database.value(filled(query, X=text)) == wanted


@pytest.mark.parametrize(
    "change", ["DELETE FROM t", "update t SET id = id + 10", "INSERT INTO t (id) SELECT id + 9 FROM t"]
)
def test_no_rows_change_where_text_is_misread(database, change):
    for test, text in [*MISREADS, ("day > REPLACE(${X}, '/', '.')", "20/12/2026"), ("day > @d", "20/12/2026")]:
        with pytest.raises(SourceError, match=r"(?i)incorrect \w+ value"):
            database.execute([filled(f"SET @d = ${{X}}; {change} WHERE {test}; SELECT 1 FROM t", X=text)])
        assert database.value("SELECT SUM(id) FROM t") == 3


def test_no_sql_round_a_change_hides_its_warning(database):
    for script in (
        "{}; -- old rows",
        "{};\n/* old rows */\n",
        "/*!40101 SET @a = 1 */; {}; /*!40101 SET @a = 2 */;",
        "SET STATEMENT max_statement_time = 60 FOR {}",
        "CREATE TEMPORARY TABLE s SELECT * FROM t IGNORE INDEX (PRIMARY) WHERE id < '20/12/2026'; SELECT 1 FROM s",
        "{}; SELECT 1 AS row_count; SET @n = ROW_COUNT()",
        "CALL nothing(); {}; DO 1; CALL nothing()",
        "{}; DO 1; IF 1 THEN DO 1; END IF",
        "BEGIN NOT ATOMIC DO 1; END; {}; SELECT id FROM t",
    ):
        database.execute_autocommit(["CREATE OR REPLACE PROCEDURE nothing() SELECT id FROM t"])
        with pytest.raises(SourceError, match="value: '20/12/2026'"):
            database.execute([script.format(DELETE)])
        assert database.value("SELECT SUM(id) FROM t") == 3


def test_an_ordinary_statement_beside_a_change_hides_no_warning(database):
    for other in (
        "LOAD DATA INFILE 'absent' INTO TABLE t",
        "CREATE UNIQUE INDEX IF NOT EXISTS u ON t (id)",
        "CREATE OR REPLACE VIEW v AS SELECT 1 AS event",
        "START TRANSACTION",
        "BEGIN",
        "BEGIN WORK",
        "SAVEPOINT a",
        "SHOW TABLES",
        "PREPARE s FROM 'SELECT 1'",
        "SET STATEMENT max_statement_time = 60 FOR DO 1",
        "(SELECT 1) UNION (SELECT 2)",
    ):
        before_a_block = f"{other}; {DELETE}; DO 1; IF 1 THEN DO 1; END IF"
        assert parts(before_a_block)[0] == (f"{other}; {DELETE};", True)
        for script in ([f"{DELETE}; {other}"], [DELETE, other]):
            database.execute_autocommit(["REPLACE INTO t (id) VALUES (1)"])
            with pytest.raises(SourceError, match="misreads text"):
                database.execute_autocommit(script)


def test_a_change_that_cannot_be_undone_says_so_and_ends_its_script(database):
    with pytest.raises(SourceError, match="misreads text"):
        database.execute_autocommit([f"BEGIN; {DELETE}; COMMIT"])
    assert database.value("SELECT SUM(id) FROM t") == 3
    with pytest.raises(SourceError, match="has taken effect"):
        database.execute_autocommit([f"{DELETE}; INSERT INTO t (id) VALUES (3)"])
    assert database.value("SELECT COUNT(*) FROM t") == 0


def test_no_error_quotes_a_secret(database):
    query, change = (filled(f"{start} FROM t WHERE id = ${{KEY}}", KEY="hunter2") for start in ("SELECT 1", "DELETE"))
    for work in (
        lambda: database.value(query),
        lambda: database.execute([change]),
        lambda: database.execute_autocommit([change]),
    ):
        with pytest.raises(SourceError, match="Truncated incorrect") as refusal:
            work()
        assert "hunter" not in refusal.value.message


def test_ignore_allows_a_warning(database):
    script = "UPDATE LOW_PRIORITY IGNORE t SET id = 5 WHERE note = 7; DELETE IGNORE FROM t WHERE note = 7"
    assert database.execute([script]).rows == 2


def test_a_step_may_leave_strict_mode_and_return_to_it(database):
    change = "UPDATE t SET price = 12345 WHERE note = 7"
    for script in (f"SET STATEMENT sql_mode = '' FOR {change}", f"SET @@sql_mode = ''; {change}", change):
        assert database.execute([script]).rows == 1
        database.rollback()
    with pytest.raises(SourceError, match="misreads text"):
        database.execute([f"SET SESSION sql_mode = TRADITIONAL; {DELETE}"])


@pytest.mark.parametrize("as_list", [False, True])
def test_the_row_count_of_a_statement_that_warned_is_kept(database, as_list):
    database.execute_autocommit(["CREATE PROCEDURE counting() SET @n = ROW_COUNT()"])
    for change, wanted in [
        ("INSERT IGNORE INTO t (id, note) VALUES (1, ${X}), (3, ${X})", 1),
        ("UPDATE t SET price = 1.005 WHERE id <> '3 ' AND note <> ${X}", 2),
        ("DELETE IGNORE FROM t WHERE note = 7 AND note <> ${X}", 1),
    ]:
        for count in (
            "SET @n = row_count /* rows */ ()",
            "GET DIAGNOSTICS @n = ROW_COUNT",
            "CALL counting()",
            "EXECUTE IMMEDIATE 'SET @n = ROW_COUNT()'",
            "BEGIN NOT ATOMIC SET @n = ROW_COUNT(); END",
            "SET STATEMENT max_statement_time = 60 FOR CALL counting()",
            "IF 1 THEN CALL counting(); END IF",
        ):
            script = [change, count] if as_list else [f"{change}; {count}"]
            database.execute([filled(text, X="a") for text in script])
            database.rollback()
            assert database.value("SELECT @n") == wanted, script


def test_a_note_fails_no_change_and_reaches_a_routines_handler(database):
    rounding = "UPDATE t SET price = 1.005 WHERE id <> '3 '"
    handler = "DECLARE EXIT HANDLER FOR SQLWARNING SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'rounded'"
    assert database.execute_autocommit([rounding, f"CREATE PROCEDURE p() BEGIN {handler}; {rounding}; END"]) == 2
    with pytest.raises(SourceError, match="rounded"):
        database.execute(["CALL p()"])


def test_a_script_cannot_turn_backslash_escapes_off_for_its_own_values(database):
    script = "SET sql_mode = 'NO_BACKSLASH_ESCAPES'; INSERT INTO t (id, note) VALUES (3, ${X}); SET sql_mode = DEFAULT"
    with pytest.raises(SourceError, match="NO_BACKSLASH_ESCAPES"):
        database.execute([filled(script, X="C:\\in")])


def test_a_change_that_ends_after_its_time_limit_may_have_committed(database, monkeypatch):
    monkeypatch.setattr(database, "_interrupt", lambda: None)
    with pytest.raises(SourceError) as late:
        database.execute_autocommit(["UPDATE t SET price = 1 WHERE id = 1 AND SLEEP(0.4) = 0"], timeout=0.2)
    assert late.value.may_have_committed


def test_the_character_set_of_a_script_holds_until_its_end(database):
    script = "SET NAMES utf8 COLLATE utf8_bin; DELETE FROM t WHERE id = 0; DELETE FROM t WHERE 'a' = 'A'"
    assert database.execute([script]).rows == 0


def test_a_block_is_sent_whole(database):
    body = "DELETE FROM t WHERE id = 0; DELETE FROM t WHERE id = 0; SET @n = @n + 1;"
    for block in (
        f"REPEAT {body} UNTIL 1 END REPEAT",
        f"FOR i IN 1..1 DO {body} END FOR",
        f"CASE 1 WHEN 2 THEN {body} ELSE {body} END CASE",
        f"SET STATEMENT max_statement_time = 60 FOR BEGIN NOT ATOMIC {body} END",
        f"CREATE PROCEDURE p() a: BEGIN {body} LEAVE a; END a; CALL p()",
        f"WHILE @n = 0 DO {body} END WHILE",
        f"CREATE OR REPLACE DEFINER=CURRENT_USER() FUNCTION f() RETURNS INT BEGIN {body} RETURN 1; END; DO f()",
        f"SET sql_mode = ORACLE; DECLARE a INT; BEGIN {body} END; BEGIN NULL; END; SET sql_mode = DEFAULT",
        "CREATE TABLE u (id INT); /*!50003 CREATE*/ /*!50003 TRIGGER g BEFORE INSERT ON u FOR EACH ROW "
        f"BEGIN IF 1 THEN {body} END IF; DELETE FROM t WHERE id = 0; END */; INSERT INTO u VALUES (3)",
    ):
        database.execute_autocommit([f"SET @n = 0; DELETE FROM t WHERE id = 0; {block}; DELETE FROM t WHERE id = 0"])
        assert database.value("SELECT @n") == 1, block


def test_a_dumped_trigger_is_not_cut():
    body = "AFTER INSERT ON t FOR EACH ROW BEGIN UPDATE u SET a = 1; DELETE FROM u; END"
    script = f"/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`b`*/ /*!50003 TRIGGER tr {body} */; BEGIN NOT ATOMIC DO 1; END"
    assert parts(script) == [(script, False)]


PIECES = ["DELETE FROM t", "UPDATE t SET a = ';'", "DO 1", "/*!1 DO 2 */", "IF 1 THEN DO 1; DELETE FROM t; END IF"]


@given(st.lists(st.sampled_from(PIECES), min_size=1), st.sampled_from([";", " ; -- DELETE;\n", "/*;*/;\n"]))
def test_the_parts_make_up_the_script(statements, gap):
    script = gap.join(statements)
    found = [text for text, _ in parts(script)]
    assert "".join(found) == script
    assert all(text.count("IF 1") == text.count("END IF") for text in found)
