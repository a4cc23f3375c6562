"""Days as instants, in the page's zone."""

from datetime import date, datetime, time, timedelta

from django.utils import timezone

# A year that is only half typed must not overflow when its zone is applied.
_FIRST, _LAST = date(1000, 1, 1), date(9000, 1, 1)


def start_of(day: date) -> datetime:
    return datetime.combine(min(max(day, _FIRST), _LAST), time(), timezone.get_current_timezone())


def end_of(day: date) -> datetime:
    """The first instant of the next day."""
    return start_of(day) + timedelta(days=1)
