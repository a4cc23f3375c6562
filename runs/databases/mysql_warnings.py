"""Where MariaDB and MySQL misread a variable's text as a number or a time, and only warn.

They take '1,2,3' for 1 and '20/12/2026' for the year 0, so `DELETE ... WHERE day > ${DAY}` would empty its table.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter

from pymysql.constants import ER

from runs.databases.errors import SourceError
from runs.language.statements import Statement, split
from runs.language.tokens import MYSQL, Token, code

_WARNING = re.compile(r"[^']*'(.*?)(\.\.\.)?'[^']*", re.DOTALL)  # a long text ends in dots
_RESPELT = re.compile(r"\\++(?:[nr]|00[01][0-9A-F])?|[^ -~]|[?'\"]")  # what a literal escapes, or a warning replaces
_KEEPING = re.compile(r"(?<!@)@(?:[\w.$]++|`[^`]*+`)\s*+:?=|\bINTO\s++@", re.IGNORECASE)
_MAY_LOOK_BACK = re.compile("ROW_COUNT|FOUND_ROWS|DIAGNOSTICS", re.IGNORECASE)  # spares most texts the tokenizer
_LOOKS_BACK = re.compile(r"\b(?:(?:ROW_COUNT|FOUND_ROWS)\s*+\(|GET\s++(?:CURRENT\s++)?DIAGNOSTICS\b)", re.IGNORECASE)
# Any block has END or UNTIL after a semicolon, and a procedure may read what the statement before it did.
_KEEPING_WHOLE = {"CALL", "END", "UNTIL"}


class Misread(SourceError):
    pass


def refuse_misread(warnings: Iterable[tuple[str, int, str]], step: Sequence[Statement], sent: str = "") -> None:
    """The same warning about a row, or about a literal that the author wrote, is the author's affair.

    But text that the SQL has changed cannot be traced, so beside a variable's text, any fails a change of rows.
    """
    texts = {text for level, number, text in warnings if level != "Note" and number == ER.TRUNCATED_WRONG_VALUE}
    quoted = {(_RESPELT.sub("", found[1]), bool(found[2])) for text in texts if (found := _WARNING.fullmatch(text))}
    filled = _filled_literals(tuple(step)) if quoted else {}
    for literal, key in filled.items():
        if any(literal.startswith(text) if cut else literal == text for text, cut in quoted):
            raise Misread(
                f"The server cannot read the text of {key} as the number or the time that this SQL needs there. "
                "Give the variable that type, or convert it in the SQL. A list such as 1,2,3 is one text."
            )
    keys = sorted({key for each in step for key, _, is_text in each.places if is_text}) if filled else []
    if keys and _may_change_rows(sent):
        raise Misread(
            f"The server misreads some text as a number or a time, perhaps that of {' or '.join(keys)}. "
            "Give the variable that type. If it is the rows that are untidy, compare them as text."
        )


def _may_change_rows(sql: str) -> bool:
    words = [token.word for tokens in split(sql, MYSQL)[-1:] for token in tokens[:4]]
    return bool(words) and words[0] not in ("SELECT", "WITH") and "IGNORE" not in words


@lru_cache(maxsize=1)  # since every statement of a long script may warn
def _filled_literals(statements: tuple[Statement, ...]) -> dict[str, str]:
    filled: dict[str, str] = {}
    for statement in statements:
        places = statement.places
        for start, end, text in _literals(statement.text):
            first = bisect_left(places, start, key=itemgetter(1))
            if first < len(places) and places[first][1] < end:
                filled.setdefault(_RESPELT.sub("", text), places[first][0])
    return filled


def _literals(sql: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and text of each string, and of each CONCAT that joins only strings and whole numbers."""
    concat: Token | None = None
    joined: list[str] = []
    for token in code(sql, MYSQL):
        if token.kind == "escaped":
            joined.append(token.text.lstrip("nN"))
            yield token.start, token.end, joined[-1]
        elif token.text.isdigit():
            joined.append(token.text)
        elif token.word not in ("(", ","):
            if concat and token.word == ")":
                yield concat.start, token.end, "".join(joined)
            concat, joined = token if token.word == "CONCAT" else None, []


def kept_in_session(statement: Statement) -> dict[str, Statement]:
    """The statement if it assigns a user variable, under a key that its next rendering shares."""
    if not _KEEPING.search(statement.shape or statement.text):
        return {}
    if statement.places:
        return {statement.shape or " ".join(key for key, _, _ in statement.places): statement}
    # A new session gets its settings as plain SQL, in which any string may have been a variable's.
    strings = (token for token in code(statement.text, MYSQL) if token.kind == "escaped")
    return {
        statement.text: statement._replace(places=tuple(("a user variable", each.start, False) for each in strings))
    }


def checked_parts(text: str, step: Sequence[Statement]) -> list[str]:
    """The parts of a step's text after each of which the warnings are read. It has none if it goes unchecked.

    The server keeps only the last statement's warnings. Asking for them resets ROW_COUNT() and its like, so a step
    that reads those is not interrupted, and neither is a compound statement.
    """
    if not any(each.text == text for each in step):
        return []
    looks_back = _looks_back(tuple(step))
    if looks_back and any(each.text == text for each in step[:-1]):
        return []
    statements = split(text, MYSQL) if ";" in text else []
    if not statements:
        return [text]
    if looks_back or "/*!" in text or "/*M!" in text or any(each[0].word in _KEEPING_WHOLE for each in statements):
        return [text[: statements[-1][-1].end]]  # A comment after the last semicolon would be the last statement.
    return [text[tokens[0].start : tokens[-1].end] for tokens in statements]


@lru_cache(maxsize=1)  # since each text of a long list asks
def _looks_back(step: tuple[Statement, ...]) -> bool:
    """Comments do not count. Strings do, since one may be prepared."""
    texts = (each.text for each in step if _MAY_LOOK_BACK.search(each.text))
    return any(_LOOKS_BACK.search(" ".join(token.text for token in code(text, MYSQL))) for text in texts)
