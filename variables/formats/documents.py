"""JSON whose numbers stay as they were written, with limits on size and nesting."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from variables.errors import quoted
from variables.formats.files import File
from variables.formats.records import Number, Place
from variables.types import Type, converted

MAX_DEPTH = 100


def is_json(file: File, *, starts: str = "{[") -> bool:
    text = file.opening.lstrip()
    named = file.suffix in (".json", ".jsonl", ".ndjson")
    return text.startswith(tuple(starts)) and (named or text[1:].lstrip().startswith(('"', "{")))


def loads(text: str, place: Place) -> Any:
    too_deep = f"JSON may be nested at most {MAX_DEPTH} deep."
    try:
        document = json.loads(
            text, parse_int=Number, parse_float=Number, parse_constant=str, object_pairs_hook=partial(_object, place)
        )
    except json.JSONDecodeError as error:
        at = Place(place.file, (place.line or 1) + error.lineno - 1)
        raise at.invalid(f"the JSON is not well formed ({error.msg}, column {error.colno}).") from None
    except RecursionError:
        raise place.invalid(too_deep) from None
    if sum(1 for _ in _levels(document)) > MAX_DEPTH:
        raise place.invalid(too_deep)
    return document


def _object(place: Place, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON does not say which of two values for one key counts."""
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value != found[key]:
                raise place.invalid(f"the JSON gives {quoted(key)} two different values. Remove one.")
    return found


def _levels(document: Any) -> Iterator[list[Any]]:
    """The values within it, at each depth in turn."""
    level = [document]
    while level := [child for node in level for child in _children(node)]:
        yield level


def _children(node: Any) -> Iterable[Any]:
    return node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()


def read_json(file: File) -> Any:
    return loads(file.text(), file.at())


def text_of(node: Any) -> str | None:
    """A scalar's text. An object or a list stays JSON, as Airflow stores it."""
    return None if node is None else node if isinstance(node, str) else _dumps(node)


def _dumps(node: Any) -> str:
    if isinstance(node, dict):
        return "{" + ", ".join(f"{_dumps(key)}: {_dumps(value)}" for key, value in node.items()) + "}"
    if isinstance(node, list):
        return "[" + ", ".join(map(_dumps, node)) + "]"
    return str(node) if isinstance(node, Number) else json.dumps(node, ensure_ascii=False)


def type_of(node: Any) -> Type | None:
    if isinstance(node, Number) and converted(Type.NUMERIC, node):
        return Type.NUMERIC
    return Type.BOOLEAN if isinstance(node, bool) else None


def dumps(document: Any) -> bytes:
    # ASCII, because Hop and Airflow may read the file in the platform's encoding.
    return json.dumps(document, indent=2).encode() + b"\n"
