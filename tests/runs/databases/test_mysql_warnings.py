import pytest

from runs.databases import mysql_warnings
from runs.databases.errors import SourceError
from runs.language.names import Names
from runs.language.sql import SqlTemplate
from runs.language.tokens import code
from tests.runs.language.catalog import catalog, values


def filled(sql, **texts):
    return SqlTemplate(sql, Names(catalog(), "SALES"), "mysql").render(values(**texts))


@pytest.fixture
def database(url_of, opened):
    database = opened(url_of("mysql"))
    database.execute_autocommit(
        ["ALTER TABLE t ADD day DATE DEFAULT '2023-01-06'", "INSERT INTO t (id, note) VALUES (1, '7up'), (2, '')"]
    )
    return database


def test_text_that_is_misread_as_a_number_or_a_time_changes_and_gives_nothing(database):
    for test, text in [
        ("id IN (0, ${X})", "1,2"),
        ("id IN (0, ${X})", "1," * 200),
        ("id > ${X}", "é😀\n\\o'x"),
        ("day > '${X}'", "20/12/2026"),
        ("day > '${X}/2026'", "20/12"),
        ("day > '${X}'", ""),
        ("day > CONCAT(${X}, ' 00:00:00')", "20/12/2026"),
        ("day > concat(20, '/', '${X}', N'/2026')", "12"),
    ]:
        with pytest.raises(SourceError, match=r"text of SALES\.X"):
            list(database.rows(filled(f"SELECT id FROM t WHERE note <> 'a' AND {test}", X=text)))
        for script in (f"DELETE FROM t WHERE {test}", f"DELETE FROM t WHERE {test}; INSERT INTO t (id) VALUES (3);"):
            with pytest.raises(SourceError, match=r"text of SALES\.X"):
                database.execute([filled(script, X=text)])
            assert database.value("SELECT SUM(id) FROM t") == 3


def test_a_misread_that_cannot_be_rolled_back_says_so(database):
    with pytest.raises(SourceError, match="already taken effect"):
        database.execute_autocommit([filled("DELETE FROM t WHERE id IN (0, ${X})", X="1,2")])


def test_the_error_does_not_quote_a_secret(database):
    with pytest.raises(SourceError, match=r"SALES\.KEY") as refusal:
        database.value(filled("SELECT COUNT(*) FROM t WHERE id = ${KEY}", KEY="hunter2"))
    assert "hunter" not in refusal.value.message


def test_text_that_is_read_well_passes_beside_warnings_about_other_text(database):
    assert database.value(filled("SELECT SUM(note + 0) FROM t WHERE id <> 'x' AND id < ${X}", X="7")) == 7
    script = "DELETE FROM t WHERE id = ${X}; -- one; more\nUPDATE t SET note = 'a;b' WHERE day = '${DAY}'"
    assert database.execute([filled(script, X="2 ", DAY="2023-01-06")]).rows == 2


@pytest.mark.parametrize("as_list", [False, True])
def test_a_statement_counts_the_rows_of_the_one_before_in_spite_of_its_warnings(database, as_list):
    script = [
        "INSERT IGNORE INTO t (id, note) VALUES (1, ${X}), (3, ${X}), (4, ${X})",
        "INSERT INTO t (id, note) VALUES (9, CONCAT('ROW_COUNT() is ', row_count( )))",
    ]
    database.execute([filled(text, X="a") for text in (script if as_list else ["; ".join(script)])])
    database.commit()
    assert database.value("SELECT note FROM t WHERE id = 9") == "ROW_COUNT() is 2"


def test_no_way_of_asking_about_the_statement_before_is_disturbed(database):
    warning = "INSERT IGNORE INTO t (id, note) VALUES (1, ${X})"
    for script, wanted in [
        ([warning, "GET DIAGNOSTICS @n = ROW_COUNT"], 0),
        ([warning, "GET CURRENT DIAGNOSTICS @n = ROW_COUNT"], 0),
        ([warning, "GET -- how many\nDIAGNOSTICS @n = ROW_COUNT"], 0),
        ([warning, "SET @n = ROW_COUNT /* how many */ ()"], 0),
        ([warning, "SET @n = @@warning_count"], 1),
        (["SELECT SQL_CALC_FOUND_ROWS note + 0, ${X} FROM t LIMIT 1", "SET @n = FOUND_ROWS()"], 2),
        ([f"PREPARE p FROM 'SET @n = ROW_COUNT()'; {warning}; EXECUTE p"], 0),
    ]:
        database.execute([filled(text, X="a") for text in script])
        database.commit()
        assert database.value("SELECT @n") == wanted, script


