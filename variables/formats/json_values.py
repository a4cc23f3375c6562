"""JSON that is a table of rows, or an object of names and values as `airflow variables export` writes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from variables.credentials import names_credential
from variables.errors import quoted
from variables.formats import documents, tables
from variables.formats.files import Each, File, Reader
from variables.formats.grids import column_name
from variables.formats.records import DefinitionRecord, Note, Place, Record, ValueRecord
from variables.formats.settings import Setting, Writer
from variables.types import Type

DESCRIBED = {"value", "description", "type", "secret"}
WRAPPERS = {"results", "variables", "rows", "data"}


@lru_cache(maxsize=64)
def _columns(keys: tuple[str, ...]) -> list[str]:
    return [column_name(key) for key in keys]


def _is_row(node: Any) -> bool:
    return isinstance(node, dict) and tables.fits(_columns(tuple(node)))


def _table(rows: Iterable[tuple[Place, Any]]) -> Iterator[Record]:
    layouts: dict[tuple[str, ...], tables.Layout] = {}
    for place, row in rows:
        if not _is_row(row):
            raise place.invalid("expected an object with `variable` and `value`.")
        if (keys := tuple(row)) not in layouts:
            layouts[keys] = tables.Layout(_columns(keys), place)
            yield from layouts[keys].notes()
        yield from layouts[keys].records(place, [documents.text_of(cell) for cell in row.values()])


def _is_described(node: Any) -> bool:
    """Any other object, such as {"type": "s3", "value": "bucket"}, is itself the value."""
    if not (isinstance(node, dict) and "value" in node and node.keys() <= DESCRIBED):
        return False
    return (node.get("type") or Type.TEXT) in list(Type) and isinstance(node.get("secret", False), bool)


def _variable(place: Place, name: str, node: Any) -> Iterator[Record]:
    described = _is_described(node)
    if described and (fields := {k: documents.text_of(v) for k, v in node.items() if k != "value" and v}):
        yield DefinitionRecord(place, None, name, fields)
    value = node["value"] if described else node
    # Airflow exports the password 123456 as a number, and only text is recognised as a credential.
    if (type := documents.type_of(value)) and not (type == Type.NUMERIC and names_credential(name)):
        yield DefinitionRecord(place, None, name, {"type": type}, implied=True)
    yield ValueRecord(place, None, name, None, documents.text_of(value))


def _lines(file: File) -> Iterator[tuple[Place, Any]]:
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            yield file.at(number), documents.loads(line, file.at(number))


def read(file: File) -> Iterator[Record]:
    if file.suffix in (".jsonl", ".ndjson"):
        yield from _table(_lines(file))
        return
    if not isinstance(document := documents.read_json(file), list | dict):
        raise file.at().invalid("expected a JSON object or a list.")
    parts = {"": document} if isinstance(document, list) else document
    # A list may stand alone, or in a wrapper such as {"results": [...], "next": null}.
    wrapped = [key for key in parts if len(parts) == 1 or key in WRAPPERS]
    if tabled := [key for key in wrapped if isinstance(parts[key], list) and any(map(_is_row, parts[key]))]:
        yield from _table((Place(file.name, n, "item"), row) for n, row in enumerate(parts[tabled[0]], start=1))
        for key in parts:
            if key != tabled[0] and parts[key] is not None:
                yield Note(
                    file.at(), f"The file is read as the table in {quoted(tabled[0])}.", f"the key {quoted(key)}"
                )
    elif isinstance(document, dict):
        for number, (name, node) in enumerate(document.items(), start=1):
            yield from _variable(Place(file.name, number, "key"), name, node)


def _described(setting: Setting) -> dict[str, Any]:
    secret = {"secret": True} if setting.secret else {}
    return {"value": setting.value, "description": setting.description, "type": setting.type, **secret}


def write(settings: Sequence[Setting]) -> bytes:
    # Where `value` is empty, Airflow takes the whole object for the value.
    return documents.dumps({each.name: each.value and _described(each) for each in settings})


def _stray(file: File) -> bool:
    in_metadata = "metadata" in file.path.parts  # Hop keeps its connections there.
    return in_metadata or not ("var" in file.path.name.lower() or '"value"' in file.opening.lower())


READER = Reader("JSON variables", documents.is_json, Each(read), _stray)
WRITER = Writer("JSON, as Airflow imports it", "json", "application/json", write)
