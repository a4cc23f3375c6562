"""Finding references, and putting values into plain text. A value is never scanned again."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from etlvars.typed import in_format
from runs.language.names import Names
from runs.language.values import Value, Values, value_of
from variables.errors import Invalid, quoted
from variables.records import MAX_NAME
from variables.types import MAX_TEXT, Type
from variables.wording import MASK

RAW = "raw"

_NAME = rf"[\w\x80-\U0010ffff][\w.\-\x80-\U0010ffff]{{0,{2 * MAX_NAME}}}"
_CANDIDATE = re.compile(
    rf"""
      \$\{{ (?P<braced>[^{{}}:$\n]{{0,500}}) (?::(?P<format>[^{{}}\n]{{0,200}}))? \}}
    | (?<!\$) (?P<unclosed>\$\{{)
    | %% (?P<percent>[^%\n]{{1,500}}) %%
    | (?<!\#) \# (?P<hash>{_NAME})
    | (?<![:\w]) : (?P<colon>{_NAME})
    """,
    re.VERBOSE,
)
_DIRECTIVE = re.compile(r"%(-?[dHIjmMSUVW]|[aAbBefFGpRTuwyYzZ%])")


@dataclass(frozen=True, slots=True)
class Reference:
    start: int
    end: int
    form: str  # braced, percent, hash, colon, or unclosed for a `${` that never ends
    name: str
    key: str = ""  # empty where it names nothing, which `checked` reports
    format: str | None = None

    def checked(self, names: Names) -> "Reference":
        if self.form == "unclosed":
            raise Invalid("A reference starts with ${ and does not end with }.")
        if not self.key and self.form != "braced":
            raise Invalid(
                f"There is no variable {quoted(self.name)}: it has been renamed or deleted. "
                "If the text itself is meant, insert it from a constant."
            )
        key = names.key(self.name)
        definition = names.definition(key)
        if self.format == RAW:
            if not (definition and definition.constant):
                raise Invalid(f"Only a constant can be inserted with :raw, and {key} is not one.")
        elif self.format is not None:
            if "%" not in self.format or "%" in _DIRECTIVE.sub("", self.format):
                raise Invalid(f"{quoted(self.format)} is not a date format. Write it like %Y%m%d.")
            if (type := names.type(key)) not in (None, Type.DATE, Type.TIMESTAMP):
                raise Invalid(f"Only a date or a timestamp takes a format, and {key} is {type}.")
        return self

    def value(self, values: Values) -> Value:
        value = value_of(self.key, values)
        if self.format is None or self.format == RAW:
            return value
        return formatted(value, self.format)


def formatted(value: Value, format: str) -> Value:
    return Value(Type.TEXT, in_format(value.to(Type.TIMESTAMP).text, format), value.secret)


def formats(text: str, names: Collection[str]) -> set[str]:
    """The formats that the text gives to any of these names."""
    return {found["format"] for found in _CANDIDATE.finditer(text) if found["braced"] in names} - {None}


def candidates(text: str, names: Names, *, colons: bool) -> Iterator[Reference]:
    """Every `${...}`, and each other form whose name is known."""
    position = 0
    while found := _CANDIDATE.search(text, position):
        reference = _reference(found, names) if colons or not found["colon"] else None
        position = reference.end if reference else found.start() + 1
        if reference:
            yield reference


def _reference(found: re.Match[str], names: Names) -> Reference | None:
    start, end = found.span()
    if found["unclosed"]:
        return Reference(start, end, "unclosed", "")
    if (name := found["braced"]) is not None:
        if found.string[start - 1 : start] == "$" and not re.fullmatch(r"[^\W\d][^,]*", name):
            return None  # a dollar-quoted array or JSON, as in $${1,2}$$
        return Reference(start, end, "braced", name, names.find(name) or "", found["format"])
    if name := found["percent"]:
        key = names.find(name) or ""
        return Reference(start, end, "percent", name, key) if key or names.was_known(name) else None
    form = "hash" if found["hash"] else "colon"
    # Names hold dots and hyphens, so `#SCHEMA.orders` is the longest known name that ends a word.
    run = found[form]
    words = [run[:length] for length in range(len(run), 0, -1) if not _continues_word(run[length : length + 1])]
    for name in words:
        if key := names.find(name) or "":
            return Reference(start, start + 1 + len(name), form, name, key)
    # The name of a variable that has gone is a mistake. As plain text it would be loaded in place of the value.
    if form == "hash" and (gone := next(filter(names.was_known, words), None)):
        return Reference(start, start + 1 + len(gone), form, gone)
    return None


def _continues_word(character: str) -> bool:
    return bool(character) and (character == "_" or unicodedata.category(character)[0] in "LMN")


def pieces(text: str, references: list[Reference]) -> list[str]:
    """What lies before, between and after the references."""
    ends = [0, *(each.end for each in references)]
    starts = [*(each.start for each in references), len(text)]
    return [text[end:start] for end, start in zip(ends, starts, strict=True)]


class Template:
    """Plain text with references: a message, an argument, an operand."""

    def __init__(self, text: str, names: Names) -> None:
        if len(text) > MAX_TEXT:
            raise Invalid(f"A text can have at most {MAX_TEXT:,} characters.")
        self.references = [each.checked(names) for each in candidates(text, names, colons=False)]
        self.pieces = pieces(text, self.references)
        self.literal = None if self.references else text
        self.sole = self.references[0] if self.pieces == ["", ""] else None

    def join(self, texts: list[str]) -> str:
        if sum(map(len, texts + self.pieces)) > MAX_TEXT:
            raise Invalid(f"With its values in it, the text is longer than {MAX_TEXT:,} characters.")
        return self.pieces[0] + "".join(map(str.__add__, texts, self.pieces[1:]))

    def render(self, values: Values) -> Value:
        """Text, except that a reference on its own keeps its type."""
        if self.sole:
            return self.sole.value(values)
        found = [each.value(values) for each in self.references]
        return Value(Type.TEXT, self.join([each.text for each in found]), any(each.secret for each in found))

    def shown(self, values: Values) -> str:
        found = [each.value(values) for each in self.references]
        return self.join([MASK if each.secret else each.text for each in found])
