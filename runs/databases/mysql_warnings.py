"""Where MariaDB and MySQL misread a variable's text as a number or a time, and only warn.

They take '1,2,3' for 1 and '20/12/2026' for the year 0, so `DELETE ... WHERE day > ${DAY}` would empty its table.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from pymysql.constants import ER

from runs.databases.errors import SourceError
from runs.language.statements import Statement, split
from runs.language.tokens import MYSQL, code

_WARNING = re.compile(r"[^']*'(.*?)(\.\.\.)?'[^']*", re.DOTALL)  # a long text ends in dots
_RESPELT = re.compile(r"\\++(?:[nr]|00[01][0-9A-F])?|[^ -~]|[?'\"]")  # what a literal escapes, or a warning replaces
_ROW_COUNT = re.compile("ROW_COUNT", re.IGNORECASE)
_DATA = {"DELETE", "DO", "INSERT", "REPLACE", "SELECT", "SET", "UPDATE", "WITH"}
# Not END, so a BEGIN that opens a block keeps its text whole.
_PLAIN = _DATA | {
    *("ALTER", "ANALYZE", "BEGIN", "CHECK", "COMMIT", "CREATE", "DEALLOCATE", "DROP", "EXECUTE", "FLUSH", "GRANT"),
    *("LOAD", "LOCK", "OPTIMIZE", "PREPARE", "RELEASE", "RENAME", "REPAIR", "REVOKE", "ROLLBACK", "SAVEPOINT"),
    *("START", "TRUNCATE", "UNLOCK", "USE"),
}
_RUN_AGAIN = {"FOR", "LOOP", "REPEAT", "WHILE"}  # in a block: its loops, handlers and cursors


class Misread(SourceError):
    pass


def refuse_misread(warnings: Iterable[tuple[str, int, str]], statements: Iterable[Statement]) -> None:
    """The same warning about a row, or about a literal that the author wrote, is the author's affair."""
    texts = {text for level, number, text in warnings if level != "Note" and number == ER.TRUNCATED_WRONG_VALUE}
    quoted = {(_RESPELT.sub("", found[1]), bool(found[2])) for text in texts if (found := _WARNING.fullmatch(text))}
    for literal, key in _filled_literals(tuple(statements)).items() if quoted else ():
        if any(literal.startswith(text) if cut else literal == text for text, cut in quoted):
            raise Misread(
                f"The server cannot read the text of {key} as the number or the time that this SQL needs there. "
                "Give the variable that type, or convert it in the SQL. A list such as 1,2,3 is one text."
            )


@lru_cache(maxsize=1)  # since every statement of a long script may warn
def _filled_literals(statements: tuple[Statement, ...]) -> dict[str, str]:
    filled: dict[str, str] = {}
    for statement in statements:
        literals = (token for token in code(statement.text, MYSQL) if token.kind == "escaped")
        literal = next(literals, None)
        for key, start in statement.places:
            while literal and literal.end <= start:
                literal = next(literals, None)
            if literal and literal.start <= start:
                filled.setdefault(_RESPELT.sub("", literal.text.lstrip("nN")), key)
    return filled


def one_by_one(text: str) -> list[str]:
    """A script's statements, since the server keeps only the last one's warnings. A compound one stays whole."""
    statements = split(text, MYSQL) if ";" in text else []
    if not statements:
        return [text]
    if "/*!" in text or "/*M!" in text or any(tokens[0].word not in _PLAIN for tokens in statements):
        return [text[: statements[-1][-1].end]]  # A comment after the last semicolon would be the last statement.
    return [text[tokens[0].start : tokens[-1].end] for tokens in statements]


def with_row_count(text: str, count: int) -> str:
    """Asking for the warnings resets ROW_COUNT(), so the next statement is given the number that it stood for."""
    tokens = next(iter(split(text, MYSQL)), []) if _ROW_COUNT.search(text) else []
    words = [token.word for token in tokens]
    starts = (*_DATA, "CALL", *(("BEGIN", "CASE", "IF") if _RUN_AGAIN.isdisjoint(words) else ()))
    if words and (words[0] in starts or "TABLE" in words[1:5]):  # and not the body of a routine
        for at in reversed(range(1, len(words))):
            if words[at : at + 3] == ["ROW_COUNT", "(", ")"] and words[at - 1] != ".":
                text = f"{text[: tokens[at].start]}CAST({count} AS SIGNED){text[tokens[at + 2].end :]}"
    return text
