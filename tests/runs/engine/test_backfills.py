from datetime import date, timedelta

import pytest
from django.utils import timezone

from runs import control, journals, listing, reruns
from runs.daily import backfills, calendars
from runs.daily.backfills import Request
from runs.engine import execution
from runs.models import Run
from tests.runs.workbench import counts, succeeded
from variables.errors import Invalid, Refused

WEEK = [f"2023-01-{day:02}" for day in range(6, 13)]


def start(bench, job, first=WEEK[0], last=WEEK[-1], **options):
    return backfills.backfill(bench.admin, job, bench.context, Request(first, last, **options))


def backfill(bench, job, *ends, **options):
    return bench.finish(start(bench, job, *ends, **options))


def test_each_day_loads_its_own_date_and_nothing_is_stored(bench, define, put, read, dev):
    assert bench.url
    day = define("DAY", type="date", refresh_source="dw", refresh_sql="SELECT current_date - 1")
    loads = define("LOADS", type="numeric", default="0")
    put(day, dev, "2023-03-15")
    job = bench.job("""
        day: DAY
        steps:
          - refresh: DAY
          - {sql: "INSERT INTO loaded (day) VALUES (${DAY})", source: dw}
          - increment: DAY
          - increment: LOADS
          - publish: LOADS
    """)
    run = succeeded(backfill(bench, job))
    assert (counts(run), bench.loaded()) == ((7, 7, 0), WEEK)
    assert (read(day, dev).value, loads.entries.count()) == ("2023-03-15", 0)
    assert [step.state for step in journals.steps(run, 1)] == [
        "skipped",
        "succeeded",
        "skipped",
        "succeeded",
        "skipped",
    ]
    assert list(listing.list_runs(bench.admin)) == [run]


@pytest.mark.parametrize(
    "work",
    [
        '{sql: "SELECT ${DAY}", source: dw}',
        "call: INNER",
        '{set: FILE, to: "sales_${DAY}"}, {sql: "SELECT ${FILE}", source: dw}',
    ],
)
def test_a_job_that_moves_its_day_on_records_the_day_that_it_loaded(bench, define, dev, work):
    define("DAY", type="date", default=WEEK[0])
    bench.job('steps: [{sql: "SELECT ${DAY}", source: dw}]', "INNER")
    job = bench.job(f"day: DAY\nsteps: [{work}, increment: DAY]")
    succeeded(bench.run(job))
    days = calendars.calendar(bench.admin, job, dev, date(2023, 1, 6), date(2023, 1, 7))
    assert [day.state for day in days] == ["succeeded", "missing"]
    days = calendars.calendar(bench.admin, job, dev, date(2023, 1, 5), date.today() + timedelta(days=2))
    assert (days[0].state, days[-1].state) == ("early", "ahead")


def test_only_missing_and_failed_days_run_by_default(bench, load_day, dev):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-08')")
    for day in WEEK[1:3]:
        bench.run(load_day, LOAD_DATE=day)
    bench.sql("DELETE FROM broken_days; DELETE FROM loaded")
    plan = backfills.plan(bench.admin, load_day, dev, Request(WEEK[0], WEEK[3], newest_first=True))
    assert (plan.days, plan.skipped) == ([WEEK[3], WEEK[2], WEEK[0]], [WEEK[1]])
    succeeded(backfill(bench, load_day, WEEK[0], WEEK[3], newest_first=True))
    assert bench.loaded() == plan.days
    assert counts(succeeded(backfill(bench, load_day, WEEK[0], WEEK[3]))) == (0, 0, 0)
    assert counts(backfill(bench, load_day, WEEK[0], WEEK[3], only_missing=False)) == (4, 4, 0)


@pytest.fixture
def by_region(bench, define):
    define("DAY", type="date", persistence="non-persistent")
    define("REGION", default="EU")
    steps = "[{if: REGION = down, then: [fail: no data]}, log: '${DAY}']"
    return bench.job(f"parameters: [DAY, REGION]\nday: DAY\nsteps: {steps}", "BY_REGION")


def missing(bench, job, match, **parameters):
    request = Request(WEEK[0], WEEK[2], parameters=parameters, match_parameters=match)
    return backfills.plan(bench.admin, job, bench.context, request).days


