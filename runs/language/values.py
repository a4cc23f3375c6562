"""A value in a run, which knows its type and whether it may be shown."""

from collections.abc import Mapping
from typing import NamedTuple

from variables import types
from variables.errors import Invalid, Problem
from variables.types import ORDERED, Type
from variables.wording import MASK


class Value(NamedTuple):
    type: str
    text: str
    secret: bool = False
    day: int = 0
    """The day of the month that month steps aim for, where a short month cut it: 31 on 28 February."""

    @property
    def shown(self) -> str:
        return MASK if self.secret else self.text

    def to(self, type: str | None) -> "Value":
        """The value in another type, converted only without loss."""
        if type is None or type == self.type:
            return self
        return _typed(type, self.text, self.secret)


Values = Mapping[str, Value]


class NoValue(Problem):
    code = "no-value"
    status = 409

    def __init__(self, key: str) -> None:
        super().__init__(f"Variable has no value: {key}", variable=key)


def value_of(key: str, values: Values) -> Value:
    value = values.get(key)
    if value is None:
        raise NoValue(key)
    return value


def converted(result: object, type: str | None = None, *, secret: bool = False) -> Value:
    """What a database gave, in the declared type or else in its own."""
    return _typed(type or types.type_of(result), types.to_text(result), secret)


def _typed(type: str, text: str, secret: bool) -> Value:
    try:
        return Value(type, types.canonical(type, text), secret)
    except Invalid as error:
        raise Invalid(types.why_unfit(type, error, hidden=secret)) from None


def evident_type(text: str) -> Type:
    """The type of a literal with none declared: text, unless another would keep it exactly as written."""
    return next((type for type in ORDERED if types.converted(type, text) == text), Type.TEXT)
