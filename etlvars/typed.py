"""Between the API's canonical strings and Python's values."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TypeAlias

Typed: TypeAlias = str | Decimal | date | datetime | bool

_READERS: dict[str, Callable[[str], Typed]] = {
    "numeric": Decimal,
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "boolean": "true".__eq__,
}


def typed(answer: Mapping[str, Any]) -> Typed:
    return _READERS.get(answer["type"], str)(answer["value"])


def in_format(value: str, format: str) -> str:
    """A date or a timestamp by `strftime`, which alone may write the year 0001 as 1. Databases take that for 2001."""
    moment = datetime.fromisoformat(value)
    padded = {"%Y": f"{moment.year:04}", "%G": f"{moment.isocalendar().year:04}", "%F": moment.date().isoformat()}
    return moment.strftime(re.sub("%.", lambda code: padded.get(code[0], code[0]), format))


def text(value: Typed | int) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | Decimal):
        return str(value)
    # A float may already have lost digits, and None would be stored as the word.
    raise TypeError(f"A value is a str, int, Decimal, date, datetime or bool, not {type(value).__name__}.")
