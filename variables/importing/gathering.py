"""The one pass over the records. History waits on disk, so memory does not grow with it."""

import marshal
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Self

from variables.credentials import holds_credential
from variables.encryption import seal_bytes, unseal_bytes
from variables.formats import spelling
from variables.formats.records import (
    ContextRecord,
    DefinitionRecord,
    HistoryRecord,
    Note,
    Place,
    ProjectRecord,
    Record,
    UsageRecord,
    ValueRecord,
)

BATCH_ROWS = 20_000
BATCH_CHARACTERS = 8_000_000
SCOPE = "import:spool"

# The number of its series, then line, value, time, source key and actor.
Row = tuple[int, int | None, str | None, str, str, str]


@dataclass(slots=True)
class Series:
    """The history rows that one file has for one variable in one context."""

    number: int
    place: Place
    project: str | None
    name: str
    context: str | None
    origin: str
    orphan_if_unknown: bool
    count: int = 0
    value_clues: int = 0
    time_clues: int = 0
    credential: bool = False


@dataclass
class Gathered:
    projects: list[ProjectRecord] = field(default_factory=list)
    contexts: list[ContextRecord] = field(default_factory=list)
    definitions: list[DefinitionRecord] = field(default_factory=list)
    values: list[ValueRecord] = field(default_factory=list)
    usages: list[UsageRecord] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    _spool: IO[bytes] = field(default_factory=tempfile.TemporaryFile)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._spool.close()

    @property
    def rows(self) -> int:
        return sum(series.count for series in self.series)

    def read(self, records: Iterable[Record], progress: Callable[[int], None]) -> None:
        known: dict[tuple[str | None, ...], Series] = {}
        batch: list[Row] = []
        characters = done = 0
        for record in records:
            if not isinstance(record, HistoryRecord):
                self._keep(record)
                continue
            place, project, name, context, value, at, source_key, actor, origin, orphan = record
            if (series := known.get(key := (place.file, place.unit, project, name, context, origin))) is None:
                series = known[key] = Series(len(known), place, project, name, context, origin, orphan)
                self.series.append(series)
            at = at if isinstance(at, str) else at.isoformat()
            _observe(series, value, at)
            batch.append((series.number, place.line, value, at, source_key, actor))
            characters += len(value or "")
            if len(batch) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
                self._write(batch)
                progress(done := done + len(batch))
                batch, characters = [], 0
        if batch:
            self._write(batch)

    def _keep(self, record: Record) -> None:
        match record:
            case ValueRecord():
                self.values.append(record)
            case DefinitionRecord():
                self.definitions.append(record)
            case UsageRecord():
                self.usages.append(record)
            case ProjectRecord():
                self.projects.append(record)
            case ContextRecord():
                self.contexts.append(record)
            case Note():
                self.notes.append(record)

    def _write(self, batch: list[Row]) -> None:
        sealed = seal_bytes(marshal.dumps(batch), SCOPE)
        self._spool.write(len(sealed).to_bytes(8))
        self._spool.write(sealed)

    def batches(self) -> Iterator[list[Row]]:
        self._spool.seek(0)
        while size := int.from_bytes(self._spool.read(8)):
            yield marshal.loads(unseal_bytes(self._spool.read(size), SCOPE))


def _observe(series: Series, value: str | None, at: str) -> None:
    series.count += 1
    if at[4:5] != "-":
        series.time_clues |= spelling.clues(at)
    if value:
        series.value_clues |= (seen := spelling.clues(value))
        if seen & spelling.WORDS and not series.credential:
            series.credential = holds_credential(value)
