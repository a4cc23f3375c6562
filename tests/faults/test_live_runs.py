"""What needs real workers and no fault: cancelling, queues, parallel days and waiting over HTTP."""

import json
from urllib.request import Request, urlopen

import psutil

from runs import control, launching
from runs.daily import backfills
from runs.models import Run
from runs.scheduling import pulses
from tests.runs.workbench import counts, succeeded
from variables import projects

SLEEPING = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"


def test_a_launch_over_http_can_wait_for_its_run(bench, stack, token_of, admin):
    bench.job("steps: [{sql: INSERT INTO loaded (n) VALUES (1), source: dw}]")
    headers = {"Authorization": f"Bearer {token_of(admin)}", "Content-Type": "application/json"}
    body = json.dumps({"job": "SALES.JOB", "context": "DEV"}).encode()
    with urlopen(Request(f"{stack.url}/api/v1/runs/?wait=30", body, headers)) as reply:
        assert json.load(reply)["state"] == "succeeded"
    stack.wait(lambda: all(pulses.alive().values()))


def test_cancel_reaches_the_database_and_no_later_day_starts(bench, stack):
    run = bench.launch("""
        steps:
          - for: N
            from: 1
            to: 10
            do:
              - {sql: "INSERT INTO loaded (n) SELECT ${N} FROM pg_sleep(600 * (${N} = 3)::int)", source: dw}
    """)
    stack.wait(lambda: run.steps.filter(kind="sql", state="running", text__contains="SELECT 3").exists())
    stack.wait(lambda: bench.sql(SLEEPING))
    control.cancel(bench.admin, run)
    run = bench.finish(run)
    assert (run.state, run.error, counts(run)) == ("cancelled", "Cancelled by admin.", (10, 2, 0))
    assert (bench.sql(SLEEPING), bench.loaded("n")) == ([], ["1", "2"])


def test_cancel_ends_a_commands_whole_process_group(bench, stack, tmp_path):
    note = tmp_path / "pid"
    run = bench.launch(f"steps: [command: [sh, -c, 'sleep 600 & echo $! > {note}; wait']]")
    grandchild = psutil.Process(int(stack.wait(lambda: note.exists() and note.read_text())))
    control.cancel(bench.admin, run)
    assert bench.finish(run).state == "cancelled"
    assert not grandchild.is_running() or grandchild.status() == "zombie"


def test_a_refresh_does_not_wait_behind_jobs_that_fill_every_worker(bench, stack, define):
    job = bench.job("concurrency: 9\nsteps: [{sql: SELECT pg_sleep(600), source: dw}]")
    runs = [bench.launch(job) for _ in range(9)]
    stack.wait(lambda: bench.sql(SLEEPING))
    succeeded(bench.refresh(define("ONE", refresh_source="dw", refresh_sql="SELECT 1")))
    assert Run.objects.filter(state="queued").exists()
    for run in reversed(runs):
        control.cancel(bench.admin, run)
    assert {bench.finish(run).state for run in runs} == {"cancelled"}


def test_a_job_does_not_wait_behind_refreshes_on_a_source_that_hangs(bench, stack, define):
    hanging = {"refresh_source": "dw", "refresh_sql": "SELECT 'x' FROM pg_sleep(600)"}
    assert bench.url
    runs = [launching.refresh(bench.admin, define(f"V{n}", **hanging), bench.context) for n in range(9)]
    stack.wait(lambda: len(bench.sql(SLEEPING)) == 4)
    succeeded(bench.run("steps: [log: hello]"))
    assert Run.objects.filter(state="queued").count() == 5
    for run in reversed(runs):
        control.cancel(bench.admin, run)
    assert {bench.finish(run).state for run in runs} == {"cancelled"}


def test_a_backfill_runs_in_its_contexts_queue_with_a_cap_that_holds(bench, stack, admin, define):
    context = projects.save_context(admin, "DEV", {"queue": "warehouse"})[0]
    assert not pulses.alive()["worker for the queue warehouse"]
    worker = stack.add("worker", "--queue", "warehouse", "--workers", "4")
    stack.wait(lambda: pulses.alive()["worker for the queue warehouse"])
    define("DAY", type="date", persistence="non-persistent")
    job = bench.job('day: DAY\nsteps: [{sql: "INSERT INTO loaded (day) SELECT ${DAY} FROM pg_sleep(0.4)", source: dw}]')
    request = backfills.Request("2023-01-01", "2023-01-09", parallel=3)
    days = list(succeeded(bench.finish(backfills.backfill(admin, job, context, request))).days.all())
    at_once = [sum(other.started_at <= day.started_at < other.finished_at for other in days) for day in days]
    assert 2 <= max(at_once) <= 3
    assert {int(day.worker.rpartition(":")[2]) for day in days} <= set(worker.pids())
    assert sorted(bench.loaded()) == [f"2023-01-0{day}" for day in range(1, 10)]
