"""Which days a job has done in a context."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import starmap

from django.db.models import Min, QuerySet
from django.utils import timezone

from runs import scenarios
from runs.daily import expectations
from runs.daily.expectations import Expectation
from runs.models import DayOutcome, Job, State
from variables.access import Actor
from variables.errors import Invalid, Problem
from variables.models import Context

MISSING = "missing"
# Days that nobody expects: those before the job's first, and today and later or with their tick still to come.
EARLY, AHEAD = "early", "ahead"
MAX_DAYS = 3_660


@dataclass(frozen=True, slots=True)
class Day:
    day: date
    state: str
    run_id: int | None = None
    at: datetime | None = None


def calendar(actor: Actor, job: Job, context: Context, start: date, end: date) -> list[Day]:
    actor.require_read(job.project_id, context.pk)
    count = (end - start).days + 1
    if not 1 <= count <= MAX_DAYS:
        raise Invalid(f"A calendar ends on or after its first day, and has {MAX_DAYS:,} days at most.")
    every, expected = DayOutcome.objects.filter(job=job, context=context), expectations.of(job, context)
    today = timezone.localdate(timezone=context.zone)
    days = [start + timedelta(days=each) for each in range(count)]
    shown = _days(every, expected, days, today)
    # Schedules with different parameters share a day's work, so one's success must not hide another's failure.
    for variant, own in _shares(job, expected).items():
        for place, day in enumerate(_days(every.filter(variant=variant), own, days, today)):
            owed = day.state == MISSING and any(each.covers(day.day) for each in own)
            if shown[place].state == State.SUCCEEDED and (day.run_id or owed) and day.state != State.SUCCEEDED:
                shown[place] = day
    return shown


def _days(rows: QuerySet[DayOutcome], expected: list[Expectation], days: list[date], today: date) -> list[Day]:
    known = {each.day: each for each in _last_executions(rows.filter(day__range=(days[0], days[-1])))}
    first = rows.aggregate(first=Min("day"))["first"] or today

    def unrun(day: date) -> Day:
        ahead = day >= today or expectations.is_awaited(expected, day)
        return Day(day, AHEAD if ahead else EARLY if day < first else MISSING)

    return [known.get(day) or unrun(day) for day in days]


def _shares(job: Job, expected: list[Expectation]) -> dict[str, list[Expectation]]:
    own = [each for each in expected if each.own]
    if any(each.schedule.parameters != own[0].schedule.parameters for each in own):
        with suppress(Problem):  # A job that no longer passes its checks still has a calendar.
            return expectations.by_variant(own, scenarios.current(job))
    return {}


def latest_trouble(job: Job, context: Context, outside: tuple[date, date]) -> date | None:
    """The latest day outside this range that the calendar shows as run and not succeeded."""
    every = DayOutcome.objects.filter(job=job, context=context).exclude(day__range=outside)
    shares = [every.filter(variant=each) for each in _shares(job, expectations.of(job, context))]
    return max(filter(None, map(_latest_trouble, [every, *shares])), default=None)


def _latest_trouble(rows: QuerySet[DayOutcome]) -> date | None:
    troubled = rows.filter(day__in=rows.exclude(state=State.SUCCEEDED).values("day"))
    return next((each.day for each in _last_executions(troubled) if each.state != State.SUCCEEDED), None)


def _last_executions(rows: QuerySet[DayOutcome]) -> Iterator[Day]:
    """One for each day, the latest day first."""
    return starmap(Day, rows.order_by("-day", "-at").distinct("day").values_list("day", "state", "run_id", "at"))


def only_with_parameters(job: Job, context: Context, days: Collection[str]) -> set[str]:
    """Those of the days that have been tried, and never without parameters."""
    rows = DayOutcome.objects.filter(job=job, context=context, day__range=(min(days), max(days)))
    tried = rows.exclude(day__in=rows.filter(variant="").values("day")).values_list("day", flat=True)
    return {day.isoformat() for day in tried}.intersection(days)


def loaded(job: Job, context: Context, days: Collection[str], variant: str | None) -> dict[str, bool]:
    """Those of the days that have succeeded, each with whether its latest execution did. None counts any variant."""
    if not days:
        return {}
    rows = DayOutcome.objects.filter(job=job, context=context, day__range=(min(days), max(days)))
    rows = rows if variant is None else rows.filter(variant=variant)
    wanted, found = set(days), dict[str, bool]()
    for when, state in rows.order_by("at").values_list("day", "state"):
        if (day := when.isoformat()) in wanted and (state == State.SUCCEEDED or day in found):
            found[day] = state == State.SUCCEEDED
    return found
