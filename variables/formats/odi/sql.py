"""SQL as ODI writes it: the variables that it names, and when two copies are the same query."""

import re
from collections.abc import Iterable

_REFERENCE = re.compile(r"(#|(?<![\w:]):)(\w+)(?:\.(\w+))?")
_TEMPLATE = re.compile(r"<([%?$@])(=?)((?:(?!<\1).)*?)\1>", re.DOTALL)
_API = re.compile(r"\b(?:odi|snp)Ref\b")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\w+|\S""")


def references(text: str) -> Iterable[tuple[str, str, str]]:
    """Each `#A`, `#A.B`, `:A` or `:A.B` as (sigil, A, B). Not all of them are variables."""
    return _REFERENCE.findall(text)


def needs_odi(sql: str) -> bool:
    """Whether the text calls ODI's substitution API, which nothing but an ODI agent can evaluate."""
    return any(_API.search(match[3]) for match in _TEMPLATE.finditer(sql))


def normalise(sql: str, project: str) -> str:
    """The query without what generating a scenario changes: qualified names, tag style and spacing."""
    sql = re.sub(rf"([#:])(?:{re.escape(project)}|GLOBAL)\.(?=\w)", r"\1", sql.replace("\r\n", "\n"))
    sql = _TEMPLATE.sub(lambda tag: f"<?{tag[2]}{_squeezed(_API.sub('odiRef', tag[3]))}?>", sql)
    return _squeezed(sql)


def cleaning_sql(name: str, contexts: Iterable[str]) -> str:
    """The statement that removes a variable's history from a repository. It is shown, never run."""
    codes = ", ".join(_literal(code) for code in sorted(contexts))
    return f"DELETE FROM SNP_VAR_DATA WHERE VAR_NAME = {_literal(name)} AND CONTEXT_CODE IN ({codes});"


def _squeezed(text: str) -> str:
    return " ".join(_TOKEN.findall(text))


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
