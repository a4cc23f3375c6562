import re
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs import releases, reruns
from runs.models import Run, Schedule
from runs.scheduling import firing, schedules, ticks
from tests.runs.workbench import logged, succeeded
from tests.visiting import Visitor
from variables import projects
from variables.errors import Forbidden, Invalid, Refused
from variables.models import Event

NEW_YORK = ZoneInfo("America/New_York")
DAILY = """
    day: DAY
    schedules: [{context: %s, cron: "30 0 * * *", day_offset: -1}]
    steps: [log: "%s ${DAY}"]
"""


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture(autouse=True)
def day(request):
    if "bench" in request.fixturenames:
        request.getfixturevalue("define")("DAY", type="date", persistence="non-persistent")


@pytest.mark.parametrize(("cron", "day"), [("30 1 * * *", "2024-11-03"), ("30 2 * * *", "2024-03-10")])
@pytest.mark.parametrize("seconds", ["", "0 ", "45 "])
def test_a_daily_tick_fires_once_when_the_clocks_change(seconds, cron, day):
    """Walks through the day as the scheduler does."""
    cron, now = seconds + cron, utc(day)
    due, fired = ticks.next_tick(cron, NEW_YORK, now), []
    for minutes in range(0, 24 * 60, 7):
        now = utc(day) + timedelta(minutes=minutes)
        if due <= now:
            fired.append(ticks.latest_tick(cron, NEW_YORK, due, now))
            due = ticks.next_tick(cron, NEW_YORK, now)
    assert [str(tick.astimezone(NEW_YORK).date()) for tick in fired] == [day]


@settings(max_examples=40)
@given(
    st.sampled_from(["*/20 * * * *", "30 1 * * *", "30 2 * * *", "0 */6 * * *", "10,50 30 1,2 * * *"]),
    st.sampled_from(["2024-03-09", "2024-11-02"]),
    st.integers(0, 3 * 24 * 60),
)
def test_the_latest_tick_is_the_last_of_a_walk_through_all(cron, day, minutes):
    walked = [ticks.next_tick(cron, NEW_YORK, utc(day))]
    now = walked[0] + timedelta(minutes=minutes)
    while (tick := ticks.next_tick(cron, NEW_YORK, walked[-1])) <= now:
        walked.append(tick)
    assert ticks.latest_tick(cron, NEW_YORK, walked[0], now) == walked[-1]


@pytest.mark.parametrize("cron", ["", "daily", "61 * * * *", "0 0 30 2 *", "* " * 500])
def test_a_wrong_cron_is_refused(cron):
    with pytest.raises(Invalid, match="not a cron"):
        ticks.checked_cron(cron)


def test_after_downtime_only_the_latest_tick_fires_with_its_day_in_the_contexts_zone(bench, operator, prod):
    job = bench.job(DAILY % ("PROD", "load"))
    releases.release(operator, job, prod, reason="go")
    Schedule.objects.update(next_at=utc("2023-12-31 23:30"))
    for _ in range(2):
        firing.fire_due(utc("2024-01-09 23:45"))
    run = succeeded(bench.finish(Run.objects.get()))
    assert (logged(run), run.actor, run.tick) == (["load 2024-01-09"], "scheduler", utc("2024-01-09 23:30"))
    assert Schedule.objects.get().next_at == utc("2024-01-10 23:30")


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])
def test_a_new_zone_neither_skips_nor_repeats_a_day(bench, zone):
    bench.job(DAILY % ("DEV", "load"))
    Schedule.objects.update(next_at=utc("2024-01-10 00:30"))
    projects.save_context(bench.admin, "DEV", {"timezone": zone})
    for hours in range(0, 36, 3):
        firing.fire_due(utc("2024-01-09 21:00") + timedelta(hours=hours))
        for run in Run.objects.all():
            bench.finish(run)
    assert [logged(run) for run in Run.objects.order_by("pk")] == [["load 2024-01-09"], ["load 2024-01-10"]]


def test_seconds_fire_within_the_present_minute_and_through_the_repeated_hour():
    walked = [utc("2024-11-03 05:59:05")]
    for _ in range(4):
        walked.append(ticks.next_tick("*/20 * * * * *", NEW_YORK, walked[-1]))
    assert walked[1:] == [utc(f"2024-11-03 {time}") for time in ("05:59:20", "05:59:40", "06:00:00", "06:00:20")]


