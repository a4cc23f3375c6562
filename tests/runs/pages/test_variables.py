import pytest

from runs import releases, scenarios
from runs.frozen import Frozen
from runs.models import Run
from runs.projectfile.applying import apply
from runs.projectfile.exporting import project_yaml
from runs.scheduling import schedules
from tests.visiting import Visitor, fields, words
from variables import definitions, effects, projects
from variables.errors import AwaitingApproval, Problem
from variables.models import Approval
from variables.wording import MASK

MARK = "/variables/SALES/MARK/"


@pytest.fixture
def bench(bench, prod):
    bench.source("dw", bench.url, prod)
    return bench


@pytest.fixture
def mark(bench, define):
    return define("MARK", type="numeric", refresh_source="dw", refresh_sql="SELECT 1")


@pytest.mark.parametrize(
    ("sql", "context", "status", "said"),
    [
        ("SELECT MAX(id) FROM orders", "DEV", 200, "NULL"),
        ("SELECT nothing FROM orders", "DEV", 200, "does not exist"),
        ("SELECT 1", "PROD", 403, "needs an operator"),
    ],
)
def test_trying_a_query(editor, mark, sql, context, status, said):
    visitor = Visitor(editor)
    typed = fields(visitor.open(f"{MARK}edit/")) | {"refresh_sql": sql, "try_in": context, "once": ""}
    reply = visitor.post("/queries/SALES/try/", typed)
    assert reply.status_code == status
    assert said in words(reply)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"refresh_source": "dww"}, "Did you mean dw"),
        ({"refresh_source": ""}, "both a source and a query"),
        ({"refresh_sql": "SELECT ${NOBODY}"}, "NOBODY"),
    ],
)
def test_a_query_that_apply_would_refuse_is_not_saved(editor, mark, typed, said):
    visitor = Visitor(editor)
    assert said in words(visitor.send(f"{MARK}edit/", **typed))
    new = {"name": "OTHER", "refresh_source": "dw", "refresh_sql": "SELECT 1"} | typed
    assert said in words(visitor.send("/variables/new/?project=SALES", **new))
    assert [(each.name, each.revision) for each in mark.project.variables.all()] == [("MARK", 1)]


def test_nobody_is_asked_to_approve_a_query_that_cannot_run(admin, operator, mark, prod):
    projects.save_context(admin, "PROD", {"approval": True}, reason="Four eyes")
    with pytest.raises(Problem, match="NOBODY"):
        definitions.change(operator, mark, {"default": "7", "refresh_sql": "SELECT ${NOBODY}"}, reason="why")
    text = "project: SALES\nvariables: {MARK: {default: 7, refresh: {source: dw, sql: 'SELECT ${%s}'}}}"
    with pytest.raises(Problem, match="NOBODY"):
        apply(operator, text % "NOBODY", reason="why")
    assert not Approval.objects.exists()
    with pytest.raises(AwaitingApproval):
        apply(operator, text % "MARK", reason="why")
    mark.refresh_from_db()
    assert (mark.revision, Approval.objects.count()) == (1, 1)


def test_an_imported_query_without_its_source_does_not_block_other_changes(editor, define):
    variable = define("ODI", refresh_source="ORACLE_DW", refresh_sql="SELECT 1 FROM dual")
    assert definitions.change(editor, variable, {"description": "From ODI"}).description == "From ODI"


def test_the_export_applies_elsewhere_after_a_scheduled_query_was_cleared(admin, mark, dev):
    schedule = schedules.schedule_refresh(admin, mark, dev, "0 3 * * *")
    definitions.change(admin, mark, {"refresh_source": "", "refresh_sql": ""})
    text = project_yaml(admin, mark.project)
    assert "# Left out: the schedules of MARK" in text
    schedules.remove_schedule(admin, schedule)
    assert apply(admin, text).changes == []


def test_a_query_is_first_tried_in_an_open_context_that_has_a_connection(admin, mark):
    projects.save_context(admin, "ACCEPTANCE", {})
    assert "in DEV ACCEPTANCE PROD" in Visitor(admin).read("/queries/SALES/try/")


