"""What a rule is made of."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Aggregate

from variables.access import Actor
from variables.models import Finding, Severity

MAX_LISTED = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """One cause that a rule sees now. It is stored, so it must never hold a value."""

    project_id: int
    name: str
    severity: Severity
    message: str
    variable_id: int | None = None
    context_id: int | None = None
    head_id: int | None = None
    entry_id: int | None = None  # where the head no longer shows the value in question
    use_id: int | None = None
    consumer: str = ""
    count: int | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict)
    # What tells it from other hits on the same variable and context.
    identity: tuple[object, ...] = ()


@dataclass(frozen=True, slots=True)
class Fix:
    """The page that puts a finding right, and who may use it."""

    label: str
    page: str
    allowed: Callable[[Actor, Finding], bool]
    args: tuple[str, ...] = ()
    query: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_form(self) -> bool:
        return self.page.startswith("variable-")


@dataclass(frozen=True, slots=True)
class Values:
    """The values that an open finding is about, read when it is shown."""

    sentence: str = ""
    evidence: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    title: str
    consequence: str
    remedy: str
    find: Callable[[], Iterable[Hit]]
    # Every rule runs again when a definition or a consumer changes. This says which heads matter too.
    watches: Callable[[], Aggregate] | None = None
    values: Callable[[Finding], Values] = lambda finding: Values()
    fix: Callable[[Finding], Fix | None] = lambda finding: None
