"""YAML in which every scalar is text and every key and item knows its line.

A key with nothing after it gives None. No other spelling does: `null`, `no` and `007` stay as written.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import yaml

from variables.errors import Invalid, Problem, quoted
from variables.types import storable

MAX_CHARACTERS = 10_000_000
MAX_NODES = 500_000
MAX_DEPTH = 64

P = TypeVar("P", bound=Problem)

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CODE_KEYS = {"sql", "copy", "capture", "query", "command", "if", "while", "to", "in", "table", "log", "fail"}
_CODE_MAPS = {"with", "env"}  # each of whose values may hold references
_CUT = re.compile(r"[ \t]*(#(?:[^\W\d][\w.]*|>>?|-(?!-)))")  # a reference, or one of PostgreSQL's JSON operators
_CUT_VALUE = re.compile(r"[ \t]*(#+[^\s#]\S*)")  # such as a colour or a channel
_NO_DATA = re.compile(r"[ \t]*(#|$)")
_PLAIN_TAGS = (None, "!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:map", "tag:yaml.org,2002:seq")


class Map(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


class List(list[Any]):
    __slots__ = ("lines",)
    lines: dict[int, int]


def lines_of(data: object) -> dict[Any, int]:
    """The line of each key or index. Plain JSON data has none."""
    return getattr(data, "lines", {})


def located(problem: P, line: int | None) -> P:
    """The problem, naming this line unless it names one already."""
    if line is not None and problem.details.get("line") is None:
        problem.details["line"] = line
        problem.message = f"Line {line}: {problem.message}"
        problem.args = (problem.message,)
    return problem


@contextmanager
def at(line: int | None) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        located(problem, line)
        raise


def load(text: str) -> Any:
    if len(text) > MAX_CHARACTERS:
        raise Invalid(f"The text is longer than {MAX_CHARACTERS:,} characters.")
    if bad := yaml.reader.Reader.NON_PRINTABLE.search(text):
        problem = Invalid(f"YAML cannot hold the character {bad[0]!a}.")
        raise located(problem, text.count("\n", 0, bad.start()) + 1)
    reader = _Reader(text)
    try:
        return reader.document()
    except Invalid as problem:
        raise located(problem, reader.line) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> Invalid:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    message = f"This is not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f", {error.context} from line {error.context_mark.line + 1}"
    # A reference's braces end a `{...}` or `[...]`, and no plain text may begin with %.
    if re.search("flow|any token", message) and re.search(r"\$\{|%%", "".join(text.split("\n", line)[line - 1 : line])):
        message += ". Put quotes round text that holds a reference"
    return located(Invalid(f"{message}."), line)


class _Reader:
    """Builds data from the parser's events, so that the limits hold before anything large exists."""

    def __init__(self, text: str) -> None:
        self.next_event: Any = _Loader(text).get_event
        self.lines = text.splitlines()
        self.line = 1
        self.key = ""  # the last one read
        self.in_code = False  # whether its value may hold references
        self.column = 0  # of the key or the dash before the value that is being read
        # What each anchor stands for, with the nodes, characters and depth that an alias of it adds.
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.nodes = self.characters = self.deepest = 0

    def document(self) -> Any:
        self.next_event()
        if isinstance(self.next_event(), yaml.StreamEndEvent):
            return None
        data = self.node(self.next_event(), 0)
        self.next_event()
        if not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            self.line = event.start_mark.line + 1
            raise Invalid("A second YAML document starts here. Keep one in each file.")
        return data

    def node(self, event: Any, depth: int) -> Any:
        self.line = event.start_mark.line + 1
        if type(event) is yaml.AliasEvent:
            return self.alias(event.anchor or "", depth)
        if event.tag not in _PLAIN_TAGS:
            raise Invalid(f"Tags such as {quoted(event.tag)} are not read. Put the text in quotes.")
        if event.anchor is None:
            return self.content(event, depth)
        nodes, characters, deepest = self.nodes, self.characters, self.deepest
        self.deepest = depth
        data = self.content(event, depth)
        self.anchors[event.anchor] = (data, self.nodes - nodes, self.characters - characters, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return data

    def content(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.ScalarEvent:
            self.count(1, len(event.value), depth)
            if not event.style and self.in_code:
                self.refuse_cut(event.end_mark)
            return storable(event.value) if event.style else event.value or None
        self.count(1, 0, depth)
        return self.map(depth + 1) if type(event) is yaml.MappingStartEvent else self.list(depth + 1, event)

    def refuse_cut(self, end: Any) -> None:
        """YAML would drop `#NAME` or `#>` and the rest of its line without a word, also on a continuation line."""
        for number in range(end.line, len(self.lines)):
            line, start = self.lines[number], end.column if number == end.line else 0
            # A comment that stands no deeper than the key may be a commented-out key, with its own lines below it.
            if not _NO_DATA.match(line, start) or (number > end.line and "#" in line[: self.column + 1]):
                return
            self.refuse_comment(number, start)

    def refuse_between(self, start: Any, end: Any) -> None:
        """The same before a text that starts on a later line, and between the items of a [ ] list."""
        for number in range(start.line, end.line):
            if (at := self.lines[number].find("#", start.column if number == start.line else 0)) >= 0:
                self.refuse_comment(number, at)

    def refuse_comment(self, number: int, column: int, cut: re.Pattern[str] = _CUT) -> None:
        if found := cut.match("".join(self.lines[number : number + 1]), column):
            self.line = number + 1
            raise Invalid(
                f"YAML takes {quoted(found[1])} for a comment. To keep it, put the text in quotes or in a | block. "
                "For a comment, put a space after the #."
            )

    def alias(self, anchor: str, depth: int) -> Any:
        if anchor not in self.anchors:
            raise Invalid(f"The alias {quoted(anchor)} names no anchor that ends before it.")
        data, nodes, characters, height = self.anchors[anchor]
        self.count(nodes, characters, depth + height)
        return data

    def count(self, nodes: int, characters: int, depth: int) -> None:
        self.nodes += nodes
        self.characters += characters
        if depth > self.deepest:
            self.deepest = depth
            if depth > MAX_DEPTH:
                raise Invalid(f"The nesting is deeper than {MAX_DEPTH} levels.")
        if self.nodes > MAX_NODES or self.characters > MAX_CHARACTERS:
            raise Invalid(
                f"With its aliases written out, the text holds more than {MAX_NODES:,} keys and values "
                f"or {MAX_CHARACTERS:,} characters."
            )

    def list(self, depth: int, opening: Any) -> List:
        items = List()
        items.lines = {}
        wrapped_code, end = opening.flow_style and self.in_code, opening.end_mark
        while True:
            event = self.next_event()
            if wrapped_code and end:
                self.refuse_between(end, event.start_mark)
            if type(event) is yaml.SequenceEndEvent:
                return items
            items.lines[len(items)], self.column = event.start_mark.line + 1, opening.start_mark.column
            items.append(self.node(event, depth))
            end = None if isinstance(event, yaml.CollectionStartEvent) else event.end_mark

    def map(self, depth: int) -> Map:
        pairs = Map()
        pairs.lines = {}
        merged: list[Any] = []
        all_code = self.key in _CODE_MAPS
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            self.in_code = False
            key = self.node(event, depth)
            if not isinstance(key, str):
                raise Invalid("A key must be text.")
            if key in pairs:
                raise Invalid(f"{quoted(key)} is here twice; the first is on line {pairs.lines[key]}.")
            self.key, self.in_code = key, all_code or key in _CODE_KEYS
            self.column = event.start_mark.column
            following: Any = self.next_event()
            if key == "default" and getattr(following, "value", None) == "" and not following.style:
                self.refuse_comment(following.end_mark.line, following.end_mark.column, _CUT_VALUE)
            if self.in_code and type(following) is yaml.ScalarEvent and not following.style:
                self.refuse_between(event.end_mark, following.start_mark)
            value = self.node(following, depth)
            if key == "<<" and not getattr(event, "style", None):
                merged += value if isinstance(value, List) else [value]
            else:
                pairs[key] = value
                pairs.lines[key] = event.start_mark.line + 1
        for other in merged:
            if not isinstance(other, Map):
                raise Invalid("`<<` takes keys and values, or a list of such.")
            pairs.update({key: value for key, value in other.items() if key not in pairs})
            pairs.lines = other.lines | pairs.lines
        return pairs


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # `load` reads 007 as text, so it needs no quotes

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else None
    if text in ("", "<<") or re.search("[\x85\u2028\u2029]", text):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_multi_representer(str, _represent_text)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)
_Dumper.add_multi_representer(list, _Dumper.represent_list)


def dump(data: Any) -> str:
    """YAML that `load` reads back. The data holds only dicts, lists and text."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)
