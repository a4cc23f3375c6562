import sqlite3
from datetime import timedelta

import pytest
from django.utils import timezone

from runs.models import Run
from tests.runs.workbench import logged, succeeded
from variables import projects


def test_set_increment_and_if(bench):
    run = bench.run("""
        steps:
          - {set: N, to: 9}
          - {increment: N, by: 2}
          - if: N > 10
            then: [log: "big ${N}"]
            else: [log: small]
    """)
    assert logged(succeeded(run)) == ["big 11"]
    assert run.steps.get(kind="if").text == "N > 10\nN = 11\nTrue."


def test_month_increments_do_not_drift(bench):
    run = bench.run("""
        steps:
          - {set: D, to: 2023-01-31}
          - for: I
            in: [1, 2]
            do: [{increment: D, by: 1 month}, log: "${D}"]
    """)
    assert logged(succeeded(run)) == ["2023-02-28", "2023-03-31"]


@pytest.mark.parametrize("text", ["O'Brien", "100%", "x'; DROP TABLE loaded; --", "${NOTE}", ""])
def test_values_arrive_as_data(bench, define, text):
    define("NOTE", persistence="non-persistent")
    job = """
        parameters: [NOTE]
        steps:
          - {sql: "INSERT INTO loaded (note) VALUES (${NOTE}), ('${NOTE}')", source: dw}
    """
    succeeded(bench.run(job, NOTE=text))
    assert bench.loaded("note") == [text, text]


def test_the_log_shows_sql_with_its_values(bench, load_day):
    step = bench.run(load_day, LOAD_DATE="2023-01-06").steps.get()
    assert (step.text, step.message) == ("INSERT INTO loaded (day) VALUES (checked('2023-01-06'))", "1 row.")


def test_a_list_of_statements_shares_one_transaction(bench):
    run = bench.run("""
        steps:
          - sql: ["INSERT INTO loaded (n) VALUES (1)", "SELECT 1 / 0"]
            source: dw
    """)
    assert run.state == "failed"
    assert "division by zero" in run.error
    assert bench.loaded() == []


def test_autocommit_that_fails_halfway_is_in_doubt(bench):
    run = bench.run("""
        steps:
          - sql: ["INSERT INTO loaded (n) VALUES (1)", "SELECT 1 / 0"]
            source: dw
            autocommit: true
            retries: 3
    """)
    assert run.state == "in-doubt"
    assert bench.loaded("n") == ["1"]


def test_capture_makes_run_variables_that_are_never_stored(bench, define, read, dev):
    total = define("TOTAL", type="numeric")
    run = bench.run("""
        steps:
          - {capture: "SELECT 9007199254740993 AS total, DATE '2023-01-06' AS First_Day", source: dw}
          - log: "${TOTAL} ${FIRST_DAY:%Y%m%d}"
    """)
    assert logged(succeeded(run)) == ["9007199254740993 20230106"]
    assert read(total, dev).value is None


def test_talends_incremental_copy_between_two_databases(bench, define, read, dev, tmp_path):
    with sqlite3.connect(tmp_path / "erp.db") as erp:
        erp.executescript("CREATE TABLE orders (id integer); INSERT INTO orders VALUES (1), (2), (3)")
        bench.source("erp", f"sqlite:///{tmp_path}/erp.db")
        query = {"refresh_source": "dw", "refresh_sql": "SELECT MAX(id) FROM orders", "on_empty": "default"}
        mark = define("MAX_ID", type="numeric", watermark=True, default="0", **query)
        job = bench.job("""
            steps:
              - refresh: MAX_ID
              - {copy: "SELECT id FROM orders WHERE id > ${MAX_ID}", source: erp, target: dw, table: orders}
              - refresh: MAX_ID
        """)
        succeeded(bench.run(job))
        erp.executescript("INSERT INTO orders VALUES (4)")
    succeeded(bench.run(job))
    assert bench.sql("SELECT id FROM orders ORDER BY id") == ["1", "2", "3", "4"]
    assert read(mark, dev).value == "4"


def test_copy_within_one_source(bench):
    bench.sql("INSERT INTO orders VALUES (7)")
    succeeded(bench.run("steps: [{copy: SELECT id AS n FROM orders, source: dw, target: dw, table: loaded}]"))
    assert bench.loaded("n") == ["7"]


def test_a_called_jobs_run_variable_ends_with_the_call(bench):
    bench.job(
        """
        steps:
          - if: SEEN is set
            then: [log: remembered]
            else: [log: fresh]
          - {set: SEEN, to: x}
          - {set: KEPT, to: y, scope: root}
        """,
        "INNER",
    )
    run = bench.run('steps: [{for: DAY, in: [1, 2], do: [call: INNER]}, log: "${KEPT}"]')
    assert logged(succeeded(run)) == ["fresh", "fresh", "y"]


def test_a_call_into_another_project_stores_its_persistent_variables(bench, admin, define, read, dev):
    hr = projects.save_project(admin, "HR")[0]
    count = define("COUNT", project=hr, type="numeric", default="0")
    bench.job("steps: [increment: COUNT]", "BUMP", hr)
    succeeded(bench.run("steps: [call: HR.BUMP, call: HR.BUMP]"))
    assert read(count, dev).value == "2"


