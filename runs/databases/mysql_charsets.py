"""Keeps a session of MariaDB or MySQL in utf8mb4, whatever character set its SQL asks for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pymysql

from runs.databases.errors import SourceError
from runs.language.statements import split
from runs.language.tokens import MYSQL

_RECODING = re.compile(r"(\bSET|,)\s*(NAMES|CHAR(ACTER)?\s*SET)\b|character_set_", re.IGNORECASE)
_CHARSET_SET = re.compile(
    r"(?:(?:SET|,) (?:NAMES|CHAR(?:ACTER)? ?SET)|\bcharacter_set_(?:client|connection) (?:: )?=) '?([@\w]+)", re.I
)
_STAY_IN_UTF8 = "The session must stay in UTF-8 (utf8mb4), or text would be garbled. Leave its character set as it is."


@contextmanager
def staying_in_utf8(db: Any, text: str) -> Iterator[None]:
    """The driver goes on sending and reading utf8mb4, whatever the server has been told."""
    if not _RECODING.search(text):
        yield
        return
    _refuse_if_garbled(text)
    try:
        yield
    except pymysql.Error:
        with suppress(pymysql.Error):
            _restore_utf8(db)
        raise
    if not all(each.startswith("utf8") for each in _restore_utf8(db)):
        raise SourceError(_STAY_IN_UTF8)


def _restore_utf8(db: Any) -> set[str]:
    """Gives the character sets that it found. Dumps set `utf8`, which has no characters of four bytes."""
    with db.cursor() as cursor:
        cursor.execute("SELECT @@character_set_client, @@character_set_connection, @@character_set_results")
        found = set(map(str, cursor.fetchone()))
        if found != {"utf8mb4"}:
            cursor.execute("SET NAMES utf8mb4")
    return found


def _refuse_if_garbled(text: str) -> None:
    """The statements that follow a SET in the same text run before the session can be put right."""
    widest = max(text)
    for statement in split(text, MYSQL):
        # Of a literal, only one word can be the name of a character set.
        words = " ".join(token.text for token in statement if " " not in token.text)
        for name in map(str.lower, _CHARSET_SET.findall(words) if statement[0].word == "SET" else ()):
            if name != "utf8mb4" and widest > ("\uffff" if name.startswith(("utf8", "@")) else "\x7f"):
                raise SourceError(_STAY_IN_UTF8)
