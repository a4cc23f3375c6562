"""A large installation. Definitions and jobs go in through the product, and history and runs in SQL."""

import json
from dataclasses import dataclass
from pathlib import Path

import psycopg
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction

from etlvars.servers.postgres import postgres_url
from runs import scenarios
from runs.models import DayOutcome, Iteration, Job, Run, RunValue, Step
from runs.projectfile.applying import apply
from tests.access.world import World
from variables import consumers, definitions, sql, thinning
from variables.access import Actor
from variables.comparing import promotion
from variables.comparing.sides import Side
from variables.findings.evaluation import evaluate
from variables.models import Entry, Event, Head, Project
from variables.records import ConsumerRecord, UseRecord

SPAN = "interval '730 days'"
JOBS = 200


@dataclass(frozen=True)
class Shape:
    variables: int
    entries: int
    runs: int
    contexts: int
    projects: int
    text: int  # characters in a value that is text

    @property
    def hot(self):
        """The entries of SALES.NOTE in PROD."""
        return self.entries // 10


def build(home, shape, listener):
    """Replaces the home's database, and returns the access tests' world, which lives in it."""
    connection.close()
    with psycopg.connect(postgres_url(home, "postgres"), autocommit=True) as server:
        server.execute(f"DROP DATABASE {settings.DATABASES['default']['NAME']} WITH (FORCE)")
        server.execute(f"CREATE DATABASE {settings.DATABASES['default']['NAME']}")
    call_command("migrate", verbosity=0)
    builder = Actor.of(User.objects.create(username="builder", is_superuser=True))
    for number in range(shape.projects):
        apply(builder, project_file(f"P{number}" if number else "SALES", shape))
    _history(shape)
    home.path.with_name("dw.db").unlink(missing_ok=True)
    world = World(home.path.parent, listener)
    _estate(world, shape)
    _runs(world, shape)
    _events()
    sql.rows("VACUUM (ANALYZE, FREEZE)")
    thinning.summarise_long_histories()
    evaluate(everything=True)
    fingerprint = promotion.plan(world.admin, world.sales, Side(world.dev), world.prod).fingerprint
    runs = Run.objects.filter(actor="scheduler").order_by("pk")
    for names in world.names.values():
        names |= {"fingerprint": fingerprint, "past": sql.rows(f"SELECT current_date - {SPAN} / 2")[0][0].date()}
        names |= {"long": runs.last().pk, "old": runs.first().pk}
    return world


