"""What the scheduler does for runs whose worker has gone silent or whose wake-up call was lost."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import Q

from runs import endings, slots, waking
from runs.frozen import Frozen
from runs.models import ACTIVE, Run, State
from variables import broker, sql

log = logging.getLogger(__name__)

RESEND_AFTER = timedelta(seconds=3)
# Behind a backlog a message is more likely waiting than lost, and sending again would only lengthen the line.
RESEND_BEHIND_BACKLOG = timedelta(minutes=5)
BATCH = 100


def reclaim() -> None:
    now, started = sql.rows("SELECT clock_timestamp(), pg_postmaster_start_time()")[0]
    # No worker could renew its lease while the database was down.
    if now - started < timedelta(seconds=settings.LEASE_SECONDS):
        return
    for run in Run.objects.filter(state=State.RUNNING, scenario__isnull=False, lease_until__lt=now)[:BATCH]:
        try:
            _take_back(run)
        except OperationalError:
            log.warning("Run %s is locked, and will be reclaimed later.", run.pk)


@transaction.atomic
def _take_back(silent: Run) -> None:
    sql.rows("SET LOCAL lock_timeout = '200ms'")
    run = endings.lock(silent)
    if run.lease_until != silent.lease_until:
        return
    log.warning("Run %s is taken back from the silent worker %s.", run.pk, run.worker)
    # A step that succeeds sets `stalls` back to -1, so the attempt that it was in does not count.
    stalls = run.stalls + 1
    if stalls >= settings.MAX_STALLS:
        endings.abandon(run, State.FAILED, f"Its worker was lost {stalls} times in a row with no step finished.")
        return
    now = sql.now()
    endings.change(run, lease_until=None, due_at=now, sent_at=now, stalls=stalls)
    waking.wake(run)


def resend() -> None:
    now = sql.now()
    unanswered = Q(sent_at=None) | Q(sent_at__lt=now - RESEND_AFTER)
    due = Run.objects.filter(unanswered, state__in=ACTIVE, due_at__lte=now).select_related("context")
    queues = defaultdict(list)
    for run in due.only("kind", "state", "slots", "scenario", "sent_at", "context__queue").order_by("pk"):
        queues[waking.queue_of(run)].append(run)
    for queue, runs in queues.items():
        backlog = broker.backlog(queue)
        if backlog is None:
            return
        if backlog:
            runs = [run for run in runs if run.sent_at is None or now - run.sent_at > RESEND_BEHIND_BACKLOG]
        if runs and waking.send(_startable(runs)):
            _mark_sent(runs, now)


def _startable(runs: list[Run]) -> Iterator[Run]:
    """Leaves out those that wait for a slot. Once one does, so do the later runs of its scenario."""
    full: set[tuple[int, int | None]] = set()
    for run in runs:
        line = (run.context_id, run.scenario_id)
        needs_slots = run.state == State.QUEUED and run.slots
        if not needs_slots or (line not in full and run.scenario and slots.free_now(run, Frozen.of(run.scenario))):
            yield run
        else:
            full.add(line)


@transaction.atomic
def _mark_sent(runs: list[Run], now: datetime) -> None:
    rows = Run.objects.filter(pk__in=[run.pk for run in runs]).select_for_update(no_key=True, skip_locked=True)
    Run.objects.filter(pk__in=rows.values("pk")).update(sent_at=now)
