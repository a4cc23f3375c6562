"""Users' databases: one small adapter for each, straight on its driver. Plain Python, without Django."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from runs.databases.addresses import Address
from runs.databases.connection import Connection, Outcome, Pending, Row
from runs.databases.errors import Unreachable

__all__ = ["Connection", "Outcome", "Pending", "Row", "connect"]


def connect(url: str, *, forbidden: Sequence[Path] = ()) -> Connection:
    """Open a connection. A SQLite database may not lie in any of the `forbidden` files and folders."""
    address = Address.parse(url, forbidden)
    try:
        adapter = import_module(f"{__name__}.{address.dialect}").Adapter
    except ModuleNotFoundError as error:
        raise Unreachable(f"The driver {error.name} is not installed. Install etlvars[{address.dialect}].") from None
    connection: Connection = adapter(address)
    return connection
