"""Kettle's jobs and transformations, and Hop's workflows and pipelines, as consumers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from variables.credentials import holds_credential
from variables.formats.files import File, Reader
from variables.formats.kettle.jobs import LAYOUTS, Graph, text_of
from variables.formats.kettle.queries import refresh_queries
from variables.formats.markup import read_xml, root_tag
from variables.formats.records import DefinitionRecord, Note, Record, UsageRecord
from variables.records import ConsumerRecord, UseRecord
from variables.wording import MASK


def _graphs(file: File) -> list[Graph]:
    root = read_xml(file)
    # Kettle exports a whole repository as one file.
    roots = [root] if root.tag in LAYOUTS else [*root.iterfind("jobs/job"), *root.iterfind("*/transformation")]
    graphs = (Graph(file, each, alone=each is root) for each in roots)
    return [graph for graph in graphs if graph.nodes or graph.parameters]


def _read(files: Sequence[File]) -> Iterator[Record]:
    graphs = [graph for file in files for graph in _graphs(file)]
    supplied = {name for graph in graphs for name in graph.supplied()}
    # A copied job often keeps the name of its original.
    namesakes = Counter((graph.root.tag, graph.name) for graph in graphs)
    yield from _implied(graphs, supplied)
    for graph in graphs:
        name = graph.name if namesakes[graph.root.tag, graph.name] == 1 else f"{graph.name} ({graph.within})"
        loops = graph.flow.loops + [text_of(node, "name") for node in graph.of_type("Repeat")]
        details = graph.flow.details() | {"loops": loops, "file": graph.file.path.name, "known_by": graph.known_by}
        uses = tuple(_uses(graph, supplied))
        consumer = ConsumerRecord(
            graph.layout.tool, graph.root.tag, name, uses=uses, origin=graph.file.name, details=details
        )
        yield UsageRecord(graph.place, None, None, consumer, graph.within)
        yield from refresh_queries(graph)
        for title in loops:
            yield Note(graph.place, f"{graph.name} loops at {title!r}. The loop is reported, not converted.")


def _uses(graph: Graph, supplied: set[str]) -> Iterator[UseRecord]:
    optional = graph.optional()
    for name, use in graph.flow.uses().items():
        # Variables travel up and down between jobs, so another file may be what gives this one its value.
        perhaps = None if name in optional or (name in supplied and use.reads_first) else False
        default = graph.default(name) if name in graph.parameters else ""
        frozen = {"default": MASK if holds_credential(default) else default} if default else {}
        yield replace(use, parameter=name in graph.parameters or perhaps, frozen=frozen)


def _implied(graphs: Sequence[Graph], supplied: set[str]) -> Iterable[DefinitionRecord]:
    """Parameters, and what the jobs set or pass on. A default is taken only where every job that has one agrees."""
    implied: dict[str, DefinitionRecord] = {}
    declared: dict[str, list[Graph]] = {}
    for graph in graphs:
        for name in graph.flow.uses():
            if name in graph.parameters:
                declared.setdefault(name, []).append(graph)
            if name in supplied:
                implied.setdefault(name, DefinitionRecord(graph.place, None, name, {}, implied=True))
    for name, declaring in declared.items():
        fields: dict[str, Any] = {"description": text_of(declaring[0].parameters[name], "description")}
        defaults = {graph.default(name) for graph in declaring} - {""}
        if len(defaults) == 1:
            fields["default"] = defaults.pop()
        implied[name] = replace(implied[name], fields=fields)
    return implied.values()


READER = Reader("Kettle or Hop job", lambda file: root_tag(file) in (*LAYOUTS, "repository"), _read)
