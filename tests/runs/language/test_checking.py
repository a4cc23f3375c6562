import pytest

from runs.language.checking import check_job, check_query
from runs.language.evaluation import Evaluator
from runs.language.scope import Scopes
from runs.language.values import Value
from tests.runs.language.catalog import catalog
from variables.errors import Invalid

LOAD = "parameters: [DAY]\nsteps:\n  - log: ${DAY} ${X}"


def check(steps, heading="", **others):
    return check_job(catalog(JOB=f"steps:\n{steps}\n{heading}", LOAD=LOAD, **others), "SALES.JOB")


def bare(keys):
    return {key.removeprefix("SALES.") for key in keys}


def test_a_text_that_is_too_long_for_any_run_is_refused_when_it_is_saved():
    with pytest.raises(Invalid, match="Line 2: A text can have at most 1,000,000 characters"):
        check("- log: " + "x" * 1_000_001)


def test_a_texts_own_characters_count_towards_its_limit(evaluator):
    with pytest.raises(Invalid, match="longer than 1,000,000"):
        evaluator.text("x" * 600_000 + "${X}", {"SALES.X": Value("text", "y" * 600_000)})


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("- log: ${DAYY}", "Line 2: There is no variable 'DAYY'. Did you mean DAY"),
        ("- {set: HR.SALARY, to: 1}", "HR.SALARY belongs to another project"),
        ("- increment: HR.SALARY", "HR.SALARY belongs to another project"),
        ("- publish: HR.SALARY", "HR.SALARY belongs to another project"),
        ("- log: ${DAY", "does not end with }"),
        ("- log: ${N:%Y}", "Only a date or a timestamp takes a format"),
        ("- log: ${DAY:yyyyMMdd}", "not a date format"),
        ("- sql: SELECT ${X:raw}\n  source: dw", "Only a constant"),
        ("- sql: SELECT 1\n  source: dww", "Line 3: There is no source 'dww'. Did you mean dw"),
        ("- sql: SELECT ${NOPE}\n  source: elsewhere", "Line 2: There is no variable"),
        ("- sql: SELECT 'a\n  source: dw", "never closes"),
        ("- sql: DELETE FROM t; COMMIT\n  source: dw", "COMMIT ends the step's transaction"),
        ("- sql: TRUNCATE t\n  source: shop", "TRUNCATE ends the step's transaction on mysql"),
        ("- refresh: X", "SALES.X has no refresh query"),
        ("- set: N\n  to: many", "Line 3: SALES.N is numeric. 'many' is not a number"),
        ("- set: DAY\n  to: ${N}", "SALES.DAY is date. SALES.N is numeric"),
        ("- set: FILTER\n  to: x", "is a constant"),
        ("- set: X\n  to: a${KEY}", "would store the secret"),
        ("- increment: X", "Only a number, a date or a timestamp"),
        ("- increment: DAY\n  by: 6 hours", "Line 3: .*whole days"),
        ("- publish: DAY", "non-persistent"),
        ("- capture: SELECT MAX(id) FROM t\n  source: dw", "Give each column an alias"),
        ("- if: DAY <= END\n  then: [log: a]", r"Write \$\{END\} for the variable"),
        ("- if: DAY = 2023-02-30\n  then: [log: a]", "day is out of range"),
        ("- if: N = 1\n  then:\n  - break", "Line 4: `break` must be inside"),
        ("- {for: D, in: [1], do: [{log: a, on_failure: [break]}]}", "`break` cannot leave `on_failure`"),
        ("- {for: D, from: 2023-02-02, to: 2023-01-06, do: [log: a]}", "never reaches its end"),
        ("- {for: D, from: 1, to: '${N}', by: 0, do: [log: a]}", "its step is zero"),
        ("- {while: N < 3, max_iterations: none, do: [log: a]}", "can never end"),
        ("- call: LOAF", "Line 2: There is no job 'LOAF'. Did you mean LOAD"),
        ("- call: LOAD\n  with: {DAYS: 1}", "Line 3: SALES.LOAD has no parameter 'DAYS'.*Did you mean DAY"),
        ("- call: LOAD\n  with: {DAY: monday}", "is not a date"),
        ("- call: JOB", "SALES.JOB → SALES.JOB"),
        ("- sleep: a while", "not a length of time"),
    ],
)
def test_mistakes_are_found_when_a_job_is_saved(steps, message):
    with pytest.raises(Invalid, match=message):
        check(steps)


@pytest.mark.parametrize(
    ("heading", "message"),
    [
        ("parameters: [DAYY]", "Line 3: There is no variable 'DAYY'"),
        ("day: N", "must be a date"),
        ("schedules: [{context: DEV, cron: x, day_offset: -1}]", "needs the job to name its `day`"),
        ("schedules: [{context: DEV, cron: x, with: {N: 1}}]", "no parameter 'N'"),
    ],
)
def test_mistakes_in_the_heading(heading, message):
    with pytest.raises(Invalid, match=message):
        check("- log: a", heading)


