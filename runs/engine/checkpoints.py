"""Where a run is and what it has assigned: all that another worker needs to go on.

Its size depends on how deeply the job nests, never on how long the run has been going.
"""

from dataclasses import dataclass, field, replace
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
    # The `Checkpoint.moment` at which each key of the first two scopes was last assigned.
    assigned: dict[str, list[int]] = field(default_factory=dict)
    # Likewise, leaving out increments.
    replaced: dict[str, list[int]] = field(default_factory=dict)
    # In an iteration that was put aside, the moment at which it failed.
    failed_at: list[int] = field(default_factory=list)
    # Set from just before a step commits until the journal has moved past it. See `effects`.
    intent: dict[str, Any] | None = None
    # What the run has left in the session of each source that it has used. See `connections`.
    sessions: dict[str, dict[str, Any]] = field(default_factory=dict)

    def sealed(self) -> str:
        return sealing.seal(self)

    @classmethod
    def opened(cls, sealed: str) -> Self:
        return cls(**sealing.unseal(sealed))


@dataclass(slots=True)
class Redo:
    """A resume's way through the iterations that failed under `on_error: continue`."""

    until: int
    after: int = 0
    # The one under way, and meanwhile the position of the run's main line.
    iteration: int = 0
    main: dict[str, Any] | None = None
    # Those that an earlier resume left under way. They come first, and get no second try.
    inherited: list[int] = field(default_factory=list)


@dataclass(slots=True)
class Checkpoint:
    position: Position = field(default_factory=Position)
    # The main line has reached the job's end.
    through: bool = False
    # The last numbers given out.
    steps: int = 0
    iterations: int = 0
    total: int = 0
    succeeded: int = 0
    failed: int = 0
    # Iterations, at any depth, that failed while their loop went on.
    unfinished: int = 0
    redo: Redo | None = None
    # What each refresh outside a loop gave, in order, for a rerun to repeat.
    refreshed: dict[str, list[str | None]] = field(default_factory=dict)

    @property
    def moment(self) -> list[int]:
        """Sorts in the order that steps would have had if no iteration had been put aside."""
        return [*self.position.failed_at, self.steps]

    def plan_redo(self) -> None:
        """Has a resume begin with the iterations that were put aside."""
        if self.redo and self.redo.iteration:
            numbers = [frame["iteration"]["number"] for frame in self.position.frames if "iteration" in frame]
            inherited = [number for number in numbers if number >= self.redo.iteration]
            self.redo = replace(self.redo, after=0, until=self.iterations, inherited=inherited)
        elif self.unfinished:
            self.redo = Redo(until=self.iterations)

    def sealed(self) -> str:
        return sealing.seal(self)

    @classmethod
    def opened(cls, sealed: str) -> Self:
        if not sealed:
            return cls()
        data = sealing.unseal(sealed)
        data["position"] = Position(**data["position"])
        data["redo"] = data["redo"] and Redo(**data["redo"])
        return cls(**data)
