"""A deadline for reading within a web request. A small file can be made to need any time.

Nothing can interrupt a thread, so each reader whose work can outgrow its file calls `check`. The ODI and Kettle readers
do so in the accessors that their loops go through, so that a new loop need not remember it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class Exhausted(Exception):
    pass


@contextmanager
def lasting(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check() -> None:
    if (deadline := _deadline.get()) is not None and time.monotonic() > deadline:
        raise Exhausted