def test_a_day_that_was_done_with_other_parameters_is_neither_skipped_nor_run_unasked(bench, by_region):
    succeeded(bench.run(by_region, DAY=WEEK[0], REGION="US"))
    assert missing(bench, by_region, None, REGION="US") == WEEK[1:3]
    succeeded(bench.run(by_region, DAY=WEEK[1], REGION="EU"))
    with pytest.raises(Invalid, match=f"other parameters for 1 day of this range, the first being {WEEK[1]}"):
        missing(bench, by_region, None, REGION="US")
    assert missing(bench, by_region, False, REGION="US") == WEEK[2:3]
    run = backfill(bench, by_region, WEEK[0], WEEK[2], parameters={"REGION": "US"}, match_parameters=True)
    assert (counts(run), missing(bench, by_region, None, REGION="US")) == ((2, 2, 0), [])


def test_a_day_that_succeeded_and_then_failed_counts_with_other_parameters_too(bench, by_region):
    succeeded(bench.run(by_region, DAY=WEEK[0], REGION="US"))
    bench.run(by_region, DAY=WEEK[0], REGION="down")
    for match, why in [(None, "other parameters"), (False, "later failed")]:
        with pytest.raises(Invalid, match=why):
            missing(bench, by_region, match)
    assert missing(bench, by_region, True) == WEEK[:3]


def test_each_call_of_one_day_keeps_its_own_outcome(bench, by_region):
    call = f"{{call: BY_REGION, with: {{DAY: {WEEK[0]}}}}}"
    bench.run(f"steps: [{{for: REGION, in: [down, US], on_error: continue, do: [{call}]}}]")
    assert [WEEK[0] in missing(bench, by_region, True, REGION=each) for each in ("down", "US")] == [True, False]


def test_a_stored_value_that_has_changed_is_no_other_parameter(bench, by_region, define):
    succeeded(bench.run(by_region, DAY=WEEK[0]))
    define("REGION", default="US")
    assert missing(bench, by_region, None) == WEEK[1:3]


def test_the_same_backfill_launched_twice_loads_each_day_once(bench, load_day):
    start(bench, load_day)
    second = succeeded(backfill(bench, load_day))
    assert (bench.loaded(), counts(second)) == (WEEK, (0, 0, 0))


@pytest.mark.parametrize(("on_error", "done"), [("stop", 2), ("continue", 6)])
def test_a_failed_day_is_resumed(bench, load_day, on_error, done):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-08')")
    run = backfill(bench, load_day, on_error=on_error)
    assert (run.state, counts(run)) == ("failed", (7, done, 1))
    assert run.error.startswith("2023-01-08: ")
    bench.sql("DELETE FROM broken_days")
    assert counts(succeeded(bench.resume(run))) == (7, 7, 0)
    assert sorted(bench.loaded()) == WEEK


def test_parallel_caps_the_days_under_way_and_the_backfill_holds_the_jobs_slot(bench, load_day):
    run = start(bench, load_day, parallel=3)
    waiting = bench.launch(load_day, LOAD_DATE="2024-01-01")
    execution.execute(run.pk)
    for _ in WEEK:
        execution.execute(waiting.pk)
        days = run.days.filter(state="queued").order_by("pk")
        assert len(days) == min(3, 7 - len(bench.loaded()))
        execution.execute(days[0].pk)
    succeeded(bench.finish(waiting))
    assert bench.loaded() == [*WEEK, "2024-01-01"]


def test_cancel_starts_no_later_day_and_can_be_resumed(bench, load_day):
    run = start(bench, load_day, parallel=2)
    execution.execute(run.pk)
    execution.execute(run.days.earliest("pk").pk)
    control.cancel(bench.admin, run)
    assert (bench.finish(run).state, bench.loaded()) == ("cancelled", WEEK[:1])
    succeeded(bench.resume(run))
    assert bench.loaded() == WEEK


def test_resume_needs_confirming_where_a_backfill_does_the_same_day(bench, load_day):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-08')")
    failed = bench.run(load_day, LOAD_DATE="2023-01-08")
    assert backfill(bench, load_day, WEEK[1]).state == "failed"
    bench.sql("DELETE FROM broken_days")
    succeeded(backfill(bench, load_day, WEEK[0], WEEK[0]))
    control.check_resume(bench.admin, failed)
    later = start(bench, load_day)
    with pytest.raises(Refused, match=f"Run {later.pk} has since been launched"):
        bench.resume(failed)
    succeeded(bench.finish(later))
    with pytest.raises(Refused, match=f"Run {later.pk} has since succeeded"):
        bench.resume(failed)


@pytest.fixture
def doubtful(bench, load_day):
    """A job that is left in doubt on 8 January."""
    job = bench.job("""
        day: LOAD_DATE
        steps:
          - sql: ["INSERT INTO loaded (day) VALUES (${LOAD_DATE})", "SELECT checked(${LOAD_DATE})"]
            source: dw
            autocommit: true
    """)
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-08')")
    return job


