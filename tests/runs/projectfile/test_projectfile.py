from pathlib import Path

import jsonschema
import pytest
import yaml
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from etlvars_site.demo.databases import FOLDER
from runs import jobs, releases, source_changes, sources
from runs.models import Job, Schedule
from runs.projectfile.applying import apply
from runs.projectfile.exporting import project_yaml
from runs.projectfile.grammar import json_schema
from variables import lookup, sql
from variables.errors import Forbidden, Invalid, Problem
from variables.models import Event, Project, Variable

FILE = """\
project: SALES
contexts:
  DEV: {}
  PROD: {protected: true, timezone: Europe/Berlin}
sources:
  dw:
    DEV: postgresql://etl@localhost/dw_dev
    PROD: postgresql://etl:p%40ss-w0rd@localhost/dw
  odi:
    DEV: {env: ODI_DEV_URL}
mirrors:
  odi_dev: {source: odi, context: DEV, map: {GLOBAL: DEV, TEST: }, cron: "*/10 * * * *", definitions: true}
variables:
  MAX_ID:
    type: numeric
    watermark: true
    default: 0
    max_age: 26 hours
    refresh:
      source: dw
      sql: SELECT MAX(id) FROM orders
      on_empty: default
      schedules: [{context: DEV, cron: "0 * * * *"}]
  LOAD_DATE: {type: date, persistence: non-persistent}
  AGENT: {default: 007}
  API_KEY: {secret: true, default: hunter2}
jobs:
  RECOVER:
    steps:
      - for: DAY  # both ends
        from: 2023-01-06
        to: 2023-02-02
        do:
          - call: LOAD_DAY
            with: {LOAD_DATE: "${DAY}"}
  LOAD_DAY:
    parameters: [LOAD_DATE]
    day: LOAD_DATE
    schedules:
      - {context: PROD, cron: "0 3 * * *", day_offset: -1}
    steps:
      - sql: DELETE FROM daily WHERE day = '${LOAD_DATE}'
        source: dw
"""


def definition(name):
    return Variable.objects.get(name=name).definition


def test_applying_creates_everything_and_again_changes_nothing(admin):
    kinds = {change.kind for change in apply(admin, FILE).changes}
    assert kinds == {"project", "context", "source", "variable", "schedule", "job", "mirror"}
    assert (definition("AGENT").default, Schedule.objects.count()) == ("007", 2)
    assert Job.objects.get(name="RECOVER").text.startswith("steps:\n  - for: DAY  # both ends\n")
    events = Event.objects.count()
    assert apply(admin, FILE).changes == []
    assert Event.objects.count() == events


def test_a_dry_run_reports_the_same_and_saves_nothing(api, admin):
    dry = api(admin).post("/api/v1/apply/", {"text": FILE, "dry_run": True}).json()
    assert not Project.objects.filter(code="SALES").exists()
    assert api(admin).post("/api/v1/apply/", {"text": FILE}).json() == dry | {"dry_run": False}


def test_what_the_file_leaves_out_stays_and_a_blank_clears(admin):
    apply(admin, FILE)
    applied = apply(admin, "project: SALES\nvariables:\n  API_KEY: {description: x}\n  AGENT: {default: }")
    assert [change.differences for change in applied.changes] == [("description",), ("default",)]
    assert (definition("API_KEY").secret, definition("AGENT").default, Job.objects.count()) == (True, None, 2)


