"""The tests of `if` and `while`: NAME OPERATOR OPERAND, compared by the variable's type."""

import operator
import re
from collections.abc import Callable
from itertools import accumulate

from runs.language.names import Names
from runs.language.patterns import matches
from runs.language.references import Reference, Template
from runs.language.values import Value, Values
from variables.errors import Invalid, quoted
from variables.types import TEXTUAL, Type, compare, converted

MAX_TEST = 10_000

_ORDER: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TEXT: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts with": str.startswith,
    "ends with": str.endswith,
}
_SPELLINGS = {
    "==": "=",
    "contain": "contains",
    "match": "matches",
    "start with": "starts with",
    "end with": "ends with",
}
_TEST = re.compile(
    r"""(?P<name>\$\{[^{}]*\}|[^\s<>=!]+)
    (?: \s*(?P<symbol><=|>=|!=|<>|==|=|<|>)
      | \s+(?P<words>(?:is\s+)?(?:(?:does\s+)?not\s+)?
           (?:set|between|match(?:es)?|in|contains?|starts?\s+with|ends?\s+with))(?![\w-])
    )\s*(?P<operand>.*)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*" """.strip()
# As pasted from a word processor, or from SQL Server.
_OTHER_QUOTES = re.compile(r"[\u2018-\u201f]|[Nn]'.*'$")
_SECOND_TEST = re.compile(r"\s(and|or|&&|\|\|)\s", re.IGNORECASE)


class Condition:
    def __init__(self, text: str, names: Names) -> None:
        found = _TEST.fullmatch(text.strip()) if len(text) <= MAX_TEST else None
        if not found:
            raise Invalid(
                f"{quoted(text)} is not a test. Write NAME OPERATOR OPERAND, with one of =, !=, <, <=, >, >=, "
                "between, in, matches, contains, starts with, ends with, is set."
            )
        subject = Template(found["name"], names).sole
        self.key = subject.key if subject else names.key(found["name"])
        self._subject = subject or Reference(0, 0, "bare", found["name"], self.key)
        self.operator, self.negated = _operator(found["symbol"], found["words"])
        self.operands = [Template(each, names) for each in _operands(self.operator, found["operand"])]

    @property
    def references(self) -> list[Reference]:
        """What must have a value."""
        own = [] if self.operator == "set" else [self._subject]
        return own + [each for operand in self.operands for each in operand.references]

    @property
    def keys(self) -> set[str]:
        return {self.key, *(each.key for each in self.references)}

    def check(self, names: Names) -> None:
        """Refuse operands that can never be compared with the variable."""
        type = None if self._subject.format else names.type(self.key)
        for operand in self.operands:
            if self.operator == "matches" and operand.literal is not None:
                matches(operand.literal, "")
            elif type and self.operator != "matches" and self.operator not in _TEXT:
                _check_operand(self.key, type, operand, names)

    def holds(self, values: Values) -> bool:
        return self._affirms(values) != self.negated

    def _affirms(self, values: Values) -> bool:
        if self.operator == "set":
            return values.get(self.key) is not None
        value = self._subject.value(values)
        if self.operator == "matches":
            return matches(_pattern(self.operands[0], values), value.text)
        operands = [each.render(values) for each in self.operands]
        if self.operator == "in" and len(operands) == 1 and _has_comma(self.operands[0], values):
            raise Invalid(
                "The value after `in` has a comma, and would be compared as one text, not as a list. "
                "For one text, compare with =. For a list, write its items in the test."
            )
        if self.operator in _TEXT:
            return _TEXT[self.operator](value.text, operands[0].text)
        if self._subject.format and _as_numbers(value, operands):
            value = value.to(Type.NUMERIC)  # so that `${DAY:%d} = 1` holds on the first, and 10 is above 9
        if self.operator == "between":
            return _compare(value, operands[0]) >= 0 >= _compare(value, operands[1])
        if self.operator in _ORDER:
            return _ORDER[self.operator](_compare(value, operands[0]), 0)
        return any(_compare(value, each) == 0 for each in operands)


def _operator(symbol: str | None, words: str | None) -> tuple[str, bool]:
    if symbol:
        return ("=", True) if symbol in ("!=", "<>") else (_SPELLINGS.get(symbol, symbol), False)
    said = (words or "").lower().split()
    name = " ".join(word for word in said if word not in ("is", "does", "not"))
    return _SPELLINGS.get(name, name), "not" in said


def _operands(name: str, text: str) -> list[str]:
    if name == "set":
        if text:
            raise Invalid("Nothing follows `is set`.")
        return []
    if name == "in":
        parts = _parted(text[1:-1] if _is_enclosed(text) else text, ",")
        bare = [part for part in parts if not re.fullmatch(_QUOTED, part.strip())]
        if any(part.count(a) != part.count(b) for part in bare for a, b in ("()", "[]", "{}")):
            raise Invalid("Write the list in parentheses, as in `in (EU, US)`. Quote an item with a lone bracket.")
    elif name == "between":
        parts = _parted(text, r"\sand\s")
        if len(parts) != 2:
            raise Invalid("Write `between A and B`.")
    else:
        parts = [text]
    return [_unquoted(part.strip()) for part in parts]


def _is_enclosed(text: str) -> bool:
    """Whether its first bracket closes only at its end, unlike that of `[dbo].[a], [dbo].[b]`."""
    if (pair := text[:1] + text[-1:]) not in ("()", "[]"):
        return False
    inner = re.sub(rf"{_QUOTED}|\$\{{[^{{}}]*\}}", "", text[1:-1])
    return min(accumulate((each == pair[0]) - (each == pair[1]) for each in inner), default=0) >= 0


def _parted(text: str, separator: str) -> list[str]:
    """The text split at each separator that is outside a quoted operand and outside a reference."""
    part = re.compile(rf"(\s*(?:{_QUOTED})\s*|(?:\$\{{[^{{}}]*\}}|.)*?)({separator}|\Z)", re.I | re.DOTALL)
    parts: list[str] = []
    for found in part.finditer(text):
        parts.append(found[1])
        if not found[2]:
            break
    return parts


def _unquoted(text: str) -> str:
    if re.fullmatch(_QUOTED, text):
        return text[1:-1].replace(text[0] * 2, text[0])
    if not text:
        raise Invalid("The test lacks an operand. Write '' for the empty text.")
    # Against a text, these would be compared as they are written, and the test would quietly be false.
    if _SECOND_TEST.search(text):
        raise Invalid("A test makes one comparison. Use `in`, nest a second `if`, or put the operand in quotes.")
    if text[0] in "'\"=<>":
        raise Invalid(f"An operand that starts with {text[0]} must be in quotes as a whole.")
    if _OTHER_QUOTES.match(text):
        raise Invalid(f"Write {quoted(text)} with plain quotes, as in 'EU', or put it in quotes as a whole.")
    return text


def _check_operand(key: str, type: str, operand: Template, names: Names) -> None:
    if operand.literal is None:
        other = names.type(operand.sole.key) if operand.sole and not operand.sole.format else None
        if other and not convertible(other, type):
            raise Invalid(f"{key} is {type}, and cannot be compared with a value that is {other}.")
        return
    try:
        Value(Type.TEXT, operand.literal).to(type)
    except Invalid as problem:
        hint = f" Write ${{{operand.literal}}} for the variable." if names.find(operand.literal) else ""
        raise Invalid(f"{key} is {type}. {problem.message}{hint}") from None


def convertible(source: str, target: str) -> bool:
    """Whether some value of one type is also of the other."""
    pair = {source, target}
    alike = ({Type.DATE, Type.TIMESTAMP}, {Type.NUMERIC, Type.BOOLEAN})
    return source == target or bool(pair & set(TEXTUAL)) or pair in alike


def _has_comma(operand: Template, values: Values) -> bool:
    return any("," in each.value(values).text for each in operand.references)


def _as_numbers(formatted: Value, operands: list[Value]) -> bool:
    digits = re.fullmatch(" ?[0-9]{1,38}", formatted.text)  # %e pads with a space
    return bool(digits) and all(converted(Type.NUMERIC, each.text) for each in operands)


def _compare(value: Value, operand: Value) -> int:
    if value.type in TEXTUAL:
        return (value.text > operand.text) - (value.text < operand.text)
    type = Type.TIMESTAMP if value.type == Type.DATE and operand.type == Type.TIMESTAMP else value.type
    left, right = value.to(type).text, operand.to(type).text
    try:
        return compare(type, left, right)
    except Invalid:
        if value.secret or operand.secret:
            raise Invalid("Two timestamps cannot be compared when only one has an offset.") from None
        raise


def _pattern(operand: Template, values: Values) -> str:
    """A reference on its own is the pattern. Inside a pattern, its value matches only itself."""
    if operand.sole:
        return operand.render(values).text
    return operand.join([re.escape(each.value(values).text) for each in operand.references])
