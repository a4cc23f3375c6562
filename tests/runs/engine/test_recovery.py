"""Slots, claims and reclaims, one move at a time. tests/faults does the same to real workers."""

import threading
from contextlib import closing, nullcontext
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from runs import control, launching, recovery, sources
from runs.databases.errors import OutcomeUnknown
from runs.engine import connections, execution
from runs.engine.checkpoints import Checkpoint
from runs.engine.connections import Connections
from runs.engine.lease import Lease
from runs.models import Run
from runs.scheduling import duties
from tests.runs.workbench import logged, succeeded
from variables.errors import Refused

DOUBTFUL = """
    steps:
      - sql: ["INSERT INTO loaded (n) VALUES (1)", "SELECT checked('2000-01-01')"]
        source: dw
        autocommit: true
      - log: after
"""


@pytest.fixture
def doubtful(bench):
    bench.sql("INSERT INTO broken_days VALUES ('2000-01-01')")
    run = bench.run(bench.job(DOUBTFUL, "DOUBTFUL"))
    bench.sql("DELETE FROM broken_days")
    assert run.state == "in-doubt"
    return run


def test_a_message_delivered_twice_executes_once(bench):
    run = bench.launch("steps: [{sql: INSERT INTO loaded (n) VALUES (1), source: dw}]")
    for id in (run.pk, run.pk, run.pk + 1):
        execution.execute(id)
    assert (bench.loaded("n"), Run.objects.get().attempt) == (["1"], 1)


@pytest.mark.parametrize(("decision", "rows"), [("done", 1), ("redo", 2)])
def test_a_person_settles_a_doubt(bench, doubtful, decision, rows):
    with pytest.raises(Refused, match="in doubt"):
        bench.resume(doubtful)
    run = succeeded(bench.finish(control.decide(bench.admin, doubtful, decision)))
    assert (len(bench.loaded()), logged(run)) == (rows, ["after"])
    with pytest.raises(Refused, match="not in doubt"):
        control.decide(bench.admin, run, decision)


def test_several_statements_in_one_text_leave_a_doubt_too(bench, tmp_path):
    bench.source("lite", f"sqlite:///{tmp_path}/lite.db")
    run = bench.run("steps: [{sql: CREATE TABLE t (n); SELECT nothing, source: lite, autocommit: true}]")
    assert run.state == "in-doubt"


@pytest.mark.parametrize(("engine", "state", "rows"), [("MyISAM", "in-doubt", 1), ("InnoDB", "failed", 0)])
def test_a_lost_connection_is_retried_only_where_it_rolls_back(bench, mariadb, engine, state, rows):
    url = mariadb(f"CREATE TABLE t (n int) ENGINE = {engine}")
    bench.source("maria", url)
    run = bench.run('steps: [{sql: ["INSERT INTO `t` VALUES (1)", KILL CONNECTION_ID()], source: maria, retries: 1}]')
    with sources.open_url(url) as connection:
        assert (run.state, connection.value("SELECT COUNT(*) FROM t")) == (state, rows)


@pytest.mark.parametrize(("sql", "state"), [("INSERT INTO t VALUES (1)", "succeeded"), ("SELECT x FROM t", "failed")])
def test_a_step_on_myisam_whose_end_is_known_leaves_no_doubt(bench, mariadb, sql, state):
    bench.source("maria", mariadb("CREATE TABLE t (n int) ENGINE = MyISAM"))
    assert bench.run(f'steps: [{{sql: ["SELECT 1", "{sql}"], source: maria}}]').state == state


def test_a_run_that_a_cancel_left_in_doubt_can_be_cancelled_again(bench, doubtful):
    Run.objects.update(cancelled_by="admin")
    doubtful.refresh_from_db()
    assert control.actions(bench.admin, doubtful) == {"cancel", "decide"}
    assert control.cancel(bench.admin, doubtful).state == "cancelled"


def test_cancelling_and_resuming_does_not_get_round_a_doubt(bench, doubtful):
    assert control.cancel(bench.admin, doubtful).state == "cancelled"
    assert (bench.resume(doubtful).state, len(bench.loaded())) == ("in-doubt", 1)


@pytest.mark.parametrize("decided", [False, True])
def test_a_source_that_is_down_does_not_pass_a_doubt_to_the_next_step(bench, decided):
    bench.sql("INSERT INTO broken_days VALUES ('2000-01-01')")
    run = bench.run("""
        steps:
          - sql: ["SELECT 1", "SELECT checked('2000-01-01')"]
            source: dw
            autocommit: true
            on_failure: [command: [echo, handler]]
          - command: [echo, next]
    """)
    bench.source("dw", bench.url + "_gone")
    if decided:
        succeeded(bench.finish(control.decide(bench.admin, run, "done")))
    else:
        assert bench.resume(control.cancel(bench.admin, run)).state == "in-doubt"
    assert list(run.steps.filter(kind="command").values_list("message", flat=True)) == ["next"] * decided


