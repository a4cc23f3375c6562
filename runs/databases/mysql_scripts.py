"""Cuts a MariaDB script where the server must be heard, since it keeps only its latest statement's warnings."""

import re
from collections.abc import Iterator
from typing import Literal

from runs.language.tokens import MYSQL, code

# A statement that picks the rows that it changes, one that sets sql_mode, or any other.
Ending = Literal["change", "mode", ""]

_WORTH_READING = re.compile("UPDATE|DELETE|SELECT|SQL_MODE", re.IGNORECASE)  # spares many texts the tokenizer
_CHANGE = re.compile(
    r"(?>SET STATEMENT .*? FOR )?(UPDATE|DELETE|(INSERT|REPLACE|CREATE (OR REPLACE )?(TEMPORARY )?TABLE)\b.* SELECT) "
)
_LENIENT = re.compile(r" IGNORE (?!INDEX |KEY )| SQL_MODE = ")
_MODE = re.compile(r"SET (?!STATEMENT ).*\bSQL_MODE ")
_OPENS_NO_BLOCK = re.compile(r"(CALL|DELETE|DROP|INSERT|REPLACE|SELECT|SET(?! STATEMENT)|TRUNCATE|UPDATE|USE) ")
_CLOSES_BLOCK = re.compile("(END|UNTIL) ")


def parts(script: str) -> Iterator[tuple[str, Ending]]:
    """Each part, and what it ends in. No cut can fall inside a block."""
    statements = list(_statements(script)) if _WORTH_READING.search(script) else []
    opened = next((end for words, end in statements if not _OPENS_NO_BLOCK.match(words)), 0)
    closed = max((end for words, end in statements if _CLOSES_BLOCK.match(words)), default=0)
    start = 0
    for words, end in statements:
        if not opened <= end <= closed and (ending := _ending(words)):
            yield script[start:end], ending
            start = end
    if not statements or start < statements[-1][1]:
        yield script[start:], ""


def _ending(words: str) -> Ending:
    if _MODE.match(words):
        return "mode"
    return "change" if _CHANGE.match(words) and not _LENIENT.search(words) else ""


def _statements(script: str) -> Iterator[tuple[str, int]]:
    """The words up to each semicolon, each with a space after it, and where they end."""
    words: list[str] = []
    for token in code(script, MYSQL):
        if token.word != ";":
            words.append(f"{token.word} ")
        elif words:
            yield "".join(words), token.end
            words = []
    if words:
        yield "".join(words), len(script)
