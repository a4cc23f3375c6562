"""Dates and numbers as people and spreadsheets write them.

03/04/2024 and 1,234 each have two readings. The file's other values decide which is meant, or the user does.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import Any

from variables.errors import Invalid, quoted
from variables.formats.records import Number
from variables.types import MAX_ALPHANUMERIC, TEXTUAL, Type, canonical, converted, with_real_offset

# What a text looks like, and what it shows about its file. Plain bits, as each of a million rows has some.
NUMBER, DATE, TIMESTAMP, WORDS, LONG, DAY_FIRST, MONTH_FIRST, COMMA, POINT = (1 << n for n in range(9))

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)?)?", re.ASCII)
_PLAIN = re.compile(r"(?:-?[1-9]\d{0,18}|0)(\.\d{1,19})?", re.ASCII)
_TWO_WAY = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d.])(.*)", re.ASCII)
_NAMED_MONTH = r"\d\d?[a-z]{0,2}[-./ ]+[a-z]{3,9}[-./, ]+\d{2,4}|[a-z]{3,9}\.? +\d\d?[a-z]{0,2},? +\d{4}"
_CLOCK = r"[T ,]+\d\d?[:.]\d\d[\d:.,]* ?([ap]m)? ?(?:[a-z]{1,4})? ?([+-][\d:]{2,5})?"
_DATED = re.compile(
    rf"(?:[a-z]{{3,9}},? +)?(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_NAMED_MONTH})(?P<clock>{_CLOCK})?", re.A | re.I
)
_CLOCK_ONLY = re.compile(_CLOCK, re.A | re.I)
_DOTTED_CLOCK = re.compile(r"(?<= )(\d\d)\.(\d\d)\.(\d\d)(?!\d)")  # Oracle's 10.11.12
_NAME_BEFORE_OFFSET = re.compile(r"(?<=[\d ])(?![AP]M)[A-Z]{1,5} ?(?=[+-]\d)")
_MISREAD = re.compile(
    r"^\D*\d{6}(?!\d)"  # dateutil makes 24 March 2001 of 240301,
    r"|\d[ T]\d\d?-\d\d(-\d\d)?(?![\d-])"  # an hour and an offset of the clock 10-11-12,
    # and drops or spreads a fraction that is not of seconds, as in 5.41 PM and 2022. 12. 11.2251.
    r"|(?<![\d.])(?<!:\d\d:)(?<!:\d:)\d{1,5}[.,]\d+(?![\d.])"
)
_TIGHT_YEAR = re.compile(r"^(\D+ \d\d?),(?=\d{4}\b)")  # Mar 4,2024 holds no fraction.
_LAST_OFFSET = re.compile(r"[^:]*-\d\d:\d\d")
_SPACES = " \u00a0\u202f'’"
_READINGS = {
    mark: re.compile(
        rf"[+-]?(?:\d+(?:[{mark}]\d+)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
        rf"|[+-]?[1-9]\d{{0,2}}([{group}{_SPACES}])\d{{3}}(\1\d{{3}})*([{mark}]\d+)?",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}


def clues(text: str) -> int:
    if isinstance(text, Number):
        return clues(str(text)) & ~(POINT | COMMA)
    if len(text) > MAX_ALPHANUMERIC:
        return WORDS | LONG
    if text.isdigit():
        # A leading zero makes it a code, which a number would damage.
        return NUMBER if text.isascii() and len(text) <= 38 and (text[0] != "0" or text == "0") else WORDS
    if (found := _PLAIN.fullmatch(text)) and found[1] and len(found[1]) != len(".234"):
        return NUMBER | POINT
    if found := _ISO.fullmatch(text):
        return TIMESTAMP if found[1] else DATE
    if not (text := text.strip().replace("−", "-")):
        return 0
    return _number_clues(text) or _date_clues(text) or WORDS


def _number_clues(text: str) -> int:
    point, comma = (_READINGS[mark].fullmatch(text) for mark in ".,")
    if not (point or comma):
        return 0
    shape = WORDS if re.match(r"\+|-?0\d|-?[.,]|.*[eE]|.{39}", text) else NUMBER
    return shape | (0 if point and comma else POINT if point else COMMA)


def _date_clues(text: str) -> int:
    if (found := _TWO_WAY.fullmatch(text)) and (not found[5] or _CLOCK_ONLY.fullmatch(found[5])):
        first, second = int(found[1]), int(found[3])
        if min(first, second) > 12 or (found[2] == "." and len(found[4]) == 2 and not found[5]):
            return 0  # Such as the version 1.2.10.
        order = DAY_FIRST if first > 12 and not _may_start_with_year(found) else MONTH_FIRST if second > 12 else 0
        return order | (TIMESTAMP if found[5] else DATE)
    if (found := _DATED.fullmatch(text)) and _parsed(text):
        return TIMESTAMP if found["clock"] else DATE
    return 0


def _may_start_with_year(found: re.Match[str]) -> bool:
    """As Oracle writes 24/03/14 for 14 March 2024 in Poland, Japan and Korea."""
    return found[2] != "." and len(found[1]) == len(found[4]) and int(found[3]) <= 12 and 1 <= int(found[4]) <= 31


def type_shown_by(seen: int) -> Type:
    """The type that holds every one of the texts that gave these clues."""
    kinds = seen & (NUMBER | DATE | TIMESTAMP | WORDS)
    types = {
        NUMBER: Type.NUMERIC,
        DATE: Type.DATE,
        TIMESTAMP: Type.TIMESTAMP,
        DATE | TIMESTAMP: Type.TIMESTAMP,
    }
    return types.get(kinds, Type.TEXT if seen & LONG else Type.ALPHANUMERIC)


def telling(seen: int, type: str) -> int:
    """Of a variable's clues, those that count for its file: the text `1,5` says nothing of numbers."""
    if type == Type.NUMERIC:
        return seen & (COMMA | POINT)
    return seen & (DAY_FIRST | MONTH_FIRST) if type in (Type.DATE, Type.TIMESTAMP) else 0


