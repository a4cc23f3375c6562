"""Starting the runs of schedules that are due."""

import logging
from datetime import datetime
from typing import Any

from django.db import transaction

from runs import launching
from runs.daily import moves
from runs.inputs import Inputs
from runs.models import Kind, Run, Schedule, State
from runs.parameters import scheduled_parameters
from runs.scheduling import ticks
from variables import sql
from variables.access import Actor
from variables.errors import Problem
from variables.models import Route

log = logging.getLogger(__name__)

SCHEDULER = Actor.system("scheduler", Route.SCHEDULE)


def fire_due(now: datetime | None = None) -> None:
    now = now or sql.now()
    for id in Schedule.objects.filter(next_at__lte=now).order_by("next_at").values_list("pk", flat=True):
        try:
            _fire(id, now)
        except Exception:
            log.exception("Schedule %s could not fire.", id)


@transaction.atomic
def _fire(id: int, now: datetime) -> None:
    # The tick's run and the move of `next_at` commit together, under a lock that a second scheduler skips.
    due = Schedule.objects.select_for_update(skip_locked=True, no_key=True).filter(pk=id, next_at__lte=now)
    schedule = due.first()
    if schedule is None or schedule.next_at is None:
        return
    zone = schedule.context.zone
    tick = ticks.latest_tick(schedule.cron, zone, schedule.next_at, now)
    if tick and not schedule.target.deleted_at:
        schedule.fired_at, schedule.problem = tick, _start(schedule, tick)
    schedule.next_at = ticks.next_tick(schedule.cron, zone, now)
    schedule.save(update_fields=["next_at", "fired_at", "problem"])


def _start(schedule: Schedule, tick: datetime) -> str:
    """Says why the tick did not start, if it did not."""
    if waiting := schedule.runs.filter(state=State.QUEUED).first():
        return f"The tick was left out, because run {waiting.pk} was still waiting to start."
    kind = Kind.JOB if schedule.job else Kind.REFRESH
    day = schedule.day_of(tick)
    columns = {"schedule": schedule, "tick": tick, "details": {"cron": schedule.cron, "day": day}}
    try:
        frozen = launching.runnable(SCHEDULER, schedule.target, schedule.context)
        inputs = Inputs(scheduled_parameters(frozen, schedule.parameters, day))
        if earlier := moves.done_before(schedule, frozen, inputs.parameters, tick):
            return f"The tick was left out, because run {earlier} took its day before the schedule was changed."
        launching.start(
            SCHEDULER, launching.Launch(kind, schedule.target, schedule.context, frozen, inputs, columns), ""
        )
    except Problem as problem:
        _record_refusal(schedule, kind, columns, problem)
        return problem.message
    return ""


def _record_refusal(schedule: Schedule, kind: Kind, columns: dict[str, Any], problem: Problem) -> None:
    """Nobody is there to read the refusal, so it becomes a failed run, which the overview and alerts show."""
    offer = problem.details.get("offer")
    Run.objects.create(
        kind=kind,
        name=schedule.target.qualified,
        project=schedule.target.project,
        context=schedule.context,
        job=schedule.job,
        variable=schedule.variable,
        **columns,
        # For a rerun, by when the schedule may have changed. With no scenario, the names stay as written.
        inputs=Inputs(schedule.parameters).sealed(),
        actor=SCHEDULER.name,
        route=SCHEDULER.route,
        state=State.FAILED,
        finished_at=sql.now(),
        error=problem.message,
        offer=offer and {"action": offer},
    )
