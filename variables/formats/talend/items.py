"""Talend's `.item` files: context groups as variables and values, and jobs as consumers too."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from xml.etree.ElementTree import Element

from variables.errors import Invalid
from variables.formats.files import File, Reader
from variables.formats.markup import line_of, read_xml, root_tag
from variables.formats.records import DefinitionRecord, Note, Number, Record, UsageRecord, ValueRecord
from variables.formats.talend.jobs import Job
from variables.formats.talend.properties import BLANK_DATE, talend_date
from variables.formats.versions import newest_versions
from variables.records import ConsumerRecord, Persistence
from variables.types import MAX_ALPHANUMERIC, TEXTUAL, Type, canonical

_NUMBERS = ("id_Integer", "id_Long", "id_BigDecimal", "id_Short", "id_Byte", "id_Float", "id_Double")
_TYPES = dict.fromkeys(_NUMBERS, Type.NUMERIC) | {"id_Boolean": Type.BOOLEAN, "id_Date": Type.TIMESTAMP}
_ESCAPES = re.compile(r'\\[nbfrt"\\]|(?:\\u[0-9A-Fa-f]{4})+')  # Those that Talend decodes, which JSON shares.


@dataclass(frozen=True)
class Item:
    file: File
    contexts: list[Element]
    job: Element | None

    @property
    def name_and_version(self) -> tuple[str, str]:
        """Only the file's name has them: `load_orders_0.1.item`."""
        match = re.fullmatch(r"(.+)_(\d+\.\d+)", self.file.path.stem)
        return (match[1], match[2]) if match else (self.file.path.stem, "")

    def parameters(self) -> dict[str, list[tuple[str, Element]]]:
        """Each variable's (context, element) pairs."""
        found: dict[str, list[tuple[str, Element]]] = {}
        for context in self.contexts:
            for each in context.iterfind("contextParameter[@name]"):
                found.setdefault(each.attrib["name"].strip(), []).append((context.get("name", "").strip(), each))
        return found


def _item(file: File) -> Item:
    root = read_xml(file)
    job = next(root.iter("ProcessType"), None)
    return Item(file, list(root.iter("ContextType") if job is None else job.iterfind("context")), job)


def _read(files: Sequence[File]) -> Iterator[Record]:
    items = [_item(file) for file in files]
    # A job and a context group may share a name, and neither replaces the other.
    jobs = newest_versions(item.name_and_version for item in items if item.job is not None)
    groups = newest_versions(item.name_and_version for item in items if item.job is None and item.contexts)
    grouped = {name for item in items if item.job is None for name in item.parameters()}
    declared = {name for item in items for name in item.parameters()}
    for item in items:
        name, version = item.name_and_version
        newest = groups if item.job is None else jobs
        superseded = newest.get(name, version) != version
        if superseded:
            yield Note(item.file.at(), f"Version {newest[name]} replaces it.", f"The values of {name} {version}")
        else:
            yield from _variables(item, grouped)
        if item.job is not None:
            yield from _job(item, item.job, declared, superseded)


def _variables(item: Item, grouped: Collection[str]) -> Iterator[Record]:
    for name, settings in item.parameters().items():
        first = settings[0][1]
        # A job keeps a copy of the groups that it uses, which goes stale when a group changes.
        copied = item.job is not None and not _is_built_in(first)
        if copied and name in grouped:
            continue
        fields = _fields([element for _, element in settings])
        yield DefinitionRecord(item.file.at(line_of(first)), None, name, fields, implied=copied)
        for context, element in settings:
            place = item.file.at(line_of(element))
            try:
                yield ValueRecord(place, None, name, context or None, _value(element, fields["type"]))
            except Invalid:
                yield Note(place, f"It is not of the type {element.get('type')}.", f"{name} in {context}")


def _is_built_in(element: Element) -> bool:
    return element.get("repositoryContextId", "built-in") == "built-in"


def _fields(elements: Sequence[Element]) -> dict[str, Any]:
    types = {_TYPES.get(element.get("type", ""), Type.ALPHANUMERIC) for element in elements}
    type = types.pop() if len(types) == 1 else Type.ALPHANUMERIC
    if type in TEXTUAL and any(len(_unquoted(element)) > MAX_ALPHANUMERIC for element in elements):
        type = Type.TEXT
    fields: dict[str, Any] = {"type": type.value}
    if any(element.get("type") == "id_Password" for element in elements):
        fields["secret"] = True
    if comment := next(filter(None, (element.get("comment") for element in elements)), None):
        fields["description"] = comment
    return fields


def _unquoted(element: Element) -> str:
    """What Talend gives the job. Only between quotes is a backslash an escape."""
    text = element.get("value", "")
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "\"'":
        return text
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text[1:-1])


def _value(element: Element, type: str) -> str | None:
    text = _unquoted(element)
    if element.get("value", "null") == "null" or (type not in TEXTUAL and not text.strip()):
        return None
    if type == Type.TIMESTAMP:
        if BLANK_DATE.fullmatch(text):
            return None
        text = talend_date(text) or text
    return Number(canonical(type, text)) if type == Type.NUMERIC else canonical(type, text)


def _job(item: Item, job: Element, declared: Collection[str], superseded: bool) -> Iterator[Record]:
    place, parameters = item.file.at(line_of(job)), item.parameters()
    flow = Job(job, parameters.keys()).flow()
    uses = []
    for name, use in flow.uses().items():
        uses.append(replace(use, parameter=name in parameters))
        if use.assigns and name not in declared:
            # A global variable lives for one run.
            yield DefinitionRecord(place, None, name, {"persistence": Persistence.NON_PERSISTENT}, implied=True)
    details = flow.details() | {"contexts": [context.get("name", "") for context in item.contexts]}
    details["built_in"] = [name for name, settings in parameters.items() if _is_built_in(settings[0][1])]
    consumer = ConsumerRecord(
        "talend",
        "job",
        *item.name_and_version,
        uses=tuple(uses),
        superseded=superseded,
        origin=item.file.name,
        details=details,
    )
    yield UsageRecord(place, None, None, consumer)


READER = Reader("Talend item", lambda file: root_tag(file) in ("XMI", "ContextType", "ProcessType"), _read)
