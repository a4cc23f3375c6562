"""Pages of a list, without counting the rows of a query."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.db.models import QuerySet

Row = TypeVar("Row")


class Slice(list[Row]):
    number = 1
    more = False
    first = last = 0
    total: int | None = None


def slice_of(rows: Sequence[Row] | QuerySet[Any, Row], wanted: str, size: int) -> Slice[Row]:
    number = max(1, int(wanted)) if wanted.isdecimal() and len(wanted) < 8 else 1
    start = (number - 1) * size
    found = list(rows[start : start + size + 1])
    page = Slice(found[:size])
    page.number, page.more = number, len(found) > size
    page.first, page.last = start + bool(page), start + len(page)
    page.total = None if isinstance(rows, QuerySet) else len(rows)
    return page
