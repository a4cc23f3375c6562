"""The web server, the workers and the scheduler, as children of whoever runs them together."""

import os
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

from etlvars.errors import Error
from etlvars.servers.child import Child
from etlvars.servers.folder import Home

LOOPBACK = "127.0.0.1"
READY_FILE = "ETLVARS_READY_FILE"


def part(home: Home, name: str, command: Sequence[str] | Callable[[], int | None], port: int | None = None) -> Child:
    ready = home.folder("run") / f"{name}.ready"
    return Child(
        home,
        name,
        command,
        environment={READY_FILE: str(ready)},
        prepare=lambda: ready.unlink(missing_ok=True),
        ready=lambda: ready.exists() and (port is None or _answers(port)),
    )


def announce_ready() -> None:
    if path := os.environ.get(READY_FILE):
        Path(path).touch()


def require_free_port(host: str, port: int) -> None:
    """Granian shares its port with other Granians, which would split the requests without a word."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise Error(f"Cannot listen on {host} port {port}: {cause}. Choose another with --port.") from error


def _answers(port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex((LOOPBACK, port)) == 0
