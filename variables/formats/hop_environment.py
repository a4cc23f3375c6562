"""The variables of a Hop environment or project configuration."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from variables.formats import documents
from variables.formats.files import Each, File, Reader
from variables.formats.records import DefinitionRecord, Place, Record, ValueRecord
from variables.formats.settings import Setting, Writer

KEYS = {"name", "value", "description"}


def claims(file: File) -> bool:
    mentioned = re.search(r'"variables"\s*:\s*\[\s*(\]|\{[^{}]*?"name"\s*:)', file.opening)
    if not (documents.is_json(file, starts="{") and mentioned) or (listed := _listed(file)) is None:
        return False
    # A list that also has times, contexts or types is a table.
    return all(item.keys() <= KEYS for item in listed if isinstance(item, dict))


def _listed(file: File) -> list[Any] | None:
    document = documents.read_json(file)
    holder = document["config"] if isinstance(document.get("config"), dict) else document
    listed = document.get("variables") or holder.get("variables")
    return listed if isinstance(listed, list) else None


def read(file: File) -> Iterator[Record]:
    for number, item in enumerate(_listed(file) or [], start=1):
        place = Place(file.name, number, "variable")
        if isinstance(item, dict) and not any(item.values()):
            continue  # A blank row of Hop's editor.
        if not isinstance(item, dict) or not isinstance(item.get("name"), str):
            raise place.invalid("it has no name.")
        if description := documents.text_of(item.get("description")):
            yield DefinitionRecord(place, None, item["name"], {"description": description})
        yield ValueRecord(place, None, item["name"], None, documents.text_of(item.get("value")))


def write(settings: Sequence[Setting]) -> bytes:
    listed = [{"name": each.name, "value": each.value, "description": each.description} for each in settings]
    return documents.dumps({"variables": listed})


READER = Reader("Hop environment", claims, Each(read))
WRITER = Writer("Hop environment", "json", "application/json", write)
