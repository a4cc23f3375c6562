"""Typed ranges that include both ends, and the steps that they and `increment` take."""

import re
from calendar import monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Context, Decimal
from typing import Any, overload

from runs.language.values import Value
from variables.errors import Invalid, quoted
from variables.types import ORDERED, Type, canonical, compare, converted, parse, parse_duration, to_text

MAX_LENGTH = 1_000_000_000

_EXACT = Context(prec=200)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MONTH_STEP = re.compile(rf"(\d{{1,6}}) *({'|'.join(_MONTHS)})s?", re.ASCII)


@dataclass(frozen=True)
class Stride:
    """An amount to add: a number, a length of time or some months."""

    type: str
    amount: Decimal | timedelta
    months: int = 0

    @classmethod
    def parse(cls, type: str, text: str | None) -> "Stride":
        if type not in ORDERED:
            raise Invalid(f"Only numbers, dates and timestamps can be stepped through, and this is {type}.")
        if type == Type.NUMERIC:
            return cls(type, Decimal(canonical(type, text or "1")))
        text = (text or "1 day").strip().lower()
        sign, size = -1 if text.startswith("-") else 1, re.sub(r"^[+-] *", "", text)
        if found := _MONTH_STEP.fullmatch(size):
            return cls(type, timedelta(), sign * int(found[1]) * _MONTHS[found[2]])
        length = parse_duration(f"{size} days" if size.isdigit() else size)
        if type == Type.DATE and length % timedelta(days=1):
            raise Invalid(f"A date moves by whole days, and {quoted(text)} is not.")
        return cls(type, sign * length)

    @property
    def sign(self) -> int:
        size = self.months or (self.amount.total_seconds() if isinstance(self.amount, timedelta) else self.amount)
        return (size > 0) - (size < 0)

    def after(self, start: Any, times: int = 1, day: int = 0) -> Any:
        """Counted from the start each time, so that 31 January leads to 28 February and then to 31 March."""
        if isinstance(start, Decimal) and isinstance(self.amount, Decimal):
            return _EXACT.fma(self.amount, times, start) if times else start
        try:
            if not self.months:
                return start + self.amount * times
            year, month = divmod(start.year * 12 + start.month - 1 + self.months * times, 12)
            last = monthrange(year, month + 1)[1]
            return start.replace(year=year, month=month + 1, day=min(day or start.day, last))
        except (OverflowError, ValueError):
            raise Invalid("The result is outside the years 1 to 9999.") from None

    def added_to(self, value: Value) -> Value:
        start = parse(self.type, value.text)
        day = (value.day or start.day) if self.months and isinstance(start, date) else 0
        result = self.after(start, day=day)
        moved = Value(Type.TEXT, to_text(result), value.secret).to(self.type)
        return moved._replace(day=day) if day and result.day != day else moved


class Range(Sequence[str]):
    """Canonical strings from `start` to `end`, made as they are asked for.

    If `computed`, it is empty where it starts within one step past its end, as a catch-up with nothing to do does.
    """

    def __init__(self, type: str, start: str, end: str, by: str | None = None, *, computed: bool = False) -> None:
        self.type = type
        self._stride = Stride.parse(type, by)
        self._start: Any = parse(type, start)
        if not self._stride.sign:
            raise Invalid("The range never ends, because its step is zero.")
        if compare(type, end, start) * self._stride.sign >= 0:
            self._length = self._whole_steps(parse(type, end)) + 1
        elif computed and self._within_a_step(end):
            self._length = 0
        else:
            way = "after" if self._stride.sign > 0 else "before"
            raise Invalid(
                f"The range never reaches its end: {start} is {way} {end}. Swap the ends, or the sign of the step."
            )
        if self._length > MAX_LENGTH:
            raise Invalid(f"The range has more than {MAX_LENGTH:,} values.")

    def _within_a_step(self, end: str) -> bool:
        before, last = self._stride.after(self._start, -1), parse(self.type, end)
        return bool(before <= last if self._stride.sign > 0 else before >= last)

    def _whole_steps(self, end: Any) -> int:
        start, stride = self._start, self._stride
        if isinstance(stride.amount, Decimal):
            return int(_EXACT.divide_int(_EXACT.subtract(end, start), stride.amount))
        if not stride.months:
            return int((end - start) // stride.amount)
        end = Stride(self.type, end - start).after(start)  # in the start's offset, whose months count
        steps: int = ((end.year - start.year) * 12 + end.month - start.month) // stride.months
        last = stride.after(start, steps)
        return steps - bool(last > end if stride.sign > 0 else last < end)

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[each] for each in range(self._length)[index]]
        text = to_text(self._stride.after(self._start, range(self._length)[index]))
        return canonical(self.type, text) if self.type == Type.NUMERIC else text

    def __iter__(self) -> Iterator[str]:
        return (self[index] for index in range(self._length))


def range_type(start: str, end: str, by: str | None = None) -> Type:
    """The type of a range whose variable declares none."""
    if converted(Type.NUMERIC, start) is not None:
        return Type.NUMERIC
    if not re.match(r"\s*\d+-", start):
        raise Invalid(f"A range runs over numbers, dates or timestamps, and {quoted(start)} is none of them.")
    amount = Stride.parse(Type.TIMESTAMP, by).amount
    partial_days = isinstance(amount, timedelta) and amount % timedelta(days=1)
    return Type.TIMESTAMP if ":" in start + end or partial_days else Type.DATE
