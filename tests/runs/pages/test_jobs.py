import pytest
from django.utils.html import escape
from hypothesis import given
from hypothesis import strategies as st

from runs import jobs, launching, releases, reruns
from runs.daily import backfills
from runs.language.parsing import read_job
from runs.language.steps import Schedule as Written
from runs.models import Job, Release, Run, Schedule
from runs.pages.step_kinds import STEP_KINDS
from runs.scheduling.timetables import with_schedules
from tests.visiting import dialogs, words

HELLO = "steps:\n  # Kept.\n  - log: hello\n"
JOB = "/jobs/SALES/JOB/"
DAILY = {"context": "DEV", "repeat": "daily", "at": "02:30"}


def test_every_mistake_is_listed_with_its_line_and_the_text_is_kept(site, sales):
    text = "steps:\n  - log: ${NOPE}\n  - log: fine\n  - refresh: MISSING\n"
    response = site.send("/jobs/new/", project="SALES", name="JOB", text=text)
    assert [line for line, _ in response.context["mistakes"]] == [2, 4]
    assert response.context["form"]["text"].value() == text
    assert not Job.objects.exists()


def test_checking_a_job_saves_nothing_and_needs_no_name(site, sales):
    assert "No mistakes" in words(site.send("/jobs/new/", project="SALES", text=HELLO, preview="1"))
    assert not Job.objects.exists()


def test_a_new_job_never_replaces_one_of_its_name(site, bench):
    bench.job(HELLO)
    assert "has a job JOB already" in words(
        site.send("/jobs/new/", project="SALES", name="JOB", text="steps: [log: x]")
    )
    assert Job.objects.get().text == HELLO


def test_a_stale_editor_sees_the_newer_text_before_it_may_replace_it(site, bench):
    bench.job(HELLO)
    stale = site.open(f"{JOB}edit/")
    bench.job("steps:\n  - log: theirs\n")
    response = site.send(stale, text="steps:\n  - log: mine\n")
    assert "- - log: theirs + - log: mine" in words(response)
    assert "theirs" in Job.objects.get().text
    site.send(response)
    assert "mine" in Job.objects.get().text


@pytest.mark.parametrize("kind", STEP_KINDS)
def test_each_snippet_is_a_step_of_its_kind(kind):
    assert read_job(f"steps:\n{STEP_KINDS[kind].example}").steps[0].kind == kind


def test_the_editor_offers_each_snippet(site, bench):
    page = site.open("/jobs/new/").text
    assert all(f'data-step="{escape(each.example)}"' in page for each in STEP_KINDS.values())


def test_a_deleted_job_leaves_its_runs_readable(site, bench):
    run = bench.run(HELLO)
    site.send(f"{JOB}delete/")
    site.read(JOB, 404)
    assert "hello" in site.read(f"/runs/{run.pk}/")


def test_a_schedule_is_added_paused_and_removed_and_comments_stay(site, bench):
    bench.job(HELLO)
    assert "At 02:30 every day" in words(site.send(f"{JOB}schedule/", **DAILY, preview="1"))
    assert not Schedule.objects.exists()
    site.send(f"{JOB}schedule/", **DAILY)
    schedule = Schedule.objects.get(cron="30 2 * * *")
    assert "has this schedule already" in words(site.send(f"{JOB}schedule/", **DAILY))
    site.send(f"/schedules/{schedule.pk}/pause/")
    site.send(f"{JOB}schedule/", **DAILY | {"repeat": "hourly"})
    assert list(Schedule.objects.values_list("cron", "paused")) == [("30 2 * * *", True), ("0 * * * *", False)]
    site.send(f"/schedules/{schedule.pk}/continue/")
    assert Schedule.objects.get(pk=schedule.pk).next_at
    for each in Schedule.objects.all():
        site.send(f"/schedules/{each.pk}/remove/")
    assert (Job.objects.get().text, Schedule.objects.count()) == (HELLO, 0)


@pytest.mark.parametrize(
    ("typed", "message"),
    [({"repeat": "cron", "cron": "61 * * * *"}, "is not a cron expression"), ({"at": ""}, "Say at what time")],
)
def test_a_bad_schedule_is_explained(site, bench, typed, message):
    bench.job(HELLO)
    assert message in words(site.send(f"{JOB}schedule/", **DAILY | typed))
    assert not Schedule.objects.exists()


def test_a_schedule_can_give_the_empty_string(site, bench, define):
    define("SUFFIX", default="_old")
    bench.job("parameters: [SUFFIX]\nsteps:\n  - log: t${SUFFIX}.\n")
    assert "Empty string" in site.read(f"{JOB}schedule/")
    site.send(f"{JOB}schedule/", **DAILY, **{"empty:with:SUFFIX": "on"})
    assert Schedule.objects.get().parameters == {"SUFFIX": ""}
    assert "SUFFIX = empty string" in site.read("/schedules/")


