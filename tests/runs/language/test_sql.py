import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.language.evaluation import Evaluator
from runs.language.names import Names
from runs.language.statements import committing_word
from runs.language.tokens import DIALECTS
from runs.language.values import Value
from tests.runs.language.catalog import catalog, values
from variables.errors import Invalid

VALUES = values(X="orders", N="-5", DAY="2023-01-06", OK="true", FILTER="a = 1", AT="2023-01-06T12:00:00.000001+01:00")
VALUES |= values(**{"db.host": "h", "ГОД": "2023"}) | {"GLOBAL.N": Value("numeric", "7")}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT ${X}, #X, #SALES.X, %%X%%, :X", "SELECT 'orders', 'orders', 'orders', 'orders', 'orders'"),
        ("SELECT #N, #GLOBAL.N, 1-${N}, #db.host", "SELECT (-5), 7, 1-(-5), 'h'"),
        ("SELECT ${DAY}, '${DAY}', DATE ${DAY}", "SELECT DATE '2023-01-06', '2023-01-06', DATE '2023-01-06'"),
        ("SELECT ${OK}, ${DAY:%Y%m%d}", "SELECT TRUE, '20230106'"),
        (
            "SELECT * FROM sales_${ГОД}, ${X} JOIN #X.items ON 1",
            "SELECT * FROM sales_2023, orders JOIN orders.items ON 1",
        ),
        ('INSERT INTO ${X} ("${X}_id") VALUES (${X})', """INSERT INTO orders ("orders_id") VALUES ('orders')"""),
        ("UPDATE ${X} SET a = ${X}, b = ${X}", "UPDATE orders SET a = 'orders', b = 'orders'"),
        ("DROP TABLE IF EXISTS ${X}${DAY:%Y}", "DROP TABLE IF EXISTS orders2023"),
        ("SELECT nth_value(a, 2) OVER () FROM first, ${X}", "SELECT nth_value(a, 2) OVER () FROM first, orders"),
        ("CREATE INDEX i ON ${X} (a)", "CREATE INDEX i ON orders (a)"),
        ("SELECT EXTRACT(YEAR FROM ${DAY})", "SELECT EXTRACT(YEAR FROM DATE '2023-01-06')"),
        (
            "SELECT a IS DISTINCT FROM ${X} FROM t ORDER BY 1, ${X}",
            "SELECT a IS DISTINCT FROM 'orders' FROM t ORDER BY 1, orders",
        ),
        (
            "SELECT ${X} FROM t GROUP BY ${X}, ${DAY} ORDER BY ${X} = a, coalesce(b, ${X}), ${X} DESC",
            "SELECT 'orders' FROM t GROUP BY orders, DATE '2023-01-06' "
            "ORDER BY 'orders' = a, coalesce(b, 'orders'), orders DESC",
        ),
        ("SELECT 1 WHERE ${FILTER:raw}", "SELECT 1 WHERE a = 1"),
        ("SELECT $$${DAY}$$", "SELECT $$2023-01-06$$"),
        (
            "DO $b$ BEGIN DELETE FROM ${X} WHERE d IN (${DAY}, '${DAY}') AND 1-${N} > 0; END $b$",
            "DO $b$ BEGIN DELETE FROM orders WHERE d IN (DATE '2023-01-06', '2023-01-06') AND 1-(-5) > 0; END $b$",
        ),
    ],
)
def test_each_form_and_position(evaluator, sql, expected):
    assert evaluator.sql(sql, "postgresql", VALUES).text == expected


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("mssql", "DELETE FROM stage\nEXEC load 1, ${X}"),
        ("mssql", "DELETE FROM stage\nEXECUTE load 1, ${X}"),
        ("mssql", "DELETE FROM stage\nTHROW 50000, ${X}, 1"),
        ("mssql", "SELECT a FROM t FOR SYSTEM_TIME FROM ${X} TO ${X}"),
        ("postgresql", "SELECT m.from, ${X} FROM mails m"),
        ("oracle", "SELECT NTH_VALUE(${X}, 2) FROM FIRST OVER (ORDER BY a), ${X} FROM t"),
        ("oracle", "SELECT nth_value(abs(a), 2) from last ignore nulls over (), ${X} FROM t"),
    ],
)
def test_text_outside_a_list_of_tables_keeps_its_quotes(evaluator, dialect, sql):
    literal = "N'007'" if dialect == "mssql" else "'007'"
    assert evaluator.sql(sql, dialect, values(X="007")).text == sql.replace("${X}", literal)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM #temp, ##X WHERE c = '#fff' AND #Xy = 1 AND #X_1 = 2",
        "SELECT to_char(now(), 'HH24:MI :X'), x::X, a[1:N], 'a%%b%%', $${1,2}$$",
        "SELECT 1 -- ${X} ${NOPE} isn't read\n/* #X /* nested */ ${X} */",
    ],
)
def test_what_only_looks_like_a_reference_passes(evaluator, sql):
    assert evaluator.sql(sql, "postgresql", VALUES).text == sql


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("oracle", "DATE '2023-01-06' TIMESTAMP '2023-01-06 12:00:00.000001 +01:00' 1 'it''s\\'"),
        ("mssql", "CAST('2023-01-06' AS DATE) CAST('2023-01-06 12:00:00.000001+01:00' AS DATETIMEOFFSET) 1 N'it''s\\'"),
        ("sqlite", "'2023-01-06' '2023-01-06 12:00:00.000001+01:00' TRUE 'it''s\\'"),
    ],
)
def test_literals_of_other_dialects(evaluator, dialect, expected):
    assert evaluator.sql("${DAY} ${AT} ${OK} ${X}", dialect, VALUES | values(X="it's\\")).text == expected


