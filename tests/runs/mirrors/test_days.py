import json

import pytest

from runs import inventory, jobs, releases, reruns
from runs.daily import backfills
from runs.launchers.drafts import Choices
from runs.launchers.runnable import make_runnable
from runs.mirrors import saving
from runs.models import DayOutcome, Job, Run
from tests.runs.mirrors.repositories import row, session
from variables import projects, reading
from variables.errors import Invalid, Refused
from variables.models import Consumer


@pytest.fixture
def runnable(admin, work):
    def make():
        work.sync()
        scenario = inventory.find_consumer(admin, Consumer.objects.get(tool="odi").pk)
        return make_runnable(admin, scenario, Choices(day="LOAD_DATE"))

    return make


def loading(number, day, status="D", time="00:00:00", more=""):
    return session(number, status, STARTUP_VARIABLES=f"SHOP.LOAD_DATE=2024-02-{day:02} {time}\n{more}")


def outcomes():
    return [(each.day.day, each.state) for each in DayOutcome.objects.order_by("run_id")]


def test_a_backfill_skips_what_odi_loaded_before_and_after_the_job_was_made(admin, dev, work, runnable):
    work.change(loading(1, 1), loading(2, 2, "E"))
    job = runnable()
    work.change(loading(3, 3), loading(4, 4, "R"), loading(5, 5, time="13:45:00"))
    with pytest.raises(Invalid, match="ODI is loading 2024-02-04"):
        backfills.plan(admin, job, dev, backfills.Request("2024-02-01", "2024-02-05"))
    saving.remove_mirror(admin, work.mirror)
    plan = backfills.plan(admin, job, dev, backfills.Request("2024-02-01", "2024-02-05"))
    assert plan.skipped == ["2024-02-01", "2024-02-03"]


def test_a_day_follows_its_session_through_a_restart(work, runnable):
    runnable()
    work.change(loading(1, 1, "Q"))
    for status, expected in [("E", [(1, "failed")]), ("R", [(1, "running")]), ("D", [(1, "succeeded")])]:
        work.change(f"UPDATE SNP_SESSION SET SESS_STATUS = '{status}'")
        assert outcomes() == expected


def test_a_sessions_other_parameters_tell_its_day_apart(admin, dev, work, runnable):
    job = runnable()
    work.change(loading(1, 1, more="SHOP.REGION=west"), loading(2, 2, more="SHOP.REGION=east"))
    request = backfills.Request("2024-02-01", "2024-02-02", parameters={"REGION": "west"}, match_parameters=True)
    assert backfills.plan(admin, job, dev, request).skipped == ["2024-02-01"]


def keep(store):
    tables = ("SNP_VAR", "SNP_VAR_SCEN")
    return [f"UPDATE {table} SET IND_STORE = '{store}' WHERE VAR_NAME LIKE '%LOAD_DATE'" for table in tables]


NEXT_DAY = {"name": "SHOP.LOAD_DATE", "VAR_D": "2024-03-01 00:00:00"}
GONE = "DELETE FROM SNP_VAR_DATA WHERE I_VAL = 12"
REFRESH = "UPDATE SNP_SCEN_STEP SET VAR_NAME = 'SHOP.LOAD_DATE' WHERE NNO = 0"


@pytest.mark.parametrize(
    ("store", "changes", "expected"),
    [
        ("H", [], [(29, "succeeded")]),
        ("L", [], [(29, "succeeded")]),
        ("H", [row(20, **NEXT_DAY)], [(29, "succeeded")]),
        ("H", [row(20, at="2024-03-02 02:00:00", **NEXT_DAY)], []),
        ("L", [GONE, row(20, **NEXT_DAY)], []),
        ("H", [REFRESH], []),
        ("H", [REFRESH, loading(2, 2)], []),
        ("S", [], []),
    ],
)
def test_a_stored_day_counts_only_where_it_is_certain(store, changes, expected, work, runnable):
    work.change(*keep(store))
    runnable()
    work.change(*changes, session(1))
    assert outcomes() == expected


@pytest.mark.parametrize("status", ["R", "Q"])
def test_a_session_that_has_not_ended_is_not_rerun(status, admin, work, runnable):
    runnable()
    work.change(loading(1, 1, status))
    with pytest.raises(Refused, match="is still"):
        reruns.rerun(admin, Run.objects.get())