@dataclass(frozen=True, slots=True)
class Spelling:
    """How one file writes. None means that nothing shows it, or that the file contradicts itself."""

    day_first: bool | None = None
    decimal_mark: str | None = None
    year_first: bool = False  # Also where it has two digits. Only the user can say so.

    def shown_by(self, seen: int) -> "Spelling":
        """This spelling, with what it leaves open taken from the clues."""
        order = {DAY_FIRST: True, MONTH_FIRST: False}.get(seen & (DAY_FIRST | MONTH_FIRST))
        mark = {COMMA: ",", POINT: "."}.get(seen & (COMMA | POINT))
        day_first = order if self.day_first is None else self.day_first
        return replace(self, day_first=day_first, decimal_mark=self.decimal_mark or mark)

    def value(self, type: str, text: str | None) -> str | None:
        """The canonical string. An empty cell is no value, except in text."""
        if isinstance(text, Number):
            return replace(self, decimal_mark=".").value(type, str(text))
        if text is None or type in TEXTUAL:
            return text and canonical(type, text)
        if type == Type.NUMERIC and self.decimal_mark != "," and _PLAIN.fullmatch(text):
            return text
        if not (text := text.strip()) or text.lower() in ("null", "\\n"):
            return None
        if type == Type.NUMERIC:
            return canonical(type, self._number(text.replace("−", "-")))
        if type == Type.BOOLEAN:
            return canonical(type, text)
        return converted(type, text) or canonical(type, self.moment(text).isoformat())

    def _number(self, text: str) -> str:
        readings = {
            mark: re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", ".")
            for mark, pattern in _READINGS.items()
            if pattern.fullmatch(text)
        }
        if self.decimal_mark in readings:
            return readings[self.decimal_mark]
        if len(set(readings.values())) < 2 or readings["."] == text:
            return next(iter(readings.values()), text)
        raise Invalid(
            f"{quoted(text)} may be {readings['.']} or {readings[',']}, and the file does not show "
            "which. Name the decimal mark: point or comma.",
            ambiguous="decimal",
        )

    def moment(self, text: str) -> datetime:
        """A date or a time, with an offset only where the text has one."""
        text = text.strip()
        try:
            if _ISO.fullmatch(text):
                return with_real_offset(datetime.fromisoformat(text), text)
            if found := _TWO_WAY.fullmatch(text):
                return self._two_way(found)
        except ValueError as error:
            raise Invalid(f"{quoted(text)} is not a date: {error}.") from None
        if re.fullmatch(r"1\d{9}(\d{3})?", text):
            return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=int(text.ljust(13, "0")))
        if moment := _parsed(text):
            return with_real_offset(moment, text)
        raise Invalid(f"{quoted(text)} is not a date. Write it like 2024-01-31 or 2024-01-31 18:30:00.")

    def _two_way(self, found: re.Match[str]) -> datetime:
        day, month, year = int(found[1]), int(found[3]), int(found[4])
        day_first = self.day_first
        if self.year_first and len(found[4]) == 2:
            return self.moment(f"{_full_year(day)}-{month:02}-{found[4]}{found[5]}")
        if day_first is None and (day > 12 or day == month) and _may_start_with_year(found):
            raise Invalid(
                f"{quoted(found[0])} may have the day or the year first, and the file's other dates do not "
                "settle it. Name the order: day-first or year-first.",
                ambiguous="dates",
            )
        if max(day, month) > 12 or day == month:
            day_first = day > 12
        elif day_first is None and found[2] == ".":
            day_first = True  # No custom puts the month first between dots.
        if day_first is None:
            raise Invalid(
                f"{quoted(found[0])} may have the day or the month first, and the file's other dates do not "
                "settle it. Name the order: day-first or month-first.",
                ambiguous="dates",
            )
        if not day_first:
            day, month = month, day
        if len(found[4]) == 2:
            year = _full_year(year)
        return self.moment(f"{year:04}-{month:02}-{day:02}{found[5]}")