def test_prod_refreshes_with_the_released_query_until_an_operator_releases_the_new(editor, operator, mark):
    definitions.change(editor, mark, {"refresh_sql": "SELECT 2"})
    visitor = Visitor(operator)
    assert "SELECT 1" in visitor.read(f"{MARK}refresh/?context=PROD")
    assert "not released here" in visitor.read(f"{MARK}refreshing/")
    stale = visitor.open(f"{MARK}release/?context=PROD")
    definitions.change(editor, mark, {"refresh_sql": "SELECT 3"})
    again = visitor.send(stale, reason="reviewed")
    assert "- SELECT 1 + SELECT 3" in words(again)
    visitor.send(again)
    assert "SELECT 3" in visitor.read(f"{MARK}refresh/?context=PROD")


def test_the_release_form_says_when_it_needs_a_second_operator(admin, operator, mark):
    projects.save_context(admin, "PROD", {"approval": True})
    shown = Visitor(operator).read(f"{MARK}release/?context=PROD")
    assert "A second operator must approve it." in shown
    assert "Ask for approval" in shown


def test_a_refresh_that_is_sent_twice_starts_one_run(editor, mark):
    visitor = Visitor(editor)
    form = visitor.open(f"{MARK}refresh/?context=DEV")
    assert visitor.send(form)["Location"] == visitor.send(form)["Location"]
    assert Run.objects.get().variable == mark


def test_the_runs_that_read_one_version(viewer, bench, mark, put, dev):
    job = bench.job("steps: [{log: 'above ${MARK}'}]")
    put(mark, dev, "1")
    first = bench.run(job)
    put(mark, dev, "2")
    second = bench.run(job)
    visitor = Visitor(viewer)
    shown = {query: visitor.open(f"{MARK}runs/?context=DEV{query}").context["rows"] for query in ("", "&version=1")}
    assert [[row.run for row in rows] for rows in shown.values()] == [[second, first], [first]]


@pytest.mark.parametrize("change", [{"persistence": "non-persistent"}, {"type": "numeric"}, {"constant": "on"}])
def test_a_change_that_stops_a_release_says_so_and_offers_to_regenerate_it(admin, bench, define, prod, change):
    define("RATE", type="alphanumeric", default="1")
    job = bench.job('steps: [log: "${RATE}"]')
    releases.release(admin, job, prod, reason="testing")
    visitor = Visitor(admin)
    preview = visitor.send("/variables/SALES/RATE/edit/", reason="testing", **change)
    offer = visitor.send(preview)["Location"]
    assert offer.endswith("/regenerate/")
    assert "Does not start until it is regenerated" in words(preview)
    visitor.send(offer, reason="after the change")
    assert scenarios.outdated(Frozen.of(releases.released(job, prod).scenario)) == []


@pytest.mark.parametrize(
    ("before", "change", "effect"),
    [
        ({}, {"refresh_source": "dw", "refresh_sql": "SELECT 2"}, "Keeps the old query until it is released again."),
        ({"constant": True}, {"constant": False}, "Does not start if it inserts the variable with :raw."),
    ],
)
def test_what_regenerating_cannot_mend_is_not_left_to_it(admin, bench, define, prod, before, change, effect):
    variable = define("RATE", default="1", **before)
    releases.release(admin, bench.job('steps: [log: "${RATE}"]'), prod, reason="testing")
    assert [each.effect for each in effects.preview(admin, variable, change).consumers if each.context] == [effect]


def test_the_page_and_the_api_mask_what_a_run_read_as_the_variable_became_secret(bench, admin, api, define, put, dev):
    put(define("KEY"), dev, "hunter2")
    run = bench.run("steps: [{if: KEY is set, then: [log: there]}]")
    define("KEY", secret=True)
    run.values.update(secret=False, value="hunter2")  # as a worker that had not heard yet writes it
    assert "hunter2" not in Visitor(admin).read(f"/runs/{run.pk}/")
    assert api(admin).get(f"/api/v1/runs/{run.pk}/values/").json()["results"][0]["value"] == MASK