def test_mariadb_gets_no_offset_in_quotes_since_it_would_ignore_it(evaluator):
    with pytest.raises(Invalid, match="would ignore its offset"):
        evaluator.sql("DELETE FROM t WHERE at > '${AT}'", "mysql", VALUES)
    texts = evaluator.sql("SELECT '${AT:%H%z}', 'at ${AT}'", "mysql", VALUES).text
    assert texts == "SELECT '12+0100', 'at 2023-01-06T12:00:00.000001+01:00'"


@pytest.mark.parametrize(
    "written",
    [
        "SELECT GROUP_CONCAT(a ORDER BY orders SEPARATOR 'orders') FROM t",
        "INSERT INTO u SELECT a FROM t GROUP BY orders ON DUPLICATE KEY UPDATE a = 'orders'",
        "SELECT a FROM t GROUP BY orders EXCEPT VALUES ('orders'), ('orders')",
        "SELECT a FROM t GROUP BY (orders), (a, orders), ('orders' = a), (SELECT 'orders')",
        "SELECT a FROM t ORDER BY orders COLLATE nocase, 'orders' COLLATE nocase = a",
        "SELECT a FROM t ORDER BY orders orders, 'orders' NOT LIKE a, 'orders' || a, a IN ('orders', 'orders')",
    ],
)
def test_a_whole_sort_key_is_a_name_whatever_follows_it(evaluator, written):
    sql = written.replace("'orders'", "${X}").replace("orders", "${X}")
    assert evaluator.sql(sql, "mysql", VALUES).text == written


def test_an_early_year_keeps_four_digits(evaluator):
    statement = evaluator.sql("SELECT '${DAY:%Y%m%d %F %G %%Y}'", "postgresql", values(DAY="0001-01-01"))
    assert statement.text == "SELECT '00010101 0001-01-01 0001 %Y'"


def test_a_known_name_is_no_mysql_comment(evaluator):
    sql = "SELECT #N # it's a comment, #N\n, #N"
    assert evaluator.sql(sql, "mysql", VALUES).text == "SELECT (-5) # it's a comment, #N\n, (-5)"


