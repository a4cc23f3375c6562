"""Which warnings of MariaDB and MySQL mean that it has given or changed the wrong rows.

They take '1,2,3' for 1 and '20/12/2026' for the year 0, and only warn.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pymysql
from pymysql.constants import ER, SERVER_STATUS

from runs.language.statements import Statement
from runs.language.tokens import HOLE, MYSQL, code

_MISREAD = (
    "The server misreads text in the SQL: {}. Give dates and numbers their type, or convert the text in the SQL. "
    "A list such as 1,2,3 is one text."
)
_CUT = {
    ER.CUT_VALUE_GROUP_CONCAT: "A value is longer than the server's group_concat_max_len.",
    ER.WARN_ALLOWED_PACKET_OVERFLOWED: "A value is longer than the server's max_allowed_packet.",
    1931: "The server left out rows.",  # ER_QUERY_RESULT_INCOMPLETE, as after 1,000 rounds of a recursion
}
_QUOTING = re.compile(r"[^']*'(.*)'[^']*", re.DOTALL)
_LONG = 120  # A warning quotes at most 128 bytes, of which MariaDB's last three are dots.
_RESPELT = re.compile(r"\\++(?:[nr]|00[01][0-9A-F])?|[^ -~]|[?'\"]")  # what a literal escapes, or a warning replaces


def refuse_wrong_change(db: Any) -> None:
    """Strict mode skips most of a WHERE, so `DELETE ... WHERE day > '20/12/2026'` would empty its table."""
    warnings = [(number, message) for level, number, message in db.show_warnings() if level != "Note"]
    for number, message in warnings:
        if number in _CUT or number == ER.TRUNCATED_WRONG_VALUE:
            with db.cursor() as cursor:
                if not cursor.execute("SELECT 1 FROM DUAL WHERE @@session.sql_mode LIKE '%STRICT%' LIMIT 1"):
                    return
            fault = f"{_CUT[number]} {message}" if number in _CUT else _MISREAD.format(message)
            undoable = db.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS
            raise pymysql.DataError(fault if undoable else f"A statement has taken effect, so check it. {fault}")


def query_faults(warnings: Iterable[tuple[str, int, str]], query: Statement) -> Iterator[str]:
    """A misread counts where a variable gave the text. One of a row, or of the author's own string, is their affair."""
    misread = []
    for level, number, message in warnings:
        if number in _CUT:
            yield f"{_CUT[number]} {message}"
        elif level != "Note" and number == ER.TRUNCATED_WRONG_VALUE and (found := _QUOTING.fullmatch(message)):
            cut = len(found[1].encode()) > _LONG
            misread.append((_RESPELT.sub("", found[1].removesuffix("...") if cut else found[1]), cut, message))
    filled = _strings(query.text) - _strings(query.shape) if misread else Counter()
    for text, cut, message in misread:
        if any(each.startswith(text) for each in filled) if cut else text in filled:
            yield _MISREAD.format(message)


def _strings(sql: str) -> Counter[str]:
    """Each string, and what each CONCAT of only strings and whole numbers makes, spelt as in a warning."""
    strings: list[str] = []
    joined: list[str] = []
    in_concat = False
    for token in code(sql, MYSQL):
        if token.kind == "escaped":
            strings.append(token.text.lstrip("nN"))
            joined.append(strings[-1])
        elif token.text.isdigit():
            joined.append(token.text)
        elif token.word not in ("(", ","):
            if in_concat and token.word == ")":
                strings.append("".join(joined))
            in_concat, joined = token.word == "CONCAT", []
    # A shape's holes are kept, so that a string with one equals no finished string.
    return Counter(each if HOLE in each else _RESPELT.sub("", each) for each in strings)
