"""The ways in which the interpreter leaves a step before its end."""

from typing import Any

from runs.models import State


class Stop(Exception):
    """Leaves the position as it is, so that the run can go on from there. `state` is what the steps show."""

    state: str

    def __init__(self, message: str = "", offer: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.offer = offer


class Failed(Stop):
    state = State.FAILED.value


class FailedPartway(Failed):
    """The step may have done some of its work, so only a person may have it tried again."""


class InDoubt(Stop):
    state = State.IN_DOUBT.value


class Cancelled(Stop):
    state = State.CANCELLED.value


class Parked(Stop):
    """A long sleep gives its worker back."""

    state = State.RUNNING.value

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds


class LeaseLost(Exception):
    """The run is no longer this worker's, which must write nothing more."""


class LeaveLoop(Exception):
    """A `break` step."""
