"""What can be told about SQL from its tokens: where statements end, which commit, what a query's columns are."""

from typing import NamedTuple

from runs.language.tokens import HOLE, MSSQL, MYSQL, ORACLE, POSTGRESQL, SQLITE, Token, code

_DDL = {"ALTER", "ANALYZE", "CREATE", "DROP", "GRANT", "RENAME", "REVOKE", "TRUNCATE"}
_COMMITTING = {
    POSTGRESQL: {"ABORT", "BEGIN", "END", "START"},
    SQLITE: {"BEGIN", "END"},
    MYSQL: _DDL | {"BEGIN", "CHECK", "FLUSH", "LOCK", "OPTIMIZE", "REPAIR", "RESET", "START", "UNLOCK", "XA"},
    ORACLE: _DDL | {"AUDIT", "COMMENT", "FLASHBACK", "NOAUDIT", "PURGE"},
    MSSQL: set(),
}
_AFTER_COLUMNS = {"FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT", ";"}


class Statement(NamedTuple):
    """SQL with its values in it."""

    text: str
    shown: str  # with secrets masked
    secrets: tuple[str, ...] = ()  # each as it is, and as the text spells it
    shape: str = ""  # the same for every rendering of one template, so that facts about it can be cached


def split(sql: str, dialect: str) -> list[list[Token]]:
    """The tokens of each statement. A routine's `BEGIN ... END` body stays in its statement."""
    statements: list[list[Token]] = [[]]
    depth = 0
    for token in code(sql, dialect):
        current = statements[-1]
        if token.word == ";" and not depth:
            statements.append([])
            continue
        if current and current[0].word == "CREATE":
            if _opens_body(current, token) or (depth and token.word == "CASE"):
                depth += 1
            elif depth and token.word == "END":
                depth -= 1
        current.append(token)
    return [tokens for tokens in statements if tokens]


def _opens_body(before: list[Token], token: Token) -> bool:
    if token.word == "ATOMIC":
        return before[-1].word == "BEGIN"
    return token.word == "BEGIN" and any(each.word == "TRIGGER" for each in before[:3])


def committing_word(sql: str, dialect: str) -> str | None:
    """The keyword by which this SQL would end the transaction that it runs in."""
    for tokens in split(sql, dialect):
        words = [token.word for token in tokens]
        first = words[0]
        if dialect in (MSSQL, ORACLE):  # statements need no semicolon, or sit inside a block
            first = next((word for word in words if word in ("COMMIT", "ROLLBACK")), first)
        if first == "ROLLBACK" and "TO" not in words[1:3]:
            return first
        if first == "COMMIT" or words[:2] == ["PREPARE", "TRANSACTION"]:
            return first
        if dialect == MYSQL and first == "SET" and any(word.endswith("AUTOCOMMIT") for word in words):
            return "SET AUTOCOMMIT"
        temporary = dialect == MYSQL and ("TEMPORARY" in words[1:4] or words[1:3] == ["NOT", "ATOMIC"])
        if first in _COMMITTING[dialect] and not temporary:
            return first
    return None


def column_aliases(sql: str, dialect: str) -> list[str | None]:
    """The name of each column of a query, or None where its text gives none, as for `*` or `MAX(id)`."""
    columns: list[list[Token]] = []
    depth = 0
    for token in code(sql, dialect):
        depth += (token.word in ("(", "[")) - (token.word in (")", "]"))
        if not columns:
            columns += [[]] if token.word == "SELECT" and not depth else []
        elif depth == 0 and token.word in _AFTER_COLUMNS and not _inside_expression(columns[-1]):
            break
        elif depth == 0 and token.word == ",":
            columns.append([])
        else:
            columns[-1].append(token)
    return [_alias(tokens) for tokens in columns] or [None]


def _inside_expression(tokens: list[Token]) -> bool:
    """Whether the keyword after these tokens belongs to the column, as in `IS DISTINCT FROM`."""
    return bool(tokens) and tokens[-1].word in ("DISTINCT", "WITHIN", "AS", ".")


def _alias(tokens: list[Token]) -> str | None:
    if not tokens or HOLE in tokens[-1].text:
        return None
    last, before = tokens[-1], tokens[-2].word if len(tokens) > 1 else ""
    if before not in ("", ")", "]", ".") and tokens[-2].kind == "symbol":
        return None  # an operand, or the type of a cast
    if last.kind == "quoted" or (last.kind in ("string", "escaped") and before == "AS"):
        return last.text[1:-1]
    ends_case = last.word == "END" and before != "AS"
    return last.text if last.kind == "word" and not last.text[0].isdigit() and not ends_case else None
