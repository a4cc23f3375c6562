"""`if`, `log`, `sleep`, `break` and `fail`."""

import time

from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.stops import Failed, LeaveLoop, Parked
from runs.language import steps

# A longer sleep gives its worker back, unless that would lose something such as a temporary table.
MAX_SLEEP_ON_WORKER = 30
MAX_PARKING = 365 * 86_400


def branch(run: Interpreter, step: steps.If, line: Line) -> None:
    frame = run.frames.top
    if "holds" not in frame:
        frame["holds"] = run.job.evaluator.test(step.test, run.values)
        frame["read"] = run.journal.shown_values({key: value.shown for key, value in run.values.read.items()})
    read = [f"{key} = {text}" for key, text in frame["read"].items()]
    line.text = "\n".join([step.test, *read, "True." if frame["holds"] else "False."])
    chosen = step.then if frame["holds"] else step.otherwise
    try:
        run.block(chosen)
    except Failed:
        # A guard has done nothing, so a resume tests it again. Going on at its `fail` could only fail.
        if all(isinstance(each, steps.Log | steps.Fail) for each in chosen):
            del frame["holds"]
            run.frames.forget_deeper()
        raise


def log(run: Interpreter, step: steps.Log, line: Line) -> None:
    line.text = run.job.evaluator.shown(step.text, run.values)


def sleep(run: Interpreter, step: steps.Sleep, line: Line) -> None:
    frame = run.frames.top
    line.text = run.job.evaluator.shown(step.duration, run.values)
    if "until" not in frame:
        frame["until"] = time.time() + run.job.evaluator.seconds(step.duration, run.values)
    seconds = frame["until"] - time.time()
    if seconds > MAX_SLEEP_ON_WORKER and not run.timed and run.setup.connections.replaceable():
        raise Parked(min(seconds, MAX_PARKING))
    run.pause(seconds)


def leave_loop(run: Interpreter, step: steps.Break, line: Line) -> None:
    raise LeaveLoop


def fail(run: Interpreter, step: steps.Fail, line: Line) -> None:
    raise Failed(run.job.evaluator.shown(step.text, run.values))
