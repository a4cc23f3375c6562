import pytest

from runs import control, jobs, launching, query_releases, releases, reruns, scenarios
from runs.daily import backfills
from runs.engine.steps import PERFORMERS
from runs.frozen import Frozen, diff
from runs.language import steps
from runs.models import Run
from runs.pages.deployments import standing
from tests.runs.workbench import logged, succeeded
from variables import approvals, definitions, effects, lookup, projects
from variables.errors import AwaitingApproval, Conflict, Forbidden, Invalid, Refused
from variables.findings.rules import unknown_reference
from variables.models import Consumer, Role


def test_a_launch_freezes_todays_text_once(bench, define):
    define("X", default="1")
    first, second = (bench.run('steps: [log: "${X}"]') for _ in range(2))
    define("X", default="2")
    third = bench.run(first.job)
    assert [run.scenario.number for run in (first, second, third)] == [1, 1, 2]
    changes = diff(Frozen.of(first.scenario), Frozen.of(third.scenario)).splitlines()
    assert [line[0] + line.strip("'")[-1] for line in changes if "default" in line] == ["-1", "+2"]


def test_an_editors_change_does_nothing_in_a_protected_context(bench, editor, operator, prod):
    bench.job("steps: [log: one]", "INNER")
    job = bench.job("steps: [call: INNER]")
    with pytest.raises(Refused, match="has not been released"):
        bench.launch(job, prod)
    releases.release(operator, job, prod, reason="first")
    bench.job("steps: [log: two]", "INNER", by=editor)
    with pytest.raises(Forbidden):
        releases.release(editor, job, prod, reason="mine")
    assert (logged(bench.run(job, prod)), logged(bench.run(job))) == (["one"], ["two"])
    releases.release(operator, job, prod, reason="second")
    assert logged(bench.run(job, prod)) == ["two"]
    releases.release(operator, job, prod, number=1, reason="back")
    assert logged(bench.run(job, prod)) == ["one"]


def test_an_outdated_release_refuses_to_start_and_regenerating_keeps_its_steps(bench, define, operator, prod):
    bench.source("dw", bench.url, prod)
    x = define("X", refresh_source="dw", refresh_sql="SELECT 'released'")
    job = bench.job('steps: [refresh: X, log: "${X}"]')
    releases.release(operator, job, prod, reason="first")
    bench.job("steps: [log: edited]")
    define("X", persistence="non-persistent", refresh_sql="SELECT 'edited'")
    with pytest.raises(Refused, match="was historize and is now non-persistent") as refusal:
        bench.launch(job, prod)
    assert refusal.value.details["offer"] == "regenerate"
    assert [each.job for each in releases.outdated_releases(operator, x)] == [job]
    releases.regenerate(operator, job, prod, "after the switch")
    assert (logged(succeeded(bench.run(job, prod))), x.entries.count()) == (["released"], 0)
    consumer = Consumer.objects.get(kind="scenario")
    assert (consumer.version, consumer.context, consumer.uses.get().frozen["persistence"]) == (
        "2",
        prod,
        "non-persistent",
    )


def test_a_protected_refresh_runs_the_query_that_an_operator_saved_or_released(
    bench, define, editor, operator, prod, read
):
    bench.source("dw", bench.url, prod)
    x = definitions.create(editor, bench.project, "X", {"refresh_source": "dw", "refresh_sql": "SELECT 'a'"})
    with pytest.raises(Refused, match="no operator has saved or released"):
        bench.refresh(x, prod)
    x = definitions.change(operator, x, {"refresh_sql": "SELECT 'b'"})
    x = definitions.change(editor, x, {"refresh_sql": "SELECT 'c'"})
    succeeded(bench.refresh(x, prod))
    assert read(x, prod).value == "b"
    query_releases.release_query(operator, x, prod, "reviewed")
    succeeded(bench.refresh(x, prod))
    assert read(x, prod).value == "c"