@pytest.mark.parametrize(
    ("dialect", "sql", "value", "message"),
    [
        ("postgresql", "SELECT * FROM ${X}", "t; DROP TABLE t", "part of a name"),
        ("postgresql", "SELECT * FROM t_${X}", "", "part of a name"),
        ("postgresql", 'SELECT "${X}"', 'a"', "part of a name"),
        ("postgresql", "SELECT * FROM t_${DAY}", "", "Give it a format"),
        ("postgresql", "SELECT $$ ${X} $$", "$$", "dollar-quoted"),
        ("postgresql", "DO $$ BEGIN RAISE '${X}'; END $$", "it's", "dollar-quoted"),
        ("postgresql", "DO 'BEGIN RAISE ''${X}''; END'", "it's", "code body"),
        ("postgresql", "SELECT $a$ $${X}$ $a$", "a", "between two dollar signs"),
        ("postgresql", "SELECT E'\\${X}'", "'", "after a backslash"),
        ("postgresql", "SELECT ${X}'a'", "E", "beside a quote"),
        ("mysql", "SELECT 1 /*! , ${X} */", "*/", "some servers execute"),
        ("mysql", "SELECT n'${X}'", "\N{ROCKET}", "Leave out the N"),
        ("oracle", "SELECT q'[${X}]' FROM dual", "]'", "plain identifiers"),
    ],
)
def test_a_value_that_could_become_code_is_refused(evaluator, dialect, sql, value, message):
    with pytest.raises(Invalid, match=message):
        evaluator.sql(sql, dialect, VALUES | values(X=value))


def test_a_value_is_never_scanned_again(evaluator):
    known = VALUES | values(X="${N} #N %%N%% :N")
    assert evaluator.sql("SELECT ${X}", "sqlite", known).text == "SELECT '${N} #N %%N%% :N'"
    assert evaluator.text("-param:N=${X}", known).text == "-param:N=${N} #N %%N%% :N"


def test_the_log_never_gets_a_secret(evaluator):
    known = values(KEY="p@ss'w0rd", N="1")
    assert evaluator.sql("SELECT ${KEY}, 'a${KEY}', ${N}", "postgresql", known).shown == "SELECT '••••••', 'a••••••', 1"
    assert evaluator.shown("key=${KEY}", known) == "key=••••••"
    with pytest.raises(Invalid, match="with its secret value"):
        evaluator.sql("SELECT * FROM ${KEY}", "postgresql", known)


@pytest.mark.parametrize(
    ("dialect", "sql", "word"),
    [
        ("postgresql", "DELETE FROM t; /* done */ end", "END"),
        ("postgresql", "SELECT 'x; COMMIT'; ROLLBACK TO a; DO $$ BEGIN END $$", None),
        ("postgresql", "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END", None),
        ("sqlite", "CREATE TRIGGER a AFTER INSERT ON t BEGIN SELECT 1; END; COMMIT", "COMMIT"),
        ("mysql", "/*!50000 COMMIT */", "COMMIT"),
        ("mysql", "CREATE TEMPORARY TABLE t (a int); SET @@autocommit = 1", "SET AUTOCOMMIT"),
        ("mssql", "DELETE FROM t COMMIT", "COMMIT"),
    ],
)
def test_statements_that_commit(dialect, sql, word):
    assert committing_word(sql, dialect) == word


PIECES = [
    "${X}",
    "#X",
    ":X",
    "%%X%%",
    "${",
    *"'\"`$\\#\n()[].eq;",
    "--",
    "/*",
    "*/",
    "/*!",
    "$$",
    "$a$",
    " DO ",
    " FROM ",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), st.sampled_from(DIALECTS))
def test_any_sql_changes_only_at_its_references(sql, dialect):
    try:
        template = Evaluator(Names(catalog(), "SALES")).sql_template(sql, dialect)
    except Invalid:
        return
    written = [sql[each.start : each.end] for each in template.references]
    assert template.first + "".join(map(str.__add__, written, template.pieces)) == sql
    assert template.render(VALUES).text.count("orders") == len(written)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_list_is_not_passed_to_in_as_one_text(dialect):
    def written(test, text):
        template = Evaluator(Names(catalog(), "SALES")).sql_template(f"SELECT 1 FROM t WHERE {test}", dialect)
        return template.render(values(X=text, FILTER=text)).text

    for test, text in [("id IN (#X)", "1,2"), ("id not in(\n${X} )", "'a','b'"), ("id IN ('${X}')", "a', 'b")]:
        with pytest.raises(Invalid, match="not as a list"):
            written(test, text)
        assert "'one'" in written(test, "one")
    for test in ("id = ${X}", "id IN ('${X}')", "id IN (${X}, 'b')", "id = MIN(${X})"):
        assert "'Paris, TX'" in written(test, "Paris, TX")
    assert written("id IN (${FILTER:raw})", "1,2").endswith("IN (1,2)")
    for test in ("note = 'Rows are missing in (${X})'", "note = 'id IN (''${X}'')'"):
        assert "1,2" in written(test, "1,2")
