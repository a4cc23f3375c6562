"""Which warnings of MariaDB and MySQL mean that a query's rows are wrong."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from pymysql.constants import ER

from runs.language.statements import Statement
from runs.language.tokens import HOLE, MYSQL, code

MISREAD = "Give dates and numbers their type, or convert the text in the SQL. A list such as 1,2,3 is one text."

_CUT = {
    ER.CUT_VALUE_GROUP_CONCAT: "A value is longer than the server's group_concat_max_len.",
    ER.WARN_ALLOWED_PACKET_OVERFLOWED: "A value is longer than the server's max_allowed_packet.",
    1931: "The server left out rows.",  # ER_QUERY_RESULT_INCOMPLETE, as after 1,000 rounds of a recursion
}
_QUOTING = re.compile(r"[^']*'(.*)'[^']*", re.DOTALL)
_LONG = 120  # A warning quotes at most 128 bytes, of which MariaDB's last three are dots.
_RESPELT = re.compile(r"\\++(?:[nr]|00[01][0-9A-F])?|[^ -~]|[?'\"]")  # what a literal escapes, or a warning replaces


def faults(warnings: Iterable[tuple[str, int, str]], query: Statement) -> Iterator[str]:
    """The server takes '1,2,3' for 1 and '20/12/2026' for the year 0. That is a fault where a variable gave the text.

    The same warning about a row, or about a string that the author wrote, is the author's affair.
    """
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
            yield f"The server misreads text in the query: {message}. {MISREAD}"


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
