"""Ending a run, and moving a backfill on as its days end. Call these with the run's row locked."""

from dataclasses import replace
from typing import Any

from runs import slots, waking
from runs.engine.checkpoints import Checkpoint
from runs.inputs import Inputs
from runs.models import UNFINISHED, Iteration, Kind, Run, State
from variables import sql

WAITING = "waiting"
SKIPPED = "skipped"  # a step that a backfill overrides, or a day that another run has done since it was planned


def lock(run: Run) -> Run:
    """The run as it is now, locked until the transaction ends. A backfill is always locked before its days."""
    rows = Run.objects.select_for_update(no_key=True, of=["self"]).select_related("context", "project")
    if run.parent_id:
        rows.get(pk=run.parent_id)
    return rows.get(pk=run.pk)


def change(run: Run, **columns: Any) -> None:
    Run.objects.filter(pk=run.pk).update(**columns)
    for name, value in columns.items():
        setattr(run, name, value)


def end(run: Run, state: str, error: str = "", offer: dict[str, Any] | None = None, **columns: Any) -> None:
    columns |= {"finished_at": sql.now(), "lease_until": None, "due_at": None, "resuming": False}
    change(run, state=state, error=error, offer=offer, **columns)
    if run.parent_id:
        _day_ended(run)
    elif state != State.IN_DOUBT:
        slots.hand_on(run)


def abandon(run: Run, state: str, error: str, offer: dict[str, Any] | None = None, **columns: Any) -> None:
    """Ends a run with the rows that it left open, where no worker has gone back in to close them."""
    closed = {"state": state, "finished_at": sql.now()}
    run.steps.filter(state__in=slots.HOLDING).update(**closed)
    run.iterations.filter(state__in=slots.HOLDING).update(**closed)
    end(run, state, error, offer, **columns)


def resume(run: Run, **columns: Any) -> None:
    point = Checkpoint.opened(run.checkpoint)
    point.resumes += 1
    point.over = point.over and not point.failure  # A job that reached its end is not walked again.
    requeue(run, State.QUEUED, checkpoint=point.sealed(), **columns)


def requeue(run: Run, state: str, **columns: Any) -> None:
    """Sets a run that had ended going again."""
    now = sql.now()
    columns |= {"error": "", "offer": None, "finished_at": None, "cancelled_by": "", "stalls": 0}
    change(run, state=state, due_at=now, sent_at=now, **columns)
    waking.wake(run)


def advance(backfill: Run) -> None:
    """Starts as many days as `parallel` allows, or ends the backfill. No worker holds it meanwhile."""
    found = backfill.iterations.filter(state__in=[*slots.HOLDING, State.CANCELLED]).values_list("state", flat=True)
    states = [state for state in found if state != State.CANCELLED]
    troubled = backfill.failed or State.IN_DOUBT in found or State.CANCELLED in found
    if not backfill.cancelled_by and not (troubled and backfill.details["on_error"] == "stop"):
        room = max(backfill.details["parallel"] - len(states), 0)
        for day in backfill.iterations.filter(state=WAITING).order_by("number")[:room]:
            _start_day(backfill, day)
            states.append(State.RUNNING)
    if State.RUNNING in states:
        if backfill.state == State.IN_DOUBT:
            change(backfill, state=State.RUNNING, error="", finished_at=None, cancelled_by="")
        return
    if states:
        end(backfill, State.IN_DOUBT, _first_trouble(backfill, State.IN_DOUBT))
    elif backfill.succeeded == backfill.total:
        end(backfill, State.SUCCEEDED)
    elif backfill.cancelled_by:
        end(backfill, State.CANCELLED, f"Cancelled by {backfill.cancelled_by}.")
    else:
        unfinished = _first_trouble(backfill, State.FAILED) or _first_trouble(backfill, State.CANCELLED)
        end(backfill, State.FAILED, unfinished)


def _first_trouble(backfill: Run, state: str) -> str:
    day = backfill.iterations.filter(state=state).order_by("number").first()
    return f"{day.values[backfill.details['variable']]}: {day.error}" if day else ""


def _start_day(backfill: Run, day: Iteration) -> None:
    now = sql.now()
    if day.child_id:
        child = Run.objects.select_related("context").get(pk=day.child_id)
        resume(child)
    else:
        inputs = Inputs.opened(backfill.inputs)
        copied = ("name", "project_id", "context", "job_id", "scenario_id", "actor", "route", "reason")
        child = Run.objects.create(
            **{name: getattr(backfill, name) for name in copied},
            kind=Kind.DAY,
            parent=backfill,
            parameters=backfill.parameters | {key.partition(".")[2]: text for key, text in day.values.items()},
            inputs=replace(inputs, parameters=inputs.parameters | day.values).sealed(),
            details={"iteration": day.number},
            due_at=now,
            sent_at=now,
        )
        waking.wake(child)
    begun = {"state": State.RUNNING, "started_at": now, "finished_at": None, "error": "", "child_id": child.pk}
    backfill.iterations.filter(number=day.number).update(**begun)


def _day_ended(day: Run) -> None:
    backfill = Run.objects.select_related("context").get(days=day)
    outcome = {"state": day.state, "finished_at": day.finished_at, "error": day.error}
    backfill.iterations.filter(number=day.details["iteration"]).update(**outcome)
    change(
        backfill,
        succeeded=backfill.succeeded + (day.state == State.SUCCEEDED),
        failed=backfill.failed + (day.state == State.FAILED),
    )
    if backfill.state in UNFINISHED:
        advance(backfill)