def test_a_day_in_doubt_is_decided_on_the_backfill(bench, doubtful):
    run = backfill(bench, doubtful)
    assert (run.state, counts(run)) == ("in-doubt", (7, 2, 0))
    succeeded(bench.finish(control.decide(bench.admin, run, "done")))
    assert bench.loaded() == WEEK


def test_cancelling_the_day_in_doubt_ends_the_doubt_of_its_backfill(bench, doubtful):
    run = backfill(bench, doubtful)
    control.cancel(bench.admin, run.days.get(state="in-doubt"))
    assert (bench.finish(run).state, bench.loaded()) == ("failed", WEEK[:3])
    succeeded(backfill(bench, doubtful, WEEK[3]))


def test_a_backfill_that_goes_on_after_its_doubt_is_cancelled_is_running(bench, doubtful):
    run = backfill(bench, doubtful, on_error="continue")
    control.cancel(bench.admin, run.days.get(state="in-doubt"))
    run.refresh_from_db()
    assert (run.state, run.error, run.finished_at) == ("running", "", None)
    assert (bench.finish(run).state, bench.loaded()) == ("failed", WEEK)


def test_a_second_cancel_reaches_a_day_that_a_decision_set_going(bench, doubtful):
    run = start(bench, doubtful, WEEK[2], parallel=2)
    execution.execute(run.pk)
    first, second = run.days.order_by("pk")
    execution.execute(first.pk)
    Run.objects.filter(pk=second.pk).update(state="running", due_at=None, lease_until=timezone.now())
    Run.objects.filter(pk__in=[run.pk, second.pk]).update(cancelled_by="admin")
    run = control.decide(bench.admin, run, "redo")
    assert "cancel" in control.actions(bench.admin, run)
    assert "cancel" not in control.actions(bench.admin, control.cancel(bench.admin, run))
    assert (bench.finish(first).state, bench.loaded()) == ("cancelled", [WEEK[2]])


def test_a_day_that_a_cancel_leaves_in_doubt_keeps_the_slot(bench, doubtful, monkeypatch):
    run, conclude = start(bench, doubtful, WEEK[2]), execution._conclude

    def cancelled_meanwhile(setup, stop):
        control.cancel(bench.admin, run)
        conclude(setup, stop)

    with monkeypatch.context() as patch:
        patch.setattr(execution, "_conclude", cancelled_meanwhile)
        assert bench.finish(run).state == "in-doubt"
    later = bench.finish(start(bench, doubtful, WEEK[0], WEEK[0]))
    assert later.state == "queued"
    succeeded(bench.finish(control.decide(bench.admin, run, "done")))
    assert bench.loaded() == [*WEEK[2:], WEEK[0]]


def test_a_rerun_repeats_the_days(bench, load_day):
    run = backfill(bench, load_day, WEEK[0], WEEK[1])
    succeeded(bench.finish(reruns.rerun(bench.admin, run)))
    assert bench.loaded() == WEEK[:2] * 2


def test_equal_ends_give_one_day_and_reversed_ends_save_nothing(bench, load_day, dev):
    assert backfills.plan(bench.admin, load_day, dev, Request(WEEK[0], WEEK[0])).days == WEEK[:1]
    for ends in [(WEEK[1], WEEK[0]), ("2023-02-30", "2023-03-01"), ("0001-01-01", "9999-01-01")]:
        with pytest.raises(Invalid):
            start(bench, load_day, *ends)
    assert not Run.objects.exists()


def test_a_job_without_a_day_needs_the_variable_named(bench, load_day):
    job = bench.job('steps: [{sql: "INSERT INTO loaded (day) VALUES (${LOAD_DATE})", source: dw}]')
    with pytest.raises(Invalid, match="names no `day`"):
        start(bench, job)
    succeeded(backfill(bench, job, variable="LOAD_DATE"))
    assert bench.loaded() == WEEK


@pytest.mark.parametrize(
    "steps",
    [
        "call: LOAD_DAY, {increment: LOAD_DATE, by: -1}, call: LOAD_DAY",
        "{for: N, from: 1, to: 7, do: [call: LOAD_DAY, increment: LOAD_DATE]}",
        '{set: START, to: "${LOAD_DATE}"}, increment: LOAD_DATE, {sql: "SELECT ${START}, ${LOAD_DATE}", source: dw}',
    ],
)
def test_a_job_that_works_on_two_values_of_its_day_is_refused(bench, load_day, steps):
    with pytest.raises(Refused, match=r"uses SALES\.LOAD_DATE, assigns it and uses it again"):
        start(bench, bench.job(f"day: LOAD_DATE\nsteps: [{steps}]"))


