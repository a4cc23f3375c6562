import pytest

from runs import backfills, inventory, reruns
from runs.launchers.drafts import Choices
from runs.launchers.runnable import make_runnable
from runs.models import DayOutcome, Run
from tests.runs.mirrors.repositories import row, session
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
    plan = backfills.plan(admin, job, dev, backfills.Request("2024-02-01", "2024-02-05"))
    assert plan.skipped == ["2024-02-01", "2024-02-03"]


def test_a_day_follows_its_session_through_a_restart(work, runnable):
    runnable()
    work.change(loading(1, 1, "Q"))
    for status, expected in [("E", [(1, "failed")]), ("R", []), ("D", [(1, "succeeded")])]:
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
    with pytest.raises(Refused, match=r"still \w+ in ODI"):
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
