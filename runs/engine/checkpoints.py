"""Where a run is and what it has assigned: all that another worker needs to go on.

Its size depends on how deeply the job nests, never on how long the run has been going.
"""

from dataclasses import dataclass, field
from typing import Any, Self

from runs import sealing
from runs.engine.stops import LeaveLoop

Frame = dict[str, Any]


class Stack:
    """A stack that keeps the frames that a stop unwinds through, and hands them out again on the way back in.

    So a retry, a resume and a takeover are all the same thing: the job is interpreted from its top,
    and each step finds in its frame how far it had got.
    """

    def __init__(self, frames: list[Frame], depth: int = 0) -> None:
        self.frames = frames
        self.depth = depth

    def __enter__(self) -> Frame:
        if self.depth == len(self.frames):
            self.frames.append({})
        self.depth += 1
        return self.frames[self.depth - 1]

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.depth -= 1
        if kind is None or kind is LeaveLoop:
            self.forget_deeper()

    @property
    def top(self) -> Frame:
        return self.frames[self.depth - 1]

    def forget_deeper(self) -> list[Frame]:
        deeper = self.frames[self.depth :]
        del self.frames[self.depth :]
        return deeper


@dataclass(slots=True)
class Position:
    frames: list[Frame] = field(default_factory=list)
    # Values by key: first those to be stored, then the root job's, then each open call's and loop's.
    scopes: list[Frame] = field(default_factory=lambda: [{}, {}])
    # The slots assigned since an iteration under `on_error: continue` began. False where only by increments.
    written: dict[str, bool] = field(default_factory=dict)
    # Set from just before a step commits until the journal has moved past it. See `effects`.
    intent: dict[str, Any] | None = None
    # What the run has left in the session of each source that it has used. See `connections`.
    sessions: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(slots=True)
class Checkpoint:
    position: Position = field(default_factory=Position)
    # The last numbers given out.
    steps: int = 0
    iterations: int = 0
    total: int = 0
    succeeded: int = 0
    failed: int = 0
    # A resume takes up the iterations that failed, and a takeover does not.
    resumes: int = 0
    # Keys with a value to store that is out of `position` while a loop has failed iterations.
    assigned_aside: list[str] = field(default_factory=list)
    # The job has reached its end, or has failed with this message and offer.
    over: bool = False
    failure: tuple[str, dict[str, Any] | None] | None = None
    # What each refresh outside a loop gave, in order, for a rerun to repeat.
    refreshed: dict[str, list[str | None]] = field(default_factory=dict)

    def sealed(self) -> str:
        return sealing.seal(self)

    @classmethod
    def opened(cls, sealed: str) -> Self:
        if not sealed:
            return cls()
        data = sealing.unseal(sealed)
        data["position"] = Position(**data["position"])
        return cls(**data)