@pytest.mark.parametrize(
    ("called", "steps"),
    [
        ("call: LOAD_DAY, increment: LOAD_DATE", "{for: N, from: 1, to: 7, do: [call: CALLED]}"),
        ("refresh: LOAD_DATE, call: LOAD_DAY", "call: CALLED, call: CALLED"),
        ("call: LOAD_DAY, {set: LOAD_DATE, to: 2024-01-01}", "{while: LOAD_DATE < 2024-01-01, do: [call: CALLED]}"),
        ("call: LOAD_DAY", "refresh: BEFORE, increment: LOAD_DATE, call: CALLED"),
    ],
)
def test_a_day_that_moves_out_of_sight_is_refused_too(bench, define, load_day, called, steps):
    query = {"refresh_source": "dw", "refresh_sql": "SELECT ${LOAD_DATE} + 1"}
    define("LOAD_DATE", persistence="last-value", **query), define("BEFORE", type="date", **query)
    bench.job(f"steps: [{called}]", "CALLED")
    with pytest.raises(Refused, match=r"SALES\.LOAD_DATE"):
        start(bench, bench.job(f"day: LOAD_DATE\nsteps: [{steps}]"))


def test_called_jobs_may_each_work_out_the_same_day(bench, define, load_day):
    define("LOAD_DATE", persistence="last-value", refresh_source="dw", refresh_sql="SELECT current_date - 1")
    bench.job("steps: [refresh: LOAD_DATE, call: LOAD_DAY]", "CALLED")
    succeeded(backfill(bench, bench.job("day: LOAD_DATE\nsteps: [call: CALLED, call: CALLED]")))
    assert sorted(bench.loaded()) == sorted(WEEK * 2)


@pytest.fixture
def caller(bench, define, load_day):
    """caller(steps) is a job whose day is DAY. The job YESTERDAY works out a day of its own."""
    query = {"type": "date", "refresh_source": "dw", "refresh_sql": "SELECT current_date - 1"}
    define("DAY", type="date"), define("LATEST", **query), define("LOAD_DATE", **query)
    bench.job("day: LOAD_DATE\nsteps: [refresh: LOAD_DATE, call: LOAD_DAY]", "YESTERDAY")
    return lambda steps, day="DAY": bench.job(f"day: {day}\nsteps: [{steps}]")


@pytest.mark.parametrize(
    ("day", "steps"),
    [
        ("LOAD_DATE", 'refresh: LATEST, {call: LOAD_DAY, with: {LOAD_DATE: "${LATEST}"}}'),
        ("DAY", '{call: YESTERDAY, with: {LOAD_DATE: "${DAY}"}}'),
        ("DAY", "call: LOAD_DAY"),
    ],
)
def test_a_called_job_whose_day_would_not_follow_the_backfill_is_refused(bench, caller, day, steps):
    with pytest.raises(Refused, match=r"SALES\.LOAD_DATE .* would load the same day"):
        start(bench, caller(steps, day))


def test_a_called_jobs_day_may_be_worked_out_from_the_callers(bench, caller):
    steps = '{set: NEXT, to: "${DAY}"}, increment: NEXT, {call: LOAD_DAY, with: {LOAD_DATE: "${NEXT}"}}'
    succeeded(backfill(bench, caller(steps), WEEK[0], WEEK[1]))
    assert bench.loaded() == WEEK[1:3]


def test_a_job_may_move_its_day_before_and_after_its_work(bench, load_day):
    log = '{log: "${LOAD_DATE}"}'
    steps = f"{log}, increment: LOAD_DATE, call: LOAD_DAY, increment: LOAD_DATE, {log}"
    succeeded(backfill(bench, bench.job(f"day: LOAD_DATE\nsteps: [{steps}]")))
    assert bench.loaded() == WEEK


def test_a_job_that_assigns_a_watermark_is_refused(bench, load_day, mark):
    with pytest.raises(Refused, match=r"watermark SALES\.MAX_ID"):
        start(bench, bench.job("day: LOAD_DATE\nsteps: [refresh: MAX_ID]"))


@pytest.mark.parametrize(
    "loop",
    [
        "{while: LOAD_DATE <= 2023-02-02, do: [call: LOAD_DAY, increment: LOAD_DATE]}",
        "{for: LOAD_DATE, from: 2023-01-06, to: 2023-02-02, do: [call: LOAD_DAY]}",
    ],
)
def test_a_job_that_loops_over_its_day_is_refused(bench, load_day, loop):
    with pytest.raises(Refused, match=r"loops over SALES\.LOAD_DATE itself"):
        start(bench, bench.job(f"day: LOAD_DATE\nsteps: [{loop}]"))