def test_a_release_waits_for_approval_and_releases_what_was_shown(bench, admin, operator, member):
    prod = projects.save_context(admin, "PROD", {"protected": True, "approval": True})[0]
    job = bench.job("steps: [log: shown]")
    with pytest.raises(AwaitingApproval) as waiting:
        releases.release(operator, job, prod, reason="please")
    assert releases.released(job, prod) is None
    bench.job("steps: [log: slipped in]")
    approvals.approve(member("second", Role.OPERATOR), waiting.value.details["approval"])
    assert logged(bench.run(job, prod)) == ["shown"]


def test_a_launch_needs_the_role_in_every_project_that_it_calls(bench, admin, editor, outsider, dev):
    bench.job("steps: [log: private]", "PAY", projects.save_project(admin, "HR")[0])
    job = bench.job("steps: [call: HR.PAY]")
    for actor in (editor, outsider):
        with pytest.raises(Forbidden):
            launching.launch(actor, job, dev)
    with pytest.raises(Forbidden, match="calls a job of HR"):
        bench.job("steps: [call: HR.PAY]", "MINE", by=editor)
    assert not Run.objects.exists()


def test_a_command_step_needs_an_admin(bench, operator):
    with pytest.raises(Forbidden, match="Only an admin"):
        bench.job("steps: [{fail: x, on_failure: [command: [echo]]}]", by=operator)


def test_a_mistake_is_named_with_its_line_and_nothing_is_saved(bench):
    bench.job("steps: [log: b]", "B")
    bench.job("steps: [call: B]", "A")
    with pytest.raises(Invalid, match=r"Line 3: .*circle"):
        bench.job("steps:\n  - log: b\n  - call: A", "B")
    assert jobs.find_job(bench.admin, bench.project, "B").revision == 1


def test_a_stale_tab_gets_the_newer_text(bench, admin, sales):
    bench.job("steps: [log: one]")
    bench.job("steps: [log: two]")
    with pytest.raises(Conflict) as conflict:
        jobs.save_job_text(admin, sales, "JOB", "steps: [log: three]", if_revision=1)
    assert conflict.value.details == {"revision": 2, "text": "steps: [log: two]"}


def test_a_job_is_deleted_only_when_nothing_calls_it_and_its_runs_stay(bench, admin):
    inner = bench.job("steps: [log: a]", "INNER")
    run = bench.run("steps: [call: INNER]")
    with pytest.raises(Refused, match=r"SALES\.JOB calls"):
        jobs.delete_job(admin, inner)
    jobs.delete_job(admin, run.job)
    jobs.delete_job(admin, inner)
    assert (list(jobs.list_jobs(admin)), logged(run), Consumer.objects.count()) == ([], ["a"], 0)
    assert scenarios.freeze(admin, bench.job("steps: [log: again]")).number == 2


def test_jobs_and_refresh_queries_are_consumers(bench, define):
    base = define("BASE")
    define("NEXT", refresh_source="dw", refresh_sql="SELECT #BASE")
    bench.job("steps: [log: none]", "INNER")
    bench.job("steps: [call: INNER]")
    bench.job('steps: [log: "${BASE}"]', "INNER")
    users = base.uses.filter(reads_first=True).values_list("consumer__kind", "consumer__name")
    assert set(users) == {("refresh", "NEXT"), ("job", "INNER"), ("job", "JOB")}
    define("NEXT", refresh_source="", refresh_sql="")
    assert not Consumer.objects.filter(kind="refresh").exists()


