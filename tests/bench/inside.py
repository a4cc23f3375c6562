"""Work that is timed in this process and undone: rules, periodic work, importers, exporters and the past instant."""

from datetime import UTC, datetime, time

from django.conf import settings
from django.utils.module_loading import import_string

from runs.projectfile.applying import apply
from tests.access.calls import Call, Callers, undone
from tests.bench import data, routes
from tests.bench.figures import Figure, shown
from tests.bench.meters import seconds, timed, typical
from tests.variables.formats import kettle_fixtures, odi_fixtures, talend_fixtures
from tests.variables.formats.made import file_of
from variables import exporting, sql
from variables.findings.evaluation import evaluate
from variables.findings.rules import RULES
from variables.formats.detection import read_files
from variables.formats.readers import NAMED
from variables.importing.planner import import_records
from variables.importing.plans import Options

YARDSTICK = 1  # Seconds for a whole project's file.
FLOOR_E = """
    SELECT v.name, e.value FROM variables_variable v, LATERAL (
        SELECT value FROM variables_entry e WHERE e.variable_id = v.id AND e.context_id = %s AND e.at <= %s
        ORDER BY at DESC LIMIT 1
    ) e WHERE v.project_id = %s
"""


def once(work):
    with undone():
        return seconds(work)


def past(world, shape):
    day = world.names["PROD"]["past"]
    at = datetime.combine(day, time(), UTC)
    floor = timed(lambda: sql.rows(FLOOR_E, [world.prod.pk, at, world.sales.pk]), times=9, budget=1)
    call = Call("admin", "GET", f"/api/v1/projects/SALES/contexts/PROD/values/?at={day}&limit=10000", {})
    ours = typical(routes.sender(Callers(world), call), times=9, budget=2)
    yield Figure("A project at a past instant, as JSON", ours, "s", 3 * floor, f"floor (e) {shown(floor, 's')}")


def rules(world, shape):
    yield Figure("All finding rules", timed(lambda: evaluate(everything=True), budget=2), "s", 2)
    for name, rule in RULES.items():
        yield Figure(f"Rule {name}", timed(lambda rule=rule: list(rule.find())), "s", 2, target=False)
    for path, every in settings.PERIODIC.items():
        took = typical(lambda path=path: once(import_string(path)))
        yield Figure(f"Every {every} s: {path}", took, "s", every / 50, target=False)


def files(world, shape):
    samples = dict(_tools_files(shape.variables))
    for format in exporting.FORMATS:

        def export(format=format):
            return exporting.export(world.admin, world.sales, world.prod, format=format)

        yield Figure(f"Export {format}", timed(export, budget=0.1), "s", YARDSTICK, target=False)
        if format != "yaml":
            samples[format] = [file_of((made := export()).filename, made.content)]
    options = Options(project="IMPORTED", context="DEV")
    for format, sample in samples.items():
        records = read_files(sample, format=format if format in NAMED else "")
        took = once(lambda records=records: import_records(world.admin, records, options))
        yield Figure(f"Import {format}", took, "s", YARDSTICK, target=False)
    for refreshed, name in ((10, "one in ten"), (1, "each")):
        text = data.project_file("APPLIED", shape, refreshed=refreshed)
        took = once(lambda text=text: apply(world.admin, text))
        yield Figure(f"Apply a project file of variables, {name} with a query", took, "s", YARDSTICK, target=False)


def _tools_files(count):
    """Each tool's own files, with `count` variables."""
    names = [f"V{n:05}" for n in range(count)]
    groups = [names[n : n + 50] for n in range(0, count, 50)]
    odi = {
        "SNP_PROJECT": odi_fixtures.design()["SNP_PROJECT"],
        "SNP_VAR": [odi_fixtures.variable(n + 1, name) for n, name in enumerate(names)],
    }
    yield "ODI export", [odi_fixtures.exported(odi)]
    values = [odi_fixtures.stored(n, f"SHOP.{name}", VAR_V="1") for n, name in enumerate(names)]
    yield "ODI tables", odi_fixtures.saved(odi | {"SNP_VAR_DATA": values})
    for kind, tool in (("job", "Kettle jobs"), ("workflow", "Hop workflows")):
        nodes = [kettle_fixtures.START]
        yield tool, [kettle_fixtures.graph(kind, group[0], nodes, dict.fromkeys(group, "1")) for group in groups]
    parameters = [[talend_fixtures.parameter(name, "Integer", "1") for name in group] for group in groups]
    yield "Talend jobs", [talend_fixtures.job(f"job{n}_0.1.item", each) for n, each in enumerate(parameters)]
