"""How work on a user's database fails. No message holds a password or a secret value."""

from collections.abc import Iterable

from variables.errors import Problem
from variables.masking import without_pieces

MAX_MESSAGE = 4_000


class SourceError(Problem):
    """The work failed, and none of its transaction was committed."""

    code = "source-error"
    status = 409
    # For work that no transaction undoes: the server did not answer, or had just finished when it was told to stop.
    may_have_committed = False


class Unreachable(SourceError):
    code = "unreachable"


class TimedOut(SourceError):
    code = "timed-out"


class Cancelled(SourceError):
    code = "cancelled"


class WrongShape(SourceError):
    code = "wrong-shape"


class Empty(WrongShape):
    """No row, or NULL: what a variable's `on_empty` decides about."""

    code = "empty"


class TooFine(WrongShape):
    """A time with more decimals than a watermark keeps. `type` is the database's name for what to cast it to."""

    def __init__(self, what: str, type: str) -> None:
        super().__init__(
            f"A mark cannot hold {what}, so the last row could load twice. "
            f"Use CAST(... AS {type}(6)), both in the query that gives the mark and in the comparison."
        )


class OutcomeUnknown(Problem):
    """The work may have been committed, so it must not simply be tried again."""

    code = "outcome-unknown"
    status = 409


def scrubbed(message: str, secrets: Iterable[str]) -> str:
    return without_pieces(message.strip()[:MAX_MESSAGE].replace("\0", "").encode(errors="replace").decode(), secrets)