class TestMarkedAfterTheRelease:
    @pytest.fixture
    def job(self, bench, define, operator, prod):
        define("MARK", type="numeric", default="1"), define("DAY", type="date", default="2024-01-01")
        job = bench.job('day: DAY\nsteps: [log: "${MARK}", increment: MARK]')
        releases.release(operator, job, prod, reason="first")
        return job

    def test_a_rerun_takes_a_new_watermark_afresh(self, bench, job, define, operator, prod):
        first = bench.run(job, prod)
        define("MARK", watermark=True)
        again = bench.finish(reruns.rerun(operator, first, reason="again"))
        assert (logged(succeeded(again)), again.scenario) == (["2"], first.scenario)
        assert reruns.preview(operator, first).diff == ""
        with pytest.raises(Invalid, match="cannot be overridden"):
            reruns.preview(operator, first, overrides={"MARK": "0"})

    def test_a_new_watermark_refuses_a_backfill(self, job, define, operator, prod):
        define("MARK", watermark=True)
        with pytest.raises(Refused, match="assigns the watermark"):
            backfills.plan(operator, job, prod, backfills.Request("2024-01-01", "2024-01-02"))
        assert not standing(operator, job, [prod]).contexts[0].can_backfill

    def test_the_preview_has_the_default_of_a_former_secret(self, bench, job, define, operator, prod):
        define("MARK", secret=True), define("MARK", secret=False)
        shown = launching.preview(operator, launching.runnable(operator, job, prod), prod, {})
        assert [shown[-1].value] == logged(bench.run(job, prod)) == ["1"]


@pytest.mark.parametrize("raw", [True, False])
def test_a_stored_value_is_never_inserted_as_raw_sql(bench, define, put, operator, prod, raw):
    bench.source("dw", bench.url, prod)
    define("N", constant=True, default="1")
    job = bench.job(f"steps: [{{sql: 'INSERT INTO loaded (note) VALUES (${{N{':raw' * raw}}})', source: dw}}]")
    releases.release(operator, job, prod, reason="first")
    put(define("N", constant=False), prod, "2 + 2")
    if raw:
        with pytest.raises(Refused, match="no longer a constant"):
            bench.run(job, prod)
    else:
        succeeded(bench.run(job, prod))
    assert bench.loaded("note") == ([] if raw else ["2 + 2"])


class TestMadeAConstant:
    def test_nothing_that_was_frozen_before_can_give_it_another_value(self, bench, define, operator, prod):
        variable = define("RATE", default="1")
        job = bench.job('parameters: [RATE]\nsteps: [log: "${RATE}", fail: stop]')
        releases.release(operator, job, prod, reason="first")
        failed = bench.run(job, prod)
        queued = launching.launch(operator, job, prod, parameters={"RATE": "2"}, reason="early")
        [warned] = effects.preview(bench.admin, variable, {"constant": True}).consumers
        assert (warned.context, warned.effect) == ("PROD", "Does not start until it is regenerated.")
        define("RATE", constant=True)
        assert "is now a constant" in bench.finish(queued).error
        with pytest.raises(Refused, match="is now a constant"):
            launching.launch(operator, job, prod, parameters={"RATE": "2"}, reason="late")
        with pytest.raises(Refused, match="is now a constant"):
            control.check_resume(operator, failed)

    @pytest.mark.parametrize("overrides", [{}, {"N": "3 + 3"}])
    def test_no_chain_of_reruns_carries_another_value_into_it(self, bench, define, put, dev, overrides):
        put(define("N"), dev, "2 + 2")
        first = bench.run(bench.job('steps: [log: "${N}"]'))
        second = bench.finish(reruns.rerun(bench.admin, first, overrides=overrides))
        define("N", constant=True, default="1")
        third = bench.finish(reruns.rerun(bench.admin, second))
        bench.job("""steps: [{sql: "INSERT INTO loaded (note) VALUES (${N:raw})", source: dw}]""")
        assert [each.used for each in reruns.preview(bench.admin, third).values] == ["1"]
        succeeded(bench.finish(reruns.rerun(bench.admin, third)))
        assert (logged(third), bench.loaded("note")) == (["1"], ["1"])


def test_reruns_repeat_the_value_that_a_constant_had(bench, define):
    define("N", constant=True, default="2 + 2")
    first = bench.run(bench.job("""steps: [{sql: "INSERT INTO loaded (note) VALUES (${N:raw})", source: dw}]"""))
    define("N", constant=True, default="1")
    second = succeeded(bench.finish(reruns.rerun(bench.admin, first)))
    succeeded(bench.finish(reruns.rerun(bench.admin, second)))
    assert bench.loaded("note") == ["4", "4", "4"]


