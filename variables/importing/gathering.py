"""The one pass over the records. History waits on disk, so memory does not grow with it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

from variables.credentials import holds_credential
from variables.formats import spelling
from variables.formats.records import (
    ContextRecord,
    DefinitionRecord,
    HistoryRecord,
    Note,
    Number,
    Place,
    ProjectRecord,
    Record,
    UsageRecord,
    ValueRecord,
)
from variables.importing.spool import Spool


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
    type: str
    numbers: bool  # Its values are `Number`s, which the spool keeps as plain text.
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
    files: set[str] = field(default_factory=set)
    history: Spool = field(default_factory=Spool)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.history.close()

    def read(self, records: Iterable[Record], progress: Callable[[int], None]) -> None:
        known: dict[tuple[object, ...], Series] = {}
        for record in records:
            if not isinstance(record, HistoryRecord):
                self._keep(record)
                continue
            place, project, name, context, value, at, source_key, actor, origin, orphan, type = record
            numbers = isinstance(value, Number)
            key = (place.file, place.unit, project, name, context, origin, type, numbers)
            if (series := known.get(key)) is None:
                series = known[key] = Series(len(known), place, project, name, context, origin, orphan, type, numbers)
                self.series.append(series)
                self.files.add(place.file)
            at = str(at) if isinstance(at, str) else at.isoformat()
            _observe(series, value, at)
            if self.history.add((series.number, place.line, str(value) if numbers else value, at, source_key, actor)):
                progress(self.history.count)

    def context_names(self) -> list[str]:
        named = [record.context for record in self.values] + [series.context for series in self.series]
        named += [record.code for record in self.contexts]
        named += [usage.context or usage.consumer.context for usage in self.usages]
        return list(dict.fromkeys(filter(None, named)))

    def _keep(self, record: Record) -> None:
        if not isinstance(record, Note):
            self.files.add(record.place.file)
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


def _observe(series: Series, value: str | None, at: str) -> None:
    series.count += 1
    if at[4:5] != "-":
        series.time_clues |= spelling.clues(at)
    if value:
        series.value_clues |= (seen := spelling.clues(value))
        if seen & spelling.WORDS and not series.credential:
            series.credential = holds_credential(value)
