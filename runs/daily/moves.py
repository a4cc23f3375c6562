"""Moving a daily load to another hour must not load its day a second time."""

from collections.abc import Mapping
from datetime import datetime, time

from django.db.models import Max, QuerySet

from runs.frozen import Frozen
from runs.models import RESUMABLE, DayOutcome, Run, Schedule
from runs.parameters import shown_parameters
from runs.scheduling import ticks


def former_ticks(schedule: Schedule) -> QuerySet[Run]:
    """Editing a schedule replaces it, which leaves its runs with a tick and no schedule."""
    return Run.objects.filter(job=schedule.job_id, context=schedule.context_id, schedule=None, tick__isnull=False)


def done_before(schedule: Schedule, frozen: Frozen, parameters: Mapping[str, str], tick: datetime) -> int | None:
    """The run that has done the work of a new schedule's first tick, for the schedule that it replaced."""
    if frozen.day is None or not ticks.is_once_a_day(schedule.cron) or schedule.runs.exists():
        return None
    here = {"job": schedule.job, "context": schedule.context}
    former = former_ticks(schedule).filter(parameters=shown_parameters(frozen, parameters))
    # Only the date tells whose tick it was, if no day is passed or a second schedule loads the days again on purpose.
    alone = not Schedule.objects.filter(**here, parameters=schedule.parameters).exclude(pk=schedule.pk).exists()
    if schedule.day_offset is None or not alone:
        former = former.filter(tick__gte=datetime.combine(schedule.date_of(tick), time.min, schedule.context.zone))
    found = list(former.order_by("-tick").only("state", "details"))
    # A day that is loaded several times, by one schedule or by two, may be only partly there.
    if not found or not all(ticks.is_once_a_day(each.details["cron"]) for each in found):
        return None
    last, *earlier = found
    if any(each.state not in RESUMABLE for each in earlier):
        return None
    if last.state not in RESUMABLE:
        return last.pk
    # A rerun or a backfill may have mended it.
    outcomes = DayOutcome.objects.filter(**here, variant=frozen.variant(frozen.job(frozen.root), parameters))
    day = schedule.day_of(tick) or outcomes.filter(run=last).aggregate(day=Max("day"))["day"]
    latest = outcomes.filter(day=day).order_by("at").last() if day else None
    return latest.run_id if latest and latest.state not in RESUMABLE else None
