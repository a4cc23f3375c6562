"""Which days a daily job's schedules load in a context, and with which parameters."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Max

from runs import launching, ticks
from runs.frozen import Frozen
from runs.models import DayOutcome, Job, Schedule
from variables import sql
from variables.errors import Invalid
from variables.models import Context


@dataclass(frozen=True)
class Expectation:
    schedule: Schedule
    # From a tick's date to its day. None while that is unknown.
    offset: timedelta | None
    # The day of the tick that fires next.
    next_day: date | None

    def covers(self, day: date) -> bool:
        """Whether a tick, past or to come, is for this day."""
        schedule = self.schedule
        with suppress(OverflowError):
            return self.offset is not None and ticks.fires_on(schedule.cron, day - self.offset)
        return False


def of(job: Job, context: Context) -> list[Expectation]:
    return [_expectation(each) for each in job.schedules.filter(context=context).select_related("context")]


def _expectation(schedule: Schedule) -> Expectation:
    offset, due = _offset(schedule), schedule.next_at
    if offset is None or due is None:
        return Expectation(schedule, offset, None)
    # Of the ticks that are overdue, only the latest will fire.
    due = ticks.latest_tick(schedule.cron, schedule.context.zone, due, sql.now()) or due
    return Expectation(schedule, offset, schedule.date_of(due) + offset)


def _offset(schedule: Schedule) -> timedelta | None:
    if schedule.day_offset is not None:
        return timedelta(days=schedule.day_offset)
    # The job picks its own day, and is taken to do as it did last time.
    for id, tick in schedule.runs.order_by("-tick").values_list("pk", "tick")[:2]:
        days = DayOutcome.objects.filter(job=schedule.job, context_id=schedule.context_id, run_id=id)
        if tick and (day := days.aggregate(day=Max("day"))["day"]):
            offset: timedelta = day - schedule.date_of(tick)
            return offset
    return None


def is_awaited(expected: list[Expectation], day: date) -> bool:
    """Whether a tick will load the day, and none should have yet."""
    active = [(each, day >= each.next_day) for each in expected if each.next_day]
    if not any(ahead and each.covers(day) for each, ahead in active):
        return False
    return not any(not ahead and each.covers(day) for each, ahead in active)


def parameters_of(expectation: Expectation, frozen: Frozen) -> dict[str, str]:
    """What it passes beside the day, by key. A release may lack some, and then it passes nothing."""
    with suppress(Invalid):
        given = launching.checked_parameters(frozen, expectation.schedule.parameters)
        return {key: text for key, text in given.items() if key != frozen.day}
    return {}


def by_variant(expected: list[Expectation], frozen: Frozen) -> dict[str, list[Expectation]]:
    found = defaultdict(list)
    for each in expected:
        found[frozen.variant(frozen.job(frozen.root), parameters_of(each, frozen))].append(each)
    return dict(found)
