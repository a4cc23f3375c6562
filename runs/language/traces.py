"""What SQL leaves behind in its session, and whether later SQL would miss it in a new one.

A setting that is written with literals can be made again. Of anything else only the name is kept: a temporary table,
MySQL's `@variable`, a computed setting, or a lock. Without those, SQL would often run and give another result.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from runs.language.statements import split
from runs.language.tokens import MSSQL, MYSQL, POSTGRESQL, SQLITE, Token, code
from variables.errors import Invalid

# What a session knows of its latest insert.
LAST_IDS = {MYSQL: {"last_insert_id"}, SQLITE: {"last_insert_rowid"}, MSSQL: {"@@identity", "scope_identity"}}
LOCK = "an advisory lock"  # Each one's name goes on with a digest of its key. Alone, it stands for all.

_SETTING = "the setting "
# These patterns read a statement's `words`.
_TEMPORARY = re.compile(
    r"\b(?:(?:create(?: or replace| global| local)*|(?<!insert )(?<!merge )(?P<into>into))"
    r"(?P<temp> temp(?:orary)?)(?: table| view| sequence)?|create (?:table|view))"
    r"(?P<unless> if not exists)?(?: (?P<schema>\S+) \.)? (?P<name>\S+)"
)
# Elsewhere `temp` is a schema like any other.
_TEMPORARY_SCHEMA = {POSTGRESQL: "pg_temp", SQLITE: "temp"}
_RENAMED = re.compile(r"(?<!\S)(\S+) (?:rename (?:to |as )?|to )(?:\S+ \. )?(\S+)(?= ,|$)")
_LOCKS = re.compile(r"pg_(?:try_)?advisory_lock(?:_shared)?|get_lock")
_UNLOCKS = re.compile(r"pg_advisory_unlock(?:_shared)?|release_lock")
_UNLOCKS_ALL = {"pg_advisory_unlock_all", "release_all_locks"}
_SETS_LAST_ID = re.compile(r"\blast_insert_id \( (?!\))")
_VARIABLE = re.compile(r"(?<!\S)@[^@\s]+")
_ASSIGNED = re.compile(r"(?<!\S)(@[^@\s]+) : =([^,]*)")
_SET = re.compile(r"(?:\bset|,) (@[^@\s]+) =([^,]*)")
_SET_IN_BODY = re.compile(r"(?:begin|;|then|else|loop) set (?!local |constraints |transaction )(?:session )?(\S+)")
_INTO = re.compile(r"\binto((?: ,| @\S+)+)")
_CALL = re.compile(r"(?:^|\bbegin |\bthen )(?:call|execute)\b")
_BLOCK = re.compile(r"^(?:if|case|while|loop|repeat|for)\b|\bbegin (?!work$)")
_COMPUTED = re.compile(
    r"\b(?:from |(?!concat |convert_tz |replace )\w+ \(|current_|utc_|localtime|next value )"
    r"|@@(?:identity|last_insert_id)"
)
_SET_CONFIG = r"(pg_catalog \. )?set_config \( '' , ((date )?''|\d+)( : : \w+)* , false \)"
_REPLAYED = {
    POSTGRESQL: r"set (?!(local|constraints|transaction) ).*|reset .*|discard all"
    rf"|select {_SET_CONFIG}( , {_SET_CONFIG})*",
    MYSQL: r"use \S+|set (?!(default|global|password|persist|persist_only|statement|transaction|@@global) ).*",
    SQLITE: r"pragma (case_sensitive_like|foreign_keys|ignore_check_constraints|recursive_triggers) [=(].*",
}
# Its statements need no semicolon, so these are looked for anywhere.
_MSSQL_SETTING = re.compile(
    r"\b(?:use (?!hint |plan )\S+|set (?:date(?:format|first)|language|rowcount) [^@\s]\S*"
    r"|set (?:identity_insert \S+(?: \. \S+)*|\w+(?: , \w+)*) (?:on|off)\b)"
)


class Traces(NamedTuple):
    settings: list[str]  # statements that do no harm when they run again
    made: list[str]
    dropped: list[str]
    renamed: list[tuple[str, str]]  # any tables, since an earlier step may have made them temporary
    locks: list[tuple[str, bool]]  # each that is taken or freed, in order


class Lost(NamedTuple):
    names: set[str]
    # To be run first. Each makes an empty temporary table for the SQL to drop in place of a lost one.
    stand_ins: list[str]


class _Sql(NamedTuple):
    """One statement."""

    source: str
    tokens: list[Token]
    words: str  # the tokens in lower case with a space between them, names without quotes, and literals empty
    in_block: bool  # where a SET may be skipped, or assign a local variable
    locks: list[tuple[str, bool]]  # each that it takes or frees, in order

    def text(self, first: int = 0, last: int = -1) -> str:
        return self.source[self.tokens[first].start : self.tokens[last].end]


def traces(texts: Iterable[str], dialect: str) -> Traces:
    settings: list[str] = []
    left: dict[str, bool] = {}
    renamed: list[tuple[str, str]] = []
    locks: list[tuple[str, bool]] = []
    literal: set[str] = set()  # the @variables that `settings` would give their values again
    for sql in _statements(texts, dialect):
        replayed, names = _settings(sql, dialect, literal), _made(sql, dialect)
        settings += replayed
        literal = literal | names if replayed else literal - names
        left |= dict.fromkeys(names, not replayed) | dict.fromkeys(_dropped(sql, dialect), False)
        locks += sql.locks
        for old, new in _RENAMED.findall(sql.words) if re.match("(alter|rename) table ", sql.words) else ():
            renamed.append((old, new))
            left = {name: made for name, made in left.items() if made or name != new}
    standing, dropped = [name for name in left if left[name]], [name for name in left if not left[name]]
    return Traces(settings, standing, dropped, renamed, locks)


def freed(names: Iterable[str], dropped: Collection[str]) -> set[str]:
    """Those of the names that go with what was dropped."""
    return {name for name in names if name in dropped or (LOCK in dropped and name.startswith(LOCK))}


def still_lost(texts: Iterable[str], dialect: str, lost: Collection[str]) -> Lost:
    """What the SQL does not make afresh of the `lost` names. Raises `Invalid` if it may need one of them."""
    statements, left = list(_statements(texts, dialect)), set(lost)
    last_ids = LAST_IDS.get(dialect, set())
    renewed = [_renewed(sql, dialect, statements) for sql in statements]
    stand_ins: list[str] = []
    for index, sql in enumerate(statements):
        left -= renewed[index] | freed(left, dict(sql.locks))
        needed = left.intersection(_SETS_LAST_ID.sub("", sql.words).split())
        if dropped := _dropped(sql, dialect):
            # In a new session, a DROP would hit the permanent table that the temporary one had hidden.
            for table in _dropped_tables(sql, dialect):
                if _word(table) in left:
                    left.remove(_word(table))
                    stand_ins.append(f"CREATE TEMPORARY TABLE IF NOT EXISTS {table.text} (lost int)")
            left -= dropped if " temporary " in sql.words else dropped & set().union(*renewed[index:])
            needed &= left
        if _CALL.search(sql.words):
            needed |= left - last_ids
        if not sql.words.startswith(("set ", "select set_config ")):
            needed |= {name for name in left if name.startswith(_SETTING)}
            # Several locks are taken again, or freed, one at a time.
            if not (sql.locks and sql.words.startswith(("select ", "do "))):
                needed |= freed(left, {LOCK})
        if needed:
            first = LOCK if min(needed).startswith(LOCK) else min(needed)
            raise Invalid(
                f"The SQL may need {first}, which an earlier step left in another session of the database. "
                "A session ends at a resume, a takeover or a long sleep, and a `copy` within one source reads in a "
                "second one. Rerun the job, or keep the statements that share it in one `sql` step."
            )
        if sql.words.startswith(("insert ", "replace ")) or _SETS_LAST_ID.search(sql.words):
            left -= last_ids
    return Lost(left, stand_ins)


def _statements(texts: Iterable[str], dialect: str) -> Iterator[_Sql]:
    for text in texts:
        in_block = False
        for tokens in split(text, dialect):
            words, inner = " ".join(map(_word, tokens)), tokens
            if words.startswith("do ") and dialect == POSTGRESQL:
                bodies = (each.text[1:].partition("$")[2].rsplit("$", 2)[0] for each in tokens if each.kind == "dollar")
                inner = [each for body in bodies for each in code(body, dialect)]
                words = " ".join(["do", *map(_word, inner)])
            in_block = in_block or (dialect == MYSQL and _BLOCK.search(words) is not None)
            locks = list(_locks(inner, dialect)) if "lock" in words else []
            yield _Sql(text, tokens, words.replace("@ ", "@") if dialect == MYSQL else words, in_block, locks)


def _locks(tokens: list[Token], dialect: str) -> Iterator[tuple[str, bool]]:
    """A lock is known by how its key is written. The key may be a secret, so it is not kept."""
    for index, (token, following) in enumerate(pairwise(tokens)):
        function = _word(token) if following.word == "(" else ""
        if function in _UNLOCKS_ALL:
            yield LOCK, False
        elif (taken := _LOCKS.fullmatch(function)) or _UNLOCKS.fullmatch(function):
            key, depth = hashlib.sha256(), 0
            for each in islice(tokens, index + 2, None):
                if not depth and (each.word == ")" or (each.word == "," and dialect == MYSQL)):
                    break
                depth += {"(": 1, ")": -1}.get(each.word, 0)
                key.update(f"{each.word or each.text} ".encode())
            yield f"{LOCK} {key.hexdigest()[:12]}", bool(taken)


def _word(token: Token) -> str:
    name = token.text[1:-1] if token.kind == "quoted" else token.word
    return "_".join(name.lower().split()) or "''"


def _settings(sql: _Sql, dialect: str, literal: set[str]) -> list[str]:
    if dialect == MSSQL:
        found = () if sql.words.startswith(("create ", "alter ")) else _MSSQL_SETTING.finditer(sql.words)
        return [sql.text(*(sql.words.count(" ", 0, end) for end in each.span())) for each in found]
    if sql.in_block or not re.fullmatch(_REPLAYED.get(dialect, "alter session set .*"), sql.words):
        return []
    read = _VARIABLE.findall(re.sub(r"(set|,) @\S+ (: )?=", "", sql.words))
    computed = dialect == MYSQL and (_COMPUTED.search(sql.words) or not literal.issuperset(read))
    if computed:
        return []
    if sql.words.endswith(" * /") and "/*" not in sql.text():  # `/*!40101 SET ... */`, as dumps write it
        return [sql.source[sql.source.rfind("/*", 0, sql.tokens[0].start) : sql.tokens[-1].end]]
    return [sql.text()]


def _temporary(sql: _Sql, dialect: str) -> Iterator[re.Match[str]]:
    """Each place where the statement makes something temporary."""
    for found in _TEMPORARY.finditer(sql.words):
        if found["into"] and (dialect != POSTGRESQL or sql.words.startswith("do ")):
            continue  # `temp` is the name of a table or a variable
        if found["temp"] or found["schema"] == _TEMPORARY_SCHEMA.get(dialect, ""):
            yield found


def _made(sql: _Sql, dialect: str) -> set[str]:
    words = sql.words
    names = set() if " on commit drop" in words else {each["name"] for each in _temporary(sql, dialect)}
    if dialect == POSTGRESQL and "set_config (" in words and ", true )" not in words:
        first = next((each.text for each in sql.tokens if each.kind == "string"), "of set_config")
        names.add(_SETTING + first)
    if trigger := re.match(r"create temp(?:orary)? trigger (?:if not exists )?(\S+)", words):
        return {f"{_SETTING}made by the trigger {trigger[1]}"}  # it acts on SQL that does not name it
    if words.startswith("do "):
        names |= {_SETTING + name for name in _SET_IN_BODY.findall(words)}
    if dialect != MYSQL:
        return names
    if re.fullmatch(_REPLAYED[MYSQL], words) and (not sql.in_block or re.match("set (session |@@)", words)):
        names |= {_SETTING + name for name in re.findall(r"(?:set|session|,|\.) (?:@@)?(\w+) (?:: )?=", words)}
    if words.startswith(("call ", "get ")):  # any of them may be an OUT parameter
        return names | set(_VARIABLE.findall(words))
    return names | {name for name, _ in _assignments(words)}


def _assignments(words: str) -> list[tuple[str, str]]:
    """Each @variable that the statement assigns, with the start of what it is given."""
    found = _ASSIGNED.findall(words) + (_SET.findall(words) if re.search(r"\bset\b", words) else [])
    into = [name for each in _INTO.findall(words) for name in _VARIABLE.findall(each)]
    query = _INTO.sub("", words)
    return found + [(name, query) for name in into]


def _dropped(sql: _Sql, dialect: str) -> set[str]:
    found = re.fullmatch(r"drop (?:temporary )?(?:table|view|sequence)(?: if exists)? (.*)", sql.words)
    names = found[1] if found else ""
    if schema := _TEMPORARY_SCHEMA.get(dialect):  # one in any other schema is not the temporary one
        names = re.sub(rf"(?<!\S)(?!{schema} )\S+ \. \S+", "", names)
    return set(names.split()) - {",", "."}


def _dropped_tables(sql: _Sql, dialect: str) -> Iterator[Token]:
    """The names in a DROP TABLE that would find a temporary table first."""
    found = re.match(r"drop (?:temporary )?table (?:if exists )?", sql.words)
    if not found or dialect not in (POSTGRESQL, MYSQL, SQLITE):
        return
    words = [*map(_word, sql.tokens), ""]
    for index in range(found[0].count(" "), len(sql.tokens)):
        elsewhere = words[index - 1] == "." and words[index - 2] != _TEMPORARY_SCHEMA.get(dialect)
        if not elsewhere and words[index + 1] != ".":
            yield sql.tokens[index]


def _renewed(sql: _Sql, dialect: str, step: list[_Sql]) -> set[str]:
    """What the statement makes without building on what was there."""
    if sql.words.startswith("call "):
        return set()
    assignments = _assignments(sql.words)
    building = {name for name, _ in assignments} - {
        name for name, given in assignments if f" {name} " not in f"{given} "
    }
    for found in _temporary(sql, dialect):
        emptying = rf"(truncate( table)?|delete from) {re.escape(found['name'])}"
        if found["unless"] and not any(re.fullmatch(emptying, each.words) for each in step):
            building.add(found["name"])
    return _made(sql, dialect) - building
