"""`etlvars up`: everything on one machine, in the foreground. This process never loads Django."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from etlvars.errors import Error
from etlvars.servers.broker import redis_server
from etlvars.servers.child import Child, wait_until
from etlvars.servers.environment import complete_environment
from etlvars.servers.folder import Home, write_private
from etlvars.servers.parts import LOOPBACK, PYTHON, part, require_free_port
from etlvars.servers.postgres import postgres_server
from etlvars.servers.supervisor import Supervisor

EMBEDDED: dict[str, Callable[[Home], Child]] = {"DATABASE_URL": postgres_server, "REDIS_URL": redis_server}


def up(*, port: int, workers: int, demo: bool) -> None:
    home = Home()
    with home.exclusive():
        home.client_file.unlink(missing_ok=True)
        try:
            with Supervisor() as supervisor:
                _start(supervisor, home, port=port, workers=workers, demo=demo)
                supervisor.watch()
        finally:
            home.client_file.unlink(missing_ok=True)


def _start(supervisor: Supervisor, home: Home, *, port: int, workers: int, demo: bool) -> None:
    url = f"http://{LOOPBACK}:{port}"
    command = _command_hint(home)
    embedded = [server for setting, server in EMBEDDED.items() if not os.environ.get(setting)]
    complete_environment(home)
    os.environ.setdefault("ETLVARS_LOG_LEVEL", "WARNING")
    os.environ.setdefault("ETLVARS_LOG_FORMAT", "text")
    os.environ.setdefault("ETLVARS_PUBLIC_URL", url)
    if demo:
        os.environ["ETLVARS_DEMO"] = "1"
    parts = [
        part(home, "web", ["web", "--port", str(port)], port),
        part(home, "worker", ["worker", "--all-queues", "--workers", str(workers)]),
        part(home, "scheduler", ["scheduler"]),
    ]
    for child in parts:
        child.stop()  # What a killed `up` left behind may still hold the port.
    require_free_port(LOOPBACK, port)

    supervisor.start([server(home) for server in embedded])
    sign_in = _install()
    supervisor.start(parts)
    if not wait_until(lambda: _healthy(url), 60):
        raise Error(f"The parts started, but {url}/healthz does not find them all alive.")
    if demo:
        _load_demo()
    write_private(home.client_file, json.dumps({"url": url, "token": home.saved_key("admin-token")}))
    print(f"\netlvars is ready at {os.environ['ETLVARS_PUBLIC_URL']}\n  {sign_in}")
    print(f"  From another terminal: {command} --help")
    print(f"  The data is in {home.path}. Ctrl-C stops everything.", flush=True)


def _install() -> str:
    """Migrate, and learn how the admin signs in."""
    result = subprocess.run([*PYTHON, "-m", "etlvars_site.serving.install"], stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise Error(result.stdout.strip() or "The database could not be prepared.")
    return result.stdout.strip()


def _healthy(url: str) -> bool:
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=10)) as connection, suppress(OSError, HTTPException):
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    return False


def _load_demo() -> None:
    if subprocess.run([*PYTHON, "-m", "django", "demo", "--skip-checks"]).returncode:
        raise Error("The demo could not be loaded.")


def _command_hint(home: Home) -> str:
    program = sys.argv[0] if Path(sys.argv[0]).name == "etlvars" else "etlvars"
    prefix = f"ETLVARS_HOME={shlex.quote(str(home.path))} " if os.environ.get("ETLVARS_HOME") else ""
    return prefix + shlex.quote(program)
