import sqlite3
import threading
from contextlib import closing
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from runs.databases import connect
from runs.databases.errors import Cancelled, Empty, SourceError, TimedOut, WrongShape
from runs.language.evaluation import Evaluator
from runs.language.names import Names
from runs.language.values import converted
from tests.runs.language.catalog import catalog, values

SLOW = {
    "postgresql": "SELECT pg_sleep(60)",
    "mysql": "SELECT SLEEP(60)",
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n",
}
DIGITS = "(SELECT 0 AS d UNION ALL " + " UNION ALL ".join(f"SELECT {n}" for n in range(1, 10)) + ")"
TEN_THOUSAND = (
    f"SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS id FROM {DIGITS} a, {DIGITS} b, {DIGITS} c, {DIGITS} e"
)
EVALUATOR = Evaluator(Names(catalog(), "SALES"))


def count(database):
    return database.value("SELECT count(*) FROM t")


def test_each_wrong_shape_has_its_own_message(database):
    for sql, kind, message in [
        ("SELECT MAX(id) FROM t", Empty, "returned NULL"),
        ("SELECT id FROM t", Empty, "no row"),
        ("SELECT 1, 2", WrongShape, "2 columns"),
        (TEN_THOUSAND, WrongShape, "more than one row"),
        ("SELECT 1; SELECT 2", WrongShape, "one statement"),
        ("SELECT nothing FROM t", SourceError, "nothing"),
    ]:
        with pytest.raises(kind, match=message):
            database.value(sql)
    assert database.value("SELECT '100%' -- fine\n; -- also fine") == "100%"
    assert database.row("SELECT 1 AS a, NULL AS b") == {"a": 1, "b": None}


def test_a_query_cannot_write(database):
    writing = ["INSERT INTO t VALUES (1, '')", "COMMIT; INSERT INTO t VALUES (1, '')", "DROP TABLE t"]
    writing += ["WITH w AS (INSERT INTO t VALUES (1, '') RETURNING id) SELECT id FROM w"]
    writing += ["WITH w AS (SELECT 1) INSERT INTO t VALUES (1, '') RETURNING id"]
    if database.dialect != "sqlite":
        body = {
            "postgresql": "LANGUAGE sql AS $$ INSERT INTO t VALUES (1, '') RETURNING 1 $$",
            "mysql": "BEGIN INSERT INTO t VALUES (1, ''); RETURN 1; END",
        }
        database.execute_autocommit([f"CREATE FUNCTION writes() RETURNS int {body[database.dialect]}"])
        writing.append("SELECT writes()")
    for sql in writing:
        with pytest.raises(SourceError):
            database.value(sql)
    assert count(database) == 0
    assert database.execute_autocommit(["INSERT INTO t VALUES (1, '')"]) == 1


def test_values_keep_their_type_and_every_digit(database):
    numbers = ["9007199254740993", "-0.1", "12345678901234567890.123456789012345678"]
    for name, text in [
        *(("N", each) for each in numbers),
        ("DAY", "2024-02-29"),
        ("AT", "2024-02-29T23:59:59.000001"),
        ("OK", "false"),
    ]:
        known = values(**{name: text})
        result = database.value(EVALUATOR.sql(f"SELECT ${{{name}}}", database.dialect, known))
        assert converted(result, known[f"SALES.{name}"].type).text == text


POSITIONS = {
    "postgresql": ["E'<${X}>'", "'<'\n'${X}>'", "E'<' -- a note\n'${X}>'", "'<' || ${X}::text || '>'"],
    "mysql": ['"<${X}>"', "CONCAT('<', ${X}, '>')"],
    "sqlite": ["'<' || ${X} || '>'"],
}
NASTY = st.lists(st.sampled_from([*"'\"\\%\n\r;?$#:`\x1a", "--", "/*", "%s", "${X}", "😀", "é"])).map("".join)


def test_any_text_arrives_unchanged_in_every_position(database):
    bare = [f"{form} AS c{n}" for n, form in enumerate(["${X}", "#X", "#SALES.X", "%%X%%", ":X"])]
    quoted = ["'<${X}>'", "'<#X>'", "'<%%X%%>'", *POSITIONS[database.dialect]]
    columns = ", ".join([*bare, *(f"{form} AS q{n}" for n, form in enumerate(quoted))])

    @settings(max_examples=120)
    @given(NASTY | st.text(st.characters(codec="utf-8", exclude_characters="\0")))
    @example("O'Brien")
    @example("100%")
    @example("x'; DROP TABLE t; --")
    @example("\\'; DROP TABLE t; --")
    def arrives(text):
        def sql(template):
            return EVALUATOR.sql(template, database.dialect, values(X=text))

        row = database.row(sql(f"SELECT {columns} /* ${{X}} */ -- #X"))
        assert list(row.values()) == [text] * len(bare) + [f"<{text}>"] * len(quoted)
        database.execute([sql("DELETE FROM t; INSERT INTO t VALUES (1, ${X}) -- ${X}")])
        database.commit()
        assert database.value("SELECT note FROM t") == text

    arrives()


def test_statements_share_a_transaction_that_only_commit_ends(database, url, opened):
    other = opened(url)
    pending = database.execute(["INSERT INTO t VALUES (1, 'a');", "INSERT INTO t VALUES (2, 'b'), (3, 'c')"])
    assert (pending.rows, count(other)) == (3, 0)
    database.commit()
    assert count(other) == 3
    with pytest.raises(SourceError):
        database.execute(["DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (2, 'again')"])
    with pytest.raises(SourceError, match="autocommit: true"):
        database.execute(["DELETE FROM t; COMMIT"])
    with pytest.raises(SourceError, match="did not commit it"):
        database.execute_autocommit(["BEGIN", "DELETE FROM t"])
    assert count(database) == 3


