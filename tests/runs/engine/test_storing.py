import pytest

from runs import control
from runs.models import Run
from tests.runs.workbench import logged, succeeded
from tests.variables.days import day
from variables import archives, values
from variables.models import Head


def test_a_refresh_stores_its_result_with_its_run(bench, mark, read, dev):
    bench.sql("INSERT INTO orders VALUES (9007199254740993)")
    run = succeeded(bench.refresh(mark))
    assert read(mark, dev).value == "9007199254740993"
    assert list(mark.entries.values_list("run_id", "route", "actor")) == [(run.pk, "run", "admin")]


def test_a_failed_load_never_moves_a_watermark(bench, mark, put, read, dev):
    put(mark, dev, "100")
    bench.sql("INSERT INTO orders VALUES (150)")
    run = bench.run("steps: [refresh: MAX_ID, fail: the load broke]")
    used = run.values.get()
    assert (used.value, used.origin, used.assigned, used.fate) == ("100", "stored", "150", "not-stored")
    assert read(mark, dev).value == "100"


def test_publish_stores_at_once_and_does_not_block_a_resume(bench, mark, read, dev):
    bench.sql("INSERT INTO orders VALUES (150)")
    run = bench.run("steps: [refresh: MAX_ID, publish: MAX_ID, fail: later]")
    assert (read(mark, dev).value, run.values.get().fate) == ("150", "stored")
    control.check_resume(bench.admin, run)


def test_publish_says_why_a_captured_value_is_not_stored(bench, mark):
    run = bench.run("steps: [publish: MAX_ID, {capture: SELECT 5 AS max_id, source: dw}, publish: MAX_ID]")
    before, after = run.steps.filter(kind="publish").order_by("number").values_list("message", flat=True)
    assert ("assigned nothing" in before, "`capture`" in after, mark.entries.count()) == (True, True, 0)


def test_a_resumed_run_forgets_the_values_that_it_no_longer_holds(bench, define):
    define("LAST", type="numeric")
    capture = "{capture: 'SELECT min(id) AS last, min(id) AS low FROM orders', source: dw}"
    bench.sql("INSERT INTO orders VALUES (5)")
    run = bench.run(f"steps: [{capture}, {{sql: 'SELECT id / 0 FROM orders', source: dw}}, {capture}]")
    assert set(run.values.values_list("assigned", flat=True)) == {"5"}
    bench.sql("DELETE FROM orders")
    run = succeeded(bench.resume(run))
    assert list(run.values.values_list("name", "assigned", "fate")) == [("SALES.LAST", None, "")]


@pytest.mark.parametrize(
    ("then", "fate"),
    [("log: done", "stored"), ("fail: later", "stored"), ("{set: KEY, to: '${OTHER}'}, fail: later", "not-stored")],
)
def test_a_published_secret_is_recorded_as_stored_and_stored_once(bench, define, read, dev, then, fate):
    key = define("KEY", secret=True)
    define("NEW", secret=True, default="hunter2"), define("OTHER", secret=True, default="hunter3")
    run = bench.run(f"steps: [{{set: KEY, to: '${{NEW}}'}}, publish: KEY, {then}]")
    assert (read(key, dev).clear, key.entries.count(), run.values.get(variable=key).fate) == ("hunter2", 1, fate)


@pytest.mark.parametrize(
    ("on_empty", "state", "value"), [("fail", "failed", "5"), ("keep", "succeeded", "5"), ("default", "succeeded", "0")]
)
def test_a_null_follows_on_empty(bench, define, put, read, dev, on_empty, state, value):
    assert bench.url
    query = {"refresh_source": "dw", "refresh_sql": "SELECT MAX(id) FROM orders", "on_empty": on_empty}
    last = define("LAST", type="numeric", default="0", **query)
    put(last, dev, "5")
    run = bench.refresh(last)
    assert (run.state, read(last, dev).value) == (state, value)
    assert "NULL" in run.steps.get().message


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ("SELECT 1, 2", "2 columns"),
        ("SELECT generate_series(1, 2)", "more than one row"),
        ("SELECT TIMESTAMP '2023-01-06 10:00'", "time of day"),
        (
            "WITH gone AS (DELETE FROM orders RETURNING id) SELECT current_date",
            "must not contain data-modifying|read-only",
        ),
    ],
)
def test_a_refresh_says_what_is_wrong_with_its_result(bench, define, query, error):
    assert bench.url
    run = bench.refresh(define("DAY", type="date", refresh_source="dw", refresh_sql=query))
    assert any(words in run.error for words in error.split("|"))


def test_a_refresh_query_sees_what_the_run_has_assigned(bench, define):
    assert bench.url
    define("BASE", type="numeric", default="1")
    define("NEXT", type="numeric", refresh_source="dw", refresh_sql="SELECT #BASE + 1")
    assert logged(bench.run('steps: [{set: BASE, to: 41}, refresh: NEXT, log: "${NEXT}"]')) == ["42"]


def test_a_lower_watermark_fails_offers_a_rewind_and_is_noted(bench, mark, put, read, dev):
    put(mark, dev, "11")
    bench.sql("INSERT INTO orders VALUES (9)")
    run = bench.refresh(mark)
    assert (run.state, run.offer) == ("failed", {"action": "rewind", "variable": "SALES.MAX_ID", "value": "9"})
    assert (read(mark, dev).value, Head.objects.get().regressed_to) == ("11", "9")


