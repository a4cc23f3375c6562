"""Three months of a job's days, laid out in weeks."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

from django.utils import timezone

from runs.daily import calendars
from runs.daily.calendars import MISSING, Day
from runs.models import Job, State
from runs.pages.journal import MARKS
from variables.access import Actor
from variables.errors import Invalid, quoted
from variables.models import Context

MONTHS = 3
_UNDONE = (MISSING, State.FAILED, State.CANCELLED)


@dataclass(frozen=True)
class Cell:
    day: date
    state: str
    run_id: int | None
    # What a click on it offers to backfill: the whole gap that it lies in.
    gap: tuple[date, date]

    @property
    def icon(self) -> str:
        return MARKS.get(self.state, "")


@dataclass(frozen=True)
class Quarter:
    context: Context
    # Each month's first day, the blanks before it, and its days.
    months: list[tuple[date, range, list[Cell]]]
    counts: dict[str, int]
    undone: list[date]
    earlier: date
    later: date
    # The latest day that is not shown and whose last execution did not succeed.
    trouble_elsewhere: date | None


def quarter(actor: Actor, job: Job, context: Context, month: str) -> Quarter:
    today = timezone.localdate(timezone=context.zone)
    start = _first_day(month) if month else _moved(today, 1 - MONTHS)
    end = _moved(start, MONTHS) - timedelta(days=1)
    cells = _cells(calendars.calendar(actor, job, context, start, end))
    months = [
        (day, range(day.weekday()), list(days)) for day, days in groupby(cells, lambda each: each.day.replace(day=1))
    ]
    return Quarter(
        context=context,
        months=months,
        counts=dict(Counter(cell.state.replace("-", "_") for cell in cells)),
        undone=[cell.day for cell in cells if cell.state in _UNDONE],
        earlier=_moved(start, -MONTHS),
        later=_moved(start, MONTHS),
        trouble_elsewhere=calendars.latest_trouble(job, context, (start, end)),
    )


def _cells(days: list[Day]) -> list[Cell]:
    cells = []
    for undone, group in groupby(days, lambda day: day.state in _UNDONE):
        stretch = list(group)
        gap = (stretch[0].day, stretch[-1].day)
        cells += [Cell(each.day, each.state, each.run_id, gap if undone else (each.day, each.day)) for each in stretch]
    return cells


def _first_day(month: str) -> date:
    try:
        day = date.fromisoformat(f"{month}-01")
    except ValueError:
        raise Invalid(f"{quoted(month)} is not a month such as 2023-01.") from None
    return min(max(day, date(1000, 1, 1)), date(9998, 1, 1))


def _moved(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, 1)
