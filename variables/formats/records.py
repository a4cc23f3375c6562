"""What a reader finds in a file. A `project` or `context` of None means that the file names none.

Values and times are text as the file has them; the planner reads them by the variable's type.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from variables.errors import Invalid
from variables.records import ConsumerRecord

# In place of a project, where names may be qualified. No real code has a dot.
IN_NAME = "."


class Number(str):
    """What the file itself holds as a number. Its decimal mark is a point, however the file's text is spelled."""


class Place(NamedTuple):
    file: str
    line: int | None = None
    unit: str = "line"

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}, {self.unit} {self.line}"

    def invalid(self, message: str, **details: Any) -> Invalid:
        return Invalid(f"{self}: {message}", file=self.file, line=self.line, **details)


@dataclass(frozen=True, slots=True)
class ProjectRecord:
    place: Place
    code: str
    name: str = ""
    # The file gives only the name, and the code is made from it.
    guessed: bool = False


@dataclass(frozen=True, slots=True)
class ContextRecord:
    """A context that the file declares. One that a value or an entry names needs no record."""

    place: Place
    code: str
    name: str = ""


@dataclass(frozen=True, slots=True)
class DefinitionRecord:
    """`fields` has only the attributes of `Definition` that the file holds; the others stay as they are."""

    place: Place
    project: str | None
    name: str
    fields: Mapping[str, Any]
    # Of files that disagree, the one changed last is taken, and the disagreement is shown.
    changed_at: datetime | None = None
    # Second-hand knowledge, such as a scenario's frozen copy: it only creates what nothing else defines.
    implied: bool = False


class ValueRecord(NamedTuple):
    """The present value. It creates its variable where need be; a `value` of None stores nothing."""

    place: Place
    project: str | None
    name: str
    context: str | None
    value: str | None


class HistoryRecord(NamedTuple):
    """A dated entry, which is known again by its origin, source key, time and value."""

    place: Place
    project: str | None
    name: str
    context: str | None
    value: str | None
    at: datetime | str
    source_key: str = ""
    actor: str = ""
    origin: str = ""
    # The source lists its variables, so an entry of an unknown one has outlived its definition.
    orphan_if_unknown: bool = False
    # The type of the column that held the value, where the source has a column for each.
    type: str = ""


@dataclass(frozen=True, slots=True)
class UsageRecord:
    """A job, scenario or the like that uses variables."""

    place: Place
    project: str | None
    context: str | None
    consumer: ConsumerRecord
    # Where a name is unique only in a folder or a file, that place. The consumer's details then have `known_by`:
    # its name with each of its ids or the like. Any one shows that a stored consumer is this very job.
    within: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    """Something to tell the user. `skipped` names what was left out, and `message` then says why."""

    place: Place
    message: str
    skipped: str = ""


Record = ProjectRecord | ContextRecord | DefinitionRecord | ValueRecord | HistoryRecord | UsageRecord | Note