def test_a_missing_value_is_named(bench, define):
    define("X")
    assert bench.run('steps: [log: "${X}"]').error == "Variable has no value: SALES.X"


def test_retries_repeat_a_failed_statement(bench):
    bench.sql("CREATE SEQUENCE tries")
    job = """
        steps:
          - sql: INSERT INTO loaded (n) VALUES (1 / (nextval('tries') / 3))
            source: dw
            retries: %d
    """
    assert bench.run(job % 1).state == "failed"
    bench.sql("SELECT setval('tries', 1, false)")
    run = succeeded(bench.run(job % 2))
    assert bench.loaded("n") == ["1"]
    assert "Try 2 of 3 failed" in run.steps.get().message


def test_retrying_a_call_does_not_repeat_what_it_committed(bench):
    bench.sql("CREATE SEQUENCE tries")
    bench.job(
        """
        steps:
          - {sql: INSERT INTO loaded (n) VALUES (1), source: dw}
          - {sql: "INSERT INTO loaded (n) VALUES (2 / (nextval('tries') / 2))", source: dw}
        """,
        "INNER",
    )
    succeeded(bench.run("steps: [{call: INNER, retries: 1}]"))
    assert bench.loaded("n") == ["1", "2"]


@pytest.mark.parametrize(
    "step",
    [
        "sql: SELECT pg_sleep(60), source: dw",
        "sleep: 1 hour",
        "command: [sh, -c, sleep 60]",
        "while: N > 0, max_iterations: none, do: [increment: N]",
    ],
)
def test_a_time_limit_ends_the_step(bench, step):
    run = bench.run(f"steps: [{{set: N, to: 1}}, {{{step}, timeout: 0.2s}}]")
    assert run.state == "failed"
    assert "limit" in run.error


def test_on_failure_runs_and_leaves_no_trace_in_the_values(bench, define, read, dev, load_day):
    status = define("STATUS")
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-06')")
    run = bench.run("""
        steps:
          - {set: STATUS, to: loading}
          - call: LOAD_DAY
            with: {LOAD_DATE: 2023-01-06}
            on_failure: [{set: STATUS, to: broken}, log: "now ${STATUS}"]
    """)
    assert (run.state, logged(run)) == ("failed", ["now broken"])
    assert "no file for 2023-01-06" in run.error
    bench.sql("DELETE FROM broken_days")
    succeeded(bench.resume(run))
    assert (bench.loaded(), read(status, dev).value) == (["2023-01-06"], "loading")


def test_a_failing_handler_is_reported_with_the_failure(bench):
    run = bench.run("steps: [{fail: first, on_failure: [fail: second]}]")
    assert run.error == "first. Then `on_failure` failed: second"


def test_a_long_sleep_gives_its_worker_back(bench, monkeypatch):
    run = bench.run("steps: [log: before, sleep: 1 hour, log: after]")
    assert (run.state, run.lease_until, logged(run)) == ("running", None, ["before"])
    assert run.due_at > timezone.now() + timedelta(minutes=59)
    later = run.due_at.timestamp() + 1
    Run.objects.update(due_at=run.created_at)
    monkeypatch.setattr("runs.engine.steps.flow.time", type("Clock", (), {"time": lambda: later}))
    assert logged(succeeded(bench.finish(run))) == ["before", "after"]


def test_a_long_sleep_in_a_handler_does_not_restart_the_time_limit_round_it(bench, monkeypatch):
    monkeypatch.setattr("runs.engine.steps.flow.MAX_SLEEP_ON_WORKER", 0)
    body = "[{fail: broken, on_failure: [sleep: 1.1s]}]"
    run = bench.run(f"steps: [{{for: N, in: [1, 2], on_error: continue, timeout: 1s, do: {body}}}]")
    assert (run.state, run.error) == ("failed", "The step ran past its time limit.")


@pytest.mark.parametrize("state", ["cancelled", "failed"])
def test_a_run_that_stops_as_it_wakes_leaves_no_row_running(bench, define, state):
    define("KEY", secret=True, default="1")
    run = bench.run("steps: [log: '${KEY}', {for: N, in: [1], do: [sleep: 1 hour]}]")
    if state == "failed":
        define("KEY", type="numeric")
    # As a cancel leaves it that comes while the worker still holds the run.
    Run.objects.update(due_at=run.created_at, cancelled_by="admin" if state == "cancelled" else "")
    run = bench.finish(run)
    assert (run.state, run.steps.get(kind="sleep").state, run.iterations.get().state) == (state,) * 3


def test_the_outcome_of_a_test_is_not_the_error_of_a_failed_branch(bench):
    job = bench.job("steps:\n- {set: N, to: 2}\n- {if: N > 1, then: [{fail: Too many}]}")
    step = bench.run(job).steps.get(kind="if")
    assert (step.state, step.text, step.message) == ("failed", "N > 1\nN = 2\nTrue.", "Too many")