@pytest.mark.parametrize(("other", "refused"), [("00 04 * * SUN", True), ("0 0 4 * * 0", True), ("0 4 * * 1", False)])
def test_a_schedule_is_a_duplicate_however_it_is_spelled(bench, other, refused):
    text = "steps: [log: hi]\nschedules: [{context: DEV, cron: '0 4 * * 0'}, {context: DEV, cron: '%s'}]"
    with pytest.raises(Invalid, match="has this schedule already") if refused else nullcontext():
        bench.job(text % other)
    assert Schedule.objects.count() == (0 if refused else 2)


@pytest.mark.parametrize("cron", ["30 23 * * *", "45 30 23 * * *"])
def test_a_tick_at_a_time_that_the_clocks_skip_keeps_its_day(cron):
    nuuk = ZoneInfo("America/Nuuk")
    late = ticks.next_tick(cron, nuuk, utc("2024-03-30 12:00"))
    assert (late.astimezone(nuuk).day, ticks.clock_time(cron, nuuk, late).day) == (31, 30)
    moved = ticks.moved_tick("30 2 * * *", UTC, NEW_YORK, utc("2024-03-10 02:30"), utc("2024-03-09 12:00"))
    assert moved == utc("2024-03-10 07:00")


def test_a_frequent_tick_goes_on_at_once_in_a_new_zone():
    moved = ticks.moved_tick("*/5 * * * *", UTC, NEW_YORK, utc("2024-01-10 12:05"), utc("2024-01-10 12:01"))
    assert moved == utc("2024-01-10 12:05")


def test_the_audit_trail_says_what_a_schedule_passes(bench, define):
    define("REGION")
    bench.job("""
    day: DAY
    parameters: [DAY, REGION]
    schedules: [{context: DEV, cron: "30 0 * * *", day_offset: 0, with: {REGION: EU}}]
    steps: [log: "${REGION} ${DAY}"]
    """)
    after = Event.objects.get(action="schedule.create").after
    assert after == {"cron": "30 0 * * *", "day_offset": 0, "with REGION": "EU"}


def test_at_most_one_tick_waits(bench):
    bench.job(DAILY % ("DEV", "load"))
    Schedule.objects.update(next_at=utc("2024-01-01 00:30"))
    for day in ("2024-01-01", "2024-01-02"):
        firing.fire_due(utc(f"{day} 00:31"))
    assert f"run {Run.objects.get().pk} was still waiting" in Schedule.objects.get().problem


def test_a_refused_tick_is_a_failed_run_that_can_be_rerun(bench, operator, prod):
    job = bench.job(DAILY % ("PROD", "load"))
    Schedule.objects.update(next_at=utc("2024-01-09 23:30"))
    firing.fire_due(utc("2024-01-09 23:31"))
    refused = Run.objects.get()
    assert (refused.state, refused.offer) == ("failed", {"action": "release"})
    releases.release(operator, job, prod, reason="go")
    assert re.search("Not started .* PROD is protected", Visitor(operator).read("/schedules/"))
    with pytest.raises(Refused, match="refused before it started"):
        bench.resume(refused)
    assert logged(bench.finish(reruns.rerun(operator, refused, reason="late"))) == ["load 2024-01-09"]


def test_a_refused_tick_keeps_its_parameters_when_its_schedule_changes(bench, define, operator, prod):
    define("REGION", default="US")
    text = """
        day: DAY
        parameters: [REGION]
        schedules: [{context: PROD, cron: "30 0 * * *", day_offset: -1, with: {REGION: EU}}]
        steps: [log: "${REGION} ${DAY}"]
    """
    bench.job(text)
    Schedule.objects.update(next_at=utc("2024-01-09 23:30"))
    firing.fire_due(utc("2024-01-09 23:31"))
    releases.release(operator, bench.job(text.replace("30 0", "45 0")), prod, reason="go")
    again = bench.finish(reruns.rerun(operator, Run.objects.get(), reason="late"))
    assert logged(again) == ["EU 2024-01-09"]


def test_an_editor_can_change_the_steps_but_not_a_protected_schedule(bench, editor, prod):
    with pytest.raises(Forbidden):
        bench.job(DAILY % ("PROD", "load"), by=editor)
    schedule = bench.job(DAILY % ("PROD", "load")).schedules.get()
    assert bench.job(DAILY % ("PROD", "edited"), by=editor).schedules.get() == schedule
    for act in (
        lambda: bench.job("steps: [log: none]", by=editor),
        lambda: schedules.pause(editor, schedule, True, "x"),
    ):
        with pytest.raises(Forbidden):
            act()


