"""`refresh`."""

from django.conf import settings

from runs.databases.errors import Empty
from runs.engine import storing
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.steps.assigning import assign, higher_mark, skips_pinned, tainted
from runs.engine.steps.marks import bound_for_marks, check_marks, time_marks
from runs.engine.steps.queries import prepared
from runs.engine.stops import Failed
from runs.language import steps
from runs.language.values import Value, converted
from variables.errors import Invalid
from variables.records import OnEmpty


def refresh(run: Interpreter, step: steps.Refresh, line: Line) -> None:
    key = run.job.names.key(step.variable)
    if skips_pinned(run, key, line):
        return
    definition = run.setup.definitions[key]
    repeatable = not (run.iteration or definition.secret or definition.watermark)
    turn = 0 if key in run.setup.inputs.overrides else len(run.checkpoint.refreshed.get(key, []))
    original = run.setup.inputs.refreshed.get(key, [])
    if repeatable and turn < len(original):
        text = original[turn]
        value = None if text is None else Value(definition.type, text)
        line.message = "The rerun gave this value, so the query did not run."
    else:
        value = _queried(run, key, line)
    if value is not None:
        if higher_mark(run, key, value):
            storing.note_regression(run.setup, key, value)
        assign(run, line, key, value)
    if repeatable and not (value and value.secret):
        run.checkpoint.refreshed.setdefault(key, []).append(value.text if value else None)


def _queried(run: Interpreter, key: str, line: Line) -> Value | None:
    """What the query gives, or None if the variable keeps its value."""
    definition = run.setup.definitions[key]
    evaluator = run.setup.frozen.query_evaluator(key.partition(".")[0])
    connection, statement = prepared(run, line, evaluator, definition.refresh_source, definition.refresh_sql)
    try:
        result = connection.value(statement, timeout=run.time_left() or settings.REFRESH_SECONDS)
    except Empty as empty:
        return _on_empty(run, key, line, empty.message)
    try:
        value = converted(result, definition.type, secret=definition.secret)
    except Invalid as error:
        raise Invalid(f"The result does not fit {key}. {error.message}") from None
    if key in time_marks(run) | bound_for_marks(run):
        check_marks(run, connection, {0: value})
    return tainted(run, value, statement)


def _on_empty(run: Interpreter, key: str, line: Line, what: str) -> Value | None:
    definition = run.setup.definitions[key]
    if definition.on_empty == OnEmpty.KEEP:
        line.message = f"{what} {key} keeps its value."
        return None
    if definition.on_empty == OnEmpty.DEFAULT and definition.default is not None:
        line.message = f"{what} {key} takes its default."
        return Value(definition.type, definition.default)
    raise Failed(f"{key} was not refreshed. {what} To allow that, set `on_empty` to `default` or `keep`.")
