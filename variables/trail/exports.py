"""Every matching row of the audit trail as a file, written while it is sent."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import orjson

from variables.access import Actor
from variables.formats import xlsx
from variables.formats.spreadsheets import csv_lines
from variables.trail.filters import Filters
from variables.trail.reading import Row, every_row

COLUMNS = (
    "at", "actor", "route", "action", "object", "project", "context", "before", "after", "reason", "run", "imported_at"
)  # fmt: skip


class Export(NamedTuple):
    name: str
    content_type: str
    chunks: Iterator[bytes]


def record(row: Row) -> dict[str, Any]:
    """A row as the API and every export give it."""
    values = (row.at, row.actor, row.route, row.action, row.object, row.project, row.context)
    return dict(zip(COLUMNS, (*values, row.before, row.after, row.reason, row.run_id, row.imported_at), strict=True))


def _cell(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case datetime():
            return value.astimezone(UTC).isoformat()
    return orjson.dumps(value).decode()


def _table(rows: Iterable[Row]) -> Iterator[list[str]]:
    return ([_cell(value) for value in record(row).values()] for row in rows)


def _csv(rows: Iterable[Row]) -> Iterator[bytes]:
    # Without the byte-order mark Excel reads UTF-8 as a Western code page.
    return _gathered(line.encode() for line in chain(["\ufeff"], csv_lines(chain([COLUMNS], _table(rows)))))


def _json(rows: Iterable[Row]) -> Iterator[bytes]:
    items = ((b",\n" if index else b"\n") + orjson.dumps(record(row)) for index, row in enumerate(rows))
    return _gathered(chain([b"["], items, [b"\n]\n"]))


def _xlsx(rows: Iterable[Row]) -> Iterator[bytes]:
    return xlsx.streamed_workbook("Audit", COLUMNS, _table(rows))


def _gathered(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The server pays for each chunk, so one row at a time would be slow."""
    while chunk := b"".join(islice(pieces, 200)):
        yield chunk


FORMATS: dict[str, tuple[str, Callable[[Iterable[Row]], Iterator[bytes]]]] = {
    "csv": ("text/csv; charset=utf-8", _csv),
    "xlsx": (xlsx.MEDIA_TYPE, _xlsx),
    "json": ("application/json", _json),
}


def export(actor: Actor, filters: Filters, format: str) -> Export:
    content_type, write = FORMATS[format]
    name = "-".join(filter(None, ("audit", filters.project, filters.context)))
    return Export(f"{name}.{format}", content_type, write(every_row(actor, filters)))
