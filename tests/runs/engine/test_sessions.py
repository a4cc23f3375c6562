"""A run that goes on in a new session of its source does what it would have done in the old one, or fails."""

import pytest

from runs import sources
from runs.engine.steps import flow
from tests.runs.workbench import GATE, sql, succeeded


def resumed(bench, before, after):
    bench.sql("INSERT INTO broken_days VALUES ('2000-01-01')")
    run = bench.run(f"steps: [{before}, {GATE}, {after}]")
    assert "no file" in run.error
    bench.sql("DELETE FROM broken_days")
    return bench.resume(run)


@pytest.fixture
def maria(bench, mariadb):
    """Gives the column of the table `t` in the source `maria`."""
    url = mariadb("CREATE TABLE t (n int)")
    bench.source("maria", url)

    def numbers():
        with sources.open_url(url) as connection:
            return [row["n"] for row in connection.rows("SELECT n FROM t")]

    return numbers


def test_settings_are_made_again(bench):
    setting = sql("INSERT INTO loaded (note) VALUES ('once'); SET TIME ZONE '${ZONE}'")
    loop = f"{{for: ZONE, in: [Europe/Rome, Asia/Tokyo], do: [{setting}]}}"
    copy = "{copy: \"SELECT current_setting('TimeZone') AS note\", source: dw, target: dw, table: loaded}"
    succeeded(resumed(bench, f"{loop}, {copy}", sql("INSERT INTO loaded (note) VALUES (current_setting('TimeZone'))")))
    assert bench.loaded("note") == ["once", "once", "Asia/Tokyo", "Asia/Tokyo"]


def test_a_failed_iteration_goes_on_with_its_own_settings(bench):
    bench.sql("INSERT INTO broken_days VALUES ('2000-01-01')")
    run = bench.run("""
        steps:
          - for: ZONE
            in: [Europe/Rome, Asia/Tokyo]
            on_error: continue
            do:
              - {sql: "SET TIME ZONE '${ZONE}'", source: dw}
              - sql: INSERT INTO loaded (day, note) VALUES (checked('2000-01-01'), current_setting('TimeZone'))
                source: dw
    """)
    bench.sql("DELETE FROM broken_days")
    succeeded(bench.resume(run))
    assert bench.loaded("note") == ["Europe/Rome", "Asia/Tokyo"]


@pytest.mark.parametrize(
    "step",
    [
        sql("TRUNCATE orders"),
        "{sql: TRUNCATE orders, source: dw, autocommit: true}",
        "{capture: SELECT COUNT(*) AS N FROM orders, source: dw}",
        "{for: ROW, query: SELECT id FROM orders, source: dw, do: [log: x]}",
        "{copy: SELECT 2 AS id, source: dw, target: dw, table: orders}",
    ],
)
def test_a_table_does_not_stand_in_for_the_temporary_one_that_hid_it(bench, step):
    bench.sql("INSERT INTO orders VALUES (1)")
    run = resumed(bench, sql("CREATE TEMP TABLE orders (id int)"), step)
    assert (run.state, bench.sql("SELECT id FROM orders")) == ("failed", ["1"])
    assert "may need orders" in run.error


@pytest.mark.parametrize(
    "steps",
    [
        ["CREATE TEMP TABLE a (id int)", "ALTER TABLE a RENAME TO orders"],
        ["CREATE TEMP TABLE a (id int); DROP TABLE IF EXISTS pg_temp.orders; ALTER TABLE a RENAME TO orders"],
    ],
)
def test_a_temporary_table_is_missed_under_its_new_name(bench, steps):
    run = resumed(bench, ", ".join(map(sql, steps)), sql("INSERT INTO orders VALUES (1)"))
    assert (run.state, bench.sql("SELECT id FROM orders")) == ("failed", [])
    assert "may need orders" in run.error


def test_a_permanent_table_may_be_renamed(bench):
    swap = sql("CREATE TABLE fresh (id int); DROP TABLE orders; ALTER TABLE fresh RENAME TO orders")
    succeeded(resumed(bench, swap, sql("INSERT INTO orders VALUES (1)")))
    assert bench.sql("SELECT id FROM orders") == ["1"]


def test_a_temporary_table_that_is_made_again_is_not_missed(bench):
    make = sql("DROP TABLE IF EXISTS work; CREATE TEMP TABLE work AS SELECT 7 AS n")
    succeeded(resumed(bench, make, f"{make}, {sql('INSERT INTO loaded (n) SELECT n FROM work')}"))
    assert bench.loaded("n") == ["7"]


