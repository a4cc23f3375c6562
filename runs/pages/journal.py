"""A run's journal as pictures: a timeline of steps and a grid of iterations. Each reads one window of it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby, product

from django.db.models import QuerySet
from django.utils import timezone

from runs import journals
from runs.language.ranges import Range
from runs.models import Iteration, Run, State, Step
from runs.pages.step_kinds import icon_of
from variables.errors import Invalid
from variables.types import Type

STEPS_SHOWN = 100
CELLS_SHOWN = 400
# Up to here each cell has room for its value, and each step is drawn open.
LABELLED_CELLS = 70
OPEN_STEPS = 8
LOOPS = ("for", "while")
_TROUBLE = (State.FAILED, State.IN_DOUBT)
MARKS = {
    "succeeded": "check",
    "failed": "x",
    "in-doubt": "help-circle",
    "cancelled": "ban",
    "running": "loader-2",
    "skipped": "player-skip-forward",
}


@dataclass(frozen=True)
class Bar:
    step: Step
    icon: str
    indent: range
    # In per cent of the timeline.
    x: str
    width: str
    length: timedelta
    open: bool

    @property
    def mark(self) -> str:
        return MARKS.get(self.step.state, "clock")


@dataclass(frozen=True)
class Timeline:
    bars: list[Bar]
    length: timedelta
    # The number after which the next window starts, or 0.
    more: int

    @property
    def has_loop(self) -> bool:
        return any(bar.step.kind in LOOPS for bar in self.bars)


def timeline(run: Run, iteration: int, after: int = 0) -> Timeline:
    found = list(journals.steps(run, iteration).filter(number__gt=after)[: STEPS_SHOWN + 1])
    steps, now = found[:STEPS_SHOWN], run.finished_at or timezone.now()
    start = min((step.started_at for step in steps), default=now)
    length = max((step.finished_at or now for step in steps), default=now) - start
    whole, top = max(length, timedelta(microseconds=1)), min((step.depth for step in steps), default=0)
    bars = []
    for step in steps:
        took = max((step.finished_at or now) - step.started_at, timedelta())
        width = max(100 * took / whole, 1)
        x = min(100 * (step.started_at - start) / whole, 100 - width)
        telling = step.kind not in (*LOOPS, "call") and (step.state in _TROUBLE or len(steps) <= OPEN_STEPS)
        icon = icon_of(step.kind)
        bars.append(Bar(step, icon, range(min(step.depth - top, 6)), f"{x:.2f}", f"{width:.2f}", took, telling))
    return Timeline(bars, length, steps[-1].number if len(found) > STEPS_SHOWN else 0)


@dataclass(frozen=True)
class Cell:
    iteration: Iteration

    @property
    def mark(self) -> str:
        return MARKS.get(self.iteration.state, "clock")

    @property
    def value(self) -> str:
        return next(filter(None, self.iteration.values.values()), "")

    @property
    def label(self) -> str:
        return _label(self.value, self.iteration.index)


def _label(value: str, index: int) -> str:
    if len(value) == len("2023-01-06"):
        with suppress(ValueError):
            return f"{date.fromisoformat(value):%b %d}"
    return value[:20] or f"#{index}"


@dataclass(frozen=True)
class Grid:
    # The cells of each loop, under its step's label.
    loops: list[tuple[str, list[Cell]]]
    labelled: bool
    # The labels of what the last loop has not begun.
    waiting: list[str]
    # The numbers after which the neighbouring windows start, or None.
    earlier: int | None
    later: int | None


def grid(found: QuerySet[Iteration], after: int, steps: Timeline, total: int = 0) -> Grid:
    """`total` is how many iterations these loops have, if some may not have begun."""
    rows = list(found.filter(number__gt=after)[: CELLS_SHOWN + 1])
    shown, more = rows[:CELLS_SHOWN], len(rows) > CELLS_SHOWN
    before = list(found.filter(number__lte=after).reverse().values_list("number", flat=True)[:CELLS_SHOWN])
    labels = {bar.step.number: _heading(bar.step) for bar in steps.bars}
    loop = next((bar.step for bar in steps.bars if shown and bar.step.number == shown[-1].step), None)
    # From the rows, since the run's counts lag behind them, and call a failed iteration waiting when it is resumed.
    unbegun = total - _begun(found, shown[-1]) if total and shown and not more else 0
    waiting = _to_come(loop, shown[-1].index, unbegun, CELLS_SHOWN - len(shown)) if unbegun > 0 else []
    return Grid(
        loops=[(labels.get(step, ""), list(map(Cell, each))) for step, each in groupby(shown, lambda row: row.step)],
        labelled=not before and len(shown) + len(waiting) <= LABELLED_CELLS,
        waiting=waiting,
        earlier=before[-1] - 1 if before else None,
        later=shown[-1].number if more else None,
    )


def _begun(found: QuerySet[Iteration], last: Iteration | None) -> int:
    """Counts the rows up to `last` by the last index of each loop, which spares reading a long one."""
    count = 0
    while last:
        count += last.index
        last = found.filter(number__lte=last.number - last.index).exclude(step=last.step).last()
    return count


def _ranged(loop: Step) -> bool:
    """A range's record has its ends with the values in them."""
    return loop.label.split()[:3] == ["for", *loop.text.split()[:2]]


def _heading(loop: Step) -> str:
    return f"for {loop.text}" if _ranged(loop) else loop.label


def _to_come(loop: Step | None, begun: int, unbegun: int, room: int) -> list[str]:
    values = _range_of(loop, begun + unbegun) if loop and _ranged(loop) else None
    return [_label(values[at] if values else "", at + 1) for at in range(begun, begun + min(unbegun, room))]


def _range_of(loop: Step, count: int) -> Range | None:
    """The journal has a range's ends and not its step. If single days or ones give as many values, they are it."""
    start, _, end = loop.text.partition(" from ")[2].partition(" to ")
    for type, by in product((Type.DATE, Type.NUMERIC), ("1", "-1")):
        with suppress(Invalid):
            if len(values := Range(type, start, end, by)) == count and values[count - 1] == end:
                return values
    return None


def worth_a_look(run: Run) -> Iteration | None:
    """The iteration that the page opens with: the first in trouble, else the one under way, else the first."""
    outermost = journals.iterations(run)
    # Through the index of unfinished iterations, which a long run has few of.
    unfinished = outermost.exclude(state=State.SUCCEEDED).filter(state__in=[*_TROUBLE, State.RUNNING, State.CANCELLED])
    candidates = list(unfinished[:CELLS_SHOWN])
    usual = outermost.filter(started_at__isnull=False)
    fallback = usual.last() if run.active else usual.first()
    wanted = (State.RUNNING,) if run.active else _TROUBLE
    return next((each for each in candidates if each.state in wanted), candidates[0] if candidates else fallback)


def window_round(iteration: Iteration | None) -> int:
    return (iteration.number - 1) // CELLS_SHOWN * CELLS_SHOWN if iteration and iteration.index > CELLS_SHOWN else 0