def test_the_plan_names_what_changes_in_a_project_and_in_a_context_that_others_share(admin):
    assert {change.differences for change in apply(admin, FILE).changes} == {()}
    text = "project: SALES\ndescription: x\ncontexts:\n  PROD: {protected: false, timezone: UTC, approval: false}"
    planned = {change.name: change.differences for change in apply(admin, text, dry_run=True).changes}
    assert planned == {"SALES": ("description",), "PROD": ("timezone", "protected")}


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("Europe/Berlin", "Europe/Berlim", "Line 4: .*Did you mean Europe/Berlin"),
        ("    DEV: postgresql:", "    DEVV: postgresql:", "Line 7: .*Did you mean DEV"),
        ("etl:p%40ss", "etl:p/ss", "Line 8: The URL is malformed"),
        ("ODI_DEV_URL", "DATABASE_URL", "Line 10: DATABASE_URL is reserved"),
        ("source: odi,", "source: odd,", "Line 12: .*no source 'odd'"),
        ("watermark: true", "watermak: true", "Line 16: .*Did you mean watermark"),
        ("default: 0\n", "default: none\n", "Line 17: The default is wrong"),
        ("26 hours", "26 ours", "Line 18: .*not a length of time"),
        ("      source: dw\n      sql", "      source: dww\n      sql", "Line 20: There is no source 'dww'"),
        ("FROM orders", "FROM ${AGNT}", "Line 21: .*Did you mean AGENT"),
        ('"0 * * * *"', "hourly", "Line 23: "),
        ("  AGENT:", "  A/B:", "Line 25: 'A/B' cannot be the name"),
        ("  AGENT:", "  MAX_ID:", "Line 25: 'MAX_ID' is here twice"),
        ("2023-02-02", "2023-01-05", "Line 30: The range never reaches its end"),
        ("{context: PROD, cron", "{context: PRD, cron", "Line 40: .*Did you mean PROD"),
        ("'${LOAD_DATE}'", "'${LOAD_DAT}'", "Line 42: .*Did you mean LOAD_DATE"),
    ],
)
def test_one_mistake_names_its_line_and_saves_nothing(admin, right, wrong, message):
    assert FILE.count(right) == 1
    with pytest.raises(Problem, match=message) as raised:
        apply(admin, FILE.replace(right, wrong))
    assert "w0rd" not in raised.value.message
    assert not Project.objects.filter(code="SALES").exists()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("protected: true", "protected: false"),
        ("dw_dev", "other"),
        ("default: 007", "default: 008"),
        ("secret: true", "secret: false"),
        ("0 3 * * *", "0 4 * * *"),
        ("*/10", "*/5"),
        ("- sql: DELETE FROM daily WHERE day = '${LOAD_DATE}'\n        source: dw", "- command: [echo]"),
    ],
)
def test_an_editor_cannot_do_by_file_what_they_cannot_do_alone(admin, editor, before, after):
    apply(admin, FILE)
    with pytest.raises(Forbidden, match=r"Line \d+: "):
        apply(editor, FILE.replace(before, after), reason="trying")


def test_an_editor_applies_the_shared_file_and_a_viewer_cannot(admin, editor, viewer):
    apply(admin, FILE)
    assert [change.name for change in apply(editor, FILE.replace("2023-02-02", "2023-02-03")).changes] == ["RECOVER"]
    with pytest.raises(Forbidden):
        apply(viewer, "project: SALES", dry_run=True)


def test_an_editor_confirms_no_guess_at_a_protected_password(admin, editor, prod):
    apply(admin, FILE)
    right, wrong = apply(editor, FILE), apply(editor, FILE.replace("w0rd", "guess"))
    assert right == wrong
    assert right.effects == ["dw in PROD stays as it is: only an admin sets a password."]
    assert "w0rd" in sources.source_url("SALES", "dw", prod)
    with pytest.raises(Forbidden):
        apply(editor, FILE.replace("w0rd@localhost", "w0rd@elsewhere"))


def test_the_export_applies_back_and_holds_no_secret(api, admin, editor, prod):
    apply(admin, FILE)
    text = api(admin).get("/api/v1/projects/SALES/project-file/").content.decode()
    assert "w0rd" not in text
    assert "hunter2" not in text
    assert "# Left out: the URL of dw in PROD." in text
    assert apply(admin, text).changes == []
    assert apply(editor, project_yaml(editor, lookup.project(editor, "SALES"))).changes == []
    assert (definition("API_KEY").default, "w0rd" in sources.source_url("SALES", "dw", prod)) == ("hunter2", True)
    apply(admin, text.replace("project: SALES", "project: COPY"))
    copied = project_yaml(admin, lookup.project(admin, "COPY"))
    assert yaml.safe_load(copied) == yaml.safe_load(text) | {"project": "COPY"}
    jsonschema.validate(yaml.safe_load(text.replace("2023-", "x")), json_schema())


def test_any_default_survives_the_export(admin, sales, define):
    @settings(max_examples=30)
    @given(st.sampled_from(["", "007", "true", "null", '"quoted"', "Привет", "1.10", " a\n\n b \n", "#x", "<<"]))
    def survives(text):
        define("X", type="text", default=text, description=text)
        assert apply(admin, project_yaml(admin, sales)).changes == []
        assert "default" in project_yaml(admin, sales)

    survives()


def test_the_number_of_queries_does_not_grow_with_the_variables(admin, sales, dev):
    source_changes.save_connection(admin, sales, "dw", dev, env="DW_URL")

    def queries(count):
        refresh = "{source: dw, sql: SELECT 1}"
        lines = "".join(f"  V{count}_{n}: {{type: numeric, refresh: {refresh}}}\n" for n in range(count))
        with CaptureQueriesContext(connection) as captured:
            apply(admin, f"project: SALES\nvariables:\n{lines}")
        return len(captured)

    assert queries(200) == queries(2)


