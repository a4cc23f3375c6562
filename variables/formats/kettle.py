"""Kettle's jobs and transformations, and Hop's workflows and pipelines, as consumers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from variables.credentials import holds_credential
from variables.formats import patience
from variables.formats.files import File, Reader
from variables.formats.flow import Action, Flow, Step, Verb, reads
from variables.formats.markup import line_of, read_xml, root_tag
from variables.formats.records import DefinitionRecord, Note, Record, UsageRecord
from variables.records import ConsumerRecord, UseRecord
from variables.wording import MASK


class Layout(NamedTuple):
    tool: str
    nodes: str
    hops: str
    header: str  # What holds the name and the parameters.
    sequential: bool  # A transformation's steps all start at once.


LAYOUTS = {
    "job": Layout("kettle", "entries/entry", "hops/hop", ".", True),
    "transformation": Layout("kettle", "step", "order/hop", "info", False),
    "workflow": Layout("hop", "actions/action", "hops/hop", ".", True),
    "pipeline": Layout("hop", "transform", "order/hop", "info", False),
}

_NAME = r"[^\s${}:/\\]+"
_REFERENCE = re.compile(rf"""\$\{{({_NAME})\}}|%%([\w.-]+)%%|\bgetVariable\(\s*["']([\w.-]+)["']\s*[,)]""")
_SCRIPTED_SET = re.compile(r"""\bsetVariable\(\s*["']([\w.-]+)["']\s*,""")
_OWN = re.compile(
    r"(Internal\.|KETTLE_|HOP_|java\.|sun\.).*|PROJECT_HOME|(file|path|line)\.separator|file\.encoding"
    r"|user\.(home|dir|name|language|country|timezone)|os\.(name|arch|version)"
)
_SETTERS = ("SET_VARIABLES", "SetVariable")
_PASSED = ("parameters/parameter/name", ".//parameters/variablemapping/variable")  # By a job, and by a step.
_ROW_KEEPERS = ("Dummy", "WriteToLog")  # Steps that hand their rows on unchanged.
_PROSE = ("description", "extended_description", "note")
_SQL_TOKEN = re.compile(r"""--[^\n]*|/\*.*?(?:\*/|\Z)|('[^']*'?|"[^"]*"?|`[^`]*`?|\[[^]]*]?|[\w.${}]+|\S)""", re.DOTALL)


def is_tools_own(name: str) -> bool:
    """Whether Kettle, Hop or Java supplies or consumes the variable, so it is never unknown or unused."""
    return _OWN.fullmatch(name) is not None


def _text(element: Element, path: str) -> str:
    patience.check()
    return (element.findtext(path) or "").strip()


def _key(element: Element, name: str = "name", copy: str = "nr") -> str:
    """A job may draw one entry several times, each with hops of its own."""
    number = _text(element, copy)
    return _text(element, name) + ("" if number in ("", "0") else f"\n{number}")


def named_in(text: str) -> list[str]:
    return [match[match.lastindex or 0] for match in _REFERENCE.finditer(text)]


class Graph:
    """One job or transformation."""

    def __init__(self, file: File, root: Element, *, alone: bool) -> None:
        self.file, self.root, self.layout = file, root, LAYOUTS[root.tag]
        self.place = file.at(line_of(root))
        self.name = _text(root, f"{self.layout.header}/name") or file.path.stem
        # What tells it from a namesake. Each import may reach a file by another path.
        self.within = file.name if alone else _text(root, f"{self.layout.header}/directory") or file.name
        created = _text(root, f"{self.layout.header}/created_date")  # Saving it again leaves this as it is.
        self.known_by = [f"{self.name} ({file.path.name}) {created}"] if alone else []
        self.parameters = {
            _text(each, "name"): each
            for each in root.iterfind(f"{self.layout.header}/parameters/parameter")
            if _text(each, "name")
        }
        self.nodes = {_key(node): node for node in root.iterfind(self.layout.nodes)}
        self.connections = {_text(each, "name"): each for each in root.iterfind("connection")}
        self.hops = [
            (_key(hop, "from", "from_nr"), _key(hop, "to", "to_nr"))
            for hop in root.iterfind(self.layout.hops)
            if _text(hop, "enabled") != "N"
        ]
        self.sources: dict[str, list[str]] = {}
        for source, target in self.hops:
            self.sources.setdefault(target, []).append(source)
        self.flow = self._flow()

    def default(self, parameter: str) -> str:
        return self.parameters[parameter].findtext("default_value") or ""

    def of_type(self, *types: str) -> list[Element]:
        return [node for node in self.nodes.values() if _text(node, "type") in types]

    def supplied(self) -> set[str]:
        """The names that it can give to the jobs and transformations that it calls, or that call it."""
        passed = {_text(each, ".") for node in self.nodes.values() for path in _PASSED for each in node.iterfind(path)}
        return {*passed, *self.parameters, *(name for name, use in self.flow.uses().items() if use.assigns)}

    def optional(self) -> set[str]:
        """The names of which it asks whether they are set at all."""
        tests = [node for node in self.of_type("SIMPLE_EVAL") if _text(node, "successwhenvarset") == "Y"]
        return {name for node in [*tests, *self.of_type("Repeat")] for name in _tested(node)}

    def assigned_by(self, node: Element) -> list[str]:
        if _text(node, "type") not in _SETTERS:
            return [name for text in node.itertext() for name in _SCRIPTED_SET.findall(text)]
        names = (_text(field, "variable_name") for field in node.iterfind("fields/field"))
        # A name can itself come from a parameter. Its default is all that the file knows of it.
        names = (_REFERENCE.sub(self._default_or_reference, name) for name in names)
        return [name for name in names if re.fullmatch(_NAME, name)]

    def _default_or_reference(self, match: re.Match[str]) -> str:
        return (match[1] in self.parameters and self.default(match[1])) or match[0]

    def _reads(self, element: Element) -> list[Action]:
        # A step may be called `set ${X}`, and other steps then repeat that name.
        texts = [each.text for each in element.iter() if each.text and each.tag not in _PROSE]
        return reads(name for text in texts if text.strip() not in self.nodes for name in named_in(text))

    def _actions(self, node: Element) -> list[Action]:
        tested = _tested(node)
        actions = [action for action in self._reads(node) if action.name not in tested]
        if (connection := self.connections.get(_text(node, "connection"))) is not None:
            actions = self._reads(connection) + actions
        # A transformation's steps have all read their variables before any of them sets one.
        verb = Verb.SET if self.layout.sequential else Verb.PASS
        actions += [Action(Verb.TEST, name) for name in tested]
        return actions + [Action(verb, name) for name in self.assigned_by(node)]

    def _flow(self) -> Flow:
        steps = {key: Step(_text(node, "name"), self._actions(node)) for key, node in self.nodes.items()}
        for source, target in self.hops:
            if source in steps:
                steps[source].successors.append(target)
        # No node has a name with a space in front.
        used = {_text(node, "connection") for node in self.nodes.values()}
        for name, connection in self.connections.items():
            if name not in used:
                steps[f" {name}"] = Step(f"Unused connection {name}", self._reads(connection))
        declared = [Action(Verb.DECLARE, name) for name in self.parameters]
        steps[" "] = Step("Parameters and settings", declared + self._settings_reads(), self._starts())
        for step in steps.values():
            step.actions = [action for action in step.actions if not is_tools_own(action.name)]
        return Flow(steps, [" "])

    def _settings_reads(self) -> list[Action]:
        elsewhere = {"connection", "notepads", self.layout.nodes.split("/")[0], self.layout.hops.split("/")[0]}
        return [action for child in self.root if child.tag not in elsewhere for action in self._reads(child)]

    def _starts(self) -> list[str]:
        special = [node for node in self.of_type("SPECIAL") if _text(node, "start") != "N"]
        return [_key(node) for node in special] or [key for key in self.nodes if key not in self.sources]

    def query_feeding(self, setter: Element) -> Element | None:
        """The TableInput whose rows reach `setter` as they are, and which needs no rows itself."""
        key = _key(setter)
        for _ in self.nodes:
            sources = self.sources.get(key, [])
            if len(sources) != 1 or (key := sources[0]) not in self.nodes:
                break
            if (type := _text(self.nodes[key], "type")) not in _ROW_KEEPERS:
                return self.nodes[key] if type == "TableInput" and key not in self.sources else None
        return None


def _tested(node: Element) -> list[str]:
    """A test may name its variable bare."""
    if _text(node, "type") == "SIMPLE_EVAL" and _text(node, "valuetype") != "field":
        text = _text(node, "variablename")
    else:
        text = _text(node, "variable_name") if _text(node, "type") == "Repeat" else ""
    return named_in(text) or ([text] if re.fullmatch(_NAME, text) else [])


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
        loops = graph.flow.loops + [_text(node, "name") for node in graph.of_type("Repeat")]
        details = graph.flow.details() | {"loops": loops, "file": graph.file.path.name, "known_by": graph.known_by}
        uses = tuple(_uses(graph, supplied))
        consumer = ConsumerRecord(
            graph.layout.tool, graph.root.tag, name, uses=uses, origin=graph.file.name, details=details
        )
        yield UsageRecord(graph.place, None, None, consumer, graph.within)
        yield from _refresh_queries(graph)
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
        fields: dict[str, Any] = {"description": _text(declaring[0].parameters[name], "description")}
        defaults = {graph.default(name) for graph in declaring} - {""}
        if len(defaults) == 1:
            fields["default"] = defaults.pop()
        implied[name] = replace(implied[name], fields=fields)
    return implied.values()


def _refresh_queries(graph: Graph) -> Iterator[Record]:
    fed: dict[Element, list[str]] = {}
    for setter in graph.of_type("SetVariable"):
        query, names = graph.query_feeding(setter), graph.assigned_by(setter)
        if query is not None and names and _text(query, "sql"):
            fed.setdefault(query, []).extend(names)
    for query, names in fed.items():
        place = graph.file.at(line_of(query))
        if why := _why_no_refresh(query, names):
            yield Note(place, f"{why}, and a refresh query gives one value.", f"The query of {_text(query, 'name')!r}")
        else:
            fields = {"refresh_sql": _text(query, "sql"), "refresh_source": _text(query, "connection")}
            yield DefinitionRecord(place, None, names[0], fields)


def _why_no_refresh(query: Element, names: Sequence[str]) -> str | None:
    if len(names) > 1:
        return f"It feeds {', '.join(names)}"
    if not _selects_one_column(_text(query, "sql")):
        return "It may give more than one column"
    if _text(query, "limit") not in ("", "0"):
        return "Only its step limits the rows"
    return None


def _selects_one_column(sql: str) -> bool:
    outermost, depth = [], 0
    for token in filter(None, _SQL_TOKEN.findall(sql.lower())):
        if depth == 0:
            outermost.append(token)
        depth += (token == "(") - (token == ")")
    after_select = outermost[outermost.index("select") + 1 :] if "select" in outermost else []
    columns = list(takewhile(lambda token: token != "from", after_select))
    return bool(columns) and "," not in columns and columns[-1] != "*"


READER = Reader("Kettle or Hop job", lambda file: root_tag(file) in (*LAYOUTS, "repository"), _read)
