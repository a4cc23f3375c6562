"""What a person can do to a run: cancel it, resume it, or settle a doubt."""

from django.db import transaction

from runs import endings, launching, rights, scenarios
from runs.daily import redoing
from runs.engine.checkpoints import Checkpoint
from runs.engine.effects import DONE, REDO
from runs.engine.starting import moved_watermark
from runs.frozen import Frozen
from runs.models import ACTIVE, RESUMABLE, UNFINISHED, Kind, Run, State
from variables.access import Actor
from variables.errors import Invalid, Refused

DECISIONS = (DONE, REDO)


def actions(actor: Actor, run: Run) -> set[str]:
    """What the run's state and the actor's role allow. A resume or a rerun may yet give its reasons to refuse."""
    if not actor.can_write(run.project_id, run.context):
        return set()
    own = run.scenario_id is not None and not run.parent_id
    allowed = {
        "cancel": run.state in UNFINISHED and run.kind != Kind.MIRRORED and not stopping(run),
        "resume": own and run.state in RESUMABLE,
        "rerun": bool(run.job_id or run.variable_id) and not run.parent_id and run.state not in UNFINISHED,
        "decide": run.scenario_id is not None and run.state == State.IN_DOUBT,
    }
    return {action for action, possible in allowed.items() if possible}


@transaction.atomic
def cancel(actor: Actor, run: Run, reason: str = "") -> Run:
    """A run that a worker holds stops within a second or so. Any other stops at once."""
    actor.require_write(run.project_id, run.context, reason)
    run = endings.lock(run)
    if run.kind == Kind.MIRRORED:
        raise Refused(f"Run {run.pk} executes in ODI, and can be stopped only there.")
    if run.state == State.CANCELLED or stopping(run):
        return run
    if run.state not in UNFINISHED:
        raise Refused(f"Run {run.pk} has already {run.state}.")
    launching.record(actor, "run.cancel", run, reason)
    endings.change(run, cancelled_by=actor.name)
    days = list(run.days.filter(state__in=UNFINISHED))
    for day in days:
        _stop(endings.lock(day), actor)
    run = endings.lock(run)
    if run.state in UNFINISHED and not run.days.filter(state__in=ACTIVE).exists():
        _stop(run, actor)
    return run


def stopping(run: Run) -> bool:
    """Whether a cancel is under way, and another would add nothing."""
    untold = run.days.filter(state__in=UNFINISHED, cancelled_by="")
    return bool(run.cancelled_by) and run.active and not untold.exists()


def _stop(run: Run, actor: Actor) -> None:
    endings.change(run, cancelled_by=actor.name)
    if run.lease_until is None or run.kind == Kind.OUTSIDE:
        endings.abandon(run, State.CANCELLED, f"Cancelled by {actor.name}.")


def check_resume(actor: Actor, run: Run, confirm: bool = False) -> None:
    """Raises what `resume` would. A refusal's `offer` is "rerun" or "confirm"."""
    frozen = _frozen(actor, run, None)
    if run.parent_id:
        raise Refused(f"Run {run.pk} is one day of a backfill. Resume run {run.parent_id}.")
    if run.state == State.IN_DOUBT:
        raise Refused(f'Run {run.pk} is in doubt. Say whether its step is "done", or "redo" it.')
    if run.state not in RESUMABLE:
        raise Refused(f"Run {run.pk} is {run.state}. Only a failed or cancelled run can be resumed.")
    if run.job and run.job.deleted_at:
        raise Refused(f"{run.job.qualified} has been deleted.")
    if why := scenarios.outdated(frozen):
        raise Refused(f"The run's scenario is outdated. {' '.join(why)} Rerun it instead.", offer="rerun")
    if moved := moved_watermark(run):
        raise Refused(moved, offer="rerun")
    if not confirm:
        redoing.refuse_second_time(run, frozen)


@transaction.atomic
def resume(actor: Actor, run: Run, *, confirm: bool = False, reason: str = "") -> Run:
    _frozen(actor, run, reason)
    run = endings.lock(run)
    check_resume(actor, run, confirm)
    if run.kind == Kind.BACKFILL:
        run.iterations.filter(state__in=RESUMABLE).update(state=endings.WAITING)
        endings.change(run, failed=0)
    endings.resume(run, resuming=True)
    launching.record(actor, "run.resume", run, reason, confirmed=confirm or None)
    return run


@transaction.atomic
def decide(actor: Actor, run: Run, decision: str, reason: str = "", *, confirm: bool = False) -> Run:
    """Says whether the step that a run is in doubt about took effect. The run then goes on."""
    _frozen(actor, run, reason)
    if decision not in DECISIONS:
        raise Invalid('The decision is "done" or "redo".', field="decision")
    run = endings.lock(run)
    doubtful = _doubtful(run)
    if not confirm:
        redoing.refuse_restored(doubtful)
    point = Checkpoint.opened(doubtful.checkpoint)
    assert point.position.intent is not None
    point.position.intent |= {"outcome": decision, "decided_by": actor.name}
    # As `running`, it keeps the slots that it has held while in doubt.
    endings.requeue(doubtful, State.RUNNING, checkpoint=point.sealed(), resuming=not doubtful.parent_id)
    if doubtful.parent:
        doubtful.parent.iterations.filter(child_id=doubtful.pk).update(state=State.RUNNING, error="")
        if doubtful.parent.state == State.IN_DOUBT:
            endings.advance(doubtful.parent)
    launching.record(actor, "run.decide", doubtful, reason, decision=decision, confirmed=confirm or None)
    return endings.lock(run)


def in_doubt(run: Run) -> list[Run]:
    """The run if it is in doubt or, of a backfill, the days that are."""
    if run.kind == Kind.BACKFILL:
        return list(run.days.filter(state=State.IN_DOUBT).order_by("pk"))
    return [run] if run.state == State.IN_DOUBT else []


def _doubtful(run: Run) -> Run:
    if not (found := in_doubt(run)):
        raise Refused(f"Run {run.pk} is not in doubt.")
    if len(found) > 1:
        ids = ", ".join(str(day.pk) for day in found)
        raise Refused(f"Several days are in doubt. Decide for each of the runs {ids}.")
    return found[0]


def _frozen(actor: Actor, run: Run, reason: str | None) -> Frozen:
    """The run's scenario, if the actor may execute it."""
    actor.require_write(run.project_id, run.context, reason)
    if run.scenario is None:
        offer = {"offer": "rerun"} if run.job_id or run.variable_id else {}
        why = "was refused before it started" if run.tick else "executed elsewhere"
        raise Refused(f"Run {run.pk} {why}, so it cannot go on here.", **offer)
    frozen = Frozen.of(run.scenario)
    rights.require_run(actor, run.project_id, frozen, run.context, reason)
    return frozen
