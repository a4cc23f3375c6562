"""Which variables a job can name: its callers', other projects', and the columns of its rows."""

import pytest

from runs import jobs, launching, releases
from runs.language.parsing import read_job
from runs.pages import deployments
from tests.runs.workbench import logged, succeeded
from variables import definitions, lookup
from variables.errors import Forbidden, Invalid, Refused

LOOP = "steps: [{for: DAY, from: 2023-01-06, to: 2023-01-07, do: [call: MIDDLE]}]"


def save(bench, **texts):
    jobs.save_jobs(bench.admin, bench.project, {name: read_job(text) for name, text in texts.items()})
    return [jobs.find_job(bench.admin, bench.project, name) for name in texts]


@pytest.fixture
def rate(admin, outsider, define):
    return define("RATE", lookup.project(admin, "HR"), type="numeric", default="7")


def test_a_called_job_sees_the_run_variables_of_every_job_above_it(bench, prod):
    assert bench.url
    inner, _, outer = save(
        bench,
        INNER="steps: [log: '${DAY:%d} #DAY %%FILE%% ${TOP}', {if: 'DAY > 2023-01-06', then: [log: later]}]",
        MIDDLE="steps: [{capture: SELECT 5 AS top, source: dw}, {call: INNER, with: {FILE: a.csv}}]",
        OUTER=LOOP,
    )
    expected = ["06 2023-01-06 a.csv 5", "07 2023-01-07 a.csv 5", "later"]
    assert logged(succeeded(bench.run(outer))) == expected
    assert bench.run(inner).error == "Variable has no value: DAY"

    bench.source("dw", bench.url, prod)
    releases.release(bench.admin, outer, prod, reason="testing")
    releases.regenerate(bench.admin, outer, prod, reason="testing")
    assert logged(succeeded(bench.run(outer, prod))) == expected


def test_a_name_that_no_caller_has_is_a_mistake_of_the_called_job(bench):
    with pytest.raises(Invalid, match="Line 1: There is no variable 'DAYY'") as raised:
        save(bench, OUTER=LOOP, MIDDLE="steps: [log: '${DAYY}']")
    assert raised.value.details["job"] == "MIDDLE"


def test_a_caller_cannot_drop_a_name_that_the_called_job_needs(bench):
    save(bench, OUTER=LOOP, MIDDLE="steps: [log: '${DAY}']")
    with pytest.raises(Invalid, match=r"The called job SALES\.MIDDLE cannot run\..* no variable 'DAY'"):
        save(bench, OUTER="steps: [call: MIDDLE]")


def test_another_projects_variable_is_read_with_the_role_in_that_project(bench, rate, editor, dev):
    job = bench.job("steps: [log: '${HR.RATE} #HR.RATE']")
    assert logged(succeeded(bench.run(job))) == ["7 7"]
    with pytest.raises(Forbidden, match="reads a variable of HR"):
        launching.launch(editor, job, dev)
    for name in ("RATE", "NOT_YET_DEFINED"):
        with pytest.raises(Forbidden, match="reads a variable of HR"):
            bench.job(f"steps: [log: '#HR.{name}']", by=editor)


@pytest.mark.parametrize(
    ("query", "error"), [("SELECT '#HR.RATE'", "belongs to another project"), ("SELECT ${NOPE}", "no variable 'NOPE'")]
)
def test_a_job_is_refused_where_its_refresh_query_could_not_run(bench, rate, define, query, error):
    assert bench.url
    define("X", refresh_source="dw", refresh_sql=query)
    with pytest.raises(Invalid, match=error):
        bench.job("steps: [refresh: X]")


def test_a_loop_over_a_star_names_its_columns(bench):
    bench.sql("INSERT INTO loaded (n, note) VALUES (5, 'five')")
    run = bench.run("steps: [{for: R, query: SELECT * FROM loaded, source: dw, do: [log: '${R.N} #R.note.txt']}]")
    assert logged(succeeded(run)) == ["5 five.txt"]


def test_a_column_may_be_called_end(bench):
    run = bench.run("steps: [{capture: 'SELECT 1 AS START, 2 AS END', source: dw}, log: '${START} ${END}']")
    assert logged(succeeded(run)) == ["1 2"]


@pytest.mark.parametrize(
    "steps",
    [
        "{set: A, to: 2}, {for: N, in: ['${A}', 10], do: [{if: N > 9, then: [log: once]}]}",
        "{for: D, from: 2023-01-01, to: 2023-01-12, do: [{if: '${D:%d} = 1', then: [log: once]}]}",
        "{for: D, from: 2023-01-01, to: 2023-01-10, do: [{if: '${D:%-d} > 9', then: [log: once]}]}",
    ],
)
def test_numbers_are_not_compared_as_text(bench, steps):
    assert logged(succeeded(bench.run(f"steps: [{steps}]"))) == ["once"]


