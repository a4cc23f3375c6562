"""A database may give a time that no watermark can stand on. It is asked at the query, and so before any load."""

from collections.abc import Mapping
from datetime import datetime

from django.conf import settings

from runs import lineage
from runs.databases import Connection
from runs.engine.interpreter import Interpreter
from runs.language.values import Value
from variables.types import Type, converted


def time_marks(run: Interpreter) -> set[str]:
    return {key for key, each in run.setup.definitions.items() if each.watermark and each.type == Type.TIMESTAMP}


def bound_for_marks(run: Interpreter) -> set[str]:
    """The variables that a later step may copy into a timestamp watermark."""
    marks = time_marks(run)
    return lineage.copied_into(run.setup.frozen, marks) if marks else set()


def check_marks(run: Interpreter, connection: Connection, marks: Mapping[int, Value | None]) -> None:
    """`marks` are from the connection's latest query, each under the index of its column."""
    for column, mark in marks.items():
        if mark and (text := converted(Type.TIMESTAMP, mark.text)):
            timeout = run.time_left() or settings.REFRESH_SECONDS
            connection.check_mark(datetime.fromisoformat(text), column, timeout=timeout)
