from datetime import UTC, date, datetime, time, timedelta

import pytest

from runs.daily import backfills, calendars
from runs.daily.backfills import Request
from runs.models import Run, Schedule
from runs.scheduling import firing
from tests.visiting import Visitor, fields
from variables import projects
from variables.errors import Invalid

STEPS = "steps: [{if: 'REGION = ${DOWN}', then: [fail: no data]}, log: '${DAY}']"


def day(offset):
    return datetime.now(UTC).date() + timedelta(days=offset)


@pytest.fixture
def scheduled(bench, define):
    def save(*regions, cron="59 59 23 * * *"):
        lines = [f"{{context: DEV, cron: '{cron}', day_offset: -1, with: {{{each}}}}}" for each in regions]
        return bench.job(f"parameters: [DAY, REGION]\nday: DAY\nschedules: [{', '.join(lines)}]\n{STEPS}")

    define("DAY", type="date", persistence="non-persistent")
    define("REGION", default="EU")
    define("DOWN", default="AP")
    return save


def plan(bench, job, first, last, **options):
    return backfills.plan(bench.admin, job, bench.context, Request(str(day(first)), str(day(last)), **options))


def states(bench, job, first, last):
    return [each.state for each in calendars.calendar(bench.admin, job, bench.context, day(first), day(last))]


def test_a_day_whose_tick_is_still_to_come_is_not_missing(bench, scheduled):
    job = scheduled("")
    bench.run(job, DAY=str(day(-3)))
    assert states(bench, job, -3, -1) == ["succeeded", "missing", "ahead"]
    with pytest.raises(Invalid, match=f"has yet to load {day(-1)}"):
        plan(bench, job, -3, -1)
    assert len(plan(bench, job, -3, -1, only_missing=False).days) == 3
    assert fields(Visitor(bench.admin).open("/jobs/SALES/JOB/backfill/?context=DEV"))["end"] == str(day(-2))
    Schedule.objects.update(paused=True, next_at=None)
    assert states(bench, job, -2, -1) == ["missing", "ahead"]


def test_a_paused_schedules_past_tick_does_not_make_an_awaited_day_missing(bench, scheduled):
    crons = ", ".join(f"{{context: DEV, cron: '{each} * * *', day_offset: -1}}" for each in ("0 0", "59 59 23"))
    job = bench.job(f"day: DAY\nschedules: [{crons}]\nsteps: [log: '${{DAY}}']")
    assert len(plan(bench, job, -1, -1).days) == 1
    Schedule.objects.filter(cron="0 0 * * *").update(paused=True, next_at=None)
    with pytest.raises(Invalid, match="has yet to load"):
        plan(bench, job, -1, -1)


def test_a_caller_in_another_project_is_not_named(bench, scheduled):
    job, (other, _) = scheduled(), projects.save_project(bench.admin, "HR")
    bench.job("schedules: [{context: DEV, cron: '59 59 23 * * *'}]\nsteps: [call: SALES.JOB]", "NIGHTLY", project=other)
    with pytest.raises(Invalid, match=r"^A schedule of another project has yet"):
        plan(bench, job, -3, -1)


def test_the_schedule_of_a_caller_is_awaited_too(bench, scheduled):
    job = scheduled("REGION: US", cron="0 0 29 2 *")
    bench.job("steps: [call: JOB]", name="MIDDLE")
    bench.job("schedules: [{context: DEV, cron: '59 59 23 * * *'}]\nsteps: [call: MIDDLE]", name="NIGHTLY")
    with pytest.raises(Invalid, match="Give this backfill that parameter too"):
        plan(bench, job, -3, -2)
    job = scheduled()
    with pytest.raises(Invalid, match=f"has yet to load {day(-1)}"):
        plan(bench, job, -3, -1)
    assert len(plan(bench, job, -3, -2).days) == 2


def test_after_downtime_only_the_day_of_the_latest_tick_is_awaited(bench, scheduled):
    job = scheduled("")
    Schedule.objects.update(next_at=datetime.combine(day(-9), time(23, 59, 59), UTC))
    assert len(plan(bench, job, -10, -3).days) == 8
    with pytest.raises(Invalid, match=f"has yet to load {day(-2)}"):
        plan(bench, job, -10, -1)