def test_the_time_limit_stops_queries_and_statements(database):
    with pytest.raises(TimedOut):
        database.value(SLOW[database.dialect], timeout=0.1)
    with pytest.raises(TimedOut):
        database.execute(["INSERT INTO t VALUES (1, '')", SLOW[database.dialect]], timeout=0.1)
    assert count(database) == 0


def test_cancel_comes_from_another_thread_and_lasts(database, url, opened):
    canceller = threading.Timer(0.1, database.cancel)
    canceller.start()
    with pytest.raises(Cancelled):
        database.execute(["INSERT INTO t VALUES (1, '')", SLOW[database.dialect]])
    canceller.join()
    with pytest.raises(Cancelled):
        count(database)
    # It would wait for the row's lock if the statement still ran in the database.
    assert opened(url).execute(["INSERT INTO t VALUES (1, '')"], timeout=10).rows == 1


def test_rows_stream_and_can_be_left(database):
    assert sum(row["id"] for row in database.rows(TEN_THOUSAND)) == 49_995_000
    rows = database.rows(f"SELECT x.id FROM ({TEN_THOUSAND}) x, ({TEN_THOUSAND}) y")
    next(rows)
    rows.close()
    assert count(database) == 0


@pytest.mark.parametrize("origin", ["postgresql", "mysql", "sqlite"])
def test_copy_between_any_two(database, origin, url_of, opened):
    source = opened(url_of(origin))
    note = "a\tb\\n\n'😀%s"
    insert = EVALUATOR.sql(
        "INSERT INTO t VALUES (9007199254740993, ${X}), (-1, NULL), (-2, '')", origin, values(X=note)
    )
    source.execute_autocommit([insert, f"INSERT INTO t (id) {TEN_THOUSAND}"])
    assert database.copy(source, "SELECT note, id AS ID FROM t -- all", "t").rows == 10_003
    database.commit()
    odd = "SELECT id, note FROM t WHERE id NOT BETWEEN 0 AND 9999 ORDER BY id"
    assert [tuple(row.values()) for row in database.rows(odd)] == [(-2, ""), (-1, None), (9007199254740993, note)]
    for query, table in [
        ("SELECT 50000 + id AS id FROM t UNION ALL SELECT 1", "t"),
        ("SELECT nothing FROM t", "t"),
        ("SELECT 1 AS id", "t; DROP TABLE t"),
    ]:
        with pytest.raises(SourceError):
            database.copy(source, query, table)
    assert (count(database), count(source)) == (10_003, 10_003)


def test_an_error_holds_no_part_of_a_secret(database):
    secret = "p@ss%2Fw0rd'" + "-long-enough-to-be-cut" * 9
    for sql in ["SELECT 1 AS a ${KEY}", "SELECT 1 FROM t AS x ${KEY} y", "SELECT 1 FROM t WHERE ${KEY} ${KEY} = ("]:
        with pytest.raises(SourceError) as raised:
            database.execute([EVALUATOR.sql(sql, database.dialect, values(KEY=secret))])
        assert "w0rd" not in raised.value.message
        assert "enough" not in raised.value.message


@pytest.mark.parametrize(("dialect", "double"), [("postgresql", "0.1::float8"), ("mysql", "1e-1")])
def test_floating_point_columns_come_as_their_digits(url_of, dialect, double):
    with connect(url_of(dialect)) as database:
        assert database.value(f"SELECT {double}") == Decimal("0.1")


def test_a_copy_within_one_database_can_outgrow_its_cache(url, database, opened):
    database.execute_autocommit([f"INSERT INTO t (id) {TEN_THOUSAND}", f"UPDATE t SET note = '{'x' * 1000}'"])
    assert database.copy(opened(url), "SELECT note, id + 10000 AS id FROM t;", "t", timeout=60).rows == 10_000
    database.commit()
    assert database.value("SELECT COUNT(note) FROM t") == 20_000


@pytest.mark.parametrize("form", ["2023-01-06T{}:00:00", "2023-01-06 {}:00:00", "2023-01-06T{}:00:00.000Z"])
@pytest.mark.parametrize("test", ["note > ${AT}", "note > '${AT}'", "${AT} < note"])
def test_sqlite_compares_a_timestamp_with_text_in_any_iso_form(url_of, opened, form, test):
    database = opened(url_of("sqlite"))
    database.execute_autocommit([f"INSERT INTO t VALUES ({hour}, '{form.format(hour)}')" for hour in (11, 12, 13)])
    query = EVALUATOR.sql(f"SELECT id FROM t WHERE {test}", "sqlite", values(AT="2023-01-06T12:00:00"))
    assert list(database.rows(query)) == [{"id": 13}]


def test_a_sqlite_view_with_a_timestamp_is_readable_by_other_programs(url_of, opened):
    database = opened(url_of("sqlite"))
    view = "CREATE VIEW v AS SELECT id FROM t WHERE note > ${AT}"
    database.execute_autocommit([EVALUATOR.sql(view, "sqlite", values(AT="2023-01-06T12:00:00"))])
    with closing(sqlite3.connect(database.address.database)) as other:
        assert other.execute("SELECT * FROM v").fetchall() == []


def test_wide_rows_come_in_smaller_batches(database):
    database.execute([f"INSERT INTO t VALUES ({n}, '{'x' * 60_000}')" for n in range(30)])
    database.commit()
    sizes = {}
    for column in ("id", "note"):
        with database.reading(f"SELECT a.{column} FROM t a, t b") as result:
            sizes[column] = list(map(len, result.batches))
    assert sum(sizes["id"]) == sum(sizes["note"]) == 900
    assert max(sizes["note"]) < 150 < max(sizes["id"])
