"""What a writer is given: the value of one variable in one context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Setting:
    project: str
    name: str
    context: str
    type: str
    value: str = field(repr=False)
    description: str = ""
    secret: bool = False
    origin: str = "stored"
    stored_at: datetime | None = None


@dataclass(frozen=True)
class Writer:
    """One export format. `caveat` says what the tool will make of a value that it cannot take exactly."""

    title: str
    suffix: str
    media_type: str
    write: Callable[[Sequence[Setting]], bytes]
    caveat: Callable[[Setting], str | None] = lambda setting: None