def test_a_release_knows_a_renamed_variable_until_that_is_deleted(bench, define, admin, prod):
    def unknown():
        return sorted(hit.name for hit in unknown_reference.find() if hit.context_id)

    variable = define("REGION", default="west")
    job = bench.job('steps: [log: "${REGION}"]')
    first = releases.release(admin, job, prod, reason="ready")
    assert [each.kind for each in effects.preview(admin, variable, {}, name="ZONE").consumers] == ["job"]
    variable = definitions.change(admin, variable, {}, name="ZONE")
    test, _ = projects.save_context(admin, "TEST", {"protected": True})
    releases.release(admin, job, test, number=first.scenario.number, reason="ready")
    assert unknown() == []
    definitions.delete(admin, variable)
    assert unknown() == ["SALES.ZONE"] * 2
    define("ZONE", default="west")
    assert unknown() == []


def test_a_rerun_repeats_the_refresh_of_a_variable_that_has_been_renamed(bench, define):
    bench.source("dw", bench.url)
    variable = define("OLD", refresh_source="dw", refresh_sql="SELECT 'then'")
    first = succeeded(bench.run(bench.job('steps: [refresh: OLD, log: "${OLD}"]')))
    definitions.change(bench.admin, variable, {"refresh_sql": "SELECT 'now'"}, name="NEW")
    bench.job('steps: [refresh: NEW, log: "${NEW}"]')
    assert logged(bench.finish(reruns.rerun(bench.admin, first))) == ["then"]


@pytest.mark.parametrize("change", ["type", "constant", "deleted", "not secret"])
def test_a_run_that_wakes_does_not_read_a_secret_by_an_old_definition(bench, define, put, dev, monkeypatch, change):
    raw = change == "constant"
    variable = define("N", type="alphanumeric" if raw else "numeric", default="1", constant=raw)
    define("N", secret=change != "not secret")
    insert = f"{{sql: 'INSERT INTO loaded (note) VALUES (${{N{':raw' * raw}}})', source: dw}}"
    run = bench.run(f"steps: [sleep: 1 hour, {{if: N is set, then: [{insert}]}}]")
    if change == "deleted":
        definitions.delete(bench.admin, variable)
    else:
        put(define("N", type="alphanumeric", constant=False), dev, "2 + 2")
    monkeypatch.setitem(PERFORMERS, steps.Sleep, lambda *_: None)
    Run.objects.update(due_at=run.created_at)
    run = bench.finish(run)
    expected = ("succeeded", ["1"]) if change == "not secret" else ("failed", [])
    assert (run.state, bench.loaded("note")) == expected
    assert ("outdated" in run.error) == (run.state == "failed")


def test_a_run_that_wakes_does_not_take_a_former_secrets_default_of_another_type(bench, define, operator, prod):
    define("N", type="numeric", default="1", secret=True)
    releases.release(operator, job := bench.job('steps: [sleep: 1 hour, log: "${N}"]'), prod, reason="first")
    define("N", secret=False)
    run = bench.run(job, prod)
    define("N", type="alphanumeric", default="2 + 2")
    Run.objects.update(due_at=run.created_at)
    assert "outdated" in bench.finish(run).error


@pytest.mark.parametrize("change", ["renamed", "hidden"])
def test_a_release_keeps_its_variable_when_the_name_passes_to_another(bench, define, put, operator, prod, change):
    first = define("X", lookup.project(operator, "GLOBAL" if change == "hidden" else "SALES"))
    put(first, prod, "first")
    releases.release(operator, job := bench.job('steps: [log: "${X}"]'), prod, reason="first")
    if change == "renamed":
        definitions.change(bench.admin, first, {}, name="Y")
    put(define("X"), prod, "second")
    assert logged(bench.run(job, prod)) == ["first"]
    releases.regenerate(operator, job, prod, "again")
    assert logged(bench.run(job, prod)) == ["first"]