def test_a_literal_variable_is_set_again_and_a_computed_one_is_missed(bench, maria):
    before = sql("SET @a = 1; SELECT COUNT(*) + 2 INTO @b FROM t", "maria")
    run = resumed(bench, before, ", ".join(sql(f"INSERT INTO t VALUES (@{name})", "maria") for name in "ab"))
    assert maria() == [1]
    assert "may need @b" in run.error


def test_a_setting_that_its_step_took_back_stays_taken_back(bench, maria):
    before = sql("SET foreign_key_checks = 0; DELETE FROM t; SET foreign_key_checks = 1", "maria")
    probe = sql("INSERT INTO t VALUES (@@foreign_key_checks)", "maria")
    succeeded(resumed(bench, f"{before}, {probe}", probe))
    assert maria() == [1, 1]


@pytest.mark.parametrize(("target", "state", "rows"), [("dw", "succeeded", ["3"]), ("maria", "failed", [])])
def test_a_copy_sees_its_sources_session_or_fails(bench, maria, target, state, rows):
    table = {"dw": "loaded", "maria": "t"}[target]
    copy = f"{{copy: SELECT @n AS n, source: maria, target: {target}, table: {table}}}"
    run = bench.run(f"steps: [{sql('SELECT 3 INTO @n', 'maria')}, {copy}]")
    assert (run.state, bench.loaded("n"), maria()) == (state, rows, [])


@pytest.mark.parametrize("drop", ["DROP TABLE work, orders", "DROP TABLE IF EXISTS orders CASCADE"])
def test_a_step_that_tidies_up_runs_and_spares_the_table_that_was_hidden(bench, drop):
    bench.sql("INSERT INTO orders VALUES (1)")
    after = f"{sql(drop)}, {sql('INSERT INTO loaded (n) SELECT id FROM orders')}"
    succeeded(resumed(bench, sql("CREATE TEMP TABLE work (); CREATE TEMP TABLE orders ()"), after))
    assert bench.loaded("n") == ["1"]


def test_tidying_up_spares_the_hidden_table_in_mariadb(bench, maria):
    before = sql("INSERT INTO t VALUES (1); CREATE TEMPORARY TABLE t (n int)", "maria")
    succeeded(resumed(bench, before, "{sql: DROP TABLE `t`, source: maria, autocommit: true}"))
    assert maria() == [1]


def test_tidying_up_spares_the_hidden_table_in_sqlite(bench, tmp_path):
    bench.source("lite", f"sqlite:///{tmp_path}/lite.db")
    before = sql("CREATE TABLE t (n); CREATE TEMP TABLE t (n)", "lite")
    read = "{capture: SELECT 1 AS ONE, source: lite}"
    succeeded(resumed(bench, before, f"{read}, {sql('DROP TABLE t', 'lite')}, {sql('SELECT n FROM t', 'lite')}"))


def test_a_step_that_fails_has_made_nothing_afresh(bench):
    bench.sql("INSERT INTO orders VALUES (1)")
    failing = "sql: CREATE TEMP TABLE orders (); SELECT nothing, source: dw"
    resumed(bench, sql("CREATE TEMP TABLE orders ()"), f"{{{failing}, on_failure: [{sql('TRUNCATE orders')}]}}")
    assert bench.sql("SELECT id FROM orders") == ["1"]


def test_a_schema_called_temp_holds_ordinary_tables(bench):
    bench.sql("CREATE SCHEMA temp")
    copy = "{copy: SELECT n FROM temp.work, source: dw, target: dw, table: loaded}"
    succeeded(bench.run(f"steps: [{sql('CREATE TABLE temp.work AS SELECT 7 AS n')}, {copy}]"))
    assert bench.loaded("n") == ["7"]


@pytest.mark.parametrize(
    ("source", "setting"), [("dw", "SET idle_session_timeout = 1000"), ("maria", "SET wait_timeout = 1")]
)
def test_a_session_that_the_server_closed_while_it_was_idle_is_replaced(bench, maria, source, setting):
    last = f"{{sql: SELECT 1, source: {source}, autocommit: true}}"
    succeeded(bench.run(f"steps: [{sql(setting, source)}, sleep: 2, {last}]"))


def test_an_idle_session_that_still_answers_is_kept(bench):
    succeeded(bench.run(f"steps: [{sql('CREATE TEMP TABLE work ()')}, sleep: 2, {sql('SELECT FROM work')}]"))


def test_a_long_sleep_keeps_its_worker_only_while_it_would_lose_something(bench, monkeypatch):
    monkeypatch.setattr(flow, "MAX_SLEEP_ON_WORKER", 0)
    use = sql("INSERT INTO loaded (n) SELECT n FROM work; DROP TABLE work")
    run = bench.run(f"steps: [{sql('CREATE TEMP TABLE work AS SELECT 7 AS n')}, sleep: 1, {use}, sleep: 1 hour]")
    assert (run.state, run.attempt, run.lease_until, bench.loaded("n")) == ("running", 1, None, ["7"])


