"""Where the home is. Every client command imports this, so it stays clear of pathlib."""

import os


def home_path() -> str:
    shared = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return os.path.abspath(os.path.expanduser(os.environ.get("ETLVARS_HOME") or f"{shared}/etlvars"))


def client_path(home: str | None = None) -> str:
    """The file in which `etlvars up` leaves `url` and `token` once it is ready."""
    return os.path.join(home or home_path(), "client.json")
