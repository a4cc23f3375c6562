"""Which days a daily job's schedules load in a context, and with which parameters."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Q

from runs.frozen import Frozen
from runs.models import DayOutcome, Job, Schedule
from runs.parameters import checked_parameters
from runs.scheduling import ticks
from variables import sql
from variables.errors import Invalid
from variables.models import Context

_NIGHTS, _OUTCOMES = 5, 120
_LONGEST_LAG = timedelta(days=366)


@dataclass(frozen=True)
class Expectation:
    schedule: Schedule
    # From a tick's date to its day.
    offset: timedelta
    # The day of the tick that fires next.
    next_day: date | None

    def covers(self, day: date) -> bool:
        """Whether a tick, past or to come, is for this day."""
        with suppress(OverflowError):
            return ticks.fires_on(self.schedule.cron, day - self.offset)
        return False


def of(job: Job, context: Context) -> list[Expectation]:
    return [_expectation(each) for each in job.schedules.filter(context=context).select_related("context")]


def _expectation(schedule: Schedule) -> Expectation:
    offset, due = _offset(schedule), schedule.next_at
    if due is None:
        return Expectation(schedule, offset, None)
    # Of the ticks that are overdue, only the latest will fire.
    due = ticks.latest_tick(schedule.cron, schedule.context.zone, due, sql.now()) or due
    return Expectation(schedule, offset, schedule.date_of(due) + offset)


def _offset(schedule: Schedule) -> timedelta:
    """A job that picks its own day is taken to do as on most of its last few nights, or else to load yesterday."""
    if schedule.day_offset is not None:
        return timedelta(days=schedule.day_offset)
    # Editing a schedule replaces it, which leaves its runs with none.
    ticked = Q(run__schedule=schedule) | Q(run__schedule=None, run__tick__isnull=False)
    rows = DayOutcome.objects.filter(ticked, job=schedule.job, context_id=schedule.context_id)
    days: dict[date, date] = {}
    for tick, day in rows.order_by("-day", "-run_id").values_list("run__tick", "day")[:_OUTCOMES]:
        assert tick is not None
        days.setdefault(schedule.date_of(tick), day)
    lags = [day - night for night, day in days.items()][:_NIGHTS]
    usual = (lag for lag in lags if 2 * lags.count(lag) > len(lags) and abs(lag) <= _LONGEST_LAG)
    return next(usual, timedelta(days=-1))


def is_awaited(expected: list[Expectation], day: date) -> bool:
    """Whether a tick will load the day, and none should have yet."""
    active = [(each, day >= each.next_day) for each in expected if each.next_day]
    if not any(ahead and each.covers(day) for each, ahead in active):
        return False
    return not any(not ahead and each.covers(day) for each, ahead in active)


def parameters_of(expectation: Expectation, frozen: Frozen) -> dict[str, str]:
    """What it passes beside the day, by key. A release may lack some, and then it passes nothing."""
    with suppress(Invalid):
        given = checked_parameters(frozen, expectation.schedule.parameters)
        return {key: text for key, text in given.items() if key != frozen.day}
    return {}


def by_variant(expected: list[Expectation], frozen: Frozen) -> dict[str, list[Expectation]]:
    found = defaultdict(list)
    for each in expected:
        found[frozen.variant(frozen.job(frozen.root), parameters_of(each, frozen))].append(each)
    return dict(found)
