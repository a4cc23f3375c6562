"""Times, always with their zone, and lengths of time."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django import template
from django.utils import timezone
from django.utils.html import format_html

register = template.Library()

_UNITS = (("y", 365 * 86_400), ("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))


def _written(moment: datetime, zone: str = "") -> str:
    return f"{timezone.localtime(moment, ZoneInfo(zone) if zone else None):%Y-%m-%d %H:%M:%S %Z}"


@register.simple_tag
def zone_name() -> str:
    return timezone.get_current_timezone_name()


@register.simple_tag
def time(moment: datetime | None, zone: str = "") -> str:
    if not moment:
        return "–"
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), _written(moment, zone))


@register.simple_tag
def age(moment: datetime | None, at: datetime | None = None) -> str:
    """How long before now, or before the instant `at` that the page shows, something happened."""
    if not moment:
        return "never"
    seconds = ((at or timezone.now()) - moment).total_seconds()
    # Up to two days are counted in hours, since 26 hours and 1 day differ for a daily load.
    unit, size = next((u for u in _UNITS if abs(seconds) >= u[1] * (2 if u[0] in "yd" else 1)), _UNITS[-1])
    length = f"{int(abs(seconds) // size)} {unit}"
    if at:
        words = f"{length} {'earlier' if seconds >= 0 else 'later'}"
    elif abs(seconds) < 5:
        words = "just now"
    else:
        words = f"{length} ago" if seconds > 0 else f"in {length}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), _written(moment), words)


@register.filter
def duration(length: timedelta | float | None) -> str:
    if not isinstance(length, timedelta | int | float):
        return "–"
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if seconds < 1:
        return f"{int(seconds * 1000)} ms"
    if seconds < 60:
        return f"{int(seconds * 10) / 10:g} s"
    index = next(index for index, (_, size) in enumerate(_UNITS) if seconds >= size)
    (unit, size), (lesser, lesser_size) = _UNITS[index : index + 2]
    rest = int(seconds % size // lesser_size)
    return f"{int(seconds // size)} {unit}" + (f" {rest} {lesser}" if rest else "")
