"""What the steps of a Kettle or Hop job do with variables, and in what order."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from variables.formats import patience
from variables.formats.files import File
from variables.formats.flow import Action, Flow, Step, Verb, reads
from variables.formats.markup import line_of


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
_PROSE = ("description", "extended_description", "note")


def is_tools_own(name: str) -> bool:
    """Whether Kettle, Hop or Java supplies or consumes the variable, so it is never unknown or unused."""
    return _OWN.fullmatch(name) is not None


def text_of(element: Element, path: str) -> str:
    patience.check()
    return (element.findtext(path) or "").strip()


def key_of(element: Element, name: str = "name", copy: str = "nr") -> str:
    """A job may draw one entry several times, each with hops of its own."""
    number = text_of(element, copy)
    return text_of(element, name) + ("" if number in ("", "0") else f"\n{number}")


def named_in(text: str) -> list[str]:
    return [match[match.lastindex or 0] for match in _REFERENCE.finditer(text)]


class Graph:
    """One job or transformation."""

    def __init__(self, file: File, root: Element, *, alone: bool) -> None:
        self.file, self.root, self.layout = file, root, LAYOUTS[root.tag]
        self.place = file.at(line_of(root))
        self.name = text_of(root, f"{self.layout.header}/name") or file.path.stem
        # What tells it from a namesake. Each import may reach a file by another path.
        self.within = file.name if alone else text_of(root, f"{self.layout.header}/directory") or file.name
        created = text_of(root, f"{self.layout.header}/created_date")  # Saving it again leaves this as it is.
        self.known_by = [f"{self.name} ({file.path.name}) {created}"] if alone else []
        self.parameters = {
            text_of(each, "name"): each
            for each in root.iterfind(f"{self.layout.header}/parameters/parameter")
            if text_of(each, "name")
        }
        self.nodes = {key_of(node): node for node in root.iterfind(self.layout.nodes)}
        self.connections = {text_of(each, "name"): each for each in root.iterfind("connection")}
        self.hops = [
            (key_of(hop, "from", "from_nr"), key_of(hop, "to", "to_nr"))
            for hop in root.iterfind(self.layout.hops)
            if text_of(hop, "enabled") != "N"
        ]
        self.sources: dict[str, list[str]] = {}
        for source, target in self.hops:
            self.sources.setdefault(target, []).append(source)
        self.flow = self._flow()

    def default(self, parameter: str) -> str:
        return self.parameters[parameter].findtext("default_value") or ""

    def of_type(self, *types: str) -> list[Element]:
        return [node for node in self.nodes.values() if text_of(node, "type") in types]

    def supplied(self) -> set[str]:
        """The names that it can give to the jobs and transformations that it calls, or that call it."""
        passed = {
            text_of(each, ".") for node in self.nodes.values() for path in _PASSED for each in node.iterfind(path)
        }
        return {*passed, *self.parameters, *(name for name, use in self.flow.uses().items() if use.assigns)}

    def optional(self) -> set[str]:
        """The names of which it asks whether they are set at all."""
        tests = [node for node in self.of_type("SIMPLE_EVAL") if text_of(node, "successwhenvarset") == "Y"]
        return {name for node in [*tests, *self.of_type("Repeat")] for name in _tested(node)}

    def assigned_by(self, node: Element) -> list[str]:
        if text_of(node, "type") not in _SETTERS:
            return [name for text in node.itertext() for name in _SCRIPTED_SET.findall(text)]
        names = (text_of(field, "variable_name") for field in node.iterfind("fields/field"))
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
        if (connection := self.connections.get(text_of(node, "connection"))) is not None:
            actions = self._reads(connection) + actions
        # A transformation's steps have all read their variables before any of them sets one.
        verb = Verb.SET if self.layout.sequential else Verb.PASS
        actions += [Action(Verb.TEST, name) for name in tested]
        return actions + [Action(verb, name) for name in self.assigned_by(node)]

    def _flow(self) -> Flow:
        steps = {key: Step(text_of(node, "name"), self._actions(node)) for key, node in self.nodes.items()}
        for source, target in self.hops:
            if source in steps:
                steps[source].successors.append(target)
        # No node has a name with a space in front.
        used = {text_of(node, "connection") for node in self.nodes.values()}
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
        special = [node for node in self.of_type("SPECIAL") if text_of(node, "start") != "N"]
        return [key_of(node) for node in special] or [key for key in self.nodes if key not in self.sources]


def _tested(node: Element) -> list[str]:
    """A test may name its variable bare."""
    if text_of(node, "type") == "SIMPLE_EVAL" and text_of(node, "valuetype") != "field":
        text = text_of(node, "variablename")
    else:
        text = text_of(node, "variable_name") if text_of(node, "type") == "Repeat" else ""
    return named_in(text) or ([text] if re.fullmatch(_NAME, text) else [])
