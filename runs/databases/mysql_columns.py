"""Copied values that MariaDB or MySQL would misread in some types of column."""

import re
from collections.abc import Callable
from datetime import datetime

from pymysql.constants import FIELD_TYPE

from runs.databases.connection import Batch, Bits, Interval, samples
from runs.databases.errors import WrongShape
from runs.databases.mysql_zones import Zone

_TEXT = {FIELD_TYPE.STRING, FIELD_TYPE.VAR_STRING, FIELD_TYPE.BLOB}
_CLOCK = re.compile(r"-?\d+:\d\d:\d\d(\.\d+)?")


def fitted(rows: Batch, columns: list[str], type_of: Callable[[str], int], zone: Zone) -> Batch:
    """The rows as the target must get them. `type_of` asks the server for a column's type."""
    for index, (column, sample) in enumerate(zip(columns, samples(rows), strict=True)):
        values = (row[index] for row in rows if row[index] is not None)
        if isinstance(sample, datetime) and sample.tzinfo:
            # A TIMESTAMP would take such an instant for the one an hour away.
            if any(map(zone.repeats, values)) and type_of(column) == FIELD_TYPE.TIMESTAMP:
                raise zone.refusal(column)
        elif isinstance(sample, Interval) and (type := type_of(column)) not in _TEXT:
            if type != FIELD_TYPE.TIME or not all(map(_CLOCK.fullmatch, values)):
                raise WrongShape(
                    f"The column {column} cannot hold the interval. A text column takes any, and a TIME one without "
                    "days or months. For a number of seconds, select EXTRACT(EPOCH FROM ...)."
                )
        elif isinstance(sample, Bits) and type_of(column) not in _TEXT:
            # It would store the codes of the digits, or read them as a decimal number.
            rows = [(*row[:index], row[index] and int(row[index], 2), *row[index + 1 :]) for row in rows]
        elif isinstance(sample, int) and type_of(column) == FIELD_TYPE.STRING:
            # An ENUM or a SET would take a number for the place of a member, not for its name.
            rows = [(*row[:index], _digits(row[index]), *row[index + 1 :]) for row in rows]
    return rows


def _digits(value: object) -> object:
    return f"{value:d}" if isinstance(value, int) else value
