"""The instants at which a cron expression fires in a time zone. Each fires once, also when the clocks change."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from operator import attrgetter

from cronsim import CronSim, CronSimError

from variables.errors import Invalid, quoted

MAX_CRON = 200
_SECOND = timedelta(seconds=1)
# After long downtime the latest tick is found without walking through every missed one.
_LOOK_BACK = (timedelta(minutes=2), timedelta(hours=2), timedelta(days=2), timedelta(days=62))


def checked_cron(text: str) -> str:
    cron = " ".join(text.split())
    try:
        if len(cron) <= MAX_CRON and next_tick(cron, UTC, datetime.now(UTC)):
            return cron
        why = "It never fires."
    except (CronSimError, ValueError) as error:
        why = f"{error}."
    raise Invalid(f"{quoted(text)} is not a cron expression such as '30 2 * * *'. {why}", field="cron")


def next_tick(cron: str, zone: tzinfo, after: datetime) -> datetime | None:
    seconds = [second * _SECOND for second in sorted(CronSim(cron, after).seconds)]
    minutes = CronSim(_without_seconds(cron), (after.astimezone(UTC) - 60 * _SECOND).astimezone(zone))
    # In UTC, because two times in one zone compare by their clock faces, which repeat each autumn.
    ticks = (minute.astimezone(UTC) + second for minute in minutes for second in seconds)
    return next((tick for tick in ticks if tick > after), None)


def _without_seconds(cron: str) -> str:
    """cronsim minds the clocks' changes only for five fields. With six, a daily tick is doubled or dropped."""
    return " ".join(cron.split()[-5:])


def alike(one: str, other: str) -> bool:
    """Whether two expressions differ only in spelling, as `0 4 * * SUN` and `00 04 * * 0` do."""
    fields = attrgetter("seconds", "minutes", "hours", "days", "months", "weekdays", "day_and")
    now = datetime.now(UTC)
    return fields(CronSim(one, now)) == fields(CronSim(other, now))


def moved_tick(cron: str, old: tzinfo, new: tzinfo, due: datetime, now: datetime) -> datetime | None:
    """What becomes of the tick that is due next, once the cron is read in another zone."""
    if not _at_fixed_hours(cron):
        return next_tick(cron, new, min(due - _SECOND, now))
    # A tick at a fixed hour keeps its day, even if that hour has passed in the new zone, or is still to come today.
    before = clock_time(cron, old, due) - _SECOND
    # Where the clocks skip that time, only its second reading lies before the tick.
    return next_tick(cron, new, min(before.replace(tzinfo=new, fold=fold).astimezone(UTC) for fold in (0, 1)))


def clock_time(cron: str, zone: tzinfo, tick: datetime) -> datetime:
    """The time that the tick stands for. One that the clocks skip fires later, in some zones on the next day."""
    shown, before = (each.astimezone(zone).replace(tzinfo=None) for each in (tick, tick.replace(second=0) - _SECOND))
    if not _at_fixed_hours(cron):
        return shown
    return min(shown, next(CronSim(_without_seconds(cron), before), shown).replace(second=tick.second))


def fires_on(cron: str, day: date) -> bool:
    first = next(CronSim(cron, datetime.combine(day, time.min) - _SECOND), None)
    return first is not None and first.date() == day


def is_once_a_day(cron: str) -> bool:
    """Or less often."""
    return all(field.isdigit() for field in cron.split()[:-3])


def _at_fixed_hours(cron: str) -> bool:
    return not cron.split()[-4].startswith("*")


def latest_tick(cron: str, zone: tzinfo, first: datetime, now: datetime) -> datetime | None:
    """The last tick from `first` to `now`, both included."""
    just_before = first - _SECOND
    for start in [*(now - span for span in _LOOK_BACK if now - span > just_before), just_before]:
        latest = None
        while (tick := next_tick(cron, zone, latest or start)) and tick <= now:
            latest = tick
        if latest:
            return latest
    return None
