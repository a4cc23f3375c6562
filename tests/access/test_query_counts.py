"""Every page and dialog makes the same number of queries however much there is."""

from contextlib import suppress
from dataclasses import replace

from django.db import connection
from django.test.utils import CaptureQueriesContext

from etlvars_site.alerts import channels
from runs import releases, source_changes
from runs.engine import lease
from runs.launchers import commands
from runs.mirrors.saving import save_mirror
from runs.scheduling import schedules
from tests.access.calls import Call, table
from tests.runs.workbench import Workbench
from tests.variables.formats.made import file_of
from variables import accounts, consumers, definitions, projects, reading, tokens, values
from variables.errors import AwaitingApproval
from variables.findings.evaluation import evaluate
from variables.importing import imports
from variables.importing.plans import Options
from variables.records import ConsumerRecord, UseRecord


def grow(world, number):
    admin, sales, name = world.admin, world.sales, f"MORE{number}"
    context = projects.save_context(admin, name)[0]
    projects.save_project(admin, name)
    tokens.create(admin, name, user=accounts.create_user(admin, name.lower(), roles={"SALES": "viewer"}))
    channels.save_channel(admin, name.lower(), url=world.channel)
    commands.save_launcher(admin, context, "kettle", ["echo", "{job}"])
    source_changes.save_connection(admin, sales, name.lower(), context, url=world.database)
    save_mirror(admin, sales, name.lower(), source=name.lower(), context=name)
    imports.start(admin, [file_of("a.env", b"NOTE=1")], Options(project="SALES", context="DEV", dry_run=True))
    definitions.define(admin, sales, {name: {"drift": "must-match"}})
    definitions.change(admin, world.variable("NOTE"), {"description": name})
    uses = tuple(UseRecord(each, reads=True) for each in ("NOTE", "STALE", name))
    consumers.register(sales, [ConsumerRecord("kettle", "job", name, uses=uses)])
    schedules.schedule_refresh(admin, world.variable("MARK"), context, "0 3 * * *")
    for place in (world.dev, world.prod, world.uat):
        for variable in ("NOTE", name):
            with suppress(AwaitingApproval):
                current = reading.read(admin, "SALES", place.name, variable)
                values.set_value(world.actors["operator"], current, f"{name} {place}", reason="more")
    bench = Workbench(admin, sales, world.dev, None)
    bench.job("steps: [{log: '${NOTE}'}]", name)
    load = bench.job(f"parameters: [DAY]\nday: DAY\nsteps: [{{log: '{name} ${{DAY}} ${{NOTE}}'}}]", "LOAD")
    releases.release(admin, load, world.prod, reason="more")
    bench.run(load, DAY=f"2023-01-{number:02}")
    evaluate(everything=True)


def counts(callers):
    # Pages whose address names no project show the last one used.
    callers.send("admin", Call("admin", "GET", "/variables/?project=SALES", {}))
    counted = {}
    for call in table():
        opened = replace(call.filled(callers.world.names[call.context]), method="GET", data={})
        # The first visit may bring findings up to date. Some routes only take a POST.
        if not opened.api and callers.send("admin", opened).status_code == 200:
            with CaptureQueriesContext(connection) as made:
                callers.send("admin", opened)
            counted[opened.url] = len(made)
    return counted


def test_no_page_or_dialog_makes_more_queries_for_more_data(db, world, callers, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 3600)
    grow(world, 1)
    few = counts(callers)
    for number in (2, 3):
        grow(world, number)
    assert len(few) > 100
    assert {url: (few[url], count) for url, count in counts(callers).items() if count != few[url]} == {}
