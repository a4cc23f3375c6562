"""Workers that die or freeze."""

import os
import random
import signal
import sqlite3

import psutil

from runs import control
from runs.models import Run
from tests.runs.workbench import counts, succeeded

FIVE = """
    steps:
      - for: N
        from: 1
        to: 5
        do:
          - {sql: "INSERT INTO loaded (n, note) VALUES (${N}, '%s')", source: %s, repeatable: %s}
          - increment: %s
"""
POINTS = {
    "after-claim": 1,
    "before-intent": 3,
    "after-intent": 3,
    "after-commit": 3,
    "before-ending": 1,
    "while-ending": 1,
}


def five(bench, define, name, source="dw", repeatable=False):
    variable = define(name, type="numeric", default="0")
    return variable, bench.launch(bench.job(FIVE % (name, source, repeatable, name), name))


def rows_of(bench, name):
    return bench.sql("SELECT n FROM loaded WHERE note = %s ORDER BY id", name)


def test_a_worker_killed_at_any_named_point_loses_and_repeats_nothing(bench, define, read, dev):
    names = {point: point.replace("-", "_") for point in POINTS}
    bench.shorten_leases(*(f"SALES.{names[point]}:{point}:{count}:KILL" for point, count in POINTS.items()))
    launched = {name: five(bench, define, name) for name in names.values()}
    for name, (variable, run) in launched.items():
        run = succeeded(bench.finish(run))
        assert run.attempt > 1, name
        assert (rows_of(bench, name), counts(run)) == (list("12345"), (5, 5, 0)), name
        assert (read(variable, dev).value, variable.entries.count()) == ("5", 1), name
        assert list(run.steps.values_list("state", flat=True)) == ["succeeded"] * 11, name


def test_a_step_that_has_failed_is_not_repeated_by_a_takeover(bench):
    bench.shorten_leases("SALES.JOB:before-ending:1:KILL")
    bench.sql("CREATE SEQUENCE tries")
    run = bench.run("steps: [{sql: SELECT 1 / (nextval('tries') - 1), source: dw, autocommit: true}]")
    assert (run.state, run.attempt, bench.sql("SELECT last_value FROM tries")) == ("failed", 2, ["1"])
    assert "division by zero" in run.error
    succeeded(bench.resume(run))


def test_a_target_that_cannot_be_asked_leaves_the_run_in_doubt(bench, define, tmp_path):
    bench.shorten_leases(
        "SALES.DONE:after-commit:3:KILL",
        "SALES.REDO:after-intent:3:KILL",
        "SALES.AGAIN:after-commit:3:KILL",
        "SALES.COMMAND:after-commit:1:KILL",
    )
    target = sqlite3.connect(tmp_path / "dw.db")
    target.execute("CREATE TABLE loaded (n integer, note text)")
    bench.source("lite", f"sqlite:///{tmp_path}/dw.db")
    runs = {name: five(bench, define, name, "lite", name == "AGAIN")[1] for name in ("DONE", "REDO", "AGAIN")}
    command = bench.launch(bench.job("steps: [command: [echo]]", "COMMAND"))
    for name in ("DONE", "REDO"):
        assert bench.finish(runs[name]).state == "in-doubt"
        control.decide(bench.admin, runs[name], name.lower())
    for name, expected in {"DONE": "12345", "REDO": "12345", "AGAIN": "123345"}.items():
        succeeded(bench.finish(runs[name]))
        assert "".join(str(n) for (n,) in target.execute("SELECT n FROM loaded WHERE note = ?", [name])) == expected
    assert bench.finish(command).state == "in-doubt"
    target.close()


def test_a_command_in_doubt_has_ended_with_its_worker(bench, stack, tmp_path):
    bench.shorten_leases()
    run = bench.launch(f"steps: [command: [sh, -c, 'echo $$ > {tmp_path}/pid; exec sleep 600']]")
    stack.wait(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
    command = psutil.Process(int((tmp_path / "pid").read_text()))
    worker = bench.process_of(run)
    os.kill(worker, signal.SIGKILL)
    run = bench.finish(run)
    assert (run.state, f":{worker} was lost" in run.error) == ("in-doubt", True)
    assert not command.is_running() or command.status() == psutil.STATUS_ZOMBIE


def test_a_worker_frozen_past_its_lease_is_displaced_and_can_write_nothing(bench, stack, define):
    points = {"EARLY": "before-intent:3", "LATE": "after-intent:3", "ENDING": "while-ending:1"}
    bench.shorten_leases(*(f"SALES.{name}:{point}:STOP" for name, point in points.items()))
    # The sleeper's uncommitted row blocks its successor's until its session is ended.
    bench.sql("CREATE UNIQUE INDEX ON loaded (note, n)")
    for name in points:
        variable, run = five(bench, define, name)
        before = Run.objects.values().get(pk=succeeded(bench.finish(run)).pk)
        [sleeper] = [each for each in map(psutil.Process, stack.worker.pids()) if each.status() == "stopped"]
        sleeper.resume()
        stack.wait(lambda run=run: f"Run {run.pk} is " in stack.worker.output())
        assert Run.objects.values().get(pk=run.pk) == before
        assert (rows_of(bench, name), variable.entries.count()) == (list("12345"), 1)


def test_a_loop_survives_more_random_kills_than_the_cap_allows_without_progress(bench, settings):
    bench.shorten_leases()
    chance, kills = random.Random(7), settings.MAX_STALLS + 1
    run = bench.count_to(600, pause=0.01)
    for _ in range(kills):
        pid = bench.process_of(run)
        bench.wait_for_rows(len(bench.loaded()) + chance.randint(3, 20))
        os.kill(pid, signal.SIGKILL)
        bench.stack.wait(lambda pid=pid: bench.process_of(run) != pid)
    run = succeeded(bench.finish(run))
    assert run.attempt > kills
    assert bench.counted_once_to(600)
    assert counts(run) == (600, 600, 0)
