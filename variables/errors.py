"""The ways in which etlvars says no. Every interface shows the message as it is."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from variables.wording import shortened


class Problem(Exception):
    """Something that the user can understand and put right. `details` must be fit for JSON."""

    code = "problem"
    status = 400

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.details = details

    def at(self, where: object) -> Self:
        """Puts a place, such as a file and a line, before the message."""
        self.message = f"{where}: {self.message}"
        self.args = (self.message,)
        return self


class Invalid(Problem):
    """The input is wrong. `field=` or `line=` says where."""

    code = "invalid"


class NotFound(Problem):
    code = "not-found"
    status = 404


class Forbidden(Problem):
    """The actor lacks the right. The attempt goes into the audit trail."""

    code = "forbidden"
    status = 403


class Refused(Problem):
    """The input is well formed, and a rule forbids it in the present state."""

    code = "refused"
    status = 409


class Conflict(Refused):
    """Something moved since the actor looked at it."""

    code = "conflict"


class AwaitingApproval(Problem):
    """Nothing has changed yet: a second operator must approve the request `approval=`."""

    code = "awaiting-approval"
    status = 202


@contextmanager
def about(name: str) -> Iterator[None]:
    """Names the variable in a problem that arises inside."""
    try:
        yield
    except Problem as problem:
        problem.details["variable"] = name
        raise


def nearest(name: str, names: Iterable[str]) -> str:
    """A sentence that offers the closest known name, with a leading space, or nothing."""
    by_folded = {known.casefold(): known for known in names}
    close = difflib.get_close_matches(name[:200].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]}?" if close else ""


def quoted(text: str) -> str:
    """A user's text, cut short and made safe to show and to store inside a message."""
    return repr(shortened(text, 60))
