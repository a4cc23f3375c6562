"""Just enough of each SQL dialect to tell code from literals, quoted names and comments.

The user's SQL is never rebuilt from these tokens. They only say what lies at an offset.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

POSTGRESQL, MYSQL, SQLITE, ORACLE, MSSQL = DIALECTS = ("postgresql", "mysql", "sqlite", "oracle", "mssql")

HOLE = "\0"
"""Stands for each character of a reference. No SQL can hold it, and it counts as part of a word."""

_LETTER = r"\w\0\x80-\U0010ffff"
_PLAIN = r"'(?:[^']|'')*+'"
_BACKSLASHED = r"'(?:[^'\\]|\\.|'')*+'"
_DOUBLE = r'"(?:[^"]|"")*+"'
_BACKTICK = r"`(?:[^`]|``)*+`"
_BITS = r"[xXbB]'[^']*+'"
_LINE = r"--[^\n]*+"
_BLOCK = r"/\*.*?\*/"
# PostgreSQL joins literals that only a line break parts, and the first one's prefix holds for all.
_JOINED = r"(?:[ \t\f]|--[^\n\r]*+)*+[\n\r](?:[ \t\f\v\n\r]|--[^\n\r]*+)*+"

_PATTERNS = {
    POSTGRESQL: {
        "comment": r"--[^\n\r]*+",
        "nested": r"/\*",
        "escaped": rf"[eE]{_BACKSLASHED}(?:{_JOINED}{_BACKSLASHED})*+",
        "special": rf"(?:[uU]&|[xXbB]){_PLAIN}(?:{_JOINED}{_PLAIN})*+",
        "string": rf"[nN]?{_PLAIN}",
        "dollar": r"(?P<tag>\$(?:[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+)?\$)(?:.*?(?P=tag)|.*)",
        "quoted": _DOUBLE,
        "word": rf"[0-9]++(?=[$eE]'|\$)|[{_LETTER}][{_LETTER}$]*+",
    },
    MYSQL: {
        "executed": r"/\*M?!\d*",
        "comment": rf"(?:\#|--(?=[\x01-\x20\x7f]|\Z))[^\n]*+|{_BLOCK}",
        "special": _BITS,
        "escaped": rf"""[nN]?{_BACKSLASHED}|"(?:[^"\\]|\\.|"")*+" """,
        "quoted": _BACKTICK,
        "word": rf"[{_LETTER}$@]++",
    },
    SQLITE: {
        "comment": rf"{_LINE}|{_BLOCK}",
        "special": _BITS,
        "string": _PLAIN,
        "quoted": rf"{_DOUBLE}|{_BACKTICK}|\[[^\]]*+\]",
        "word": rf"[{_LETTER}$@]++",
    },
    ORACLE: {
        "comment": rf"{_LINE}|{_BLOCK}",
        "special": r"[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(?P<mark>\S).*?(?P=mark))'",
        "string": rf"[nN]?{_PLAIN}",
        "quoted": _DOUBLE,
        "word": rf"[{_LETTER}$\#@]++",
    },
    MSSQL: {
        "comment": r"--[^\n\r]*+",
        "nested": r"/\*",
        "string": rf"[nN]?{_PLAIN}",
        "quoted": rf"{_DOUBLE}|\[(?:[^\]]|\]\])*+\]",
        "word": rf"[{_LETTER}$\#@]++",
    },
}
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    kind: str  # a key of the patterns above, `symbol`, or `unclosed` for a quote or comment with no end
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        """A keyword in capitals, or a symbol. Nothing for a literal or a quoted name."""
        return self.text.upper() if self.kind in ("word", "symbol") else ""


@cache
def _scanner(dialect: str) -> re.Pattern[str]:
    openers = re.escape("'\"" + {MYSQL: "`", SQLITE: "`[", MSSQL: "["}.get(dialect, ""))
    patterns = _PATTERNS[dialect] | {"unclosed": rf"(?:[{openers}]|/\*).*", "symbol": r"[^\x01-\x20]"}
    return re.compile("|".join(f"(?P<{kind}>{each})" for kind, each in patterns.items()), re.DOTALL | re.VERBOSE)


def tokenize(sql: str, dialect: str) -> Iterator[Token]:
    search = _scanner(dialect).search
    position = 0
    while found := search(sql, position):
        kind, (start, position) = found.lastgroup or "", found.span()
        if kind == "nested":
            kind, position = _nested_comment(sql, start)
        elif kind == "dollar" and not sql.endswith(found["tag"], found.end("tag"), position):
            kind = "unclosed"
        yield Token(kind, sql[start:position], start)


def _nested_comment(sql: str, start: int) -> tuple[str, int]:
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return "comment", mark.end()
    return "unclosed", len(sql)


def code(sql: str, dialect: str) -> list[Token]:
    """The tokens that the database acts on."""
    return [token for token in tokenize(sql, dialect) if token.kind not in ("comment", "executed")]
