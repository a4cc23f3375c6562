"""What the client raises, and the command prints as one line."""

from typing import Any


class Error(Exception):
    """Anything that etlvars could not do."""


class Unreachable(Error):
    """The server did not answer."""


class ApiError(Error):
    """The server said no. `code` is the kind, such as `conflict` or `no-value`."""

    def __init__(self, message: str, status: int = 0, code: str = "", details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.details = status, code, details or {}


class UsageError(Error):
    """The command was called wrongly."""