def project_file(code, shape, *, refreshed=10):
    """One variable in ten is a watermark, and one in `refreshed` has a query."""
    variables = {"NOTE": {}} if code == "SALES" else {}
    for n in range(1, shape.variables // shape.projects + 1):
        kind = {"type": "numeric", "watermark": True} if n % 10 == 0 else {"type": "text", "drift": "must-match"}
        query = {"refresh": {"source": "dw", "sql": f"SELECT max(id) FROM orders WHERE note = ${{V{n - 1 or 2:05}}}"}}
        variables[f"V{n:05}"] = kind | {"description": f"Setting {n}"} | (query if n % refreshed == 0 else {})
    contexts = {name: {} for name in ("DEV", "PROD", *(f"C{n}" for n in range(2, shape.contexts)))}
    sources = {"dw": {"DEV": f"sqlite:///{Path(settings.ETLVARS_HOME).parent}/dw.db"}}
    return json.dumps({"project": code, "contexts": contexts, "sources": sources, "variables": variables})


def fill(model, source, **columns):
    """Inserts a row for each of `source`. The columns are SQL, and those left out get the model's default."""
    rest = [each for each in model._meta.concrete_fields if each.column not in (*columns, "id") and not each.null]
    defaults = [each.get_db_prep_save(each.get_default(), connection) for each in rest if not each.has_db_default()]
    names = [*columns, *(each.column for each in rest if not each.has_db_default())]
    values = [*(str(each).replace("%", "%%") for each in columns.values()), *["%s"] * len(defaults)]
    listed = ", ".join(f'"{name}"' for name in names)
    with connection.cursor() as cursor:
        into = f"INSERT INTO {model._meta.db_table} ({listed})"
        cursor.execute(f"{into} SELECT {', '.join(values)} FROM {source.replace('%', '%%')}", defaults)


def _history(shape):
    """In the order of time, so that one variable's entries lie as scattered as they would."""
    rounds = max((shape.entries - shape.hot) // (shape.variables * shape.contexts), 1)
    share = max(shape.hot // rounds, 1)
    heads = f"""(SELECT v.id, v.project_id, v.type, v.name, c.id context_id, row_number() OVER () % 3600 AS late,
        CASE WHEN v.name = 'NOTE' AND c.name = 'PROD' THEN {share} ELSE 1 END AS share
        FROM variables_variable v, variables_context c)"""
    writes = f"""(SELECT r, h.*, (r - 1) * share + k AS n FROM generate_series(1, {rounds}) r, LATERAL (
        SELECT h.*, generate_series(1, share) k FROM {heads} h WHERE r > 0 OFFSET 0) h) w"""
    at = f"now() - {SPAN} * (1 - (n - 1.0::float8) / ({rounds} * share)) + late * interval '1 ms'"
    # One text in twenty differs between the contexts.
    text = f"rpad((n + CASE WHEN id % 20 = 1 THEN context_id ELSE 0 END)::text, {shape.text}, ' lorem ipsum')"
    by_hand = "(id + n) % 50 = 0"
    with transaction.atomic(), connection.schema_editor() as editor:
        for index in Entry._meta.indexes:
            editor.remove_index(Entry, index)
        editor.remove_constraint(Entry, Entry._meta.constraints[0])
        fill(
            Entry,
            writes,
            **{"variable_id": "id", "context_id": "context_id", "project_id": "project_id", "version": "n"},
            **{"at": at, "recorded_at": at, "sealed": "false", "type": "type", "replaces": "nullif(n - 1, 0)"},
            value=f"CASE type WHEN 'numeric' THEN (n * 100)::text WHEN 'text' THEN {text} ELSE (n % 977)::text END",
            act=f"CASE WHEN {by_hand} THEN 'set' ELSE 'run' END",
            route=f"CASE WHEN {by_hand} THEN 'api' ELSE 'run' END",
            actor=f"CASE WHEN {by_hand} THEN 'operator-' || id % 5 ELSE 'scheduler' END",
        )
        editor.add_constraint(Entry, Entry._meta.constraints[0])
        for index in Entry._meta.indexes:
            editor.add_index(Entry, index)
    latest = f"""{heads} h, LATERAL (SELECT * FROM variables_entry e
        WHERE (e.variable_id, e.context_id) = (h.id, h.context_id) ORDER BY version DESC LIMIT 1) e"""
    copied = {name: f"e.{name}" for name in ("variable_id", "context_id", "version", "at", "value", "actor")}
    fill(Head, latest, **copied, arrivals="version", live="version", checked_at="at")
    sql.rows("ANALYZE")


def _estate(world, shape):
    """Another tool's scenarios use most variables, and one variable in a hundred has stale history."""
    count = shape.variables // shape.projects
    for project in Project.objects.filter(code__regex=r"^(SALES|P\d+)$"):
        uses = [
            UseRecord(f"V{n:05}", reads=True, reads_first=True, assigns=n % 2 == 0, frozen={"persistence": "historize"})
            for n in range(1, count * 9 // 10)
        ]
        records = [
            ConsumerRecord("odi", "scenario", f"LOAD_{n}", "001", uses=tuple(uses[n : n + 20]))
            for n in range(0, len(uses), 10)
        ]
        with transaction.atomic():
            consumers.register(project, records)
            stale = {f"V{n:05}": {"persistence": "non-persistent"} for n in range(42, count, 100)}
            definitions.define(Actor.system(), project, stale, reason="No history is needed")


def _runs(world, shape):
    """Daily jobs of four steps, of which one run in fifty failed. The newest run is a loop as long as they are many."""
    job = {"parameters": ["DAY"], "day": "DAY", "steps": [{"log": "${DAY} ${NOTE} ${V00001}"}] * 4}
    apply(world.admin, json.dumps({"project": "SALES", "jobs": {f"DAILY_{n}": job for n in range(JOBS)}}))
    for each in Job.objects.filter(name__startswith="DAILY_"):
        scenarios.freeze(world.admin, each)
    days = max(shape.runs // JOBS, 1)
    at = f"now() - ({days} - n) * interval '1 day' - interval '1 hour'"
    fill(
        Run,
        f"generate_series(1, {days}) n, runs_scenario s JOIN runs_job j ON j.id = s.job_id "
        "WHERE j.name LIKE 'DAILY%' ORDER BY n",
        **{"kind": "'job'", "name": "'SALES.' || j.name", "project_id": "project_id", "context_id": world.prod.pk},
        **{"job_id": "j.id", "scenario_id": "s.id", "actor": "'scheduler'", "route": "'schedule'"},
        **{"created_at": at, "started_at": at, "finished_at": f"{at} + interval '40 s'"},
        state="CASE WHEN (n + j.id) % 50 = 0 THEN 'failed' ELSE 'succeeded' END",
        parameters=f"jsonb_build_object('DAY', ({at})::date)",
    )
    ran, long = "runs_run r", Run.objects.latest("pk").pk
    ours, outcome = "WHERE r.actor = 'scheduler'", {"run_id": "r.id", "state": "r.state"}
    times = {"started_at": "r.started_at", "finished_at": "r.finished_at"}
    step = outcome | times | {"job": "r.name", "kind": "'log'", "label": "'log'", "values": "'{}'", "text": "r.name"}
    first = {"number": "n", "iteration": 0, "depth": 0, "path": "(n - 1)::text"}
    fill(Step, f"{ran}, generate_series(1, 4) n {ours}", **step, **first)
    fill(
        RunValue,
        f"{ran}, variables_variable v {ours} AND v.project_id = r.project_id AND v.name IN ('DAY', 'NOTE', 'V00001')",
        **{"run_id": "r.id", "variable_id": "v.id", "name": "'SALES.' || v.name", "type": "v.type", "version": 1},
        **{"value": "r.parameters ->> 'DAY'", "origin": "'stored'"},
    )
    day = {"job_id": "job_id", "context_id": "context_id", "day": "started_at::date", "at": "finished_at"}
    fill(DayOutcome, f"{ran} {ours}", **outcome, **day)
    loop = f"{ran}, generate_series(1, {shape.runs}) n WHERE r.id = {long}"
    fill(Iteration, loop, **outcome, **times, number="n", index="n", step=4, values="jsonb_build_object('N', n::text)")
    fill(Step, loop, **step, number="n + 4", iteration="n", depth=1, path="'3.do.0'")
    Run.objects.filter(pk=long).update(total=shape.runs, succeeded=shape.runs)


def _events():
    launches = "runs_run r JOIN variables_context c ON c.id = r.context_id WHERE r.actor = 'scheduler'"
    named = {"object": "r.name", "project": "'SALES'", "context": "c.name", "action": "'run.launch'"}
    fill(Event, launches, **named, at="created_at", actor="actor", route="route", after="parameters")