def test_a_refresh_is_scheduled_and_unscheduled(site, mark):
    site.send("/schedules/new/", variable="SALES.MAX_ID", context="DEV", repeat="often")
    assert "MAX_ID SALES · refresh DEV Every 15th minute" in site.read("/schedules/")
    site.send(f"/schedules/{Schedule.objects.get().pk}/remove/")
    assert "Nothing is scheduled" in site.read("/schedules/")


LAYOUTS = [
    HELLO,
    "{steps: [{log: hello}]}",
    "steps:\n- log: hello\nschedules: [{context: DEV, cron: 1 1 * * *}]",
    "  schedules:\n    - {context: DEV, cron: 1 1 * * *}\n  steps:\n    - log: hello\n",
    "description: |\n  schedules:\nschedules: []\n# Why.\nsteps:\n  - log: hello\n",
]
VALUES = st.dictionaries(st.sampled_from("AB"), st.text("a: #\n'Ж", max_size=6)).map(
    lambda each: tuple(sorted(each.items()))
)
SCHEDULES = st.lists(st.builds(Written, context=st.just("DEV"), cron=st.just("*/5 * * * *"), values=VALUES), max_size=3)


@given(st.sampled_from(LAYOUTS), SCHEDULES.map(tuple))
def test_any_layout_takes_any_schedules_and_keeps_its_steps(text, schedules):
    job, before = read_job(with_schedules(text, schedules)), read_job(text)
    assert (job.schedules, job.steps, job.description) == (schedules, before.steps, before.description)


def test_only_the_text_that_was_read_is_released(site, bench, prod):
    bench.job(HELLO)
    path = f"{JOB}release/?context=PROD"
    stale = site.open(path)
    bench.job("steps:\n  - log: unseen\n")
    response = site.send(stale, reason="go")
    assert "changed meanwhile" in words(response)
    assert "unseen" in words(response)
    assert not Release.objects.exists()
    site.send(response)
    assert "PROD Scenario 1" in site.read(JOB)


def test_the_release_form_does_not_read_mysql_as_another_dialect(site, bench, prod, tmp_path):
    bench.source("erp", f"mysql:///erp?unix_socket={tmp_path}/none")
    bench.job('steps: [{sql: "DELETE FROM stage # once had ${GONE}", source: erp}]')
    path = f"{JOB}release/?context=PROD"
    assert "erp has no connection in PROD" in site.read(path)
    site.send(path, reason="go")
    assert Release.objects.exists()


def test_scenarios_are_compared_and_an_earlier_one_is_released(site, admin, bench, prod):
    releases.release(admin, bench.job(HELLO), prod, reason="first")
    releases.release(admin, bench.job("steps:\n  - log: goodbye\n"), prod, reason="second")
    assert "- - log: hello + - log: goodbye" in site.read(f"{JOB}scenarios/")
    site.send(f"{JOB}release/?context=PROD&number=1", reason="back")
    assert Release.objects.get().scenario.number == 1
    assert "have changed since" in site.read(JOB)


def test_an_outdated_release_is_regenerated_from_the_launch_form(site, admin, bench, define, prod):
    define("X", default="1")
    releases.release(admin, bench.job("steps:\n  - log: ${X}\n"), prod, reason="first")
    define("X", persistence="non-persistent")
    path = f"{JOB}regenerate/?context=PROD"
    assert path in dialogs(site.get(f"{JOB}launch/?context=PROD"))
    assert "+ persistence: non-persistent" in site.read(path)
    site.send(path, reason="switched")
    assert site.send(f"{JOB}launch/?context=PROD", reason="go").status_code == 302


def test_a_launch_previews_its_values_and_refuses_a_bad_one(site, bench, define):
    define("SIZE", type="numeric", default="5"), define("KEY", secret=True, default="hunter2hunter2")
    bench.job("parameters: [SIZE, KEY]\nsteps:\n  - log: ${SIZE} ${KEY}\n")
    typed = {"parameter:SALES.SIZE": "9007199254740993", "parameter:SALES.KEY": "typed-secret"}
    response = site.send(f"{JOB}launch/", **typed, preview="1")
    assert "SALES.SIZE 9007199254740993 parameter" in words(response)
    assert "hunter2" not in response.text
    assert "typed-secret" not in words(response)
    assert "SALES.SIZE:" in words(site.send(f"{JOB}launch/", **{"parameter:SALES.SIZE": "many"}))
    form = site.open(f"{JOB}launch/")
    assert site.send(form, **typed).url == site.send(form, **typed).url
    assert Run.objects.get().parameters["SIZE"] == "9007199254740993"


