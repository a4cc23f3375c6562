"""Types of values. A value is a canonical string everywhere, and is compared by its type."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal, InvalidOperation
from enum import StrEnum
from typing import Any, TypeAlias
from uuid import UUID

from variables.errors import Invalid, quoted

MAX_ALPHANUMERIC = 255
MAX_TEXT = 1_000_000
MAX_DIGITS = 38
_NO_SUCH_OFFSET = timedelta(hours=16)  # No zone has ever reached it, and PostgreSQL refuses it.

Typed: TypeAlias = str | Decimal | date | datetime | bool


class Type(StrEnum):
    ALPHANUMERIC = "alphanumeric"
    TEXT = "text"
    NUMERIC = "numeric"
    DATE = "date"
    TIMESTAMP = "timestamp"
    BOOLEAN = "boolean"


TEXTUAL = (Type.ALPHANUMERIC, Type.TEXT)
ORDERED = (Type.NUMERIC, Type.DATE, Type.TIMESTAMP)

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?[1-9]\d{0,18}(\.\d{1,19})?", re.ASCII)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6}0{0,3})?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?", re.ASCII)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def can_store(text: str) -> bool:
    return text.isprintable() or not _UNSTORABLE.search(text)


def storable(text: str) -> str:
    """The text itself, unless PostgreSQL could not hold it."""
    if not can_store(text):
        raise Invalid("Text cannot hold a NUL character or half a surrogate pair.")
    return text


def made_storable(text: str) -> str:
    """For a message that may quote bad input: what PostgreSQL or JSON could not hold is replaced."""
    return text.replace("\x00", "\ufffd").encode(errors="replace").decode()


def _text(text: str, limit: int) -> str:
    if len(text) > limit:
        hint = " Use the type text." if limit == MAX_ALPHANUMERIC else ""
        raise Invalid(f"The value has {len(text):,} characters, and the limit is {limit:,}.{hint}")
    return storable(text)


def _number(text: str) -> Decimal:
    if len(text) > 200 or not _NUMBER.fullmatch(text):
        raise Invalid(f"{quoted(text)} is not a number. Write it like 1234.5.")
    number = Decimal(text)
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    whole = whole.lstrip("0")
    if len(whole) + len(fraction.rstrip("0")) > MAX_DIGITS:
        raise Invalid(f"{quoted(text)} has more than {MAX_DIGITS} digits.")
    # The scale is kept, so that 1.10 reads back as written, as far as the digits allow.
    fraction = fraction[: MAX_DIGITS - len(whole)]
    sign = "-" if number < 0 else ""
    return Decimal(f"{sign}{whole or 0}.{fraction}")


def with_real_offset(moment: datetime, text: str) -> datetime:
    """The moment that was read from `text`, unless no place has its offset."""
    if (offset := moment.utcoffset()) and abs(offset) >= _NO_SUCH_OFFSET:
        raise Invalid(f"{quoted(text)} has an offset outside -15:59 to +15:59.")
    return moment


def _moment(text: str, wanted: str, example: str) -> datetime:
    if not _MOMENT.fullmatch(text):
        raise Invalid(f"{quoted(text)} is not a {wanted}. Write it like {example}.")
    try:
        return with_real_offset(datetime.fromisoformat(text[:11] + text[11:].replace(" ", "")), text)
    except ValueError as error:
        raise Invalid(f"{quoted(text)} is not a {wanted}: {error}.") from None


def _date(text: str) -> date:
    moment = _moment(text, "date", "2024-01-31")
    if moment.time() != time():
        raise Invalid(f"{quoted(text)} has a time of day, which a date would lose.")
    return moment.date()


def parse(type: str, text: str) -> Typed:
    """The Python value of `text`, or `Invalid` where it is not of this type without loss."""
    match type:
        case Type.ALPHANUMERIC:
            return _text(text, MAX_ALPHANUMERIC)
        case Type.TEXT:
            return _text(text, MAX_TEXT)
        case Type.NUMERIC:
            return _number(text.strip())
        case Type.DATE:
            return _date(text.strip())
        case Type.TIMESTAMP:
            return _moment(text.strip(), "timestamp", "2024-01-31T18:30:00 or 2024-01-31T18:30:00+01:00")
    try:
        return _BOOLEANS[text.strip().lower()]
    except KeyError:
        raise Invalid(f"{quoted(text)} is neither true nor false.") from None


def to_text(value: Any) -> str:
    """How a Python value, such as a database driver gives, is written."""
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case float():
            # Only a database's own floating-point column gets here. This is its shortest exact spelling.
            return repr(value).removesuffix(".0")
        case Decimal():
            return f"{value:f}" if value.is_finite() and abs(value.adjusted()) < 200 else str(value)
        case datetime() if (offset := value.utcoffset()) and (rest := -offset % timedelta(minutes=1)):
            # Paris was at +00:09:21 in 1900, which ISO 8601 cannot write. This is the same instant, at +00:10.
            return (value + rest).replace(tzinfo=timezone(offset + rest)).isoformat()
        case date() | time():
            return value.isoformat()
        case int() | UUID():
            return str(value)
    raise Invalid(f"A value of the kind {value.__class__.__name__} cannot be a variable. Cast it to text.")


def canonical(type: str, text: str) -> str:
    if type == Type.NUMERIC and _PLAIN_NUMBER.fullmatch(text):
        return text  # Most of a long history, which this makes several times quicker.
    return to_text(parse(type, text))


def why_unfit(type: str, error: Invalid, *, hidden: bool) -> str:
    """Why a value was refused. The error itself may quote the value, so it is not for a secret."""
    return f"The hidden value is not of the type {type}." if hidden else error.message


def converted(type: str, text: str) -> str | None:
    """As `canonical`, with None where the text is not of this type."""
    try:
        return canonical(type, text)
    except (Invalid, InvalidOperation):
        return None


def fitted(type: str, text: str | None) -> str | None:
    """An old value in today's type, or as it is where it does not fit."""
    return text and (converted(type, text) or text)


