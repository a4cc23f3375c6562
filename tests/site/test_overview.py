import pytest

from runs import jobs
from runs.models import Kind, Run, RunValue
from runs.scheduling import pulses
from tests.visiting import Visitor
from variables import accounts, audit, consumers, definitions, entries, projects, tokens
from variables.access import Actor
from variables.errors import AwaitingApproval
from variables.records import ConsumerRecord, UseRecord


def ran(project, context, state, name="SALES.LOAD"):
    return Run.objects.create(kind=Kind.OUTSIDE, name=name, project=project, context=context, state=state)


def test_it_opens_on_the_protected_context_with_its_problems(viewer, sales, dev, prod, define, put):
    put(define("SIZE"), dev, "5")
    ran(sales, prod, "failed"), ran(sales, prod, "in-doubt"), ran(sales, dev, "failed", "SALES.TRIAL")
    visitor = Visitor(viewer)
    shown = visitor.read("/")
    assert "Failed runs 1" in shown
    assert "Runs in doubt 1" in shown
    assert "TRIAL" not in shown
    assert "Failed runs 2" in visitor.read("/?all=1")
    assert "Unexpected drift 1 DEV against PROD" in visitor.read("/overview/drift/")


def test_an_empty_context_does_not_take_the_place_of_the_one_in_use(admin, api, define, put, dev, prod):
    projects.save_context(admin, "ACCEPTANCE", {})
    put(define("SIZE"), dev, "5")
    visitor = Visitor(admin)
    assert "Unexpected drift 1 DEV against PROD" in visitor.read("/overview/drift/")
    assert '<option value="DEV" selected>' in visitor.open("/audit/report/").text
    period = "since=2024-01-01&until=2024-01-31"
    assert api(admin).get(f"/api/v1/audit/report/?context=PROD&{period}").json()["against"] == "DEV"


def test_the_first_steps_never_hide_a_failed_run(admin, sales, dev):
    visitor = Visitor(admin)
    assert "Define a variable" in visitor.read("/")
    ran(sales, dev, "failed"), ran(sales, dev, "failed")
    assert "and 1 before it" in visitor.read("/")


def test_a_failure_needs_no_attention_once_a_rerun_has_succeeded(viewer, sales, prod):
    first, second, third = (ran(sales, prod, state) for state in ("failed", "failed", "succeeded"))
    visitor = Visitor(viewer)
    Run.objects.filter(pk=second.pk).update(rerun_of=first)
    assert f"run {second.pk}, and 1 before it" in visitor.read("/")
    Run.objects.filter(pk=third.pk).update(rerun_of=second)
    shown = visitor.read("/")
    assert ("Failed runs 2" in shown, "SALES.LOAD" in shown) == (True, False)


@pytest.mark.parametrize("demo", [True, False])
def test_only_the_demo_says_that_its_data_is_made_up(viewer, settings, demo):
    settings.DEMO = demo
    assert ("Its data is made up" in Visitor(viewer).read("/")) == demo


def test_it_says_which_process_is_missing(viewer):
    pulses.beat("scheduler")
    shown = Visitor(viewer).read("/")
    assert ("No worker is running" in shown, "The scheduler is not running" in shown) == (True, False)


def test_a_worker_of_another_queue_does_not_hide_a_missing_one(admin, viewer, prod):
    projects.save_context(admin, "PROD", {"queue": "prod"})
    pulses.beat("worker", ["runs", "runs.refresh"])
    assert "until etlvars worker --queue prod is started" in Visitor(viewer).read("/")
    pulses.beat("worker", ["runs", "runs.refresh", "prod", "prod.refresh"])
    assert "No worker" not in Visitor(viewer).read("/")


def test_recent_changes_include_definitions_and_leave_other_contexts_out(viewer, define, put, dev, prod):
    x = define("X")
    put(x, prod, "live value")
    put(x, dev, "trial value")
    shown = Visitor(viewer).read("/")
    assert [each in shown for each in ("admin created SALES.X", "live value", "trial value")] == [True, True, False]


