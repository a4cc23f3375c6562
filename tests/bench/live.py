"""Commands and bulk work against the running installation."""

import shlex
import subprocess
from datetime import datetime, timedelta
from pathlib import Path
from string import Template

from etlvars.cli import parser
from tests.bench.figures import Figure, progress, shown
from tests.bench.meters import peak_memory, seconds
from tests.bench.ours import load
from tests.harness.homes import Installation

YARDSTICK = 1
FLAT = 100  # MB. A million rows that were kept would take several times this.
# The servers, whose start is timed as `up`, and what `upkeep` times.
ELSEWHERE = {"up", "web", "worker", "scheduler", "backup", "restore-backup", "rotate-key"}


def commands(ours, world, shape, options):
    lines = [line for line in Path(__file__).with_name("commands.txt").read_text().splitlines() if line[0] != "#"]
    known = set(parser()._subparsers._group_actions[0].choices)
    assert not (untimed := known - ELSEWHERE - {line.split()[0] for line in lines}), f"Add {untimed} to commands.txt."
    for line in lines:
        newest = {"run": "runs/", "request": "approvals/"}
        ids = {name: ours.api.get(route)["results"][0]["id"] for name, route in newest.items() if f"${name}" in line}
        words = shlex.split(Template(line).substitute(world.names["PROD"] | ids))
        if words[0] == "!":
            ours.installation.run(*words[1:])
            continue
        try:
            yield Figure(f"etlvars {line}", ours.command(*words), "s", YARDSTICK, target=False)
        except AssertionError as error:
            progress(f"etlvars {line} failed: {error}")
            yield Figure(f"etlvars {line}", float("inf"), "s", YARDSTICK)


def _watched(ours, name, work, limit=None):
    progress(name)
    with peak_memory(ours.processes()) as peak:
        took = seconds(work)
    yield Figure(name, took, "s", limit)
    yield Figure(f"{name}: growth in memory", round(peak.growth), "MB", FLAT, f"peak {shown(round(peak.top), 'MB')}")


def bulk(ours, world, shape, options):
    history, trail, first = ours.folder / "history.csv", ours.folder / "audit.csv", datetime(2020, 1, 1)
    with history.open("w") as file:
        file.write("variable,value,at,actor\n")
        file.writelines(f"H{n % 100},{n},{first + timedelta(minutes=n)},nightly\n" for n in range(shape.hot))

    def export():
        audit = [*ours.installation.command, "audit", "--variable", "SALES.NOTE", "-c", "PROD", "--format", "csv"]
        with trail.open("w") as file:
            subprocess.run(audit, env=ours.installation.environment, stdout=file, check=True)

    yield from _watched(ours, f"Export {shape.hot:,} audit rows", export)
    with trail.open() as file:
        assert sum(1 for _ in file) > shape.hot * 0.99
    importing = ("import", history, "-p", "HISTORY", "-c", "DEV")
    yield from _watched(ours, f"Import {shape.hot:,} history rows", lambda: ours.command(*importing), 30)
    assert ours.api.get("projects/HISTORY/contexts/DEV/values/H0/")["version"] == shape.hot // 100


def long(ours, world, shape, options):
    """A long loop, a large copy and deep calls."""
    rows, depth = shape.entries // 2, options.depth
    copy = {"copy": f"SELECT current_date AS day FROM generate_series(1, {rows})", "source": "dw", "target": "dw"}
    calls = {f"DEEP_{n}": {"steps": [{"call": f"DEEP_{n + 1}"} if n < depth else load()]} for n in range(depth + 1)}
    loop = {"for": "N", "from": 1, "to": shape.runs, "do": [load()]}
    ours.apply(jobs={"LONG": {"steps": [loop]}, "COPY": {"steps": [copy | {"table": "loaded"}]}, **calls})
    for job, name, count in (
        ("LONG", f"A loop of {shape.runs:,} iterations", shape.runs),
        ("COPY", f"A copy of {rows:,} rows", rows),
        ("DEEP_0", f"Calls {depth} deep", 1),
    ):
        ours.loaded("TRUNCATE loaded")
        yield from _watched(ours, name, lambda job=job: ours.to_done(job=f"RACE.{job}"))
        assert ours.loaded("SELECT count(*) FROM loaded") == count


def upkeep(ours, world, shape, options):
    """The commands that read the whole database. It stops the installation, so it comes last."""
    backup = ours.folder / "backup"
    yield Figure("etlvars backup", ours.command("backup", backup), "s")
    ours.installation.stop()
    yield Figure("etlvars rotate-key", ours.command("rotate-key"), "s")
    ours.installation = Installation(ours.folder / "restored", ours.installation.command)
    yield Figure("etlvars restore-backup", ours.command("restore-backup", backup), "s")
