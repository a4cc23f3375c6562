"""Writing a value so that it stays data, for each position in SQL and each dialect."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

from runs.language.tokens import MSSQL, MYSQL, ORACLE, POSTGRESQL, SQLITE
from runs.language.values import Value
from variables.errors import Invalid
from variables.types import TEXTUAL, Type

# SQLite keeps timestamps as text, some with a T and some with a space. Its adapter has this collation for them.
BY_TIME = "etlvars_time"


def in_string(value: Value, dialect: str) -> str:
    """Inside '...', where a backslash is an ordinary character."""
    text = _spelled(value, dialect).replace("'", "''")
    return keeping_backslashes(text) if dialect == MSSQL else text


def keeping_backslashes(text: str) -> str:
    """T-SQL drops a backslash and the line break after it."""
    return re.sub(r"\\(\r?\n)", r"\\\\\1\1", text)


def in_escaped_string(value: Value, dialect: str, quote: str = "'") -> str:
    """Inside a literal in which a backslash starts an escape."""
    text = _spelled(value, dialect).replace("\\", "\\\\").replace(quote, quote * 2)
    return text.replace("\n", "\\n").replace("\r", "\\r")


def in_double_quotes(value: Value, dialect: str) -> str:
    return in_escaped_string(value, dialect, '"')


def in_national_string(value: Value, dialect: str) -> str:
    """Inside MySQL's N'...', which turns a character of four bytes into question marks."""
    if max(value.text, default="") > "\uffff":
        raise Invalid("N'...' cannot hold all of its characters. Leave out the N.")
    return in_escaped_string(value, dialect)


def refuse_quoted_offset(value: Value) -> None:
    """For a value that is a whole string. MariaDB compares that with a time as if it had no offset."""
    if value.type == Type.TIMESTAMP and datetime.fromisoformat(value.text).tzinfo:
        raise Invalid("The server would ignore its offset. Leave out the quotes, or give it a format to make it text.")


def as_string(value: Value, dialect: str) -> str:
    if dialect == MYSQL:
        return f"'{in_escaped_string(value, dialect)}'"
    return f"{'N' if dialect == MSSQL else ''}'{in_string(value, dialect)}'"


def bare(value: Value, dialect: str) -> str:
    """As a literal of the value's type."""
    match value.type:
        case Type.NUMERIC if dialect != SQLITE or fits_sqlite(value.text):
            return f"({value.text})" if value.text[0] == "-" else value.text
        case Type.BOOLEAN if dialect in (ORACLE, MSSQL):
            return "1" if value.text == "true" else "0"
        case Type.BOOLEAN:
            return value.text.upper()
        case Type.DATE if dialect != SQLITE:
            return f"CAST('{value.text}' AS DATE)" if dialect == MSSQL else f"DATE '{value.text}'"
        case Type.TIMESTAMP if dialect != SQLITE:
            return timestamp(datetime.fromisoformat(value.text), dialect)
    return as_string(value, dialect)


def in_name(value: Value, dialect: str) -> str:
    """As a part of a name, such as the year in `sales_2024`."""
    if not _is_word(value.text):
        hint = " Give it a format, such as :%Y%m%d." if value.type in (Type.DATE, Type.TIMESTAMP) else ""
        raise Invalid(f"It is part of a name, so it may hold only letters, digits and underscores.{hint}")
    return value.text


def as_name(value: Value, dialect: str) -> str:
    """At the start of a name."""
    if in_name(value, dialect)[0].isdigit() and not value.text.isdigit():
        raise Invalid("It starts a name, so it cannot start with a digit.")
    return value.text


def as_sort_key(value: Value, dialect: str) -> str:
    """As a whole item of ORDER BY or the like, where a string would sort nothing and say nothing."""
    return as_name(value, dialect) if value.type in TEXTUAL else bare(value, dialect)


def in_body(value: Value, dialect: str) -> str:
    """Inside a literal that has no escapes, or that the database reads again as code."""
    dated = re.fullmatch(r"\d[\d:. +T]*([-/][\d:. +T]+)*", value.text, re.ASCII)
    if value.type in TEXTUAL and not (_is_word(value.text) or dated):
        raise Invalid(
            "It is inside a dollar-quoted or code body, which takes only numbers, dates and plain identifiers."
        )
    return value.text


def bare_in_body(value: Value, dialect: str) -> str:
    """Outside any literal in a dollar-quoted routine."""
    return in_name(value, dialect) if value.type in TEXTUAL else bare(value, dialect)


def in_quoted_body(value: Value, dialect: str) -> str:
    """In a routine written as one string, where a minus sign could start a comment."""
    return bare(value, dialect) if value.type == Type.NUMERIC else in_body(value, dialect)


def raw(value: Value, dialect: str) -> str:
    return value.text


def _is_word(text: str) -> bool:
    if text.isascii():
        return f"_{text}".isidentifier() and text != ""
    return all(each == "_" or unicodedata.category(each)[0] in "LMN" for each in text)


def _spelled(value: Value, dialect: str) -> str:
    # SQLite's own functions write a space where ISO 8601 has a T.
    if value.type == Type.TIMESTAMP and dialect == SQLITE:
        return value.text.replace("T", " ")
    return value.text


def fits_sqlite(number: str) -> bool:
    """Whether SQLite would keep every digit. Any other number goes to it as text."""
    if "." not in number:
        return -(2**63) <= int(number) < 2**63
    return Decimal(repr(float(number))) == Decimal(number)


def timestamp(moment: datetime, dialect: str) -> str:
    if dialect == MYSQL and moment.tzinfo:
        with suppress(OverflowError):
            moment = moment.astimezone(UTC)  # CONVERT_TZ gives NULL for some offsets, such as +14:00
    local = moment.replace(tzinfo=None).isoformat(" ")
    offset = moment.isoformat(" ").removeprefix(local)
    if dialect == MSSQL:
        return f"CAST('{local}{offset}' AS {'DATETIMEOFFSET' if offset else 'DATETIME2'})"
    if not offset:
        return f"TIMESTAMP '{local}'"
    if dialect == MYSQL:  # MariaDB has no literal with an offset
        return f"CONVERT_TZ(TIMESTAMP '{local}', '{offset}', @@session.time_zone)"
    return f"TIMESTAMPTZ '{local}{offset}'" if dialect == POSTGRESQL else f"TIMESTAMP '{local} {offset}'"