def _full_year(year: int) -> int:
    return year + (2000 if year < 69 else 1900)


@cache
def _parser() -> Any:
    from dateutil import parser

    class Customs(parser.parserinfo):
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            """dateutil takes the year nearest to today's, which makes 2070 of 01-JAN-70."""
            return year if century_specified or year > 99 else _full_year(year)

    return parser.parser(Customs())


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError(f"{name} may mean several zones.")
    return seconds


def _parsed(text: str) -> datetime | None:
    """Any other spelling that has a whole date, only one reading and, if it names a zone, its offset."""
    if len(text) > 80 or not re.search(r"\d{4}|[A-Za-z]{3}", text):
        return None
    text = _TIGHT_YEAR.sub(r"\1, ", text)
    # After a zone's name, dateutil turns the sign of an offset round, or drops the offset.
    text, named = _NAME_BEFORE_OFFSET.subn("", _DOTTED_CLOCK.sub(r"\1:\2:\3", text))
    if _MISREAD.search(text):
        return None
    parse = partial(_parser().parse, text, tzinfos=_offset)
    try:
        # What dateutil lacks it takes from the default, so two defaults expose a partial date.
        one: datetime = parse(default=datetime.fromisoformat("2000-01-01"))
        other = parse(default=datetime.fromisoformat("2004-03-03"), dayfirst=not re.match(r"\D*\d{4}", text))
        if one.tzinfo is None and (named or _LAST_OFFSET.fullmatch(text)):
            return None  # It took a bare date's offset for a clock.
        if f"{one.year}" not in text and one.year > 99 and f" {one.year % 100:04}" in text:
            return None  # It took the year 0001 for 01.
        return one if one.isoformat() == other.isoformat() else None
    except (ValueError, ArithmeticError):
        return None
