"""Where each reference sits in SQL, which decides how its value is written."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from runs.language import literals
from runs.language.tokens import HOLE, POSTGRESQL, Token, tokenize
from runs.language.values import Value
from variables.errors import Invalid

Writer = Callable[[Value, str], str]

_BEFORE_NAME = {
    *("ANALYZE", "AS", "CALL", "COLUMN", "CONSTRAINT", "COPY", "DATABASE", "EXISTS", "INDEX", "INTO", "JOIN", "ONLY"),
    *("REFERENCES", "SCHEMA", "SEQUENCE", "SET", "TABLE", "TRUNCATE", "UPDATE", "USE", "VACUUM", "VIEW", "."),
}
_BEFORE_STRING = {"DATE", "TIMESTAMP", "TIMESTAMPTZ"}
_BEFORE_ROUTINE = {"DO", "AS", "PLPGSQL", "SQL", "IMMEDIATE"}
_STARTS_QUERY = {"SELECT", "DELETE", "UPDATE", "MERGE"}
_ENDS_TABLES = {
    *("WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "WINDOW", "SELECT", "SET", "RETURNING", "VALUES"),
    *("UPDATE", "FETCH", "OFFSET", ";"),
    *("EXEC", "EXECUTE", "THROW"),  # T-SQL needs no semicolon before them
}
_ENDS_SORTING = {
    *("HAVING", "LIMIT", "OFFSET", "FETCH", "SELECT", "WINDOW", "RETURNING", "ON", "INTO"),
    *("VALUES", "SET", "EXEC", "EXECUTE", ";"),
}
# What follows an operand in a sort key. Before anything else, a value is the whole key.
_OPERATOR = re.compile(
    r"""\s*+(?:COLLATE\s++[\w".-]++\s*+)?
    (?: [=<>!|&+*%^~@?:(\[] | -(?!-) | /(?!\*)
      | (?:AND|AT|BETWEEN|DIV|GLOB|IN|IS|ISNULL|[IR]?LIKE|MATCH|MEMBER|MOD|NOT|NOTNULL|OR|REGEXP|SIMILAR|SOUNDS|XOR)\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_BEFORE_SORT_KEY = ("BY", ",", "(")
_BY_OPENER: dict[str, Writer] = {'"': literals.in_double_quotes, "N": literals.in_national_string}
_EXECUTED = "inside /*! */, which some servers execute and others skip"
_TAGS = re.compile(r"\$\w*+(?=\$)")
_MAX_TAGS = 20  # bounds how deep routines inside routines are followed
_HOLES = re.compile(f"{HOLE}+")


@dataclass(frozen=True, slots=True)
class Position:
    """A stretch of the SQL that holds references."""

    start: int
    end: int
    write: Writer | None  # None in a comment
    literal: bool = False
    refusal: str = ""  # why no value is safe here


@dataclass(slots=True)
class _Level:
    """What is known inside one pair of parentheses."""

    query: bool = False  # so FROM starts a list of tables, as it does not in EXTRACT(YEAR FROM x)
    tables: bool = False
    renaming: bool = False
    indexing: bool = False
    sorting: bool = False  # in the list of an ORDER BY, a GROUP BY or a PARTITION BY
    nth_value: bool = False  # straight after its arguments, where FROM FIRST or FROM LAST may follow
    name_next: bool = False

    def follow(self, word: str, previous: str) -> None:
        other_from = self.nth_value or previous in ("DISTINCT", "SYSTEM_TIME", ".")
        starts_tables = self.query and word == "FROM" and not other_from
        self.nth_value = (previous, word) == ("NTH_VALUE", "(")
        self.query = word in _STARTS_QUERY or (self.query and word != ";")
        self.tables = starts_tables or (self.tables and word not in _ENDS_TABLES)
        self.renaming = word == "RENAME" or (self.renaming and word != ";")
        self.indexing = (word in ("INDEX", "TRIGGER") and not self.query) or (
            self.indexing and previous != "ON" and word != ";"
        )
        starts_sorting = word == "BY" and previous in ("ORDER", "GROUP", "PARTITION")
        self.sorting = starts_sorting or (self.sorting and word not in _ENDS_SORTING)
        self.name_next = (
            word in _BEFORE_NAME
            or starts_tables
            or (self.renaming and word == "TO")
            or (self.tables and word == ",")
            or (self.query and word == "USING")
            or (self.indexing and word == "ON")
        )


def positions(masked: str, dialect: str) -> Iterator[Position]:
    """The position of each run of holes, in order."""
    levels = [_Level()]
    previous = ""
    executed = False
    for token in tokenize(masked, dialect):
        if HOLE in token.text:
            for position in _in_token(token, masked, previous, levels[-1]):
                yield replace(position, refusal=_EXECUTED) if executed else position
        executed = token.kind == "executed" or (executed and (previous, token.word) != ("*", "/"))
        if token.kind in ("comment", "executed"):
            continue
        levels[-1].follow(token.word, previous)
        if token.word in ("(", "["):
            levels.append(_Level(sorting=levels[-1].sorting and token.word == "(" and previous in _BEFORE_SORT_KEY))
        elif token.word in (")", "]") and len(levels) > 1:
            levels.pop()
        previous = token.word


def _in_token(token: Token, masked: str, previous: str, level: _Level) -> Iterator[Position]:
    if token.kind == "dollar":
        yield from _in_dollars(token, routine=previous in _BEFORE_ROUTINE)
        return
    for hole in _HOLES.finditer(masked, token.start, token.end):
        start, end = hole.span()
        if token.kind == "comment":
            yield Position(start, end, None)
        elif token.kind == "word":
            yield _in_code(token, masked, start, end, previous, level)
        elif token.kind == "quoted":
            yield Position(start, end, literals.in_name, literal=True)
        else:
            yield _in_literal(token, masked, start, end, previous)


def _in_code(token: Token, masked: str, start: int, end: int, previous: str, level: _Level) -> Position:
    if masked[token.end : token.end + 1] in ("'", '"') or masked[start - 1 : start] in ("'", '"'):
        return Position(start, end, literals.bare, refusal="right beside a quote; move it inside or add a space")
    if start > token.start:
        return Position(start, end, literals.in_name)
    if level.name_next or end < token.end or re.match(r"\.(?!\.)", masked[end : end + 2]):
        return Position(start, end, literals.as_name)
    # Straight after another value, it is the direction.
    if level.sorting and (previous in _BEFORE_SORT_KEY or HOLE in previous) and not _OPERATOR.match(masked, end):
        return Position(start, end, literals.as_sort_key)
    return Position(start, end, literals.as_string if previous in _BEFORE_STRING else literals.bare)


def _in_literal(token: Token, masked: str, start: int, end: int, previous: str) -> Position:
    backslashes = next(count for count in range(start) if masked[start - 1 - count] != "\\")
    if token.kind == "escaped" and backslashes % 2:
        return Position(start, end, literals.in_body, True, "after a backslash; double the backslash")
    if previous in _BEFORE_ROUTINE:
        write: Writer = literals.in_quoted_body
    elif token.kind == "escaped":
        write = _BY_OPENER.get(token.text[0].upper(), literals.in_escaped_string)
    else:
        write = literals.in_string if token.kind == "string" else literals.in_body
    return Position(start, end, write, literal=True)


def _in_dollars(token: Token, *, routine: bool) -> Iterator[Position]:
    tag = token.text.index("$", 1) + 1
    offset, body = token.start + tag, token.text[tag:-tag]
    if re.search(rf"\$\w*+{HOLE}[\w{HOLE}]*+\$", body + "$"):
        raise Invalid("A reference cannot stand between two dollar signs, where a value could end the body.")
    if routine and len(set(_TAGS.findall(body))) > _MAX_TAGS:
        raise Invalid(f"A body with references in it can use at most {_MAX_TAGS} different dollar quotes.")
    if not routine:
        for hole in _HOLES.finditer(body):
            yield Position(offset + hole.start(), offset + hole.end(), literals.in_body, literal=True)
        return
    for inner in positions(body, POSTGRESQL):
        write = _IN_ROUTINE.get(inner.write, literals.in_body)
        yield Position(offset + inner.start, offset + inner.end, write, True, inner.refusal)


def _string_in_routine(value: Value, dialect: str) -> str:
    return f"'{literals.in_body(value, dialect)}'"


_IN_ROUTINE: dict[Writer | None, Writer | None] = {
    None: None,
    literals.bare: literals.bare_in_body,
    literals.bare_in_body: literals.bare_in_body,
    literals.as_string: _string_in_routine,
    literals.as_sort_key: literals.bare_in_body,
    literals.as_name: literals.as_name,
    literals.in_name: literals.in_name,
}