def test_a_launch_form_that_the_job_outdated_starts_nothing(site, bench):
    bench.job(HELLO)
    stale = site.open(f"{JOB}launch/")
    bench.job("steps:\n  - log: other\n")
    assert "has changed since" in words(site.send(stale))
    assert not Run.objects.exists()


@pytest.mark.parametrize("form", ["launch", "backfill", "rerun", "release", "regenerate"])
def test_a_change_in_the_instant_of_sending_is_not_taken_unread(
    site, admin, bench, load_day, define, prod, monkeypatch, form
):
    releases.release(admin, load_day, prod, reason="first")
    define("LOAD_DATE", default="2023-01-01")
    earlier = bench.run(load_day)
    place = "PROD" if form in ("release", "regenerate") else "DEV"
    path = f"/runs/{earlier.pk}/rerun/" if form == "rerun" else f"/jobs/SALES/LOAD_DAY/{form}/?context={place}"
    module = {"launch": launching, "backfill": backfills, "rerun": reruns}.get(form, releases)
    act = getattr(module, form)

    def too_late(*arguments, **options):
        define("LOAD_DATE", default="1999-01-01")
        return act(*arguments, **options)

    monkeypatch.setattr(module, form, too_late)
    assert "has changed" in words(site.send(path, reason="go", values="original"))
    assert (Run.objects.get(), Release.objects.get().scenario.number) == (earlier, 1)


def test_the_calendar_offers_each_gap_and_the_backfill_leaves_done_days_out(site, bench, load_day):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-04')")
    for day in ("2023-01-02", "2023-01-04", "2023-01-07", "2023-03-31"):
        bench.run(load_day, LOAD_DATE=day)
    assert "2023-01-04 is unfinished too" in site.read("/jobs/SALES/LOAD_DAY/")
    response, path = site.get("/jobs/SALES/LOAD_DAY/?month=2023-01"), "/jobs/SALES/LOAD_DAY/backfill/?context=DEV"
    assert "3 done 1 failed 85 missing" in words(response)
    assert f"{path}&from=2023-01-03&to=2023-01-06" in dialogs(response)
    assert "4 days will run · 2 done already" in site.read(f"{path}&from=2023-01-02&to=2023-01-07")
    options = {"order": "oldest", "on_error": "stop", "parallel": 1}
    assert "2023-01-07" in words(site.send(path, start="2023-01-07", end="2023-01-02", **options))
    assert not Run.objects.filter(kind="backfill").exists()


def test_the_backfill_asks_whether_runs_with_other_parameters_count(site, bench, define):
    define("DAY", type="date", persistence="non-persistent")
    define("REGION", default="EU")
    bench.run("parameters: [DAY, REGION]\nday: DAY\nsteps: [log: '${DAY}']", DAY="2023-01-06", REGION="US")
    path = f"{JOB}backfill/?context=DEV"
    assert "last ran with other parameters" in site.read(f"{path}&from=2023-01-06&to=2023-01-07")
    options = {"start": "2023-01-06", "end": "2023-01-07", "order": "oldest", "on_error": "stop", "parallel": 1}
    for match in ("", "true", "false"):
        site.send(path, **options, only_missing="on", match_parameters=match)
    assert [run.total for run in Run.objects.filter(kind="backfill").order_by("pk")] == [2, 1]


def test_a_job_that_assigns_a_watermark_offers_no_backfill(site, bench, mark, define):
    define("DAY", type="date", default="2023-01-01")
    bench.job("day: DAY\nsteps:\n  - refresh: MAX_ID\n  - log: ${DAY}\n")
    assert not any("backfill" in url for url in dialogs(site.get(JOB)))
    assert "assigns the watermark" in site.read(f"{JOB}backfill/")


def test_a_job_whose_variable_changed_under_it_says_why_it_cannot_run(site, bench, define):
    define("N", type="numeric", default="1")
    job = bench.job("steps:\n  - increment: N\n")
    define("N", type="text")
    assert "The saved version cannot run" in site.read(JOB)
    assert jobs.find_job(bench.admin, bench.project, "JOB") == job
    assert not any("launch" in url for url in dialogs(site.get(JOB)))


def test_the_backfill_form_holds_no_other_variable_where_the_day_is_refused(site, bench, define):
    define("DAY", type="date", default="2023-01-06")
    define("CUTOFF", type="date", default="2020-01-01")
    load = '{sql: "SELECT ${DAY}, ${CUTOFF}", source: dw}'
    assert bench.url
    bench.job(f"day: DAY\nsteps: [{load}, increment: DAY, {load}]")
    assert "assigns it and uses it again" in site.read("/jobs/SALES/JOB/backfill/?context=DEV")
