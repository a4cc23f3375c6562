"""`call`, and the day that each execution of a job records."""

from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.memory import unpacked
from runs.engine.stops import Parked, Stop
from runs.frozen import FrozenJob
from runs.language import steps
from runs.models import State


def call(run: Interpreter, step: steps.Call, line: Line) -> None:
    frame = run.frames.top
    callee = run.setting.frozen.callee(run.job, step.job)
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
    caller, recorded = (run.job, run.job_frame), not run.retracing
    with run.frames as frame:
        run.job, run.job_frame = job, frame
        unfinished = frame.setdefault("unfinished", run.checkpoint.unfinished)
        try:
            run.block(job.parsed.steps)
        except Stop as stop:
            # A job that picks its own day, and stopped before using it, may still hold an earlier day.
            known = "day" in frame or not job.picks_day or job.day == run.setting.inputs.pinned
            if recorded and known and not isinstance(stop, Parked):
                _record_day(run, stop.state)
            raise
        else:
            _record_day(run, State.FAILED if run.checkpoint.unfinished > unfinished else State.SUCCEEDED)
        finally:
            run.job, run.job_frame = caller


def note_day(run: Interpreter) -> None:
    """A job's day is what its work first used, though the job may then move the variable on."""
    key = run.job.day
    if key in run.values.read and "day" not in run.job_frame:
        run.job_frame["day"] = run.values.read[key].text


def _record_day(run: Interpreter, state: str) -> None:
    value = run.values.get(run.job.day) if run.job.day else None
    if value and not value.secret and run.job.id is not None:
        run.journal.add_day(run.job.id, run.job_frame.get("day", value.text)[: len("2024-01-31")], state)
