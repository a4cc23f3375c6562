"""Whether a value moves a watermark forward. Two timestamps have no order where only one has an offset."""

from datetime import datetime

from variables.errors import Invalid
from variables.types import Type, compare


def changes_form(type: str, value: str, mark: str | None) -> bool:
    """Whether `value` adds or drops the offset of a timestamp mark, and is no earlier by the clock.

    A run may store it. Its load has happened, so refusing would load the same rows in every run.
    """
    if type != Type.TIMESTAMP or mark is None:
        return False
    new, old = datetime.fromisoformat(value), datetime.fromisoformat(mark)
    return (new.tzinfo is None) != (old.tzinfo is None) and new.replace(tzinfo=None) >= old.replace(tzinfo=None)


def moves_back(type: str, value: str, mark: str) -> bool:
    """Whether storing `value` over a watermark takes a rewind, as it also does where the two have no order."""
    try:
        return compare(type, value, mark) < 0
    except Invalid:
        return True


def falls_short(type: str, value: str, mark: str | None) -> bool:
    """Whether `value` is below a mark, by the clock where only one of them has an offset."""
    return mark is not None and not changes_form(type, value, mark) and moves_back(type, value, mark)
