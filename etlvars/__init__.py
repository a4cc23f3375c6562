"""The etlvars command and Python client."""

from typing import TYPE_CHECKING, Any

from etlvars.errors import ApiError, Error, Unreachable

if TYPE_CHECKING:
    from etlvars.client import Client

__all__ = ["ApiError", "Client", "Error", "Unreachable"]


def __getattr__(name: str) -> Any:
    # The command imports this package, and should not wait for the client's imports.
    if name == "Client":
        from etlvars.client import Client

        return Client
    raise AttributeError(f"module 'etlvars' has no attribute {name!r}")
