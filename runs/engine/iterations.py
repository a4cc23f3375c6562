"""What every loop shares: each iteration's record and counts, `break`, and `on_error: continue`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from runs.engine.checkpoints import Frame
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line, Row, now
from runs.engine.stops import Failed, LeaveLoop, Redone, Stop
from runs.language import steps
from runs.language.values import Value
from runs.models import State
from variables.wording import counted


@dataclass(frozen=True, slots=True)
class Pass:
    """The loop variables of one iteration, and the values that its record shows."""

    bound: Mapping[str, Value | None]
    shown: Mapping[str, Value | None]

    @classmethod
    def binding(cls, values: Mapping[str, Value | None]) -> Self:
        return cls(values, values)


def iterate(
    run: Interpreter, step: steps.Loop, line: Line, count: int | None, next_pass: Callable[[int], Pass | None]
) -> None:
    """Runs the loop's body until `next_pass` gives nothing. `count` is None where it is not known."""
    frame, point, outermost = run.frames.top, run.checkpoint, not run.iteration
    if "index" not in frame:
        frame.update(index=0, unfinished=point.unfinished)
        point.total += (count or 0) if outermost else 0
    going = True
    while going:
        bindings: Frame = {}
        if "iteration" not in frame:
            upcoming = next_pass(frame["index"])
            if upcoming is None:
                break
            run.time_left()  # Even a loop that goes on after errors ends at its own time limit.
            bindings = run.values.bindings(upcoming.bound)
            frame["iteration"] = _begin(run, step, upcoming)
            point.total += outermost and count is None
        going = _Iteration(run, step, frame).execute(bindings)
        del frame["iteration"]
        frame["index"] += 1
    if outermost and count is not None:
        point.total -= count - frame["index"]
    line.message = f"{counted(frame['index'], 'iteration')}."
    if point.unfinished > frame["unfinished"]:
        line.state = State.FAILED.value


def _begin(run: Interpreter, step: steps.Loop, upcoming: Pass) -> Frame:
    run.checkpoint.iterations += 1
    shown = {key: run.values.guarded(key, value).shown if value else None for key, value in upcoming.shown.items()}
    goes_on = isinstance(step, steps.For) and step.on_error == "continue"
    return {
        "number": run.checkpoint.iterations,
        "began": now(),
        "values": run.journal.shown_values(shown),
        "unfinished": run.checkpoint.unfinished,
        "before": run.values.snapshot() if goes_on else None,
    }


class _Iteration:
    def __init__(self, run: Interpreter, step: steps.Loop, loop_frame: Frame) -> None:
        self.run, self.step, self.point = run, step, run.checkpoint
        self.frame: Frame = loop_frame["iteration"]
        self.outer = run.iteration
        self.redone = bool(self.point.redo and self.point.redo.iteration == self.frame["number"])
        run.retracing &= not self.redone
        self.recorded = not run.retracing
        self.row: Row = {
            "run_id": run.lease.run.pk,
            "number": self.frame["number"],
            "parent": self.outer,
            "step": loop_frame["number"],
            "index": loop_frame["index"] + 1,
            "values": self.frame["values"],
            "state": State.RUNNING.value,
            "started_at": self.frame["began"],
            "error": "",
            "checkpoint": "",
        }

    def execute(self, bindings: Frame) -> bool:
        """Returns whether the loop goes on."""
        if self.recorded and self.frame.pop("counted_as_failed", False):
            self.point.failed -= 1
        going = True
        try:
            self._body(bindings)
        except LeaveLoop:
            going = False
        except Failed as failure:
            if self.frame["before"] is None:
                self._close(failure.state, failure.message)
                raise
            self._put_aside(failure)
            if self.redone:
                raise Redone(None) from None
            return True
        except Stop as stop:
            self._close(stop.state, stop.message)
            raise
        self._close(State.FAILED if self._holds_failures() else State.SUCCEEDED)
        if self.redone:
            raise Redone(self.frame["before"])
        return going

    def _body(self, bindings: Frame) -> None:
        run = self.run
        run.iteration = self.frame["number"]
        if self.recorded:
            run.journal.open_iterations.append(self.row)
        try:
            with run.values.scopes as scope:
                scope.update(bindings)
                run.block(self.step.do)
        finally:
            run.iteration = self.outer
            if self.recorded:
                run.journal.open_iterations.pop()

    def _holds_failures(self) -> bool:
        return not self.redone and self.point.unfinished > self.frame["unfinished"]

    def _close(self, state: str, error: str = "") -> None:
        if not self.recorded:
            return
        if not self.outer:
            self.point.succeeded += state == State.SUCCEEDED
            self.point.failed += state == State.FAILED
            self.frame["counted_as_failed"] = state == State.FAILED
        self.row = self.row | {"state": state, "error": self.run.journal.shown(error)}
        self.row["finished_at"] = None if state == State.RUNNING else now()
        self.run.journal.add_iteration(self.row)

    def _put_aside(self, failure: Failed) -> None:
        """Keeps where the iteration stopped, for a resume, and drops what it assigned."""
        self._close(State.FAILED, failure.message)
        self.row["checkpoint"] = replace(self.run.position, failed_at=self.point.moment).sealed()
        self.point.unfinished += 1
        self.run.frames.forget_deeper()
        self.run.values.restore(self.frame["before"])