def type_of(value: Any) -> Type:
    match value:
        case bool():
            return Type.BOOLEAN
        case int() | float() | Decimal():
            return Type.NUMERIC
        case datetime():
            return Type.TIMESTAMP
        case date():
            return Type.DATE
    return Type.TEXT


def compare(type: str, left: str, right: str) -> int:
    """Negative, zero or positive, as `left` is below, at or above `right`."""
    a: Any = parse(type, left)
    b: Any = parse(type, right)
    if type == Type.TIMESTAMP and (a.tzinfo is None) != (b.tzinfo is None):
        raise Invalid(f"{left} and {right} cannot be compared, because only one of them has an offset.")
    return int(a > b) - int(a < b)


def equal(type: str, left: str | None, right: str | None) -> bool:
    """Whether two canonical strings are one value, as 1.10 and 1.1 are. None is "no value"."""
    if left == right:
        return True
    if left is None or right is None or type not in (Type.NUMERIC, Type.TIMESTAMP):
        return False
    read = Decimal if type == Type.NUMERIC else datetime.fromisoformat
    try:
        return read(left) == read(right)
    except (ValueError, InvalidOperation):
        return False


_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1, "ms": Decimal("0.001")}
_UNITS = {"week": "w", "day": "d", "hour": "h", "minute": "m", "second": "s", "millisecond": "ms"}
_SPELLINGS = {"min": "m", "sec": "s"} | _UNITS | {f"{word}s": unit for word, unit in _UNITS.items()}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,6})?) *([a-z]+)", re.ASCII)


def parse_duration(text: str) -> timedelta:
    """`26 hours`, `90s` or `1.5 days`."""
    if found := _DURATION.fullmatch(text.strip().lower()):
        unit = _SECONDS.get(_SPELLINGS.get(found[2], found[2]))
        if unit is not None and (seconds := Decimal(found[1]) * Decimal(str(unit))) < 100 * 366 * 86_400:
            return timedelta(microseconds=int(seconds * 1_000_000))
    raise Invalid(f"{quoted(text)} is not a length of time. Write it like 30 seconds, 26 hours or 2 days.")


def format_duration(duration: timedelta) -> str:
    """The duration in the largest unit that divides it."""
    for word, unit in _UNITS.items():
        count, rest = divmod(duration, timedelta(seconds=float(str(_SECONDS[unit]))))
        if not rest:
            return f"{count} {word}{'' if count == 1 else 's'}"
    return f"{Decimal(duration // timedelta(microseconds=1)).scaleb(-6):f} seconds"


def parse_instant(text: str, zone: tzinfo | None = UTC) -> datetime:
    """An ISO date or time as an instant. Without an offset it is read in `zone`; a date is its midnight."""
    # An offset's plus sign becomes a space in an address that was not escaped.
    repaired = re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text.strip())
    # The command prints times this way.
    repaired = re.sub(r"([T ][\d:.]+) UTC$", r"\1Z", repaired)
    moment = _moment(repaired, "time", "2024-01-31 03:00 or 2024-01-31T03:00:00Z")
    if not 1000 <= moment.year < 9000:
        raise Invalid(f"{quoted(text)} is outside the years 1000 to 8999.")
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def parse_start(text: str, zone: tzinfo = UTC) -> datetime:
    """A date, a time, or a length of time before now such as `7 days` or `2h ago`."""
    if length := re.fullmatch(r"\s*([\d.]+ *[a-z]+)(?: ago)?\s*", text):
        return datetime.now(UTC) - parse_duration(length[1])
    return parse_instant(text, zone)


def parse_end(text: str, zone: tzinfo = UTC) -> datetime:
    """The first instant after a period that runs through `text`, so a date includes its whole day."""
    whole_day = len(text.strip()) == len("2024-01-31")
    return parse_instant(text, zone) + (timedelta(days=1) if whole_day else timedelta(microseconds=1))
