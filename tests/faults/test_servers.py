"""Redis and PostgreSQL restart, and messages and schedulers come in pairs."""

import os
import re
import socket
from datetime import timedelta

import psutil
import psycopg
import redis
from django.db import connection
from django.utils import timezone

from runs import control, waking
from runs.models import Run, Schedule
from runs.scheduling import pulses
from tests.harness.homes import free_port
from tests.harness.relays import Relay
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
    assert "redelivered" not in stack.worker.output()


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


def test_our_own_database_is_given_up_after_a_minute_of_silence(db):
    given = connection.get_connection_params()
    with (
        Relay(f"{connection.connection.info.host}/.s.PGSQL.{connection.connection.info.port}") as relay,
        psycopg.connect(**given | {"host": "127.0.0.1", "port": relay.port}) as database,
        socket.socket(fileno=os.dup(database.fileno())) as line,
    ):
        assert line.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) == 60_000


def test_a_worker_outlasts_a_failover_of_redis(bench, stack):
    with redis.Redis.from_url(stack.environment["REDIS_URL"]) as broker:
        broker.replicaof("127.0.0.1", free_port())
        try:
            stack.wait(lambda: re.search("UNBLOCKED|read only", stack.worker.output()))
        finally:
            broker.replicaof("NO", "ONE")
    succeeded(bench.run("steps: [log: woken]"))


def test_a_worker_that_loses_one_of_its_consumers_goes_on_with_its_runs_and_takes_new_ones(bench, stack):
    long = bench.launch("steps: [{sql: SELECT pg_sleep(600), source: dw}]")
    consumer = psutil.Process(bench.process_of(long)).parent()
    (other,) = set(consumer.parent().children()) - {consumer}
    other.kill()
    stack.wait(lambda: "starts again" in stack.worker.output())
    succeeded(bench.run(bench.job("steps: [log: woken]", "OTHER")))
    long = bench.finish(control.cancel(bench.admin, long))
    assert (long.state, long.attempt) == ("cancelled", 1)


def test_a_stopping_worker_finishes_its_run_and_no_longer_counts_as_alive(bench, stack):
    with psycopg.connect(bench.url) as blocker:
        blocker.execute("LOCK TABLE loaded")
        run = bench.count_to(3)
        bench.process_of(run)
        stack.wait(lambda: pulses.alive()["worker"])
        stack.worker.child.process.terminate()
        stack.wait(lambda: not pulses.alive()["worker"])
    assert (succeeded(bench.finish(run)).attempt, bench.counted_once_to(3)) == (1, True)
    stack.wait(lambda: not stack.worker.child.running)


def test_a_worker_stops_when_told_while_it_replaces_a_consumer(bench, stack):
    psutil.Process(stack.worker.child.process.pid).children()[0].kill()
    stack.wait(lambda: "starts again" in stack.worker.output())
    stack.worker.child.process.terminate()
    stack.wait(lambda: not stack.worker.child.running)