def test_a_step_that_counts_rows_is_still_checked_at_its_end(database):
    with pytest.raises(SourceError, match=r"text of SALES\.X"):
        database.execute([filled("SET @n = ROW_COUNT(); DELETE FROM t WHERE day > ${X}", X="20/12/2026")])


def test_the_character_set_of_a_script_holds_until_its_end(database):
    script = "SET NAMES utf8 COLLATE utf8_bin; DELETE FROM t WHERE ${X} = 'A'"
    assert database.execute([filled(script, X="a")]).rows == 0


@pytest.mark.parametrize("execute", ["execute", "execute_autocommit"])
def test_a_misread_stops_a_script_with_a_temporary_table(database, execute):
    script = "CREATE TEMPORARY TABLE s (id INT); DELETE FROM t WHERE id IN (0, ${X}); DROP TEMPORARY TABLE s"
    with pytest.raises(SourceError, match=r"text of SALES\.X"):
        getattr(database, execute)([filled(script, X="1,2")])


def test_a_script_is_searched_for_its_values_once_however_many_statements_warn(database, monkeypatch):
    searched = []
    monkeypatch.setattr(mysql_warnings, "code", lambda *given: searched.append(given) or code(*given))
    database.execute([filled("SELECT ${X}, note + 0 FROM t;" * 5, X="once")])
    assert len(searched) == 1


def test_an_optional_filter_passes_with_nullif(database):
    query = "SELECT SUM(id) FROM t WHERE id = COALESCE(NULLIF(${X}, 'ALL'), id)"
    assert [database.value(filled(query, X=text)) for text in ("ALL", "2")] == [3, 2]


@pytest.mark.parametrize("end", ["; -- old rows", ";\n/* old rows */\n", "; # old rows;\n;"])
def test_a_comment_after_the_last_semicolon_hides_no_misread(database, end):
    for start in ("", "BEGIN NOT ATOMIC DO 1; END; ", "/*!40101 SET @a = 1 */; "):
        with pytest.raises(SourceError, match=r"text of SALES\.X"):
            database.execute([filled(f"{start}DELETE FROM t WHERE day > ${{X}}{end}", X="20/12/2026")])


def test_statements_round_a_change_hide_no_misread(database):
    for script in (
        "BEGIN; {}; COMMIT",
        "START TRANSACTION; SAVEPOINT s; {}; RELEASE SAVEPOINT s; COMMIT",
        "LOCK TABLES t WRITE; BEGIN; {}; UNLOCK TABLES",
        "BEGIN; {}; ANALYZE TABLE t; OPTIMIZE TABLE t",
        "BEGIN; {}; (SELECT id FROM t) UNION (SELECT 0); COMMIT",
        "BEGIN; SHOW TABLES; {}; EXPLAIN SELECT id FROM t; CHECKSUM TABLE t; COMMIT",
    ):
        with pytest.raises(SourceError, match=r"text of SALES\.X"):
            database.execute_autocommit([filled(script.format("DELETE FROM t WHERE day > ${X}"), X="20/12/2026")])
        assert database.value("SELECT SUM(id) FROM t") == 3


@pytest.mark.parametrize(
    "block",
    [
        "IF ROW_COUNT() = 1 THEN DELETE FROM t WHERE id < 3; END IF",
        "CASE ROW_COUNT() WHEN 1 THEN DELETE FROM t WHERE id < 3; END CASE",
        "BEGIN NOT ATOMIC DELETE FROM t WHERE id <= ROW_COUNT(); DELETE FROM t WHERE id = 2 AND ${X} = 'a'; END",
        "IF 1 THEN WHILE ROW_COUNT() DO DELETE FROM t WHERE id < 3 LIMIT 1; END WHILE; END IF",
    ],
)
def test_a_block_starts_with_the_row_count_of_the_text_before(database, block):
    script = ["INSERT IGNORE INTO t (id, note) VALUES (1, ${X}), (3, ${X})", block]
    database.execute([filled(text, X="a") for text in script], timeout=10)
    database.commit()
    assert database.value("SELECT SUM(id) FROM t") == 3


def test_a_name_or_a_comment_does_not_turn_the_check_off(database):
    for other in ("SELECT 1 AS warning_count", "SELECT id FROM t AS diagnostics", "DO 1 -- not ROW_COUNT()"):
        script = ["DELETE FROM t WHERE day > ${X}", other]
        for texts in (script, ["; ".join(script)]):
            with pytest.raises(SourceError, match=r"text of SALES\.X"):
                database.execute([filled(text, X="20/12/2026") for text in texts])


