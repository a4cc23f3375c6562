"""Roundabout ways from an editor's change to a protected context, and from one operator past the second."""

import pytest
from django.contrib.auth.models import User

from runs import jobs, launching, query_releases, releases
from runs.projectfile.applying import apply
from variables import accounts, approvals, definitions, projects
from variables.access import Actor
from variables.errors import AwaitingApproval, Forbidden
from variables.formats.records import Place, UsageRecord
from variables.importing.planner import import_records
from variables.importing.plans import Options
from variables.models import Project
from variables.records import ConsumerRecord, UseRecord

pytestmark = pytest.mark.django_db


def query_in(world, context):
    return launching.runnable(world.admin, world.variable("MARK"), context).definitions["SALES.MARK"].refresh_sql


def save_job(actor, project, name, steps):
    return jobs.save_job_text(actor, project, name, f"steps: [{steps}]")


def test_an_editors_changes_to_a_job_its_callee_and_a_query_stay_out(world):
    editor, operator = world.actors["editor"], world.actors["operator"]
    job = save_job(editor, world.sales, "NIGHTLY", "{call: SPARE}, {refresh: MARK}")
    releases.release(operator, job, world.prod, reason="testing")
    released = launching.runnable(operator, job, world.prod).text

    save_job(editor, world.sales, "SPARE", "{fail: changed}")
    job = save_job(editor, world.sales, "NIGHTLY", "{call: SPARE}, {refresh: MARK}, {log: changed}")
    apply(editor, "{project: SALES, variables: {MARK: {refresh: {source: dw, sql: SELECT 8}}}}")
    releases.regenerate(operator, job, world.prod, "testing")

    assert launching.runnable(operator, job, world.prod).text == released
    assert (query_in(world, world.dev), query_in(world, world.prod)) == ("SELECT 8", "SELECT 7")


def test_a_new_variable_that_would_give_a_released_query_another_meaning_needs_an_operator(world):
    editor = world.actors["editor"]
    definitions.change(world.actors["operator"], world.variable("MARK"), {"refresh_sql": "SELECT length('#fff')"})

    definitions.create(editor, world.sales, "ff", {})
    with pytest.raises(Forbidden, match=r"released query of SALES\.MARK"):
        definitions.create(editor, world.sales, "fff", {"default": "longer"})
    assert not world.sales.variables.filter(name="fff").exists()


@pytest.mark.parametrize("code", ["SALES", "GLOBAL"])
def test_such_a_variable_waits_for_approval_too(world, code):
    project = Project.objects.get(code=code)
    mark = definitions.change(world.admin, world.variable("MARK"), {"refresh_sql": "SELECT length('#fff')"})
    projects.save_context(world.admin, "PROD", {"approval": True})
    definitions.change(world.admin, mark, {"refresh_sql": "SELECT length('#unreleased')"})

    definitions.create(world.admin, project, "unreleased", {})
    with pytest.raises(AwaitingApproval) as waiting:
        definitions.create(world.admin, project, "fff", {"default": "longer"})
    assert not project.variables.filter(name="fff").exists()
    assert "would change the released query of SALES.MARK" in approvals.requests(world.admin)[0].changes[0]["after"]
    approvals.approve(
        Actor.of(User.objects.create(username="second", is_superuser=True)), waiting.value.details["approval"]
    )
    assert project.variables.filter(name="fff").exists()


def test_a_new_variable_that_hides_a_global_one_needs_an_operator(world):
    definitions.create(world.admin, Project.objects.get(code="GLOBAL"), "REGION", {"default": "north"})
    with pytest.raises(Forbidden, match="would hide"):
        apply(world.actors["editor"], "{project: SALES, variables: {REGION: {}}}")


def test_only_an_admins_job_stores_a_global_variable(world):
    definitions.create(world.admin, Project.objects.get(code="GLOBAL"), "REGION", {})
    with pytest.raises(Forbidden, match="GLOBAL"):
        save_job(world.actors["operator"], world.sales, "NEW", "{set: REGION, to: south}")


def test_a_release_needs_an_operator_of_every_project_that_is_called(world):
    save_job(world.admin, world.hr, "PAY", "{log: paid}")
    job, user = save_job(world.admin, world.sales, "NEW", "{call: HR.PAY}"), User.objects.get(username="operator")
    accounts.set_role(world.admin, user, world.hr, "editor")

    assert launching.launch(Actor.of(user), job, world.dev).state == "queued"
    with pytest.raises(Forbidden, match="HR"):
        releases.release(Actor.of(user), job, world.prod, reason="testing")


def test_an_editor_cannot_import_what_a_protected_context_runs(world):
    def bring(actor, context, reads):
        consumer = ConsumerRecord("odi", "scenario", "LOAD", "001", uses=(UseRecord("NOTE", reads=reads),))
        record = UsageRecord(Place("scenario.xml"), "SALES", context, consumer)
        return import_records(world.actors[actor], [record], Options()).changes_anything

    assert bring("editor", "DEV", reads=True)
    assert bring("operator", "PROD", reads=True)
    assert not bring("editor", "PROD", reads=True)
    with pytest.raises(Forbidden):
        bring("editor", "PROD", reads=False)


def test_saving_a_query_is_no_way_round_an_approval(world):
    operator = world.actors["operator"]
    projects.save_context(world.admin, "PROD", {"approval": True})
    prod = world.admin.contexts().get(name="PROD")
    mark = definitions.change(operator, world.variable("MARK"), {"refresh_sql": "SELECT 8"})
    assert query_in(world, prod) == "SELECT 7"

    with pytest.raises(AwaitingApproval) as waiting:
        query_releases.release_query(operator, mark, prod, "testing")
    approvals.approve(world.actors["release-manager"], waiting.value.details["approval"])
    assert query_in(world, prod) == "SELECT 8"


def test_marking_a_variable_secret_masks_its_default_only_in_releases_that_use_it(world):
    size = definitions.create(world.admin, world.sales, "SIZE", {"default": "31337"})
    projects.save_context(world.admin, "PROD", {"approval": True})
    prod = world.admin.contexts().get(name="PROD")
    for name, step in ("USES", "{log: '${SIZE}'}"), ("OTHER", "{log: port 31337}"):
        with pytest.raises(AwaitingApproval):
            releases.release(world.admin, save_job(world.admin, world.sales, name, step), prod, reason="testing")
    definitions.change(world.admin, size, {"secret": True})

    shown = {each.object: str(each.changes) for each in approvals.requests(world.admin)}
    assert "31337" not in shown["SALES.USES"]
    assert "port 31337" in shown["SALES.OTHER"]
