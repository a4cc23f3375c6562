import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.language.checking import check_job
from runs.language.dumping import job_data, job_text
from runs.language.grammar import STEP_FORMS
from runs.language.names import Catalog
from runs.language.parsing import parse_job, read_job
from runs.language.steps import walk
from tests.runs.language.catalog import DEFINITIONS
from variables.errors import Invalid

EVERYTHING = """\
description: All of it
parameters: [DAY]
day: DAY
concurrency: 2
schedules:
  - {context: PROD, cron: "0 3 * * *", day_offset: -1, with: {DAY: 2024-01-01}}
steps:
  - refresh: MARK
    retries: 2
    timeout: 1.5 minutes
    on_failure:
      - log: ""
  - {set: I, to: 007, type: numeric, scope: root}
  - {increment: I, by: -5}
  - {capture: SELECT 1 AS one, source: dw, types: {one: text}}
  - sql: |
      SELECT 1
      FROM t
    source: dw
    repeatable: true
  - {sql: [SELECT 1, SELECT 2], source: dw, autocommit: yes}
  - {copy: SELECT 1, source: dw, target: shop, table: t}
  - {command: [echo, ""], env: {Z: 1, A: no}}
  - while: I < 3
    max_iterations: none
    do:
      - if: I = 2
        then: [break]
        else:
          - {break: , name: Enough}
  - {for: D, from: 1, to: 3, by: 2, on_error: continue, do: [sleep: 1s]}
  - {for: D, in: [], do: [fail: never]}
  - {for: D, query: SELECT 1, source: dw, do: [publish: MARK]}
  - {call: OTHER, with: {DAY: "${DAY}"}}
"""


def test_every_kind_of_step_survives_json_and_yaml():
    job = read_job(EVERYTHING)
    assert {type(step) for step in walk(job.steps)} == set(STEP_FORMS)
    assert parse_job(json.loads(json.dumps(job_data(job), sort_keys=True))) == job
    assert read_job(job_text(job)) == job
    assert (job.steps[0].timeout, job.steps[1].to, job.schedules[0].day_offset) == (90, "007", -1)


def test_paths_and_lines():
    found = {step.path: (step.kind, step.line) for step in walk(read_job(EVERYTHING).steps)}
    assert found["1.on_failure.1"] == ("log", 12)
    assert found["9.do.1.then.1"] == ("break", 28)
    assert found["9.do.1.else.1"] == ("break", 30)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Line 1: A job needs `steps`"),
        ("steps: []", "Line 1: `steps` must be a list of steps"),
        ("steps:\n  - log: a\n  - refrsh: X", "Line 3: There is no step 'refrsh'. Did you mean refresh"),
        ("steps:\n  - sql: x\n    sorce: dw", "Line 3: .* no key 'sorce'. Did you mean source"),
        ("steps:\n  - sql: x", "Line 2: A `sql` step needs `source`"),
        ("steps:\n  - log: a\n    sql: b", "cannot be both `log` and `sql`"),
        ("steps:\n  - log: a\n    retries: -1", "Line 3: `retries` must be a whole number from 0"),
        ("steps:\n  - log: a\n    timeout: soon", "Line 3: 'soon' is not a length of time"),
        ("steps:\n  - set: X\n    to: [1]", "Line 3: `to` must be text"),
        ("steps:\n  - for: X\n    do: [break]", "needs `from` and `to`, or `in`"),
        ("steps:\n  - {for: X, from: 1, to: 2, in: [1], do: [break]}", "has no key 'in'"),
        ("steps:\n  - if: X = 1", "needs `then` or `else`"),
        pytest.param("steps:\n" + "  - log: a\n" * 2001, "at most 2,000 steps", id="many"),
    ],
)
def test_mistakes_name_their_line(text, message):
    with pytest.raises(Invalid, match=message):
        read_job(text)


WORDS = st.sampled_from(
    [
        "X",
        "N",
        "DAY",
        "I",
        "J",
        "dw",
        "1",
        "0",
        "-1 month",
        "2023-02-28",
        "${N}",
        "${DAY:%Y}",
        "${",
        "N < 3",
        "",
        "SELECT 1 AS i, #X",
        "'",
        "true",
        "date",
        "break",
    ]
)


def _steps(inner):
    def of(form):
        values = {
            name: inner if "items" in key.shape.schema and "$ref" in key.shape.schema["items"] else WORDS
            for name, key in form.keys.items()
        }
        values |= {name: st.lists(WORDS, max_size=2) for name in ("in", "command") if name in values}
        values |= {name: st.dictionaries(WORDS, WORDS, max_size=1) for name in ("with", "types") if name in values}
        optional = {name: values[name] for name in ("by", "then", "with", "types") if name in values}
        return st.fixed_dictionaries({name: values[name] for name in form.required}, optional=optional)

    return st.lists(st.one_of(*map(of, STEP_FORMS.values())), min_size=1, max_size=2)


@settings(max_examples=300)
@given(_steps(_steps(st.just(["break"]))))
def test_any_job_is_accepted_or_refused_with_a_reason(steps):
    try:
        job = parse_job({"steps": steps})
        assert parse_job(job_data(job)) == job
        check_job(Catalog(DEFINITIONS, {"SALES.J": job}, {"SALES.dw": {"postgresql", "mysql"}}), "SALES.J")
    except Invalid as problem:
        reason = problem.message
    else:
        reason = "accepted"
    assert reason