def test_every_mistake_is_listed():
    with pytest.raises(Invalid) as raised:
        check("- log: ${A}\n- log: fine\n- break")
    assert [each["line"] for each in raised.value.details["problems"]] == [2, 4]


def test_a_circle_of_calls_is_spelled_out():
    with pytest.raises(Invalid, match=r"Line 3: .*SALES.JOB → SALES.A → SALES.B → SALES.JOB"):
        check("- log: a\n- call: A", A="steps: [call: B]", B="steps: [call: JOB]")


def test_calls_that_fan_out_are_followed_once_and_their_depth_is_limited():
    def chain(length):
        jobs = {f"J{n}": f"steps: [call: J{n + 1}, call: J{n + 1}, call: J{n + 1}]" for n in range(length)}
        return check("- call: J0", **jobs, **{f"J{length}": "steps: [log: a]"})

    assert len(chain(18).jobs) == 20
    with pytest.raises(Invalid, match="more than 20 deep"):
        chain(19)


def test_usage_follows_refresh_queries_and_calls():
    usage = check("- refresh: MARK\n- {call: LOAD, with: {DAY: 2023-01-06}}\n- log: '#MARK #GLOBAL.N #nothing'")
    assert bare(usage.reads) == {"END", "X", "MARK", "GLOBAL.N"}
    assert bare(usage.variables - usage.reads) == {"DAY"}
    assert bare(usage.reads_unassigned) == {"END", "X", "GLOBAL.N"}
    assert (bare(usage.assigns), bare(usage.jobs), bare(usage.sources)) == ({"MARK"}, {"JOB", "LOAD"}, {"dw"})


@pytest.mark.parametrize(
    ("steps", "unassigned"),
    [
        ("- {if: OK = true, then: [{set: N, to: 1}]}\n- log: ${N}", {"OK", "N"}),
        ("- {if: OK = true, then: [{set: N, to: 1}], else: [{set: N, to: 2}]}\n- log: ${N}", {"OK"}),
        ("- {if: OK = true, then: [{set: N, to: 1}], else: [fail: no]}\n- log: ${N}", {"OK"}),
        ("- {while: OK = true, do: [{set: N, to: 1}]}\n- log: ${N}", {"OK", "N"}),
        ("- {for: DAY, from: 2023-01-06, to: 2023-01-07, do: [call: LOAD]}", {"X"}),
        ("- increment: N", {"N"}),
        ("- {if: N is set, then: [log: a]}", set()),
        ("- {sql: 'SELECT 1 -- ${N}', source: dw}", set()),
    ],
)
def test_reading_before_assigning(steps, unassigned):
    assert bare(check(steps).reads_unassigned) == unassigned


def test_a_called_job_leaves_only_its_root_variables():
    callee = "steps: [{set: KEPT, to: 1, scope: root}, {set: LOST, to: 1}]"
    assert check("- call: A\n- log: ${KEPT}", A=callee).jobs == {"SALES.JOB", "SALES.A"}
    with pytest.raises(Invalid, match="no variable 'LOST'"):
        check("- call: A\n- log: ${LOST}", A=callee)


def test_captured_columns_are_named_in_any_letter_case():
    known = catalog(
        JOB="steps:\n- {capture: 'SELECT MAX(id) AS Top, t.n, 1 IS DISTINCT FROM 2 d FROM t',"
        " source: dw, types: {D: text}}\n"
        "- log: ${TOP} ${top} ${N} ${d}"
    )
    check_job(known, "SALES.JOB")
    evaluator = Evaluator(Scopes(known).of("SALES.JOB"))
    captured = evaluator.captured(known.jobs["SALES.JOB"].steps[0], {"top": 9007199254740993, "n": "5", "d": True})
    assert captured["SALES.N"] == Value("numeric", "5")
    assert evaluator.shown("${TOP} ${top} ${N} ${d}", captured) == "9007199254740993 9007199254740993 5 true"


def test_rows_of_a_loop_are_named_by_column():
    known = catalog(JOB="steps: [{for: R, query: 'SELECT id, name FROM t', source: dw, do: [log: '${R.NAME}']}]")
    check_job(known, "SALES.JOB")
    evaluator = Evaluator(Scopes(known).of("SALES.JOB"))
    row = evaluator.looped(known.jobs["SALES.JOB"].steps[0], {"id": 7, "name": "a"})
    assert evaluator.shown("${R} ${R.id} ${R.NAME}", row) == "7 7 a"


def test_a_refresh_query_is_checked_too():
    assert check_query(catalog(), "SALES", "SELECT #N, :REGION", "dw") == {"SALES.N", "GLOBAL.REGION"}
    with pytest.raises(Invalid, match="only ODI can run it"):
        check_query(catalog(), "SALES", "SELECT 1 FROM <%=odiRef.getObjectName('t')%>", "dw")


def test_a_column_cannot_replace_a_constant():
    known = catalog(JOB="steps: [{capture: 'SELECT 1 AS one, t.* FROM t', source: dw}]")
    with pytest.raises(Invalid, match="which is a constant"):
        Evaluator(Scopes(known).of("SALES.JOB")).captured(known.jobs["SALES.JOB"].steps[0], {"filter": "1 = 1"})
