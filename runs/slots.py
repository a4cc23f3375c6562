"""Concurrency. A run takes the slots of its job and its callees, or of its refresh and its source, when it starts."""

import zlib

from runs import waking
from runs.frozen import Frozen
from runs.models import Kind, Run, State
from variables import sql

HOLDING = [State.RUNNING.value, State.IN_DOUBT.value]
# Fewer than a worker's processes, so that a source that hangs cannot hold them all.
REFRESHES_ON_A_SOURCE = 3
# A job's slot is its id, and a variable's is its id made negative. Those of sources lie below both.
_SOURCES = -(2**62)

_SHARING = "context_id = %(context)s AND slots && %(slots)s::bigint[] AND id <> %(run)s"
# Earlier runs that still wait count too, so a job's runs start in order. A source's need not.
_TAKEN = """
    SELECT slot, count(*) FROM runs_run, unnest(slots) slot
    WHERE context_id = %(context)s AND id <> %(run)s AND (
        state IN ('running', 'in-doubt') AND slots && %(slots)s::bigint[]
        OR state = 'queued' AND id < %(run)s AND slots && %(in_order)s::bigint[]
    )
    GROUP BY slot
"""
# A few are enough, because the scheduler calls any others. `+ 0` keeps the planner off the index of all runs.
_NEXT_IN_LINE = f"SELECT id FROM runs_run WHERE {_SHARING} AND state = 'queued' ORDER BY id + 0 LIMIT %(few)s"
_IN_DOUBT = f"SELECT id, slots FROM runs_run WHERE {_SHARING} AND state = 'in-doubt' ORDER BY id + 0"


def limits(frozen: Frozen) -> dict[int, int]:
    """The slots that a run of it takes, each with the number of runs that may hold it."""
    if frozen.job_ids[frozen.root] is None and frozen.root in frozen.variable_ids:
        sources = {_SOURCES - zlib.crc32(".".join(each).encode()): REFRESHES_ON_A_SOURCE for each in frozen.sources}
        return {-frozen.variable_ids[frozen.root]: 1} | sources
    return {id: frozen.jobs[key].concurrency for key, id in frozen.job_ids.items() if id is not None}


def free_for(run: Run, frozen: Frozen) -> bool:
    """Whether the run may start. Until the transaction ends, no other run in its context can."""
    if not run.slots:
        return True
    sql.lock("slots", run.context_id)
    return not full_for(run, frozen)


def full_for(run: Run, frozen: Frozen) -> set[int]:
    taken = dict(sql.rows(_TAKEN, _sharing(run) | {"in_order": [slot for slot in run.slots if slot > _SOURCES]}))
    return {slot for slot, limit in limits(frozen).items() if taken.get(slot, 0) >= limit}


def blocker(run: Run) -> int | None:
    """The run in doubt that this one, or a day of it, waits for. That wait ends only when a person decides."""
    queued = run.days.filter(state=State.QUEUED).first() if run.kind == Kind.BACKFILL and run.active else run
    if not (queued and queued.state == State.QUEUED and queued.slots and queued.scenario):
        return None
    if not (doubtful := sql.rows(_IN_DOUBT, _sharing(queued))):
        return None
    full = full_for(queued, Frozen.of(queued.scenario))
    return next((id for id, held in doubtful if full.intersection(held)), None)


def hand_on(run: Run) -> None:
    """Calls the runs that have waited for this one."""
    few = 2 if run.kind == Kind.REFRESH else 5  # A call in vain costs much beside a refresh.
    if run.slots and (waiting := sql.rows(_NEXT_IN_LINE, _sharing(run) | {"few": few})):
        waking.wake(*Run.objects.filter(pk__in=[id for (id,) in waiting]).select_related("context").order_by("pk"))


def _sharing(run: Run) -> dict[str, object]:
    return {"context": run.context_id, "slots": run.slots, "run": run.pk}