@pytest.mark.parametrize("text", ["", "[]", "just text", "project: [a]", "project: A.B", "project: A\njobs: [x]"])
def test_what_is_no_project_file(admin, text):
    with pytest.raises(Invalid, match=r"Line \d: "):
        apply(admin, text)


@pytest.mark.parametrize("path", sorted((FOLDER / "examples").iterdir()), ids=lambda path: path.name)
def test_the_schema_accepts_the_examples(path):
    # As an editor reads YAML 1.2, in which a date is text.
    data = yaml.safe_load(path.read_text().replace(": 2023-", ": x2023-"))
    jsonschema.validate(data, json_schema())
    next(iter(data["jobs"].values()))["steps"].append({"sql": "SELECT 1", "sorce": "warehouse"})
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, json_schema())


def test_the_schema_is_served(api, viewer):
    served = api(viewer).get("/api/v1/project-file/schema/").json()
    jsonschema.Draft202012Validator.check_schema(served)
    assert served == json_schema()


def test_the_manuals_example_applies(admin):
    manual = (Path(__file__).parents[3] / "docs" / "project-file.md").read_text()
    assert apply(admin, manual.split("```yaml\n")[1].split("```")[0]).changes


def test_applying_takes_its_locks_in_the_order_of_saving_a_job_so_the_two_cannot_deadlock(admin, monkeypatch):
    taken = []
    monkeypatch.setattr(sql, "lock", lambda kind, key=0: taken.append(kind))
    apply(admin, FILE)
    applying = taken.copy()
    taken.clear()
    jobs.save_job_text(admin, lookup.project(admin, "SALES"), "NEW", "steps: [log: '${MAX_ID}']")
    assert "consumers" in {*applying} & {*taken}
    assert applying[0] == taken[0] == jobs.ALL_JOBS


@pytest.mark.parametrize("dry_run", [True, False])
def test_it_says_what_a_new_type_archives_and_which_release_stops(admin, sales, prod, define, put, dry_run):
    put(define("SIZE"), prod, "large")
    apply(admin, "project: SALES\njobs: {LOAD: {steps: [log: '${SIZE}']}}")
    releases.release(admin, Job.objects.get(), prod, reason="go")
    assert apply(admin, "project: SALES\nvariables: {SIZE: {description: Rows}, NEW: {type: date}}").effects == []

    assert apply(admin, "project: SALES\nvariables: {SIZE: {type: numeric}}", dry_run=dry_run).effects == [
        "SIZE in PROD: 1 of 1 entry archived, and the value goes from 'large' to none.",
        "SIZE in LOAD 1 (PROD): Does not start until it is regenerated.",
    ]


@pytest.mark.parametrize(
    ("secret", "stored", "change", "said"),
    [
        (False, None, "type: numeric, default: 500", "the value goes from none to '500'"),
        (True, None, "type: numeric, default: 500", "the value goes from none to ••••••"),
        (
            False,
            "large",
            "type: numeric, secret: true",
            "1 of 1 entry archived, and the value goes from •••••• to none",
        ),
    ],
)
def test_it_says_what_a_value_was_and_becomes(admin, sales, prod, define, put, secret, stored, change, said):
    size = define("SIZE", secret=secret)
    if stored:
        put(size, prod, stored)
    file = f"project: SALES\nvariables: {{SIZE: {{{change}{', secret: true' * secret}}}}}"
    assert apply(admin, file, dry_run=True).effects == [f"SIZE in PROD: {said}."]


def test_the_plan_names_a_schedule_that_a_job_would_lose(admin, dev):
    text = "project: SALES\njobs:\n  J:\n    steps: [log: hi]\n"
    apply(admin, text + "    schedules: [{context: DEV, cron: '0 2 * * *'}]\n")
    assert apply(admin, text, dry_run=True).effects == ["J loses its schedule 0 2 * * * in DEV."]
    text = text.replace("jobs:", "variables: {REGION: {}}\njobs:") + "    parameters: [REGION]\n    schedules:\n"
    eu, us = (f"      - {{context: DEV, cron: '0 2 * * *', with: {{REGION: {each}}}}}\n" for each in ("EU", "US"))
    apply(admin, text + eu + us)
    assert apply(admin, text + eu).effects == ["J loses its schedule 0 2 * * * in DEV with REGION 'US'."]
    assert apply(admin, text + us, dry_run=True).effects[1] == "J gets the schedule 0 2 * * * in DEV with REGION 'US'."
    with pytest.raises(Invalid, match="has this schedule already"):
        apply(admin, text + eu + eu)
    Schedule.objects.update(paused=True, next_at=None)
    assert "J gets the paused schedule 0 2 * * * in DEV with REGION 'US'." in apply(admin, text + us).effects
