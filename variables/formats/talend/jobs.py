"""What the components of a Talend job do with context and global variables, and in what order."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element

from variables.formats.flow import Action, Flow, Step, Verb
from variables.formats.talend.java import java_actions

_KEYED = ("tSetGlobalVar", "tFlowToIterate")
_PROSE = ("LABEL", "HINT", "COMMENT")
# In the order in which they fire, once a subjob's rows have flowed. Any other link carries rows.
_TRIGGERS = ("COMPONENT_OK", "RUN_IF", "COMPONENT_ERROR", "SUBJOB_ERROR", "SUBJOB_OK")
_CERTAIN = ("COMPONENT_OK", "SUBJOB_OK")
_TURNS = {"tPrejob": -1, "tPostjob": 1}
_COMPONENTS_KEY = re.compile(r"(^|_)[tc][A-Z]\w{0,60}?_\d+(_|$)")


class Job:
    """Components that rows join are a subjob, and triggers lead from one subjob to another."""

    def __init__(self, root: Element, declared: Collection[str]) -> None:
        self.root, self.declared = root, declared
        self.nodes = {_setting(node, "UNIQUE_NAME"): node for node in root.iterfind("node")}
        self.labels = {link.get("label", "") for link in root.iterfind("connection")}
        self.links: dict[str, list[Element]] = {name: [] for name in self.nodes}
        for link in root.iterfind("connection"):
            if link.get("source") in self.nodes and link.get("target") in self.nodes:
                self.links[link.attrib["source"]].append(link)

    def flow(self) -> Flow:
        running = [Step("Context", [Action(Verb.DECLARE, name) for name in self.declared])]
        running += [Step("Job settings", self._actions(each)) for each in self.root.iterfind("parameters")]
        idle: list[Step] = []
        skips = []
        subjobs = self._subjobs()
        # A component stands for its subjob, and a position for the end of what the trigger there may skip.
        pending: list[str | Element | int] = [*reversed(self._starts(subjobs))]
        done: set[str] = set()
        while pending:
            item = pending.pop()
            if isinstance(item, int):
                skips.append((item, len(running)))
            elif isinstance(item, Element):
                tests = [Action(Verb.TEST, name) for _, name in self._actions(item)]
                (running if _is_active(item) else idle).append(Step(item.get("label", ""), tests))
                if _is_active(item) and item.get("connectorName") not in _CERTAIN:
                    pending.append(len(running) - 1)
                pending.append(item.attrib["target"])
            elif item not in done:
                done.update(subjobs[item])
                for name in subjobs[item]:
                    step = Step(name, self._actions(self.nodes[name], *self._rows(name)))
                    (running if _is_active(self.nodes[name]) else idle).append(step)
                pending += reversed(self._triggers(subjobs[item]))
        return Flow.in_order(running, idle, skips)

    def _rows(self, name: str) -> list[Element]:
        return [link for link in self.links[name] if link.get("connectorName") not in _TRIGGERS]

    def _triggers(self, names: Collection[str]) -> list[Element]:
        links = [link for name in names for link in self.links[name]]
        return [link for kind in _TRIGGERS for link in links if link.get("connectorName") == kind]

    def _subjobs(self) -> dict[str, list[str]]:
        """For each component, those of its subjob, each after the ones that feed it."""
        steps = {name: Step(name, [], [link.attrib["target"] for link in self._rows(name)]) for name in self.nodes}
        neighbours = defaultdict(list)
        for name, step in steps.items():
            for target in step.successors:
                neighbours[name].append(target)
                neighbours[target].append(name)
        subjobs: dict[str, list[str]] = {}
        for name in Flow(steps, list(steps)).reached:
            subjob, pending = subjobs.get(name, []), [name]
            while pending:
                if (member := pending.pop()) not in subjobs:
                    subjobs[member] = subjob
                    pending += neighbours[member]
            subjob.append(name)
        return subjobs

    def _starts(self, subjobs: dict[str, list[str]]) -> list[str]:
        """Every component, with those first whose subjobs no trigger starts."""
        triggered = {subjobs[link.attrib["target"]][0] for link in self._triggers(self.nodes)}
        turns = {name: _TURNS.get(node.get("componentName", ""), 0) for name, node in self.nodes.items()}
        return sorted(self.nodes, key=lambda name: (subjobs[name][0] in triggered, turns[name]))

    def _actions(self, *elements: Element) -> list[Action]:
        actions = (action for element in elements for action in _actions_in(element, self.declared))
        return [action for action in actions if action.name in self.declared or not self._is_talends(action.name)]

    def _is_talends(self, key: str) -> bool:
        """Components publish `tFileList_1_CURRENT_FILE` and `row1.id` by themselves."""
        return _COMPONENTS_KEY.search(key) is not None or ("." in key and key.partition(".")[0] in self.labels)


def _setting(element: Element, name: str) -> str:
    found = element.find(f"elementParameter[@name='{name}']")
    return "" if found is None else found.get("value", "")


def _is_active(element: Element) -> bool:
    return _setting(element, "ACTIVATE") != "false"


def _actions_in(component: Element, declared: Collection[str]) -> Iterator[Action]:
    keyed: list[Action] = []  # A row's key is set once its value has been read.
    for element in component.iter():
        code = element.get("value") or element.get("expression") or element.get("expressionFilter") or ""
        if component.get("componentName") in _KEYED and element.get("elementRef") == "KEY":
            yield from keyed
            keyed = [Action(Verb.SET, key) for key in re.findall(r'\A\s*"([^"\\]+)"\s*\Z', code)]
        if element.get("name") not in _PROSE:
            # A hidden setting keeps whatever it last held, so an unknown name there means nothing.
            shown = element.get("show") != "false"
            yield from (action for action in java_actions(code) if shown or action.name in declared)
    yield from keyed
