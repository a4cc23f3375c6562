"""Between the API's canonical strings and Python's values."""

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


def text(value: Typed | int) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | Decimal):
        return str(value)
    # A float may already have lost digits, and None would be stored as the word.
    raise TypeError(f"A value is a str, int, Decimal, date, datetime or bool, not {type(value).__name__}.")
