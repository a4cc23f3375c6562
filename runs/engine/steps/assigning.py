"""`set`, `increment` and `capture`."""

from datetime import datetime

from django.conf import settings

from runs.databases import Connection
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.memory import TO_STORE
from runs.engine.steps.calls import note_day
from runs.engine.steps.queries import prepared
from runs.engine.stops import Failed
from runs.language import steps
from runs.language.statements import Statement
from runs.language.tokens import MYSQL
from runs.language.values import Value
from variables.errors import Invalid
from variables.types import Type, changes_form, compare

SKIPPED = "skipped"


def set_variable(run: Interpreter, step: steps.Set, line: Line) -> None:
    key = run.job.names.key(step.variable)
    if not skips_pinned(run, key, line):
        value = run.job.evaluator.value(step.to, step.type or run.job.names.type(key), run.values)
        if value.origin and is_time_mark(run, key):
            check_mark(run, run.setup.connections.get(*value.origin.split(".", 1)), value)
        note_day(run, copied_to=[key])
        assign(run, line, key, value, root=step.scope == "root")


def increment(run: Interpreter, step: steps.Increment, line: Line) -> None:
    key = run.job.names.key(step.variable)
    if not skips_pinned(run, key, line):
        value = run.job.evaluator.incremented(step, run.values)
        assign(run, line, key, value, root=step.scope == "root", increment=True)


def capture(run: Interpreter, step: steps.Capture, line: Line) -> None:
    connection, statement = prepared(run, line, run.job.evaluator, step.source, step.sql)
    row = connection.row(statement, timeout=run.time_left())
    captured = run.job.evaluator.captured(step, row)
    origin = origin_of(connection, run.job.project, step.source)
    note_day(run, copied_to=captured)
    for key, found in captured.items():
        if key != run.setup.inputs.pinned:
            value = found and run.values.guarded(key, tainted(found, statement, origin))
            run.values.assign(key, value, root=step.scope == "root", storable=False)
            line.values[key] = value.shown if value else None


def skips_pinned(run: Interpreter, key: str, line: Line) -> bool:
    if key == run.setup.inputs.pinned:
        line.state, line.message = SKIPPED, f"The backfill holds {key} at this day."
    return line.state == SKIPPED


def assign(
    run: Interpreter, line: Line, key: str, value: Value, *, root: bool = False, increment: bool = False
) -> None:
    value = run.values.guarded(key, value)
    if mark := higher_mark(run, key, value):
        offer = {"action": "rewind", "variable": key, "value": None if value.secret else value.text}
        raise Failed(
            f"The watermark {key} is at {mark.shown} and cannot go back to {value.shown}. If that is right, rewind it.",
            offer,
        )
    run.values.assign(key, value, root=root, increment=increment)
    line.values[key] = value.shown


def higher_mark(run: Interpreter, key: str, value: Value) -> Value | None:
    """The watermark's present value, if `value` would move it back."""
    definition = run.setup.definitions.get(key)
    # A default or a parameter is no mark: only one that is stored, or that this run is about to store.
    marked = key in run.setup.stored or key in run.position.scopes[TO_STORE]
    mark = run.values.get(key) if definition and definition.watermark and marked else None
    if mark is None or changes_form(mark.type, value.text, mark.text):
        return None
    try:
        return mark if compare(mark.type, value.text, mark.text) < 0 else None
    except Invalid as error:
        raise Invalid(f"{error.message} To change the form, rewind {key} to its own time in the new form.") from None


def is_time_mark(run: Interpreter, key: str) -> bool:
    definition = run.setup.definitions.get(key)
    return bool(definition and definition.watermark and definition.type == Type.TIMESTAMP)


def check_mark(run: Interpreter, connection: Connection, mark: Value) -> None:
    connection.check_mark(datetime.fromisoformat(mark.text), timeout=run.time_left() or settings.REFRESH_SECONDS)


def origin_of(connection: Connection, project: str, source: str) -> str:
    """Only there is a mark judged by its clock time alone, which can wait until a `set` makes it one."""
    return f"{project}.{source}" if connection.dialect == MYSQL else ""


def tainted(value: Value, statement: Statement, origin: str) -> Value:
    """A result that gives back a secret from its query is a secret too."""
    leaks = any(secret and secret in value.text for secret in statement.secrets)
    return value._replace(secret=value.secret or leaks, origin=origin) if leaks or origin else value
