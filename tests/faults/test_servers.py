"""Redis and PostgreSQL restart, and messages and schedulers come in pairs."""

from datetime import timedelta

from django.utils import timezone

from runs import control, waking
from runs.models import Run, Schedule
from tests.runs.workbench import succeeded


def test_a_message_delivered_many_times_executes_once(bench):
    run = bench.count_to(50, pause=0.01)
    assert waking.send([run] * 10)
    assert succeeded(bench.finish(run)).attempt == 1
    assert bench.counted_once_to(50)


def test_two_schedulers_fire_a_tick_once(bench, stack):
    stack.add("scheduler")
    for number in range(10):
        bench.job('schedules: [{context: DEV, cron: "0 0 1 1 *"}]\nsteps: [log: tick]', f"JOB{number}")
    Schedule.objects.update(next_at=timezone.now() - timedelta(days=800))
    stack.wait(lambda: Run.objects.filter(state="succeeded").count() >= 10)
    assert sorted(Run.objects.values_list("name", flat=True)) == [f"SALES.JOB{number}" for number in range(10)]


def test_runs_start_after_redis_has_lost_their_messages(bench, stack):
    job = bench.job("concurrency: 2\nsteps: [log: woken]")
    stack.worker.pause()
    stack.redis.restart()  # Ends the worker's pending read, which would take the message.
    dropped = bench.launch(job)
    stack.redis.kill()
    unsent = bench.launch(job)
    stack.redis.start()
    stack.worker.resume()
    for run in (dropped, unsent):
        succeeded(bench.finish(run))


def test_a_loop_repeats_nothing_when_postgresql_crashes_under_it(bench, stack):
    run = bench.count_to(300, pause=0.01, retries=6)
    bench.wait_for_rows(20)
    stack.postgres.restart()
    run = bench.finish(run)
    if run.state == "in-doubt":
        # The crash fell on a commit, and a target that has crashed cannot say what became of it.
        committed = len(bench.loaded()) > run.succeeded
        run = bench.finish(control.decide(bench.admin, run, "done" if committed else "redo"))
    succeeded(run)
    assert bench.counted_once_to(300)
