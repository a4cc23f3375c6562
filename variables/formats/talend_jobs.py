"""What the components of a Talend job do with context and global variables, and in what order."""

import re
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element

from variables.formats.flow import Action, Flow, Step, Verb

# Literals and comments are matched so that they are passed over: "context.properties" is a file.
_JAVA = re.compile(
    r"""\bglobalMap\s*\.\s*(?P<access>get|getOrDefault|put)\s*\(\s*"(?P<key>[^"\\]+)"\s*[,)]"""
    r"""|(?<![\w.])context\s*\.\s*(?P<method>get|set)Property\s*\(\s*"(?P<property>\w+)"\s*[,)]"""
    r"""|(?<![\w.])context\.(?P<field>\w+)\b(?!\s*\()(?P<assigned>\s*=(?!=))?"""
    r"""|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)'|//[^\n]*|/\*.*?(?:\*/|\Z)|(?P<end>;)""",
    re.DOTALL,
)
_KEYED = ("tSetGlobalVar", "tFlowToIterate")
_PROSE = ("LABEL", "HINT", "COMMENT")
_TRIGGERS = ("SUBJOB_OK", "SUBJOB_ERROR", "COMPONENT_OK", "COMPONENT_ERROR", "RUN_IF")
_COMPONENTS_KEY = re.compile(r"(^|_)[tc][A-Z]\w{0,60}?_\d+(_|$)")


def job_flow(job: Element, declared: Collection[str]) -> Flow:
    nodes = {_setting(node, "UNIQUE_NAME"): node for node in job.iterfind("node")}
    links: dict[str, list[Element]] = {}
    # A component's rows flow to the end of its subjob before any of its triggers fires.
    for link in sorted(job.iterfind("connection"), key=lambda link: link.get("connectorName") in _TRIGGERS):
        links.setdefault(link.get("source", ""), []).append(link)
    rows = {link.get("label", "") for link in job.iterfind("connection")}
    running = [Step("Context", [Action(Verb.DECLARE, name) for name in declared])]
    running += [Step("Job settings", list(_actions(each, declared))) for each in job.iterfind("parameters")]
    idle: list[Step] = []
    for name in _in_order(nodes, links):
        elements = [nodes[name], *links.get(name, [])]
        actions = [action for element in elements for action in _actions(element, declared)]
        own = [action for action in actions if action.name in declared or not _is_talends(action.name, rows)]
        (idle if _setting(nodes[name], "ACTIVATE") == "false" else running).append(Step(name, own))
    return Flow.in_order(running, idle)


def _setting(node: Element, name: str) -> str:
    found = node.find(f"elementParameter[@name='{name}']")
    return "" if found is None else found.get("value", "")


def _is_talends(key: str, rows: Collection[str]) -> bool:
    """Components publish `tFileList_1_CURRENT_FILE` and `row1.id` by themselves."""
    return _COMPONENTS_KEY.search(key) is not None or ("." in key and key.partition(".")[0] in rows)


def _in_order(nodes: dict[str, Element], links: dict[str, list[Element]]) -> list[str]:
    fed = {link.get("target") for outgoing in links.values() for link in outgoing}
    turns = {"tPrejob": 0, "tPostjob": 2}
    starts = sorted(nodes, key=lambda name: (name in fed, turns.get(nodes[name].get("componentName", ""), 1)))
    ordered: dict[str, None] = {}
    pending = starts[::-1]
    while pending:
        name = pending.pop()
        if name in nodes and name not in ordered:
            ordered[name] = None
            pending += [link.get("target", "") for link in reversed(links.get(name, []))]
    return list(ordered)


def _actions(component: Element, declared: Collection[str]) -> Iterator[Action]:
    keys = []
    for element in component.iter():
        code = element.get("value") or element.get("expression") or element.get("expressionFilter") or ""
        if component.get("componentName") in _KEYED and element.get("elementRef") == "KEY":
            keys += re.findall(r'\A\s*"([^"\\]+)"\s*\Z', code)
        if element.get("name") not in _PROSE:
            # A hidden setting keeps whatever it last held, so an unknown name there means nothing.
            shown = element.get("show") != "false"
            yield from (action for action in _java_actions(code) if shown or action.name in declared)
    yield from (Action(Verb.SET, key) for key in keys)


def _java_actions(code: str) -> Iterator[Action]:
    """An assignment takes effect at the end of its statement, after the reads on its right."""
    assigned: list[Action] = []
    for match in _JAVA.finditer(code):
        name = match["key"] or match["property"] or match["field"]
        if match["access"] == "put" or match["method"] == "set" or match["assigned"]:
            assigned.append(Action(Verb.SET, name))
        elif name:
            yield Action(Verb.READ, name)
        elif match["end"]:
            yield from assigned
            assigned = []
    yield from assigned