@pytest.mark.parametrize(("autocommit", "error"), [("true", "FOREIGN KEY constraint"), ("false", "ignores PRAGMA")])
def test_sqlite_checks_foreign_keys_once_asked_or_says_why_not(bench, tmp_path, autocommit, error):
    bench.source("lite", f"sqlite:///{tmp_path}/lite.db")
    pragma = f"{{sql: PRAGMA foreign_keys = ON, source: lite, autocommit: {autocommit}}}"
    orphan = sql("CREATE TABLE t (id INTEGER PRIMARY KEY, up REFERENCES t); INSERT INTO t VALUES (1, 2)", "lite")
    assert error in bench.run(f"steps: [{pragma}, {orphan}]").error


@pytest.mark.parametrize(
    ("taking", "freeing"),
    [
        (sql("SELECT pg_advisory_lock(7)"), sql("SELECT pg_advisory_unlock(7)")),
        ("{capture: SELECT pg_try_advisory_lock(7)::int AS GOT, source: dw}", sql("SELECT pg_advisory_unlock_all()")),
        (sql("DO GET_LOCK('load', 5)", "maria"), sql("DO RELEASE_LOCK('load')", "maria")),
    ],
)
def test_work_does_not_go_on_without_its_advisory_lock(bench, maria, taking, freeing):
    work = sql("SELECT 1", "maria" if "maria" in taking else "dw")
    assert "may need an advisory lock" in resumed(bench, taking, work).error
    succeeded(resumed(bench, f"{taking}, {freeing}", work))


@pytest.mark.parametrize(
    ("source", "take", "free"),
    [("dw", "pg_advisory_lock({})", "pg_advisory_unlock({})"), ("maria", "GET_LOCK('{}', 5)", "RELEASE_LOCK('{}')")],
)
def test_freeing_one_lock_leaves_the_other_missed(bench, maria, source, take, free):
    steps = [sql(f"SELECT {each.format(key)}", source) for each, key in ((take, 1), (take, 2), (free, 2), (free, 1))]
    work = sql("SELECT 1", source)
    assert "may need an advisory lock, which" in resumed(bench, ", ".join(steps[:3]), work).error
    succeeded(resumed(bench, ", ".join(steps), work))


@pytest.mark.parametrize(
    ("source", "take", "free"),
    [("dw", "pg_advisory_lock(1)", "pg_advisory_unlock(1)"), ("maria", "GET_LOCK('a', 5)", "RELEASE_LOCK('a')")],
)
def test_a_lock_that_was_taken_twice_is_held_until_it_is_freed_twice(bench, maria, source, take, free):
    take, free, both, work = (sql(f"SELECT {each}", source) for each in (take, free, f"{take}, {free}", "1"))
    for steps in (f"{take}, {take}, {free}", f"{take}, {both}"):
        assert "may need an advisory lock" in resumed(bench, steps, work).error
    succeeded(resumed(bench, f"{take}, {take}, {free}, {free}", work))


def test_a_new_session_counts_a_lock_afresh(bench, maria):
    take, free = sql("DO GET_LOCK('a', 5)", "maria"), sql("DO RELEASE_LOCK('a')", "maria")
    work = sql("SELECT 1", "maria")
    assert "may need an advisory lock" in resumed(bench, f"{take}, {take}", f"{free}, {work}").error
    succeeded(resumed(bench, f"{take}, {take}", f"{free}, {free}, {work}"))
    succeeded(resumed(bench, f"{take}, {take}", f"{take}, {work}"))


def test_a_lock_that_a_job_polls_for_is_taken_once(bench):
    poll = "{capture: SELECT pg_try_advisory_lock(7)::int AS GOT, source: dw}"
    succeeded(resumed(bench, f"{poll}, {poll}, {sql('SELECT pg_advisory_unlock(7)')}", sql("SELECT 1")))


def test_a_lock_that_one_block_takes_and_frees_is_not_missed(bench):
    block = sql("DO $$ BEGIN PERFORM pg_advisory_lock(7); PERFORM pg_advisory_unlock(7); END $$")
    succeeded(resumed(bench, block, sql("SELECT 1")))


def test_a_copy_within_one_source_runs_under_an_advisory_lock(bench):
    copy = "{copy: SELECT 1 AS n, source: dw, target: dw, table: loaded}"
    succeeded(bench.run(f"steps: [{sql('SELECT pg_advisory_lock(7)')}, {copy}]"))