def test_a_run_in_doubt_holds_its_slot_against_its_job_and_its_callers(bench, doubtful):
    waiting = [bench.run(doubtful.job), bench.run("steps: [call: DOUBTFUL]")]
    assert [run.state for run in waiting] == ["queued", "queued"]
    succeeded(bench.run(bench.job("steps: [log: free]", "OTHER")))
    control.cancel(bench.admin, doubtful)
    first, second = (succeeded(bench.finish(run)) for run in waiting)
    assert first.finished_at <= second.started_at


def test_a_refresh_waits_for_an_earlier_one_of_the_same_variable(bench, define):
    assert bench.url
    blocked, other = (define(name, refresh_source="dw", refresh_sql="SELECT 'x'") for name in ("BLOCKED", "OTHER"))
    held = launching.refresh(bench.admin, blocked, bench.context)
    Run.objects.update(state="running", due_at=None)
    runs = [bench.finish(launching.refresh(bench.admin, each, bench.context)) for each in (blocked, other)]
    assert [run.state for run in runs] == ["queued", "succeeded"]
    control.cancel(bench.admin, held)
    succeeded(bench.finish(runs[0]))


def test_concurrency_allows_that_many_at_once(bench):
    job = bench.job("concurrency: 2\nsteps: [sleep: 1 hour]")
    assert [bench.run(job).state for _ in range(3)] == ["running", "running", "queued"]


def test_a_run_that_keeps_killing_its_worker_is_given_up(bench, settings, monkeypatch):
    settings.LEASE_SECONDS = 0
    monkeypatch.setattr(execution, "_attempt", lambda lease: None)
    run = bench.launch("steps: [log: never]")
    for _ in range(settings.MAX_STALLS):
        assert bench.finish(run).state == "running"
        recovery.reclaim()
    assert "lost 5 times in a row" in bench.finish(run).error


@pytest.mark.parametrize("restored", [False, True])
def test_only_its_own_installation_ends_the_session_of_an_attempt(bench, monkeypatch, restored):
    run = bench.launch("steps: [{sql: SELECT 1, source: dw}]")
    first, second = (Connections(Run.objects.get(pk=run.pk), Checkpoint()) for _ in range(2))
    first._run.attempt, second._run.attempt = 1, 2
    with closing(first), closing(second):
        session = first.get("SALES", "dw")
        transaction = first.signed(session.execute(["INSERT INTO orders VALUES (1)"]).transaction)
        if restored:  # into another database of the same server
            elsewhere = connections._INSTALLATION.replace("current_database()", "'template1'")
            monkeypatch.setattr(connections, "_INSTALLATION", elsewhere)
        monkeypatch.setattr("runs.databases.postgresql._OUTCOME_SECONDS", 0.3 if restored else 10)
        second.get("SALES", "dw")
        assert second.outcome("SALES", "dw", transaction) == ("unknown" if restored else "aborted")
        with nullcontext() if restored else pytest.raises(OutcomeUnknown):
            session.commit()


def test_a_live_lease_is_left_alone(bench, settings):
    settings.LEASE_SECONDS = 0
    run = bench.launch("steps: [log: x]")
    Run.objects.update(state="running", due_at=None, lease_until=timezone.now() + timedelta(minutes=1))
    recovery.reclaim()
    assert bench.finish(run).due_at is None


def test_a_lease_is_renewed_while_a_cancel_waits_for_a_silent_source():
    interrupting, renewed = threading.Event(), threading.Event()

    def renew():
        if interrupting.is_set():
            renewed.set()

    def interrupt():
        interrupting.set()
        renewed.wait(10)

    with Lease(Run(cancelled_by="admin")).beating(renew, interrupt):
        assert renewed.wait(5)


def test_a_failing_duty_does_not_stop_the_others(monkeypatch, caplog):
    monkeypatch.setattr(connection, "close", lambda: None)
    stop, done = threading.Event(), []

    def broken():
        raise ValueError("no")

    def steady():
        done.append(1)
        if len(done) == 3:
            stop.set()

    duties.repeat([(broken, 0), (steady, 0)], stop)
    assert len(done) == 3
    assert "broken failed" in caplog.text