@pytest.mark.parametrize("path", ["/", "/?all=1", "/overview/drift/", "/search/?q=X", "/variables/"])
def test_another_project_shows_nowhere(outsider, sales, define, put, dev, prod, path):
    put(define("X", max_age="1 ms"), prod, "confidential")
    ran(sales, prod, "failed")
    assert "SALES" not in Visitor(outsider).open(path).text


def test_search_finds_variables_and_jobs_by_any_part_of_their_names(admin, viewer, sales, define):
    define("MAX_ORDER"), define("OTHER")
    jobs.save_job_text(admin, sales, "NEW_ORDERS", "steps: [{log: hello}]", reason="")
    shown = Visitor(viewer).read("/search/?q=sales.order")
    assert [name in shown for name in ("MAX_ORDER", "NEW_ORDERS", "OTHER")] == [True, True, False]


PAGES = [
    "/",
    "/overview/drift/",
    "/search/?q=V",
    "/variables/?project=SALES",
    "/variables/?project=SALES&at=2999-01-01",
    *(f"/variables/SALES/V0/{part}?context=PROD" for part in ("", "chart/", "runs/", "archive/", "edit/")),
    *(f"/settings/{tab}/" for tab in ("projects", "contexts", "users", "tokens")),
]


def test_no_page_makes_more_queries_for_more_data(admin, sales, prod, dev, define, put):
    def grow(number):
        context = projects.save_context(admin, f"TEST{number}")[0]
        projects.save_project(admin, f"TEAM{number}")
        tokens.create(admin, "more", user=accounts.create_user(admin, f"user{number}", roles={"SALES": "viewer"}))
        variable = define(f"V{number}", type="numeric", max_age="1 ms")
        first = definitions.change(admin, define("V0"), {"description": f"revision {number}"})
        consumers.register(sales, [ConsumerRecord("odi", "package", f"P{number}", uses=(UseRecord("V0", True),))])
        for each in (variable, first):
            for place in (context, prod):
                put(each, place, str(number))
        RunValue.objects.create(run=ran(sales, prod, "failed"), variable=first, name="SALES.V0")

    visitor = Visitor(admin)
    grow(0)
    few = {path: visitor.queries(path) for path in PAGES}
    for number in range(1, 5):
        grow(number)
    assert {path: visitor.queries(path) for path in PAGES} == few


def test_a_request_that_has_lapsed_is_not_counted_as_waiting(admin, operator, define, put, prod):
    projects.save_context(admin, "PROD", {"approval": True})
    size = define("SIZE")
    with pytest.raises(AwaitingApproval):
        put(size, prod, "asked for", by=operator)
    assert "1 request" in Visitor(admin).read("/")
    entries.store(Actor.system(), [entries.Write(size.pk, prod.pk, "moved meanwhile")])
    assert "1 request" not in Visitor(admin).read("/")


def test_protected_contexts_come_first_and_the_rest_are_counted(viewer, sales, dev, prod):
    ran(sales, prod, "failed", "SALES.LIVE"), ran(sales, prod, "failed", "SALES.LIVE")
    visitor = Visitor(viewer)
    assert "and 0 more" not in visitor.read("/?all=1")
    for number in range(6):
        ran(sales, dev, "failed", f"SALES.TRIAL{number}")
    shown = visitor.read("/?all=1")
    assert shown.index("SALES.LIVE") < shown.index("SALES.TRIAL5") < shown.index("and 2 more")
    assert "and 1 before it" in shown
    assert 'href="/runs/?state=failed"' in visitor.open("/?all=1").text


def test_a_change_is_not_crowded_out_by_the_reading_of_secrets(admin, define, put, dev):
    put(define("CHANGED"), dev, "1")
    for _ in range(50):
        audit.record(admin, "secret.reveal", "SALES.KEY", context=dev)
    shown = Visitor(admin).read("/?context=DEV")
    assert ("SALES.CHANGED" in shown, "SALES.KEY" in shown) == (True, False)
