"""What every loop shares: each iteration's record and counts, and `break`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from runs.engine.aside import Aside
from runs.engine.checkpoints import Frame
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line, Row, now
from runs.engine.stops import Failed, LeaveLoop, Stop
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
        # The step may get a new row when it is tried again, and its iterations stay together.
        frame.update(index=0, step=frame["number"], left=False)
        point.total += (count or 0) if outermost else 0
    aside = Aside(run, frame) if isinstance(step, steps.For) and step.on_error == "continue" else None
    while True:
        bindings: Frame = {}
        if "iteration" not in frame and not (aside and aside.take_up()):
            upcoming = None if frame["left"] else next_pass(frame["index"])
            if upcoming is None:
                break
            run.time_left()  # Even a loop that goes on after errors ends at its own time limit.
            bindings = run.values.bindings(upcoming.bound)
            frame["index"] += 1
            frame["iteration"] = _begin(run, upcoming, frame["index"])
            point.total += outermost and count is None
            if aside:
                aside.begin(frame["iteration"])
        going = _Iteration(run, step, frame, aside).execute(bindings)
        del frame["iteration"]
        if not going and not frame["left"]:
            frame["left"] = True
            point.total -= count - frame["index"] if outermost and count is not None else 0
    line.message = f"{counted(frame['index'], 'iteration')}."
    if aside:
        aside.require_none()


def _begin(run: Interpreter, upcoming: Pass, index: int) -> Frame:
    run.checkpoint.iterations += 1
    shown = {key: run.values.guarded(key, value).shown if value else None for key, value in upcoming.shown.items()}
    values = run.journal.shown_values(shown)
    return {"number": run.checkpoint.iterations, "index": index, "began": now(), "values": values}


class _Iteration:
    def __init__(self, run: Interpreter, step: steps.Loop, loop_frame: Frame, aside: Aside | None) -> None:
        self.run, self.step, self.point, self.aside = run, step, run.checkpoint, aside
        self.frame: Frame = loop_frame["iteration"]
        self.outer = run.iteration
        self.row: Row = {
            "run_id": run.lease.run.pk,
            "number": self.frame["number"],
            "parent": self.outer,
            "step": loop_frame["step"],
            "index": self.frame["index"],
            "values": self.frame["values"],
            "state": State.RUNNING.value,
            "started_at": self.frame["began"],
            "error": "",
            "checkpoint": "",
        }

    def execute(self, bindings: Frame) -> bool:
        """Returns whether the loop goes on."""
        if self.frame.pop("counted_as_failed", False):
            self.point.failed -= 1
        going = True
        try:
            self._body(bindings)
        except LeaveLoop:
            going = False
        except Stop as stop:
            self._close(stop.state, stop.message)
            if not (self.aside and isinstance(stop, Failed)):
                raise
            self.row["checkpoint"] = self.aside.put(self.frame, stop)
            return True
        self._close(State.SUCCEEDED)
        if self.aside:
            self.aside.keep(self.frame)
        return going

    def _body(self, bindings: Frame) -> None:
        run = self.run
        run.iteration = self.frame["number"]
        run.journal.open_iterations.append(self.row)
        try:
            with run.values.scopes as scope:
                scope.update(bindings)
                run.block(self.step.do)
        finally:
            run.iteration = self.outer
            run.journal.open_iterations.pop()

    def _close(self, state: str, error: str = "") -> None:
        if not self.outer:
            self.point.succeeded += state == State.SUCCEEDED
            self.point.failed += state == State.FAILED
            self.frame["counted_as_failed"] = state == State.FAILED
        self.row = self.row | {"state": state, "error": self.run.journal.shown(error)}
        self.row["finished_at"] = None if state == State.RUNNING else now()
        self.run.journal.add_iteration(self.row)
