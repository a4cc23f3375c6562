"""Which days a job has done in a context."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import starmap

from django.db.models import Min, QuerySet
from django.utils import timezone

from runs.models import DayOutcome, Job, State
from variables.access import Actor
from variables.errors import Invalid
from variables.models import Context

MISSING = "missing"
# Days that nobody expects: those before the job's first, and today and later.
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
    rows = DayOutcome.objects.filter(job=job, context=context, day__range=(start, end))
    known = {each.day: each for each in _last_executions(rows)}
    today = timezone.localdate(timezone=context.zone)
    first = DayOutcome.objects.filter(job=job, context=context).aggregate(first=Min("day"))["first"] or today
    days = (start + timedelta(days=each) for each in range(count))
    return [known.get(day) or Day(day, AHEAD if day >= today else EARLY if day < first else MISSING) for day in days]


def latest_trouble(job: Job, context: Context, outside: tuple[date, date]) -> date | None:
    """The latest day outside this range whose last execution did not succeed."""
    known = DayOutcome.objects.filter(job=job, context=context)
    troubled = known.filter(day__in=known.exclude(state=State.SUCCEEDED).values("day")).exclude(day__range=outside)
    return next((each.day for each in _last_executions(troubled) if each.state != State.SUCCEEDED), None)


def _last_executions(rows: QuerySet[DayOutcome]) -> Iterator[Day]:
    """One for each day, the latest day first."""
    return starmap(Day, rows.order_by("-day", "-at").distinct("day").values_list("day", "state", "run_id", "at"))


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
