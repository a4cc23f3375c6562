"""The embedded Redis. It saves nothing: a message is only a wake-up call, and lost ones are sent again."""

from pathlib import Path

from etlvars.servers.child import Child, listening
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
