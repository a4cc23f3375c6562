"""A resume asks first where another run has since done a day that it would load."""

from datetime import date

import pytest

from runs import control
from runs.daily import backfills
from runs.models import Run
from tests.runs.workbench import DAYS, GATE, RECOVER, succeeded
from tests.visiting import Visitor, words
from variables import audit
from variables.access import Actor
from variables.errors import Invalid, Refused


@pytest.fixture
def backfill(bench, load_day, dev):
    def go(start, end, **options):
        return bench.finish(backfills.backfill(bench.admin, load_day, dev, backfills.Request(start, end, **options)))

    return go


@pytest.fixture
def outage(bench, load_day):
    def during(act):
        bench.sql(f"INSERT INTO broken_days VALUES ('{DAYS[2]}')")
        run = act()
        bench.sql("DELETE FROM broken_days")
        assert run.state == "failed"
        return run

    return during


def asks(bench, run):
    try:
        control.check_resume(bench.admin, run)
    except Refused as refusal:
        return f"{refusal.details['offer']}: {refusal.message}"
    return ""


@pytest.mark.parametrize("day", [DAYS[2], DAYS[5]])
def test_a_loop_whose_failed_or_later_day_was_backfilled(bench, outage, backfill, day):
    run = outage(lambda: bench.run(RECOVER))
    assert not asks(bench, run)
    backfill(day, day)
    assert asks(bench, run).startswith("confirm")
    assert f"has since done {day} of SALES.LOAD_DAY" in asks(bench, run)
    succeeded(bench.finish(control.resume(bench.admin, run, confirm=True)))


def test_the_question_names_every_day_that_was_done_since(bench, outage, backfill):
    run = outage(lambda: bench.run(RECOVER))
    backfill("2022-12-01", "2022-12-01"), backfill(DAYS[4], DAYS[4])
    assert f"done 2022-12-01 of SALES.LOAD_DAY (done since as well: {DAYS[4]})" in asks(bench, run)


def test_a_loop_is_not_held_up_by_its_own_days_or_by_the_next_night(bench, outage, load_day):
    run = outage(lambda: bench.run(RECOVER))
    succeeded(bench.run(load_day, LOAD_DATE=DAYS[0]))
    assert not asks(bench, run)
    today = succeeded(bench.run(load_day, LOAD_DATE=date.today().isoformat()))
    assert asks(bench, run)
    Run.objects.filter(pk=today.pk).update(tick=today.created_at)
    assert not asks(bench, run)


def test_one_day_that_a_loop_has_loaded(bench, outage, load_day):
    run = outage(lambda: bench.run(load_day, LOAD_DATE=DAYS[2]))
    succeeded(bench.run(load_day, LOAD_DATE=DAYS[3]))
    assert not asks(bench, run)
    succeeded(bench.run(RECOVER))
    assert DAYS[2] in asks(bench, run)


def test_a_backfill_of_all_days(bench, outage, backfill):
    run = outage(lambda: backfill(DAYS[0], DAYS[4], only_missing=False))
    backfill(DAYS[5], DAYS[6])
    assert not asks(bench, run)
    backfill(DAYS[4], DAYS[4])
    assert DAYS[4] in asks(bench, run)


def test_a_backfill_of_the_missing_days_leaves_them_out_instead(bench, outage, backfill):
    run = outage(lambda: backfill(DAYS[0], DAYS[4]))
    backfill(DAYS[2], DAYS[3])
    succeeded(bench.resume(run))
    assert bench.loaded() == DAYS[:5]


def test_so_it_does_with_a_day_that_succeeded_meanwhile_and_then_failed(bench, outage, backfill, load_day):
    run = outage(lambda: backfill(DAYS[1], DAYS[3]))
    succeeded(bench.run(load_day, LOAD_DATE=DAYS[2]))
    outage(lambda: bench.run(load_day, LOAD_DATE=DAYS[2]))
    succeeded(bench.resume(run))
    assert bench.loaded() == DAYS[1:4]


def test_a_run_that_was_cancelled_before_it_began(bench, load_day):
    run = control.cancel(bench.admin, bench.launch(load_day, LOAD_DATE=DAYS[2]))
    succeeded(bench.run(load_day, LOAD_DATE=DAYS[3]))
    assert not asks(bench, run)
    succeeded(bench.run(load_day, LOAD_DATE=DAYS[2]))
    assert DAYS[2] in asks(bench, run)


def test_a_job_that_picks_its_day_and_fails_before_it_uses_it(bench, define, gate, dev):
    define("D", type="date", refresh_source="dw", refresh_sql=f"SELECT DATE '{DAYS[2]}'")
    job = bench.job(f'day: D\nsteps: [refresh: D, {GATE}, {{sql: "SELECT ${{D}}", source: dw}}]')
    run = bench.run(job)
    gate()
    succeeded(bench.finish(backfills.backfill(bench.admin, job, dev, backfills.Request(DAYS[2], DAYS[2]))))
    assert DAYS[2] in asks(bench, run)


def test_a_backfill_that_is_still_to_run(bench, outage, load_day, dev):
    run = outage(lambda: bench.run(RECOVER))
    other = backfills.backfill(bench.admin, load_day, dev, backfills.Request(DAYS[2], DAYS[5]))
    assert f"Run {other.pk} has since been launched" in asks(bench, run)


def test_a_launch_of_the_same_job_that_is_still_to_run(bench, outage, backfill, load_day):
    run = outage(lambda: backfill(DAYS[0], DAYS[4]))
    bench.launch(load_day, LOAD_DATE=DAYS[5])
    assert not asks(bench, run)
    bench.launch(load_day, LOAD_DATE=DAYS[2])
    assert "has since been launched" in asks(bench, run)


def test_a_backfill_does_not_guess_about_a_day_that_succeeded_and_then_failed(bench, outage, backfill, load_day):
    backfill(DAYS[0], DAYS[2])
    outage(lambda: bench.run(load_day, LOAD_DATE=DAYS[2]))
    with pytest.raises(Invalid, match=f"succeeded and later failed for 1 day of this range, the first being {DAYS[2]}"):
        backfill(DAYS[0], DAYS[3])
    succeeded(backfill(DAYS[2], DAYS[2], only_missing=False))
    succeeded(backfill(DAYS[0], DAYS[3]))


def test_a_doubt_from_before_a_restore_is_settled_only_with_a_confirmation(bench):
    bench.sql("INSERT INTO broken_days VALUES ('2000-01-01')")
    run = bench.run("""steps: [{sql: ["SELECT 1", "SELECT checked('2000-01-01')"], source: dw, autocommit: true}]""")
    audit.record(Actor.system(), "backup.restore", "backup")
    with pytest.raises(Refused, match="restored backup"):
        control.decide(bench.admin, run, "done")
    visitor = Visitor(bench.admin)
    assert "restored backup" in words(visitor.send(f"/runs/{run.pk}/decide/", decision="done"))
    visitor.send(f"/runs/{run.pk}/decide/", decision="done", confirm="on")
    assert bench.finish(run).state == "succeeded"
