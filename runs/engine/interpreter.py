"""Walks a job's steps, with their retries, time limits and `on_failure`."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from runs.engine.checkpoints import Checkpoint, Frame, Stack
from runs.engine.connections import Connections
from runs.engine.journal import Journal, Line, now
from runs.engine.lease import Lease
from runs.engine.memory import Memory
from runs.engine.starting import read_on_resume
from runs.engine.stops import Failed, FailedPartway, LeaveLoop, Stop
from runs.frozen import Frozen, FrozenJob
from runs.inputs import CURRENT, Inputs
from runs.language.steps import Step, Steps
from runs.language.values import NoValue, Value
from runs.models import State
from variables.errors import Problem
from variables.masking import Masker, without_pieces
from variables.records import Definition, Persistence

MAX_RETRY_SECONDS = 60
MAX_LABEL = 200

Performer = Callable[["Interpreter", Any, Line], None]


@dataclass(frozen=True)
class Setup:
    """All that stays the same while one attempt executes a run."""

    lease: Lease
    frozen: Frozen
    inputs: Inputs
    definitions: Mapping[str, Definition]
    start: Mapping[str, Value]
    # The keys of the starting values that were stored in the context.
    stored: Collection[str]
    checkpoint: Checkpoint
    journal: Journal
    connections: Connections
    mask: Masker


class Interpreter:
    def __init__(self, setup: Setup, performers: Mapping[type[Step], Performer]) -> None:
        self.setup = setup
        self.lease, self.journal, self.checkpoint = setup.lease, setup.journal, setup.checkpoint
        self.position = self.checkpoint.position
        self.frames = Stack(self.position.frames)
        self.values = Memory(self.position, setup.start, setup.definitions, setup.mask)
        self.job: FrozenJob = setup.frozen.job(setup.frozen.root)
        # For each job under way: its day's key, the frame that notes the day, and the depth of its scope.
        self.days: list[tuple[str | None, Frame, int]] = []
        # The innermost iteration's number.
        self.iteration = 0
        # Whether a step under way has a `timeout`. Unlike the deadline, it also holds inside `on_failure`.
        self.timed = False
        self._performers = performers
        self._depth = 0
        self._deadline: float | None = None

    def block(self, steps: Steps) -> None:
        with self.frames as frame:
            for index in range(frame.get("at", 0), len(steps)):
                frame["at"] = index
                self._step(steps[index])

    def time_left(self) -> float | None:
        """Seconds until the nearest `timeout` round the current step runs out."""
        if self._deadline is None:
            return None
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise Failed("The step ran past its time limit.")
        return left

    def pause(self, seconds: float) -> None:
        left = self.time_left()
        self.journal.stage()
        self.lease.wait(seconds if left is None else min(seconds, left))
        self.time_left()

    def _step(self, step: Step) -> None:
        with self.frames as frame:
            # A step that may have committed is settled before a cancel is heeded.
            if self.position.intent is None:
                self.lease.check()
            with self._recorded(step, frame) as line:
                self.journal.write_if_due()
                if step.on_failure:
                    self._with_handler(step, frame, line)
                else:
                    self._with_retries(step, frame, line)

    @contextmanager
    def _recorded(self, step: Step, frame: Frame) -> Iterator[Line]:
        if "number" not in frame:
            self.checkpoint.steps += 1
            frame["number"], frame["began"] = self.checkpoint.steps, now()
        line = Line(self._head(step, frame))
        self.journal.open_lines.append(line)
        self._depth += 1
        try:
            yield line
            if line.state == State.RUNNING:
                line.state = State.SUCCEEDED.value
        except LeaveLoop:
            line.state = State.SUCCEEDED.value
            raise
        except Stop as stop:
            line.state = stop.state
            # Where the stop came from a step inside this one, that step's row tells why.
            if len(self.position.frames) == self.frames.depth:
                line.message = "\n".join(filter(None, [line.message, stop.message]))
                if isinstance(stop, Failed):
                    del frame["number"]  # the failure stays on record, and the next try gets its own row
            raise
        finally:
            self._depth -= 1
            self.journal.add_step(self.journal.open_lines.pop())

    def _head(self, step: Step, frame: Frame) -> dict[str, Any]:
        return {
            "run_id": self.lease.run.pk,
            "number": frame["number"],
            "iteration": self.iteration,
            "depth": self._depth,
            "job": self.job.key,
            "path": step.path,
            "kind": step.kind,
            "label": self.journal.shown(step.summary, MAX_LABEL),
            "started_at": frame["began"],
        }

    def _with_handler(self, step: Step, frame: Frame, line: Line) -> None:
        if "failure" not in frame:
            try:
                return self._with_retries(step, frame, line)
            except Failed as failure:
                # The handler's assignments must not outlast it, and a resume starts where the step stopped.
                frame["failure"] = {
                    "message": failure.message,
                    "offer": failure.offer,
                    "partway": isinstance(failure, FailedPartway),
                    "values": self.values.snapshot(),
                    "frames": self.frames.forget_deeper(),
                }
                self.values.scopes.forget_deeper()
        message = self._handle(step.on_failure, frame["failure"]["message"])
        kept = frame.pop("failure")
        self.frames.forget_deeper()
        self.frames.frames.extend(kept["frames"])
        self.values.restore(kept["values"])
        raise (FailedPartway if kept["partway"] else Failed)(message, kept["offer"])

    def _handle(self, handler: Steps, message: str) -> str:
        """Runs `on_failure`, also where time has run out, and adds to the message if that failed too."""
        deadline, self._deadline = self._deadline, None
        try:
            self.block(handler)
        except Failed as second:
            return f"{message.removesuffix('.')}. Then `on_failure` failed: {second.message}"
        finally:
            self._deadline = deadline
        return message

    def _with_retries(self, step: Step, frame: Frame, line: Line) -> None:
        while True:
            try:
                return self._perform(step, line)
            except Failed as failure:
                tries = frame.pop("tries", 0) + 1
                if tries > step.retries or isinstance(failure, FailedPartway):
                    raise
                frame["tries"] = tries
                line.message = f"Try {tries} of {step.retries + 1} failed: {failure.message}"
            self.pause(min(settings.RETRY_SECONDS * 2 ** min(tries - 1, 20), MAX_RETRY_SECONDS))

    def _perform(self, step: Step, line: Line) -> None:
        outer, timed = self._deadline, self.timed
        if self.position.intent is None:
            self.time_left()
        if step.timeout is not None:
            own = time.monotonic() + step.timeout
            self._deadline, self.timed = own if outer is None else min(own, outer), True
        self.values.read.clear()
        try:
            self._performers[type(step)](self, step, line)
        except Problem as problem:
            # Where a cancel or the time limit interrupted a query, that is the cause to tell.
            self.lease.check()
            self.time_left()
            message = self.setup.mask.in_error(problem.message)
            # Of the secrets that this step read, shorter pieces go too.
            secrets = [value.text for value in self.values.read.values() if value.secret]
            raise Failed(without_pieces(message, secrets), self._offer(problem)) from None
        finally:
            self._deadline, self.timed = outer, timed

    def _offer(self, problem: Problem) -> dict[str, Any] | None:
        """A resume, like a plain rerun, would lack the same value again."""
        lacking = self.setup.definitions.get(problem.details["variable"]) if isinstance(problem, NoValue) else None
        if not lacking or read_on_resume(lacking):
            return None
        if lacking.persistence == Persistence.NON_PERSISTENT:  # Nothing can be stored for it, so it must be passed.
            return {"action": "rerun", "variable": problem.details["variable"]}
        return {"action": "rerun", "values": CURRENT}
