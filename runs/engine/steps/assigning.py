"""`set`, `increment` and `capture`."""

from runs.endings import SKIPPED
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.memory import TO_STORE
from runs.engine.steps.calls import note_day
from runs.engine.steps.marks import bound_for_marks, check_marks
from runs.engine.steps.queries import prepared
from runs.engine.stops import Failed
from runs.language import steps
from runs.language.statements import Statement
from runs.language.values import Value
from variables.errors import Invalid
from variables.types import TEXTUAL, compare
from variables.watermarks import changes_form


def set_variable(run: Interpreter, step: steps.Set, line: Line) -> None:
    key = run.job.names.key(step.variable)
    if not skips_pinned(run, key, line):
        value = run.job.evaluator.value(step.to, step.type or run.job.names.type(key), run.values)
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
    marks = bound_for_marks(run)
    check_marks(run, connection, {column: captured[key] for column, key in enumerate(captured) if key in marks})
    note_day(run, copied_to=captured)
    for key, found in captured.items():
        if key != run.setup.inputs.pinned:
            value = found and run.values.guarded(key, tainted(run, found, statement))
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


def tainted(run: Interpreter, value: Value, statement: Statement) -> Value:
    """A result that gives back a secret, from its query or from rows that an earlier step wrote, is a secret too."""
    echoed = any(secret and secret in value.text for secret in statement.secrets)
    leaks = echoed or (value.type in TEXTUAL and run.setup.mask.holds(value.text))
    return value._replace(secret=True) if leaks else value
