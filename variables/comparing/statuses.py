"""What a pair of values means, given what the variable's `drift` expects."""

from enum import StrEnum

from variables import types
from variables.records import Drift


class Status(StrEnum):
    DIFFERS = "differs"
    MISSING = "missing"
    IDENTICAL = "identical"
    ACCEPTED = "accepted"
    EXPECTED = "expected"
    SAME = "same"


ATTENTION = (Status.DIFFERS, Status.MISSING, Status.IDENTICAL)


def status(drift: str, type: str, left: str | None, right: str | None, *, one_context: bool = False) -> Status:
    if left is None or right is None:
        return Status.SAME if left == right else Status.MISSING
    # `must-differ` is about two environments. A context's host name should be what it was yesterday.
    must_differ = drift == Drift.MUST_DIFFER and not one_context
    if types.equal(type, left, right):
        return Status.IDENTICAL if must_differ else Status.SAME
    return Status.EXPECTED if must_differ or drift == Drift.MAY_DIFFER else Status.DIFFERS
