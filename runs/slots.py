"""A job's `concurrency`. A run takes the slots of its job and its callees when it starts."""

from collections import Counter

from django.db.models import Q, QuerySet

from runs import waking
from runs.frozen import Frozen
from runs.models import Run, State
from variables import sql

HOLDING = [State.RUNNING.value, State.IN_DOUBT.value]
# How many waiting runs are called when slots come free. The scheduler calls any others.
_NEXT_IN_LINE = 5


def free_for(run: Run, frozen: Frozen) -> bool:
    """Whether the run may start. Until the transaction ends, no other run in its context can."""
    if not run.slots:
        return True
    sql.rows("SELECT pg_advisory_xact_lock(hashtext('slots'), %s::int)", [run.context_id], prepare=True)
    return free_now(run, frozen)


def free_now(run: Run, frozen: Frozen) -> bool:
    # Earlier runs that still wait count too, so a job's runs start in order.
    ahead = _sharing(run).filter(Q(state__in=HOLDING) | Q(state=State.QUEUED, pk__lt=run.pk))
    taken = Counter(job for slots in ahead.values_list("slots", flat=True) for job in slots)
    return all(taken[job] < limit for job, limit in frozen.slots.items())


def hand_on(run: Run) -> None:
    """Calls the runs that have waited for this one."""
    if run.slots:
        waiting = _sharing(run).filter(state=State.QUEUED).select_related("context").order_by("pk")
        waking.wake(*waiting[:_NEXT_IN_LINE])


def _sharing(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(context_id=run.context_id, slots__overlap=run.slots).exclude(pk=run.pk)