def test_an_override_replaces_a_value_that_does_not_fit(admin, work, runnable):
    runnable()
    work.change(loading(1, 1, time="13:45:00"))
    run = Run.objects.get()
    with pytest.raises(Invalid, match="time of day"):
        reruns.preview(admin, run)
    assert (
        reruns.rerun(admin, run, overrides={"LOAD_DATE_DAY": "2024-02-01"}).parameters["LOAD_DATE_DAY"] == "2024-02-01"
    )


def test_a_session_with_the_contexts_own_values_counts_for_a_launch_without_parameters(admin, dev, work, runnable):
    job = runnable()
    region = reading.read(admin, "SHOP", "DEV", "REGION").value
    work.change(loading(1, 1, more=f"SHOP.REGION={region}"))
    assert backfills.plan(admin, job, dev, backfills.Request("2024-02-01", "2024-02-02")).skipped == ["2024-02-01"]


def test_an_edit_or_a_release_adds_the_sessions_that_now_count(admin, work, runnable):
    def edit(*more, steps=""):
        command = json.dumps([*job.data["steps"][0]["command"][:3], f"SHOP.LOAD_DATE=${{{day}}}", *more])
        text = f"parameters: [{day}]\nday: {day}\nsteps: [command: {command}, {steps}]"
        jobs.save_job_text(admin, job.project, job.name, text)
        return [day for day, _ in outcomes()]

    job = runnable()
    day = job.data["day"]
    assert edit(steps="log: more") == []
    work.change(loading(1, 1), loading(2, 2, more="SHOP.REGION=east"), loading(3, 3, more="SHOP.REGION=west"))
    assert outcomes() == []
    assert edit() == [1]
    assert edit(steps="log: more") == [1]
    guarded, _ = projects.save_context(admin, "DEV", {"protected": True})
    releases.release(admin, Job.objects.get(), guarded, reason="ready")
    assert edit("SHOP.REGION=west") == [1]
    releases.release(admin, Job.objects.get(), guarded, reason="ready")
    assert outcomes() == [(1, "succeeded"), (3, "succeeded")]


@pytest.mark.parametrize(
    ("format", "text", "days"),
    [
        ("%Y%m%d", "20240315", [15]),
        ("%Y%m%d", "202411", []),
        ("%Y-W%W", "2024-W23", []),
        ("%m%d", "0315", []),
        ("%Y/%Y%m%d", "2024/20240315", []),
    ],
)
def test_a_day_is_not_guessed_from_its_format(admin, work, format, text, days):
    work.change(session(1, "D", STARTUP_VARIABLES=f"SHOP.LOAD_DATE={text}"))
    scenario = inventory.find_consumer(admin, Consumer.objects.get(tool="odi").pk)
    make_runnable(admin, scenario, Choices(day="LOAD_DATE", day_format=format))
    assert [day for day, _ in outcomes()] == days


def test_each_job_of_a_scenario_gets_its_days(admin, dev, work):
    work.change(loading(1, 1))
    scenario = inventory.find_consumer(admin, Consumer.objects.get(tool="odi").pk)
    first = make_runnable(admin, scenario, Choices())
    second = make_runnable(admin, scenario, Choices(day="LOAD_DATE"), name="DAILY")
    work.change(loading(2, 2))
    assert backfills.plan(admin, second, dev, backfills.Request("2024-02-01", "2024-02-03")).days == ["2024-02-03"]
    assert first.runs.count() == 2
    jobs.delete_job(admin, first)
    assert second.runs.count() == 2


def test_a_draft_for_another_version_costs_a_protected_context_no_day(admin, work, runnable):
    job = runnable()
    releases.release(admin, job, projects.save_context(admin, "DEV", {"protected": True})[0], reason="ready")
    work.change(loading(1, 1, "E"))
    jobs.save_job_text(admin, job.project, job.name, job.text.replace("001", "002"))
    work.change("UPDATE SNP_SESSION SET SESS_STATUS = 'D'", loading(2, 2))
    assert outcomes() == [(1, "succeeded"), (2, "succeeded")]


def test_a_day_ends_with_a_restarted_session_that_leaves_the_log(work, runnable):
    runnable()
    work.change(loading(1, 1, "E"))
    work.change("UPDATE SNP_SESSION SET SESS_STATUS = 'R'")
    work.change("DELETE FROM SNP_SESSION")
    assert outcomes() == [(1, "cancelled")]