def test_a_block_is_sent_whole(database):
    for block in (
        "REPEAT DO ${X}; SET @n = @n + 1; UNTIL 1 END REPEAT",
        "FOR i IN 1..1 DO DO ${X}; SET @n = @n + 1; END FOR",
        "CREATE PROCEDURE p() a: BEGIN DECLARE x TEXT DEFAULT ${X}; LEAVE a; END a; SET @n = 1",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW BEGIN IF 1 THEN DO ${X}; END IF; SET @n = 1; END;"
        "INSERT INTO t (id) VALUES (3)",
    ):
        database.execute_autocommit([filled(f"SET @n = 0; {block}", X="a")])
        assert database.value("SELECT @n") == 1, block


def test_a_row_that_resembles_part_of_a_concat_is_no_misread(database):
    sql = "SELECT id FROM t WHERE note = 7 AND note LIKE CONCAT(${X}, '%')"
    assert database.value(filled(sql, X="7")) == 1


@pytest.mark.parametrize("changed", ["CONCAT_WS(' ', ${X}, '00:00')", "REPLACE(${X}, '/', '.')", "SUBSTR(${X}, 1, 9)"])
def test_a_change_stops_however_the_sql_has_changed_the_text(database, changed):
    for change in ("DELETE FROM t", "UPDATE t SET id = id + 10", "INSERT INTO t (id) SELECT id + 10 FROM t"):
        with pytest.raises(SourceError):
            database.execute([filled(f"DO 1; {change} WHERE day > {changed}", X="20/12/2026")])
        assert database.value("SELECT SUM(id) FROM t") == 3


def test_delete_ignore_may_compare_untidy_rows(database):
    assert database.execute([filled("DELETE IGNORE FROM t WHERE note = 7 AND note <> ${X}", X="a")]).rows == 1


def test_a_misread_is_seen_in_any_text_and_any_kind_of_statement(database):
    delete = "DELETE FROM t WHERE day > CONCAT_WS(' ', ${X}, '00:00')"
    for script in (
        ["SET @d = ${X}", "DELETE FROM t WHERE day > @d"],
        [f"BEGIN NOT ATOMIC {delete}; END"],
        [f"SET STATEMENT max_statement_time = 60 FOR {delete}"],
    ):
        with pytest.raises(SourceError, match=r"SALES\.X"):
            database.execute([filled(text, X="20/12/2026") for text in script])
        assert database.value("SELECT SUM(id) FROM t") == 3


def test_a_date_in_quotes_is_no_text_to_suspect(database):
    assert database.execute([filled("DELETE FROM t WHERE note = 7 AND day = '${DAY}'", DAY="2023-01-06")]).rows == 1


def test_text_that_an_earlier_step_kept_in_the_session_is_still_known(database):
    database.execute([filled("SET @d = ${X}", X="20/12/2026")])
    database.commit()
    with pytest.raises(SourceError, match=r"text of SALES\.X"):
        database.value("SELECT COUNT(*) FROM t WHERE day > @d")
    with pytest.raises(SourceError, match=r"text of SALES\.X"):
        database.execute(["DELETE FROM t WHERE day > @d"])
    database.execute([filled("SET @d = ${X}", X="2023-01-06")])
    database.commit()
    assert database.execute(["DELETE FROM t WHERE day > @d"]).rows == 0


def test_a_typed_value_in_quotes_is_text_that_can_be_misread(database):
    for test in ("id < '${DAY}'", "day > '31/12/${N}'"):
        with pytest.raises(SourceError, match=r"text of SALES\.(DAY|N)"):
            database.execute([filled(f"DELETE FROM t WHERE {test}", DAY="2026-12-20", N="2026")])
        assert database.value("SELECT SUM(id) FROM t") == 3


@pytest.mark.parametrize("setting", ["SET @d = ${X}, @f = ${FILTER:raw}", "SET @`d` = ${X}", "SET @d = '20/12/2026'"])
def test_text_in_the_session_is_known_however_it_was_set(database, setting):
    # A new session is given its settings as plain strings, like the last.
    database.execute_autocommit([filled(setting, X="20/12/2026", FILTER="1") if "$" in setting else setting])
    with pytest.raises(SourceError, match="cannot read the text"):
        database.execute(["DELETE FROM t WHERE day > @d"])
