"""`call`, and the day that each execution of a job records."""

from collections.abc import Collection

from runs.engine.checkpoints import Frame
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.memory import unpacked
from runs.engine.stops import Parked, Stop
from runs.frozen import FrozenJob
from runs.language import steps
from runs.models import State


def call(run: Interpreter, step: steps.Call, line: Line) -> None:
    frame = run.frames.top
    callee = run.setup.frozen.callee(run.job, step.job)
    bindings = {}
    if "with" not in frame:
        keys = {callee.names.key(name): text for name, text in step.values}
        evaluate = run.job.evaluator.value
        bindings = run.values.bindings(
            {key: evaluate(text, callee.names.type(key), run.values) for key, text in keys.items()}
        )
        frame["with"] = {key: unpacked(held).shown for key, held in bindings.items()}
        note_day(run)
    line.values = frame["with"]
    with run.values.calling(bindings):
        execute_job(run, callee)


def execute_job(run: Interpreter, job: FrozenJob) -> None:
    caller = run.job
    with run.frames as frame:
        run.job = job
        run.days.append((job.day, frame, run.values.scopes.depth))
        if job.beside_day and "variant" not in frame:
            frame["variant"] = run.setup.frozen.variant(job, run.setup.inputs.parameters | run.values.assigned())
        try:
            run.block(job.parsed.steps)
        except Stop as stop:
            # A job that picks its own day, and stopped before using it, may still hold an earlier day.
            known = "day" in frame or not job.picks_day or job.day == run.setup.inputs.pinned
            if known and not isinstance(stop, Parked):
                _record_day(run, frame, stop.state)
            raise
        else:
            _record_day(run, frame, State.SUCCEEDED)
        finally:
            run.job = caller
            run.days.pop()


def note_day(run: Interpreter, *, copied_to: Collection[str] = ()) -> None:
    """A job's day is what its work, or a callee's, first used, though it may then move the variable on.

    Where no work names the day, it is the last value that went into another variable.
    """
    for key, frame, depth in run.days:
        if (
            key in run.values.read
            and "day" not in frame
            and key not in copied_to
            and not run.values.rebound(key, depth)
        ):
            frame["copied day" if copied_to else "day"] = run.values.read[key].text


def _record_day(run: Interpreter, frame: Frame, state: str) -> None:
    value = run.values.get(run.job.day) if run.job.day else None
    if value and not value.secret and run.job.id is not None:
        day = frame.get("day") or frame.get("copied day", value.text)
        run.journal.add_day(run.job.id, day, frame.get("variant", ""), state)
