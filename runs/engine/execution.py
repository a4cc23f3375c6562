"""One attempt at a run: claim it, play it, and record how it ended."""

import logging
import traceback
from datetime import timedelta

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, connection, transaction

from runs import endings, scrubbing, slots
from runs.daily import backfills
from runs.engine import storing
from runs.engine.checkpoints import Checkpoint
from runs.engine.connections import Connections
from runs.engine.interpreter import Interpreter, Setup
from runs.engine.journal import Journal
from runs.engine.lease import Lease, limit_idling
from runs.engine.memory import TO_STORE
from runs.engine.starting import Start
from runs.engine.steps import PERFORMERS
from runs.engine.steps.calls import execute_job
from runs.engine.stops import Cancelled, Failed, LeaseLost, Parked, Stop
from runs.frozen import Frozen
from runs.inputs import Inputs
from runs.models import Batch, Kind, Run, State
from runs.scheduling import pulses
from variables import sql
from variables.errors import Problem
from variables.masking import Masker
from variables.reading import Origin

log = logging.getLogger(__name__)

# Our own database has gone away, or has ended the session of a worker that froze.
CUT_OFF = (OperationalError, InterfaceError, InternalError)

_CLAIM = """
    UPDATE runs_run SET state = 'running', attempt = attempt + 1, worker = %s, due_at = NULL,
        stalls = greatest(stalls, 0), started_at = coalesce(started_at, clock_timestamp()),
        lease_until = clock_timestamp() + make_interval(secs => %s)
    WHERE id = %s AND state = %s AND due_at <= clock_timestamp()
    RETURNING attempt, cancelled_by, resuming, fingerprint, checkpoint
"""


def execute(run_id: int) -> None:
    """Does nothing unless the run is due and this worker wins it, so a message may come twice."""
    try:
        if run := _claim(run_id):
            _attempt(Lease(run))
    except LeaseLost:
        log.warning("Run %s is no longer this worker's.", run_id)
    except CUT_OFF as error:
        log.warning("Run %s is left for the scheduler to recover: %s", run_id, type(error).__name__)
        connection.close()


def _claim(run_id: int) -> Run | None:
    run = Run.objects.filter(pk=run_id, due_at__isnull=False).select_related("context", "scenario").first()
    if run is None or run.scenario is None:
        return None
    with transaction.atomic():
        limit_idling()
        if run.state == State.QUEUED and not slots.free_for(run, Frozen.of(run.scenario)):
            return None
        claimed = sql.rows(_CLAIM, [pulses.process_name(), settings.LEASE_SECONDS, run.pk, run.state], prepare=True)
    if not claimed:
        return None
    run.attempt, run.cancelled_by, run.resuming, run.fingerprint, run.checkpoint = claimed[0]
    run.state = State.RUNNING
    return run


def _attempt(lease: Lease) -> None:
    lease.crash_point("after-claim")
    try:
        setup = _prepare(lease)
    except (Stop, Problem) as refusal:
        with lease.fenced():
            endings.abandon(lease.run, State.FAILED, refusal.message, getattr(refusal, "offer", None))
        return
    if lease.run.kind == Kind.BACKFILL:
        with lease.fenced():
            backfill = endings.lock(lease.run)
            endings.change(backfill, lease_until=None)
            backfills.leave_out_done(backfill, setup.frozen, setup.inputs)
            endings.advance(backfill)
        return
    with lease.beating(setup.journal.renew, setup.connections.cancel):
        stop = _outcome(setup)
        setup.journal.write()
    lease.crash_point("before-ending")
    with lease.fenced():
        _conclude(setup, stop)
        lease.crash_point("while-ending")


def _prepare(lease: Lease) -> Setup:
    run = lease.run
    assert run.scenario is not None
    frozen, inputs, point = Frozen.of(run.scenario), Inputs.opened(run.inputs), Checkpoint.opened(run.checkpoint)
    start = Start(run, frozen, inputs)
    if not run.parent_id and (run.resuming or not run.fingerprint):
        with lease.fenced():
            if run.fingerprint:
                start.read_again({*point.position.scopes[TO_STORE], *point.assigned_aside})
            endings.change(run, resuming=False, fingerprint=run.fingerprint or start.read())
    values = start.values()
    defaults = [each.default for each in start.definitions.values() if each.secret]
    mask = Masker([*(value.text for value in values.values() if value.secret), *defaults])
    stored = {key for key, row in start.rows.items() if row.reading["origin"] == Origin.STORED}
    journal = Journal(lease, point, mask)
    connections = Connections(run, point)
    return Setup(lease, frozen, inputs, start.definitions, values, stored, point, journal, connections, mask)


def _outcome(setup: Setup) -> Stop | None:
    """Notes that the job is over, so that a takeover from here on only records the run's end."""
    point = setup.checkpoint
    if point.over:
        return Failed(*point.failure) if point.failure else None
    stop = _walk_job(setup)
    point.failure = (setup.journal.shown(stop.message), stop.offer) if isinstance(stop, Failed) else None
    point.over = stop is None or isinstance(stop, Failed)
    return stop


def _walk_job(setup: Setup) -> Stop | None:
    try:
        interpreter = Interpreter(setup, PERFORMERS)
        execute_job(interpreter, interpreter.job)
    except Stop as stop:
        return stop
    except (LeaseLost, *CUT_OFF):
        raise
    except Exception as error:
        # Logged as masked text, because the exception may quote a secret.
        log.error("Run %s met a fault.\n%s", setup.lease.run.pk, setup.mask(traceback.format_exc()))
        return Failed(f"etlvars met a fault of its own ({type(error).__name__}). The worker's log tells more.")
    finally:
        setup.connections.close()
    return None


def _conclude(setup: Setup, stop: Stop | None) -> None:
    run, point = setup.lease.run, setup.checkpoint
    if isinstance(stop, Parked):
        wait = timedelta(seconds=0 if run.cancelled_by else stop.seconds)
        endings.change(run, lease_until=None, sent_at=None, due_at=sql.now() + wait)
    elif stop:
        storing.conclude(setup, succeeded=False)
        # A cancel may stop an attempt on its way back to the steps that an earlier one left open.
        end = endings.abandon if isinstance(stop, Cancelled) else endings.end
        end(run, stop.state, setup.journal.shown(stop.message), stop.offer, checkpoint=point.sealed())
    else:
        notes = storing.conclude(setup, succeeded=True)
        if point.iterations:
            Batch.objects.filter(run=run).delete()
        kept = Checkpoint(refreshed=point.refreshed).sealed()
        endings.end(run, State.SUCCEEDED, notes=notes, checkpoint=kept, succeeded=point.total, failed=0)
    scrubbing.catch_up(run, setup.frozen, setup.definitions, setup.start)
