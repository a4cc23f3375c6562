"""Which days of a daily job the schedules load in a context, and with which parameters."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Q

from runs.daily import moves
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
    # Whether it starts the job itself, and not one that calls it.
    own: bool
    # From a tick's date to its day.
    offset: timedelta
    # The day of the next tick. A paused schedule may be continued in time for it.
    next_day: date | None

    def covers(self, day: date) -> bool:
        """Whether a tick, past or to come, is for this day."""
        with suppress(OverflowError):
            return ticks.fires_on(self.schedule.cron, day - self.offset)
        return False


def of(job: Job, context: Context) -> list[Expectation]:
    reaching = Schedule.objects.filter(Q(job=job) | Q(job__calls__contains=[job.qualified]), context=context)
    return [_expectation(job, each) for each in reaching.select_related("context")]


def _expectation(job: Job, schedule: Schedule) -> Expectation:
    zone, now, offset = schedule.context.zone, sql.now(), _offset(job, schedule)
    # Of the ticks that are overdue, only the latest will fire.
    overdue = schedule.next_at and ticks.latest_tick(schedule.cron, zone, schedule.next_at, now)
    due = overdue or schedule.next_at or ticks.next_tick(schedule.cron, zone, now)
    return Expectation(schedule, schedule.job_id == job.pk, offset, due and schedule.date_of(due) + offset)


def _offset(job: Job, schedule: Schedule) -> timedelta:
    """A job whose day is picked by steps is taken to do as on most of its last nights, or else to load yesterday."""
    written = timedelta(days=-1 if schedule.day_offset is None else schedule.day_offset)
    if schedule.day_offset is not None and schedule.job_id == job.pk:
        return written
    ticked = Q(run__schedule=schedule) | Q(run__in=moves.former_ticks(schedule))
    rows = DayOutcome.objects.filter(ticked, job=job, context_id=schedule.context_id)
    days: dict[date, date] = {}
    for tick, day in rows.order_by("-day", "-run_id").values_list("run__tick", "day")[:_OUTCOMES]:
        assert tick is not None
        days.setdefault(schedule.date_of(tick), day)
    lags = [day - night for night, day in days.items()][:_NIGHTS]
    usual = (lag for lag in lags if 2 * lags.count(lag) > len(lags) and abs(lag) <= _LONGEST_LAG)
    return next(usual, written)


def is_awaited(expected: list[Expectation], day: date) -> bool:
    """Whether a tick will load the day, and no active schedule of the job's own should have yet."""
    covering = [(each, day >= each.next_day) for each in expected if each.next_day and each.covers(day)]
    overdue = any(each.own and not each.schedule.paused for each, ahead in covering if not ahead)
    return any(ahead for _, ahead in covering) and not overdue


def passed(expected: list[Expectation], frozen: Frozen) -> list[dict[str, str]]:
    """What each of the job's own schedules passes."""
    return [_passed(each, frozen) for each in expected if each.own]


def _passed(expectation: Expectation, frozen: Frozen) -> dict[str, str]:
    """By key, and without the day. A release may lack some, and then it passes nothing."""
    with suppress(Invalid):
        given = checked_parameters(frozen, expectation.schedule.parameters)
        return {key: text for key, text in given.items() if key != frozen.day}
    return {}


def by_variant(expected: list[Expectation], frozen: Frozen) -> dict[str, list[Expectation]]:
    found = defaultdict(list)
    for each in expected:
        found[frozen.variant(frozen.job(frozen.root), _passed(each, frozen))].append(each)
    return dict(found)