def test_a_refresh_is_scheduled_and_paused(bench, mark, editor, dev, read):
    bench.sql("INSERT INTO orders VALUES (5)")
    schedule = schedules.schedule_refresh(editor, mark, dev, "* * * * *")
    later = schedule.next_at + timedelta(minutes=5)
    schedules.pause(editor, schedule, True)
    firing.fire_due(later)
    assert not Run.objects.exists()
    schedules.pause(editor, schedule, False)
    firing.fire_due(later)
    succeeded(bench.finish(Run.objects.get()))
    assert read(mark, dev).value == "5"


def test_changing_a_paused_schedule_leaves_it_paused(bench, mark, admin, dev, prod):
    text = DAILY % ("DEV", "load")
    for schedule in (bench.job(text).schedules.get(), schedules.schedule_refresh(admin, mark, dev, "0 1 * * *")):
        schedules.pause(admin, schedule, True)
    bench.job(text.replace("30 0", "45 0"))
    schedules.schedule_refresh(admin, mark, dev, "0 2 * * *")
    assert list(Schedule.objects.values_list("paused", "next_at")) == [(True, None)] * 2
    assert bench.job(DAILY % ("PROD", "load")).schedules.get().next_at


def test_a_context_is_not_deleted_from_under_a_schedule(bench, admin, prod):
    bench.job(DAILY % ("PROD", "loading"))
    with pytest.raises(Refused, match="a schedule"):
        projects.delete(admin, prod)
    bench.job("steps: [log: by hand]")
    projects.delete(admin, prod)


def test_a_changed_schedule_does_not_take_anothers_pause(bench, admin, define):
    def save(**hours):
        timed = [f"{{context: DEV, cron: '0 {hour} * * *', with: {{R: {name}}}}}" for name, hour in hours.items()]
        bench.job(f"parameters: [R]\nschedules: [{', '.join(timed)}]\nsteps: [log: '${{R}}']")

    define("R")
    save(EU=1, US=5)
    Schedule.objects.filter(parameters={"R": "EU"}).update(paused=True, next_at=None)
    save(EU=2, US=6)
    assert list(Schedule.objects.order_by("cron").values_list("paused", flat=True)) == [True, False]


@pytest.fixture
def timed(bench, define):
    def save(*timed):
        lines = [f"{{context: DEV, cron: '0 {h} * * *', day_offset: {d}, with: {{R: {r}}}}}" for h, d, r in timed]
        steps = "[{if: R = down, then: [fail: no data]}, log: '${R} ${DAY}']"
        return bench.job(f"parameters: [R, DAY]\nday: DAY\nschedules: [{', '.join(lines)}]\nsteps: {steps}")

    define("R")
    return save


def test_a_schedule_that_passes_more_than_its_release_takes_is_unreleased(bench, define, operator, sales, prod):
    define("R")
    text = "schedules: [{context: PROD, cron: '0 3 * * *'%s}]\nparameters: [%s]\nsteps: [log: x]"
    releases.release(operator, bench.job(text % ("", "DAY")), prod, reason="go")
    assert not list(schedules.unreleased(sales))
    job = bench.job(text % (", with: {R: EU}", "DAY, R"))
    assert [each.job for each in schedules.unreleased(sales)] == [job]
    releases.release(operator, job, prod, reason="go")
    assert not list(schedules.unreleased(sales))


def pause_first():
    Schedule.objects.filter(pk=Schedule.objects.order_by("pk")[0].pk).update(paused=True, next_at=None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([(1, -1, "EU"), (1, -1, "US")], [(1, -2, "EU"), (1, -2, "US")]),
        ([(1, -1, "EU")], [(2, -1, "EU"), (9, -1, "APAC")]),
        ([(1, -1, "EU"), (5, -1, "US")], [(5, -1, "EMEA"), (6, -1, "US")]),
    ],
)
def test_a_pause_follows_the_parameters(timed, old, new):
    timed(*old)
    pause_first()
    timed(*new)
    assert list(Schedule.objects.order_by("pk").values_list("paused", flat=True)) == [True, False]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([(4, -1, "EU"), (5, -2, "EU")], [(5, -1, "EU"), (6, -2, "EU")]),
        ([(16, -1, "EU"), (4, -1, "EU")], [(17, -1, "EU")]),
        ([(4, -1, "US"), (5, -1, "AP")], [(5, -1, "USA"), (6, -1, "APAC")]),
    ],
)
def test_who_takes_over_a_pause_is_not_guessed(timed, old, new):
    timed(*old)
    pause_first()
    with pytest.raises(Invalid, match="unclear which should stay paused"):
        timed(*new)
    timed(new[0], old[1])
    timed(*new)
    assert [each.paused for each in Schedule.objects.order_by("pk")] == [True, False][: len(new)]


