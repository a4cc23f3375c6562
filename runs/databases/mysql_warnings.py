"""Where MariaDB and MySQL misread a variable's text as a number or a time, and only warn.

They take '1,2,3' for 1 and '20/12/2026' for the year 0, so `DELETE ... WHERE day > ${DAY}` would empty its table.
"""

import re
from collections.abc import Iterable, Iterator

from pymysql.constants import ER

from runs.databases.errors import SourceError
from runs.language.statements import Statement, split
from runs.language.tokens import MYSQL, code

_WARNING = re.compile(r"[^']*'(.*?)(\.\.\.)?'[^']*", re.DOTALL)  # a long text ends in dots
_RESPELT = re.compile(r"\\++(?:[nr]|00[01][0-9A-F])?|[^ -~]|[?'\"]")  # what a literal escapes, or a warning replaces
_PLAIN = {"DELETE", "INSERT", "REPLACE", "SELECT", "SET", "UPDATE", "WITH"}


class Misread(SourceError):
    pass


def refuse_misread(warnings: Iterable[tuple[str, int, str]], statements: Iterable[Statement]) -> None:
    """The same warning about a row, or about a literal that the author wrote, is the author's affair."""
    texts = {text for level, number, text in warnings if level != "Note" and number == ER.TRUNCATED_WRONG_VALUE}
    quoted = {(_RESPELT.sub("", found[1]), bool(found[2])) for text in texts if (found := _WARNING.fullmatch(text))}
    for key, literal in _filled_literals(statements) if quoted else ():
        if any(literal.startswith(text) if cut else literal == text for text, cut in quoted):
            raise Misread(
                f"The server cannot read the text of {key} as the number or the time that this SQL needs there. "
                "Give the variable that type, or convert it in the SQL. A list such as 1,2,3 is one text."
            )


def _filled_literals(statements: Iterable[Statement]) -> Iterator[tuple[str, str]]:
    for statement in statements:
        literals = (token for token in code(statement.text, MYSQL) if token.kind == "escaped")
        literal = next(literals, None)
        for key, start in statement.places:
            while literal and literal.end <= start:
                literal = next(literals, None)
            if literal and literal.start <= start:
                yield key, _RESPELT.sub("", literal.text.lstrip("nN"))


def one_by_one(text: str) -> list[str]:
    """A script's statements, since the server keeps only the last one's warnings. A compound one stays whole."""
    statements = split(text, MYSQL) if ";" in text and "/*!" not in text and "/*M!" not in text else []
    if len(statements) < 2 or any(tokens[0].word not in _PLAIN for tokens in statements):
        return [text]
    return [text[tokens[0].start : tokens[-1].end] for tokens in statements]
