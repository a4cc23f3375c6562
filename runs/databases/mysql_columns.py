"""Copied values that MariaDB or MySQL would misread in some types of column."""

import re
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import pymysql
from pymysql.constants import ER

from runs.databases.connection import Batch, Bits, Interval, samples
from runs.databases.errors import WrongShape
from runs.databases.mysql_zones import Zone
from runs.language.tokens import MYSQL, code

_TEXT = re.compile(r"(enum|set|json|\w*(char|binary|text|blob))\b")
_CLOCK = re.compile(r"-?\d+:\d\d:\d\d(\.\d+)?")
_COLUMNS = """
    SELECT column_name, column_type FROM information_schema.columns
    WHERE table_name = %s AND table_schema = COALESCE(%s, DATABASE())
"""


class Target:
    """The table that one copy fills."""

    def __init__(self, db: Any, table: str) -> None:
        self._db, self._table, self._zone = db, table, Zone(db)

    def fitted(self, rows: Batch, columns: list[str]) -> Batch:
        """The rows as the table must get them."""
        for index, (column, sample) in enumerate(zip(columns, samples(rows), strict=True)):
            values = (row[index] for row in rows if row[index] is not None)
            if not (type := self._types.get(column.casefold())):
                continue  # The INSERT says what is wrong.
            if isinstance(sample, datetime) and sample.tzinfo:
                # A TIMESTAMP would take such an instant for the one an hour away.
                if type.startswith("timestamp") and any(map(self._zone.repeats, values)):
                    raise self._zone.refusal(column)
            elif isinstance(sample, Interval) and not _TEXT.match(type):
                if not re.match(r"time\b", type) or not all(map(_CLOCK.fullmatch, values)):
                    raise WrongShape(
                        f"The column {column} cannot hold the interval. A text column takes any, and a TIME one "
                        "without days or months. For a number of seconds, select EXTRACT(EPOCH FROM ...)."
                    )
            elif isinstance(sample, Bits) and not _TEXT.match(type):
                # It would store the codes of the digits, or read them as a decimal number.
                rows = [(*row[:index], row[index] and int(row[index], 2), *row[index + 1 :]) for row in rows]
            elif type.startswith(("enum(", "set(")):
                rows = [(*row[:index], _member(row[index], type, column), *row[index + 1 :]) for row in rows]
        return rows

    @cached_property
    def _types(self) -> dict[str, str]:
        with self._db.cursor() as cursor:
            try:
                cursor.execute(f"SHOW COLUMNS FROM {self._table}")
            except pymysql.Error as error:
                if error.args[0] != ER.TABLEACCESS_DENIED_ERROR:
                    raise
                # The catalog lacks temporary tables, but also answers a user who may only insert.
                *schema, name = (
                    token.text.strip("`").replace("``", "`") for token in code(self._table, MYSQL) if token.text != "."
                )
                cursor.execute(_COLUMNS, [name, schema[0] if schema else None])
            return {name.casefold(): type for name, type, *_ in cursor}


def _member(value: object, members: str, column: str) -> object:
    """An ENUM or a SET would take a number for the place of a member, not for its name."""
    if isinstance(value, int | float | Decimal):
        number = Decimal(repr(value)) if isinstance(value, float) else Decimal(value)
        names = [f"{number:f}", f"{number.normalize():f}"]
    elif isinstance(value, str) and re.fullmatch(r"\s*[+-]?\d+\s*", value):  # as CHAR(3) pads it
        names = [value, value.strip()]
    else:
        return value
    for name in names:
        if f"'{name}'" in members:
            return name
    raise WrongShape(f"A number or a boolean is not a member of the column {column}. Select a member's name.")