def fire(bench, start, end):
    """Starts the new schedules at `start`, and lets the hours pass."""
    for each in Schedule.objects.filter(fired_at=None):
        Schedule.objects.filter(pk=each.pk).update(next_at=ticks.next_tick(each.cron, UTC, utc(start)))
    for hours in range((utc(end) - utc(start)) // timedelta(hours=1) + 1):
        firing.fire_due(utc(start) + timedelta(hours=hours))
        for run in Run.objects.filter(state="queued"):
            bench.finish(run)
    return [f"{run.parameters['R']} {run.parameters['DAY'][-2:]}" for run in Run.objects.order_by("pk")]


@pytest.mark.parametrize(
    ("old", "new", "loads"),
    [
        ([(3, -1, "EU")], [(22, -1, "EU")], "EU 09, EU 10"),
        ([(3, 0, "EU")], [(1, -1, "EU")], "EU 10"),
        ([(3, -1, "EU")], [(22, -1, "US")], "EU 09, US 09, US 10"),
        ([(3, -1, "down")], [(22, -1, "down")], "down 09, down 09, down 10"),
        ([("6,18", 0, "EU")], [(23, 0, "EU")], "EU 10, EU 10, EU 11"),
        ([(6, 0, "EU"), (11, 0, "EU")], [(23, 0, "EU")], "EU 10, EU 10, EU 10, EU 11"),
        ([("1,2", 0, "EU")], [(22, 0, "EU")], "EU 10, EU 10, EU 10, EU 11"),
        ([(3, -1, "EU"), (4, -2, "EU")], [(20, -1, "EU"), (21, -2, "EU")], "EU 09, EU 08, EU 10, EU 09"),
    ],
)
def test_a_moved_schedule_does_not_load_its_day_again(bench, timed, old, new, loads):
    timed(*old)
    fire(bench, "2024-01-10 00:00", "2024-01-10 12:00")
    timed(*new)
    assert ", ".join(fire(bench, "2024-01-10 12:00", "2024-01-11 23:00")) == loads


@pytest.mark.parametrize("mending", ["rerun", "an earlier move"])
def test_a_moved_schedule_does_not_load_a_failed_day_that_has_been_mended(bench, mending):
    def tick_at(hour):
        bench.job(text % hour)
        Schedule.objects.update(next_at=utc(f"2024-01-10 {hour:02}:00"))
        firing.fire_due(utc(f"2024-01-10 {hour:02}:00"))
        return Run.objects.latest("pk")

    text = """
    day: DAY
    schedules: [{context: DEV, cron: "0 %d * * *", day_offset: -1}]
    steps: [{sql: "INSERT INTO loaded (day) VALUES (checked('${DAY}'))", source: dw}]
    """
    bench.sql("INSERT INTO broken_days VALUES ('2024-01-09')")
    failed = bench.finish(tick_at(1))
    bench.sql("DELETE FROM broken_days")
    mended = succeeded(bench.finish(reruns.rerun(bench.admin, failed) if mending == "rerun" else tick_at(9)))
    tick_at(22)
    assert (failed.state, Run.objects.count()) == ("failed", 2)
    assert f"run {mended.pk} took its day" in Schedule.objects.get().problem


def test_a_deliberate_second_load_goes_on_when_the_first_is_moved(bench, timed):
    timed((3, -1, "EU"), (15, -1, "EU"))
    assert fire(bench, "2024-01-09 12:00", "2024-01-10 12:00") == ["EU 08", "EU 09"]
    timed((13, -1, "EU"), (15, -1, "EU"))
    assert fire(bench, "2024-01-10 12:00", "2024-01-10 23:00") == ["EU 08", "EU 09", "EU 09"]
