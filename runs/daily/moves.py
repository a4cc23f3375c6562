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
    if sound := list(former.exclude(state__in=RESUMABLE).values_list("pk", flat=True)[:2]):
        # With others after or beside it, it is one of a frequent schedule, and may have seen only part of the day.
        return sound[0] if sound == [former.latest("tick").pk] else None
    if not former.exists():
        return None
    # They failed, and a rerun or a backfill may have mended that.
    outcomes = DayOutcome.objects.filter(**here, variant=frozen.variant(frozen.job(frozen.root), parameters))
    day = schedule.day_of(tick) or outcomes.filter(run__in=former).aggregate(day=Max("day"))["day"]
    latest = outcomes.filter(day=day).order_by("at").last() if day else None
    return latest.run_id if latest and latest.state not in RESUMABLE else None
