"""When a mirror is read. PostgreSQL knows which pass is wanted; a Celery message only wakes a worker."""

import logging
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q

from runs import waking
from runs.models import Mirror
from runs.scheduling.ticks import next_tick
from variables import broker, sql
from variables.access import Actor
from variables.errors import Problem
from variables.types import made_storable

TASK = "runs.tasks.pass_mirror"
RESEND_AFTER = timedelta(seconds=30)

log = logging.getLogger(__name__)


def can_request(actor: Actor, mirror: Mirror) -> bool:
    return actor.can_write(mirror.project_id, mirror.context)


def request(actor: Actor, mirror: Mirror) -> Mirror:
    """Asks for a pass now. It only copies what ODI holds, so it needs no reason."""
    actor.require_write(mirror.project_id, mirror.context, None)
    now = sql.now()
    Mirror.objects.filter(pk=mirror.pk).update(requested_at=now, sent_at=now)
    mirror.refresh_from_db()
    transaction.on_commit(lambda: _wake(mirror))
    return mirror


def send_due() -> None:
    """The scheduler calls it. It also makes up for a lost message and for a worker that died."""
    now = sql.now()
    unsent = Mirror.objects.filter(_wanted(now), Q(sent_at=None) | Q(sent_at__lt=now - RESEND_AFTER))
    for mirror in unsent.select_related("context"):
        if unsent.filter(pk=mirror.pk).update(sent_at=now):
            _wake(mirror)


def carry_out(mirror_id: int) -> None:
    """Makes the pass if it is still wanted and no other worker is making it."""
    try:
        _carry_out(mirror_id)
    except (OperationalError, InterfaceError) as error:
        log.warning("A pass of mirror %s lost the database, and will be made again: %s", mirror_id, error)


def _carry_out(mirror_id: int) -> None:
    with transaction.atomic():
        if not try_lock(mirror_id):
            return
        started = sql.now()
        wanted = Mirror.objects.filter(_wanted(started), pk=mirror_id)
        if mirror := wanted.select_related("project", "context", "source__project").first():
            outcome = _outcome(mirror)
            now, row = sql.now(), Mirror.objects.filter(pk=mirror_id)
            row.update(finished_at=now, sent_at=None, next_at=next_pass(mirror, now), **outcome)
            # A request that came during the pass may be about a change that the pass missed.
            row.filter(requested_at__lte=started).update(requested_at=None)


def try_lock(mirror_id: int) -> bool:
    """Held until the transaction ends. The row itself stays free, so a request never waits for a pass."""
    return sql.try_lock("mirror", mirror_id)


def next_pass(mirror: Mirror, after: datetime) -> datetime | None:
    return next_tick(mirror.cron, mirror.context.zone, after) if mirror.cron else None


def _outcome(mirror: Mirror) -> dict[str, object]:
    from runs.mirrors.syncing import sync

    try:
        with transaction.atomic():
            summary = sync(mirror, thorough=mirror.requested_at is not None)
    except Problem as problem:
        return {"error": made_storable(problem.message)}
    except Exception:
        if transaction.get_rollback():
            raise  # The connection is gone, so no outcome can be recorded.
        log.exception("The mirror %s failed", mirror)
        return {"error": "The pass failed unexpectedly, and changed nothing. The worker's log has the cause."}
    remembered = {name: getattr(mirror, name) for name in Mirror.MEMORY}
    return {"error": "", "synced_at": sql.now(), "summary": summary, **remembered}


def _wanted(now: datetime) -> Q:
    return Q(requested_at__isnull=False) | Q(next_at__lte=now)


def _wake(mirror: Mirror) -> None:
    # Only the context's own workers may be able to reach its repository.
    broker.call(TASK, mirror.pk, mirror.context.queue or waking.DEFAULT_QUEUE)
