"""Plain descriptions of a variable and of what uses it, as files, scenarios and the database share them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from enum import StrEnum
from itertools import compress
from operator import attrgetter, ne
from typing import Any, Self

from variables.errors import Invalid, nearest, quoted
from variables.types import ORDERED, Type, canonical, format_duration, parse, parse_duration, storable, why_unfit

GLOBAL = "GLOBAL"
# The `tool` of consumers that etlvars itself runs.
OURS = "etlvars"
MAX_NAME = 200
MAX_INDEXED = 450  # characters of a text in an index, whose rows hold 2,700 bytes
MAX_DESCRIPTION = 100_000


class Persistence(StrEnum):
    HISTORIZE = "historize"
    LAST_VALUE = "last-value"
    NON_PERSISTENT = "non-persistent"


class Drift(StrEnum):
    MUST_MATCH = "must-match"
    MAY_DIFFER = "may-differ"
    MUST_DIFFER = "must-differ"


class OnEmpty(StrEnum):
    FAIL = "fail"
    DEFAULT = "default"
    KEEP = "keep"


_CHOICES: dict[str, list[str]] = {
    "type": list(Type),
    "persistence": list(Persistence),
    "drift": ["", *Drift],
    "on_empty": list(OnEmpty),
}
_FLAGS = ("secret", "constant", "watermark")


@dataclass(frozen=True, slots=True)
class Definition:
    """What a variable is, in every context. A secret's default is in the clear here, and only here."""

    type: str = Type.ALPHANUMERIC
    persistence: str = Persistence.HISTORIZE
    default: str | None = field(default=None, repr=False)
    description: str = ""
    secret: bool = False
    constant: bool = False
    watermark: bool = False
    drift: str = ""  # empty leaves it to `expected_drift`
    max_age: timedelta | None = None
    refresh_source: str = ""
    refresh_sql: str = ""
    on_empty: str = OnEmpty.FAIL

    @property
    def expected_drift(self) -> str:
        return expected_drift(self.drift, self.watermark, self.secret, bool(self.refresh_sql))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """This definition with `changes`, checked. Flags and durations may be given as text."""
        fields = {key: _field(key, value) for key, value in changes.items()}
        return (replace(self, **fields) if fields else self)._checked()

    def differences(self, other: "Definition") -> list[str]:
        return list(compress(FIELDS, map(ne, _values(self), _values(other))))

    def to_dict(self) -> dict[str, Any]:
        return dict(zip(FIELDS, _values(self), strict=True))

    def to_json(self) -> dict[str, Any]:
        """The fields, without a secret's default. `changed` reads them back."""
        data = self.to_dict()
        data["max_age"] = self.max_age and format_duration(self.max_age)
        if self.secret:
            del data["default"]
        return data

    def _checked(self) -> Self:
        if self.watermark and self.type not in ORDERED:
            raise Invalid("A watermark must be numeric, a date or a timestamp.", field="watermark")
        if self.watermark and self.persistence == Persistence.NON_PERSISTENT:
            raise Invalid("A watermark must be stored, so it cannot be non-persistent.", field="watermark")
        if self.constant and (self.watermark or self.refresh_sql):
            raise Invalid("A constant cannot be a watermark or have a refresh query.", field="constant")
        if self.constant and self.default is None:
            raise Invalid("A constant needs a default, which is its value.", field="default")
        if self.on_empty == OnEmpty.DEFAULT and self.default is None:
            raise Invalid("`on_empty: default` needs a default.", field="on_empty")
        if self.default is None:
            return self
        try:
            return replace(self, default=canonical(self.type, self.default))
        except Invalid as error:
            why = why_unfit(self.type, error, hidden=self.secret)
            raise Invalid(f"The default is wrong. {why}", field="default") from None


FIELDS = tuple(each.name for each in fields(Definition))
_values = attrgetter(*FIELDS)
PLAIN = Definition()
QUERY_FIELDS = ("refresh_source", "refresh_sql", "on_empty")
# What a consumer may hold its own copy of, which can then be outdated.
COPIED_FIELDS = ("persistence", "type", "default", "refresh_sql")


def expected_drift(drift: str, watermark: bool, secret: bool, refreshed: bool) -> str:
    return drift or (Drift.MAY_DIFFER if watermark or secret or refreshed else Drift.MUST_MATCH)


def _field(key: str, value: Any) -> Any:
    if key not in FIELDS:
        raise Invalid(f"A variable has no {quoted(key)}.{nearest(key, FIELDS)}", field=key)
    if key in _CHOICES and value not in _CHOICES[key]:
        choices = ", ".join(filter(None, _CHOICES[key]))
        raise Invalid(f"The {key} cannot be {quoted(str(value))}. Choose from {choices}.", field=key)
    if not isinstance(value, str) or key == "default":
        return value
    try:
        if key in _FLAGS:
            return parse(Type.BOOLEAN, value)
        if key == "max_age":
            return (parse_duration(value) or None) if value else None
        if len(value) > (MAX_NAME if key == "refresh_source" else MAX_DESCRIPTION):
            raise Invalid(f"The {key.replace('_', ' ')} is too long.")
        return storable(str(value))
    except Invalid as error:
        raise Invalid(error.message, field=key) from None


# A name stands in an address and inside ${...}, so it holds nothing that would end either.
_NAME = re.compile(r"[^\s/\\${}:\x00-\x1f\x7f\ud800-\udfff]+( [^\s/\\${}:\x00-\x1f\x7f\ud800-\udfff]+)*")


def checked_name(name: str, of: str = "variable", *, dots: bool = True) -> str:
    """The name of a variable, or with `dots=False` of a project, if it is allowed."""
    if len(name) > MAX_NAME or not _NAME.fullmatch(name) or not name.strip(".") or ("." in name and not dots):
        banned = "/ \\ $ { } :" + ("" if dots else " .")
        raise Invalid(
            f"{quoted(name)} cannot be the name of a {of}. Use 1 to {MAX_NAME} characters, "
            f"with no space at either end and none of {banned}",
            field="name",
        )
    return name


@dataclass(frozen=True, slots=True)
class UseRecord:
    """How a consumer uses one variable."""

    name: str  # as the consumer spells it: bare, or qualified where the file says so
    reads: bool = False
    assigns: bool = False
    reads_first: bool = False  # it can be read before the consumer has assigned it
    parameter: bool | None = False  # None where the file does not say
    # The consumer's own copy of `COPIED_FIELDS`: only what it holds.
    frozen: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ConsumerRecord:
    """Anything that uses variables. Its project, tool, kind, name, version and context identify it."""

    tool: str  # etlvars, odi, kettle, hop or talend
    kind: str  # scenario, refresh, package, procedure, load-plan, job or transformation
    name: str
    version: str = ""
    context: str | None = None  # None: it may run in any
    uses: tuple[UseRecord, ...] = ()
    superseded: bool = False  # a newer version replaces it
    origin: str = ""  # the file or mirror that it came from
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON, such as a launcher needs
