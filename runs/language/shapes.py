"""The shapes that a key's value can have. Each is read, written and described to editors in one place."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runs.language.nodes import at, lines_of, located
from variables.errors import Invalid, Problem, nearest, quoted
from variables.types import Type, parse, parse_duration, storable

Schema = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    read: Callable[[Any], Any]
    schema: Schema
    write: Callable[[Any], Any] = str


@dataclass(frozen=True)
class Key:
    name: str
    shape: Shape
    help: str
    field: str = ""  # where it differs from the name
    required: bool = False

    @property
    def target(self) -> str:
        return self.field or self.name


class Form:
    """A mapping with known keys."""

    def __init__(self, title: str, *keys: Key) -> None:
        self.title = title
        self.keys = {key.name: key for key in keys}
        self.required = [key.name for key in keys if key.required]

    def read(self, data: Any) -> dict[str, Any]:
        """The fields that the data gives."""
        fields = {}
        for name, value in mapping(data, self.title).items():
            try:
                if (key := self.keys.get(name)) is None:
                    raise Invalid(f"{self.title} has no key {quoted(name)}.{_offer(name, self.keys)}")
                fields[key.target] = key.shape.read(value)
            except Misshapen as wrong:
                raise located(Invalid(f"`{name}` must be {wrong}."), lines_of(data).get(name)) from None
            except Problem as problem:
                raise located(problem, lines_of(data).get(name)) from None
        for name in self.required:
            if name not in (data or ()):
                raise Invalid(f"{self.title} needs `{name}`.")
        return fields

    def write(self, record: Any) -> dict[str, Any]:
        """The data of a dataclass, without the keys that are at their defaults."""
        fields = record.__dataclass_fields__
        return {
            key.name: key.shape.write(getattr(record, key.target))
            for key in self.keys.values()
            if key.target in fields and getattr(record, key.target) != fields[key.target].default
        }

    @property
    def schema(self) -> Schema:
        return {
            "type": "object" if self.required else ["object", "null"],
            "properties": {key.name: {"description": key.help, **key.shape.schema} for key in self.keys.values()},
            "required": self.required,
            "additionalProperties": False,
        }


class Misshapen(Exception):
    """Holds what a value should have been. The form that knows the key makes a sentence of it."""


def _offer(name: str, known: Iterable[str]) -> str:
    return nearest(name, known) or f" It takes {', '.join(known)}."


def mapping(data: Any, title: str) -> Mapping[str, Any]:
    if data is None:
        return {}
    if not isinstance(data, dict):
        raise Invalid(f"{title} must be written as keys and values.")
    return data


def text(data: Any) -> str:
    if isinstance(data, str):
        return storable(data)
    if isinstance(data, int):
        return str(data).lower()
    raise Misshapen('text, or "" for the empty text' if data is None else "text; put it in quotes")


def _word(data: Any) -> str:
    if data is None or not text(data).strip():
        raise Misshapen("given a value")
    return text(data)


def _flag(data: Any) -> bool:
    try:
        return bool(parse(Type.BOOLEAN, text(data)))
    except (Invalid, Misshapen):
        raise Misshapen("true or false") from None


def _items(data: Any) -> Sequence[Any]:
    if data is not None and not isinstance(data, list):
        raise Misshapen("a list")
    return data or ()


def seconds(duration: str) -> float:
    """A length of time, in which a bare number counts seconds."""
    bare = re.fullmatch(r"[\d.]+", duration.strip())
    return parse_duration(f"{duration.strip()} s" if bare else duration).total_seconds()


def _time_limit(data: Any) -> float:
    if not 0.001 <= (limit := seconds(_word(data))) <= 20 * 86_400:
        raise Misshapen("between a millisecond and 20 days")
    return limit


def whole(low: int, high: int) -> Shape:
    def read(data: Any) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,12}", _word(data)) or not low <= int(data) <= high:
            raise Misshapen(f"a whole number from {low:,} to {high:,}")
        return int(data)

    return Shape(read, {"type": "integer", "minimum": low, "maximum": high})


def choice(options: Iterable[str]) -> Shape:
    by_text = {str(option): option for option in options}

    def read(data: Any) -> str:
        if _word(data) not in by_text:
            raise Misshapen(f"one of {', '.join(by_text)}, and not {quoted(text(data))}")
        return by_text[data]

    return Shape(read, {"enum": list(by_text)})


def list_of(item: Shape, *, least: int = 0) -> Shape:
    def read(data: Any) -> tuple[Any, ...]:
        if len(_items(data)) < least:
            raise Misshapen("a list that is not empty")
        items = []
        for index, each in enumerate(_items(data)):
            with at(lines_of(data).get(index)):
                items.append(item.read(each))
        return tuple(items)

    schema = {"type": "array", "items": item.schema, "minItems": least}
    return Shape(read, schema, lambda items: [item.write(each) for each in items])


def named(item: Shape) -> Shape:
    """A mapping whose keys are the user's own names, as a tuple of pairs."""

    def read(data: Any) -> tuple[tuple[str, Any], ...]:
        if data is not None and not isinstance(data, dict):
            raise Misshapen("written as names and values")
        pairs = []
        for name, each in (data or {}).items():
            try:
                pairs.append((text(name), item.read(each)))
            except Misshapen as wrong:
                raise located(Invalid(f"{quoted(name)} must be {wrong}."), lines_of(data).get(name)) from None
            except Problem as problem:
                raise located(problem, lines_of(data).get(name)) from None
        return tuple(pairs)

    schema = {"type": ["object", "null"], "additionalProperties": item.schema}
    return Shape(read, schema, lambda pairs: {name: item.write(each) for name, each in pairs})


def unordered(pairs: Shape) -> Shape:
    """Pairs in the order of their names, since jsonb does not keep the order of keys."""
    return Shape(lambda data: tuple(sorted(pairs.read(data))), pairs.schema, pairs.write)


def blank_or(shape: Shape, blank: Any = None) -> Shape:
    schema = {"anyOf": [shape.schema, {"type": "null"}]}
    return Shape(lambda data: blank if data is None else shape.read(data), schema, shape.write)


# An editor's YAML parser makes numbers and booleans of what is text here.
_SCALAR = {"type": ["string", "number", "boolean"]}

TEXT = Shape(text, _SCALAR)
WORD = Shape(_word, _SCALAR)
FLAG = Shape(_flag, {"type": "boolean"}, lambda flag: str(flag).lower())
TIME_LIMIT = Shape(_time_limit, _SCALAR, lambda limit: f"{limit:f}".rstrip("0").rstrip(".") + " seconds")
PAIRS = unordered(named(TEXT))
