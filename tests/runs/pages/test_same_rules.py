"""A page follows the rules of the action behind it."""

import re

import pytest

from runs import releases
from runs.models import Job, Release
from tests.visiting import Visitor, words
from variables import definitions, projects


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("schedules: [{context: PRD, cron: '0 2 * * *'}]\nsteps: [log: hi]", "no context 'PRD'"),
        ("schedules: [{context: DEV, cron: '0 25 * * *'}]\nsteps: [log: hi]", "Line 1"),
        ("steps: [log: '${HR.BONUS}']", "needs an editor of that project"),
        ("steps: [command: [echo]]", "admin"),
        ("schedules: [{context: DEV, cron: '0 2 * * *'}]\nsteps: [log: hi]", "No mistakes"),
    ],
)
def test_the_editor_checks_what_saving_would(editor, admin, sales, dev, define, text, said):
    define("BONUS", projects.save_project(admin, "HR")[0])
    form = {"project": "SALES", "name": "J", "text": text}
    shown = words(Visitor(editor).send("/jobs/new/", preview="1", **form))
    assert said in shown
    assert not Job.objects.exists()
    Visitor(editor).send("/jobs/new/", **form)
    assert Job.objects.exists() == ("No mistakes" in shown)


def test_regenerating_goes_on_past_a_scenario_that_cannot_be(site, bench, define, admin, prod):
    define("A", type="numeric", default="1")
    gone = define("B", default="1")
    for name, text in [("J1", "${A} ${B}"), ("J2", "${A}")]:
        releases.release(admin, bench.job(f"steps: [log: '{text}']", name), prod, reason="ready")
    definitions.delete(admin, gone, reason="unused")
    define("A", type="text")
    sent = site.send("/variables/SALES/A/regenerate/", reason="retyped")
    assert "SALES.J1 in PROD is not regenerated" in site.read(sent["Location"])
    assert [each.scenario.number for each in Release.objects.order_by("pk")] == [1, 2]


def test_apply_stops_for_a_new_kind_of_loss_but_not_for_a_new_count(site, define, put, dev):
    def planned():
        plan = site.send("/jobs/apply/", text="project: SALES\nvariables: {V: {type: numeric}}", preview="1")
        return plan, re.search(r'name="plan"[^>]*value="(\w+)"', plan.text)[1]

    variable = define("V")
    plan, seal = planned()
    put(variable, dev, "abc")
    assert "Show the plan again" in words(site.send(plan, plan=seal))
    plan, seal = planned()
    put(variable, dev, "def")
    assert site.send(plan, plan=seal).status_code == 302
