"""Pages of a list, without counting the rows of a query."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.db.models import QuerySet

Row = TypeVar("Row")


class Slice(list[Row]):
    def __init__(self, rows: Sequence[Row] | QuerySet[Any, Row], wanted: str, size: int) -> None:
        self.number = max(1, int(wanted)) if wanted.isdecimal() and len(wanted) < 8 else 1
        start = (self.number - 1) * size
        found = list(rows[start : start + size + 1])
        super().__init__(found[:size])
        self.more = len(found) > size
        self.first, self.last = start + bool(self), start + len(self)
        self.total = None if isinstance(rows, QuerySet) else len(rows)
