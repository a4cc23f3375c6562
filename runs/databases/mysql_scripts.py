"""Cuts a script where the server must be heard, since it keeps only its latest statement's warnings and status."""

import re
from collections.abc import Iterator

from runs.language.tokens import MYSQL, code

_WORTH_READING = re.compile("UPDATE|DELETE|SELECT|SQL_MODE", re.IGNORECASE)  # spares many texts the tokenizer
_SETTINGS = "(?>SET STATEMENT .*? FOR )?"
_PICKS_ROWS = re.compile(
    rf"{_SETTINGS}(UPDATE|DELETE|(INSERT|REPLACE|CREATE (OR REPLACE )?(TEMPORARY )?TABLE)\b.* SELECT) "
)
_LENIENT = re.compile(r" IGNORE (?!INDEX |KEY )| SQL_MODE = ")
_SETS_MODE = re.compile(r"SET .*\bSQL_MODE ")
# A label opens one too, and so do DECLARE and a bare BEGIN in the mode ORACLE.
_BLOCK = r"(BEGIN (?!WORK |$)|(CASE|DECLARE|FOR|IF|LOOP|REPEAT|WHILE) |\S* : (?!=)|< < )"
_ROUTINE = r"(CREATE|ALTER) (OR REPLACE )?(DEFINER .*? )?(AGGREGATE )?(EVENT|FUNCTION|PACKAGE|PROCEDURE|TRIGGER) "
_OPENS_BLOCK = re.compile(f"{_SETTINGS}({_BLOCK}|{_ROUTINE})")
_MAY_READ_COUNT = re.compile(f"{_SETTINGS}({_BLOCK}|(CALL|EXECUTE|GET) )")
_CLOSES_BLOCK = re.compile("(END|UNTIL) ")


def parts(script: str) -> list[tuple[str, bool]]:
    """Each part, and whether its last statement picks rows to change and has no IGNORE. No cut falls in a block."""
    statements = list(_statements(script)) if _WORTH_READING.search(script) else []
    opened = next((end for words, end in statements if _OPENS_BLOCK.match(words)), 0)
    closed = max((end for words, end in statements if _CLOSES_BLOCK.match(words)), default=0)
    found, start = [], 0
    for words, end in statements:
        changes = bool(_PICKS_ROWS.match(words) and not _LENIENT.search(words))
        if (changes or _SETS_MODE.match(words)) and not opened <= end <= closed:
            found.append((script[start:end], changes))
            start = end
    return found if statements and start == statements[-1][1] else [*found, (script[start:], False)]


def may_read_row_count(script: str) -> bool:
    """Whether it may start by asking for the ROW_COUNT() of the statement before it."""
    words = next(_statements(script), ("", 0))[0]
    return bool(_MAY_READ_COUNT.match(words)) or " ROW_COUNT ( " in words


def _statements(script: str) -> Iterator[tuple[str, int]]:
    """The words of each, with a space after each word, and its end. Unlike `split`, this takes in the semicolon."""
    words: list[str] = []
    for token in code(script, MYSQL):
        if token.word != ";":
            words.append(f"{token.word} ")
        elif words:
            yield _joined(words), token.end
            words = []
    if words:
        yield _joined(words), len(script)


def _joined(words: list[str]) -> str:
    """Without the ends of comments that the server executes, such as mysqldump's /*!50003 CREATE*/."""
    return "".join(words).replace("* / ", "")
