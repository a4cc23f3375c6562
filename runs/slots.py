"""Concurrency. A run takes the slots of its job and its callees, or of its refresh, when it starts."""

from runs import waking
from runs.frozen import Frozen
from runs.models import Kind, Run, State
from variables import sql

HOLDING = [State.RUNNING.value, State.IN_DOUBT.value]

_SHARING = "context_id = %(context)s AND slots && %(slots)s::bigint[] AND id <> %(run)s"
# Earlier runs that still wait count too, so a job's runs start in order.
_TAKEN = f"""
    SELECT slot, count(*) FROM runs_run, unnest(slots) slot
    WHERE {_SHARING} AND state IN ('running', 'in-doubt', 'queued') AND (state <> 'queued' OR id < %(run)s)
    GROUP BY slot
"""
# A few are enough, because the scheduler calls any others. `+ 0` keeps the planner off the index of all runs.
_NEXT_IN_LINE = f"SELECT id FROM runs_run WHERE {_SHARING} AND state = 'queued' ORDER BY id + 0 LIMIT 5"
_IN_DOUBT = f"SELECT id, slots FROM runs_run WHERE {_SHARING} AND state = 'in-doubt' ORDER BY id + 0"


def free_for(run: Run, frozen: Frozen) -> bool:
    """Whether the run may start. Until the transaction ends, no other run in its context can."""
    if not run.slots:
        return True
    sql.lock("slots", run.context_id)
    return free_now(run, frozen)


def free_now(run: Run, frozen: Frozen) -> bool:
    return not _full(run, frozen)


def _full(run: Run, frozen: Frozen) -> set[int]:
    taken = dict(sql.rows(_TAKEN, _sharing(run)))
    return {slot for slot, limit in frozen.slots.items() if taken.get(slot, 0) >= limit}


def blocker(run: Run) -> int | None:
    """The run in doubt that this one, or a day of it, waits for. That wait ends only when a person decides."""
    queued = run.days.filter(state=State.QUEUED).first() if run.kind == Kind.BACKFILL and run.active else run
    if not (queued and queued.state == State.QUEUED and queued.slots and queued.scenario):
        return None
    if not (doubtful := sql.rows(_IN_DOUBT, _sharing(queued))):
        return None
    full = _full(queued, Frozen.of(queued.scenario))
    return next((id for id, held in doubtful if full.intersection(held)), None)


def hand_on(run: Run) -> None:
    """Calls the runs that have waited for this one."""
    if run.slots and (waiting := sql.rows(_NEXT_IN_LINE, _sharing(run))):
        waking.wake(*Run.objects.filter(pk__in=[id for (id,) in waiting]).select_related("context").order_by("pk"))


def _sharing(run: Run) -> dict[str, object]:
    return {"context": run.context_id, "slots": run.slots, "run": run.pk}