@pytest.mark.parametrize("reference", ["#WHO", "#SALES.WHO", "%%WHO%%"])
@pytest.mark.parametrize("renamed", [True, False])
def test_the_name_of_a_variable_that_has_gone_is_never_loaded_as_text(bench, define, admin, prod, reference, renamed):
    who = define("WHO", default="Ada")
    job = bench.job(f"steps: [{{sql: \"INSERT INTO loaded (note) VALUES ('{reference}')\", source: dw}}]")
    greeting = define("GREETING", refresh_source="dw", refresh_sql=f"SELECT 'Hello {reference}'")
    definitions.change(admin, who, {}, name="PERSON") if renamed else definitions.delete(admin, who)
    for attempt in (
        lambda: bench.launch(job),
        lambda: releases.release(admin, job, prod, reason="testing"),
        lambda: bench.refresh(greeting, prod),
    ):
        with pytest.raises(Invalid, match=r"no variable '(SALES\.)?WHO'"):
            attempt()


def test_a_name_that_has_gone_may_stand_in_a_comment_or_mean_another_variable(bench, define, admin):
    for name in ("WHO", "YEAR", "N"):
        definitions.delete(admin, define(name))
    define("YEAR", lookup.project(admin, "GLOBAL"), default="2024")
    step = "{sql: \"INSERT INTO loaded (note) VALUES ('#YEAR #N #fff') /* #WHO */\", source: dw}"
    succeeded(bench.run(f"steps: [{{for: N, in: [1], do: [{step}]}}]"))
    assert bench.loaded("note") == ["2024 1 #fff"]


@pytest.mark.parametrize(
    "step",
    ["set: MARK, to: 5", "for: MARK, in: [1], do: [log: x]", "capture: SELECT 1 AS mark, source: dw"],
)
def test_a_step_that_assigns_a_renamed_variable_does_not_go_on_with_a_run_variable(bench, define, admin, step):
    mark = define("MARK", type="numeric", watermark=True)
    job = bench.job(f"steps: [{{{step}}}]")
    definitions.change(admin, mark, {}, name="LAST_ID")
    with pytest.raises(Invalid, match="has been renamed to LAST_ID"):
        bench.launch(job)


def test_a_set_of_a_deleted_variable_is_refused_until_it_is_defined_again(bench, define, admin):
    mark = define("MARK", type="numeric", watermark=True)
    job = bench.job("steps: [{set: MARK, to: 5}]")
    definitions.delete(admin, mark)
    with pytest.raises(Invalid, match="MARK has been deleted"):
        bench.launch(job)
    define("MARK", type="numeric", watermark=True)
    succeeded(bench.run(job))


def test_a_schedule_whose_parameter_was_deleted_names_that_cause(bench, define, admin):
    tag = define("TAG")
    job = bench.job("parameters: [TAG]\nschedules: [{context: DEV, cron: 0 3 * * *, with: {TAG: a}}]\nsteps: [log: x]")
    definitions.delete(admin, tag)
    with pytest.raises(Invalid) as raised:
        bench.launch(job)
    assert raised.value.message == "There is no variable 'TAG'."


def test_a_release_whose_variable_was_deleted_is_not_offered_a_regeneration(bench, define, admin, prod):
    tag = define("TAG", default="a")
    job = bench.job("steps: [log: '${TAG}']")
    releases.release(admin, job, prod, reason="testing")
    definitions.delete(admin, tag, reason="testing")
    with pytest.raises(Refused, match=r"deleted\. Define it again, or change the job and release it\.$") as raised:
        bench.launch(job, prod)
    assert "offer" not in raised.value.details
    assert [each.can_regenerate for each in deployments.standing(admin, job, [prod]).contexts] == [False]


def test_a_release_whose_variable_was_renamed_and_deleted_gives_the_name_that_restores_it(bench, define, admin, prod):
    region = define("REGION", default="a")
    job = bench.job("steps: [log: '${REGION}']")
    releases.release(admin, job, prod, reason="testing")
    definitions.change(admin, region, {}, name="ZONE", reason="testing")
    define("REGION", default="b")
    definitions.delete(admin, define("ZONE"), reason="testing")
    with pytest.raises(
        Refused, match=r"REGION, which has been renamed to SALES\.ZONE and deleted\. Define SALES\.ZONE"
    ):
        bench.launch(job, prod)
    define("ZONE", default="a")
    succeeded(bench.finish(bench.launch(job, prod)))
