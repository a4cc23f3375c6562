"""The embedded Redis. It saves nothing: a message is only a wake-up call, and lost ones are sent again."""

import socket
from pathlib import Path

from etlvars.servers.child import Child
from etlvars.servers.folder import Home
from etlvars.servers.programs import redis_program


def redis_url(home: Home) -> str:
    return f"unix://{_socket(home)}"


def redis_server(home: Home) -> Child:
    path = _socket(home)
    options = ["--port", "0", "--unixsocket", str(path), "--unixsocketperm", "600", "--save", ""]
    return Child(
        home,
        "redis",
        [redis_program(), *options, "--dir", path.parent],
        log=home.log("redis"),
        ready=lambda: listening(path),
    )


def _socket(home: Home) -> Path:
    return home.sockets("run") / "redis.sock"


def listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        return connection.connect_ex(str(path)) == 0