def test_days_that_no_tick_is_for_can_be_backfilled(bench, scheduled):
    job = scheduled("", cron=f"0 3 * * {day(4).isoweekday()}")
    assert len(plan(bench, job, -1, 2).days) == 4
    with pytest.raises(Invalid, match=f"has yet to load {day(3)}"):
        plan(bench, job, -1, 9)


def picking(bench, picked, second=59):
    steps = f"[{{set: DAY, to: '{picked}'}}, log: '${{DAY}}']"
    return bench.job(f"day: DAY\nschedules: [{{context: DEV, cron: '{second} 59 23 * * *'}}]\nsteps: {steps}")


def nights(bench, picks):
    """Fires the ticks of the last nights, on which the job picks these days."""
    for night, picked in enumerate(picks, -len(picks)):
        picking(bench, picked)
        tick = datetime.combine(day(night), time(23, 59, 59), UTC)
        Schedule.objects.update(next_at=tick)
        firing.fire_due(tick)
        bench.finish(Run.objects.latest("pk"))


@pytest.mark.parametrize(
    ("picks", "awaited"),
    [
        ([], [-1]),
        ([-3], [-2, -1]),
        ([-5, -4, -4], [-2, -1]),  # one odd night
        ([-2, -1], []),
        ([-6, -6, -6, -6], [-1]),  # a date that has stalled
    ],
)
def test_a_job_that_picks_its_own_day_is_expected_to_do_as_it_usually_does(bench, scheduled, picks, awaited):
    nights(bench, [day(each) for each in picks])
    job = picking(bench, day(0), second=58)
    assert [back for back, state in enumerate(states(bench, job, -7, -1), -7) if state == "ahead"] == awaited


def test_a_night_that_picks_the_end_of_time_says_nothing_of_the_next(bench, scheduled):
    nights(bench, [date.max])
    assert states(bench, picking(bench, date.max), -1, -1) == ["ahead"]


def test_a_backfill_does_not_forget_the_parameters_of_the_schedule(bench, scheduled):
    job = scheduled("REGION: US")
    for only_missing in (True, False):
        with pytest.raises(Invalid, match=r"REGION set to .US."):
            plan(bench, job, -5, -3, only_missing=only_missing)
    with pytest.raises(Invalid, match="Give this backfill that parameter too"):
        plan(bench, job, -5, -3, match_parameters=False)
    assert plan(bench, job, -5, -3, match_parameters=True).inputs.parameters == {}
    visitor = Visitor(bench.admin)
    visitor.send("/jobs/SALES/JOB/backfill/?context=DEV")
    assert Run.objects.get().parameters == {"REGION": "US"}


def test_a_backfill_does_not_forget_the_parameters_of_a_failed_day(bench, scheduled):
    job = scheduled("")
    assert bench.run(job, DAY=str(day(-4)), REGION="AP").state == "failed"
    with pytest.raises(Invalid, match="was tried with parameters for 1 day"):
        plan(bench, job, -5, -3)
    assert len(plan(bench, job, -5, -3, parameters={"REGION": "AP"}).days) == 3


def test_one_schedules_success_does_not_hide_anothers_failure_or_gap(bench, scheduled):
    job = scheduled("REGION: AP", "REGION: US")
    bench.run(job, DAY=str(day(-3)), REGION="AP")
    for back in (-4, -3, -2, -1):
        bench.run(job, DAY=str(day(back)), REGION="US")
    assert states(bench, job, -4, -1) == ["succeeded", "failed", "missing", "succeeded"]
    assert calendars.latest_trouble(job, bench.context, (day(-1), day(0))) == day(-3)


def test_the_ends_of_time_have_a_calendar(bench, scheduled):
    job = scheduled("")
    for edge in (date.min, date.max):
        assert len(calendars.calendar(bench.admin, job, bench.context, edge, edge)) == 1
        assert backfills.plan(bench.admin, job, bench.context, Request(str(edge), str(edge))).days == [str(edge)]