@pytest.mark.parametrize(("seed", "column"), [("2024-03-01", "timestamptz"), ("2024-03-01T00:00+01:00", "timestamp")])
def test_a_mark_that_was_seeded_in_the_other_form_loads_no_row_twice(bench, define, put, dev, seed, column):
    bench.sql(f"CREATE TABLE events AS SELECT '2024-03-05 08:00'::{column} AS at")
    query = {"refresh_source": "dw", "refresh_sql": "SELECT MAX(at) FROM events"}
    put(define("AT", type="timestamp", watermark=True, **query), dev, seed)
    load = "INSERT INTO loaded (day) SELECT at FROM events WHERE at > ${AT}"
    job = bench.job(f'steps: [{{sql: "{load}", source: dw}}, refresh: AT]')
    assert ([bench.run(job).state for _ in range(2)], bench.loaded()) == (["succeeded"] * 2, ["2024-03-05"])


@pytest.mark.parametrize(("at", "noted"), [("2024-03-05T08:00:00+00:00", True), ("2024-03-12T08:00:00+00:00", False)])
def test_a_mark_that_once_went_back_may_change_its_form(bench, define, imported, read, dev, at, noted):
    mark = define("AT", type="timestamp", watermark=True)
    imported(mark, dev, {day(1): "2024-03-10T00:00", day(2): "2024-03-01T00:00"})
    run = succeeded(bench.run(f'steps: [{{set: AT, to: "{at}"}}]'))
    assert (run.notes, read(mark, dev).value, bool(Head.objects.get().regressed_at)) == ([], at, noted)


def test_a_change_of_form_does_not_move_a_mark_back(bench, define, put, dev):
    put(define("AT", type="timestamp", watermark=True), dev, "2024-03-05T09:00")
    run = bench.run('steps: [{set: AT, to: "2024-03-05T08:00:00+00:00"}]')
    assert "rewind SALES.AT to its own time" in run.error


def test_a_watermarks_default_is_no_mark(bench, mark, define, read, dev):
    bench.sql("INSERT INTO orders VALUES (9)")
    succeeded(bench.refresh(define("MAX_ID", default="1000")))
    assert read(mark, dev).value == "9"


def test_values_are_read_once_and_someone_elses_write_stays(bench, define, put, read, dev, meanwhile):
    x = define("X", type="numeric")
    put(x, dev, "1")
    meanwhile(lambda: put(x, dev, "9"))
    run = succeeded(bench.run('steps: [log: "${X}", increment: X]'))
    assert (logged(run), read(x, dev).value, run.values.get().fate) == (["1"], "9", "overtaken")
    assert "SALES.X was not stored" in run.notes[0]


@pytest.mark.parametrize(("theirs", "stays"), [("120", "150"), ("170", "170")])
def test_of_two_watermarks_the_greater_stays(bench, mark, put, read, dev, meanwhile, theirs, stays):
    put(mark, dev, "100")
    meanwhile(lambda: put(mark, dev, theirs))
    succeeded(bench.run("steps: [{set: MAX_ID, to: 150}]"))
    assert read(mark, dev).value == stays


def test_a_rewind_stands_against_a_run_that_began_before_it(bench, admin, mark, put, read, dev, meanwhile):
    put(mark, dev, "100")
    meanwhile(lambda: values.rewind(admin, read(mark, dev), "50", reason="reload"))
    succeeded(bench.run("steps: [{set: MAX_ID, to: 150}]"))
    assert read(mark, dev).value == "50"


@pytest.mark.parametrize("afresh", [None, "50"])
def test_so_does_archiving_the_mark_that_it_read(bench, admin, mark, put, read, dev, meanwhile, afresh):
    put(mark, dev, "100")
    meanwhile(lambda: (archives.archive(admin, mark, dev, reason="reload"), afresh and put(mark, dev, afresh)))
    run = succeeded(bench.run("steps: [{set: MAX_ID, to: 150}]"))
    assert (read(mark, dev).value, run.values.get().fate) == (afresh, "overtaken")


def test_parameters_and_non_persistent_variables_are_never_stored(bench, define, put, read, dev):
    given, scratch = define("GIVEN"), define("SCRATCH", persistence="non-persistent")
    put(given, dev, "stored")
    run = bench.run('parameters: [GIVEN]\nsteps: [{set: SCRATCH, to: "${GIVEN}"}, log: "${SCRATCH}"]', GIVEN="mine")
    assert (logged(succeeded(run)), run.values.get(variable=given).origin) == (["mine"], "parameter")
    assert (read(given, dev).value, scratch.entries.count()) == ("stored", 0)


def test_a_run_never_reads_history_that_a_non_persistent_variable_has_left(bench, define, put, dev):
    put(define("X"), dev, "stale")
    define("X", persistence="non-persistent")
    assert bench.run('steps: [log: "${X}"]').error == "Variable has no value: SALES.X"


def test_a_waiting_run_refuses_to_start_once_its_scenario_is_outdated(bench, define):
    x = define("X")
    run = bench.launch("steps: [{set: X, to: a}]")
    define("X", persistence="non-persistent")
    assert "outdated" in bench.finish(run).error
    assert (Run.objects.get().state, x.entries.count()) == ("failed", 0)
