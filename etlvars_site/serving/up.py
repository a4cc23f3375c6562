"""`etlvars up`: everything on one machine, in the foreground.

The web server, the workers and the scheduler are forks of this process. So they share one copy of the code,
and one that dies is back at once.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from django.db import connection

from etlvars.errors import Error
from etlvars.servers.broker import redis_server
from etlvars.servers.child import Child, wait_until
from etlvars.servers.environment import complete_environment
from etlvars.servers.folder import Home, write_private
from etlvars.servers.parts import LOOPBACK, part, require_free_port
from etlvars.servers.postgres import postgres_server
from etlvars.servers.supervisor import Supervisor
from etlvars_site.serving import install, scheduler, web, worker
from etlvars_site.serving.startup import connected, prepare_to_fork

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
    url, command = f"http://{LOOPBACK}:{port}", _command_hint(home)
    embedded = [server for setting, server in EMBEDDED.items() if not os.environ.get(setting)]
    _set_environment(home, url, demo=demo)
    parts = [
        part(home, "web", partial(web.run, host=LOOPBACK, port=port), port),
        part(home, "worker", partial(worker.run, processes=workers, follow_contexts=True)),
        part(home, "scheduler", scheduler.run),
    ]
    for child in parts:
        child.stop()  # What a killed `up` left behind may still hold the port.
    require_free_port(LOOPBACK, port)

    supervisor.start([server(home) for server in embedded])
    with connected():
        from etlvars_site.health import broker_answers

        if not broker_answers():
            raise Error("Redis does not answer. Check REDIS_URL.")
        sign_in = install.prepare_home(home)
        web.load()
        worker.load()
    prepare_to_fork()
    supervisor.start(parts)
    _await_pulses()
    if demo:
        _load_demo()
    _announce(home, url, sign_in, command)


def _announce(home: Home, url: str, sign_in: str, command: str) -> None:
    public = os.environ["ETLVARS_PUBLIC_URL"]
    # Behind TLS, plain requests are only redirected.
    client = {"url": public if public.startswith("https:") else url, "token": home.saved_key("admin-token")}
    write_private(home.client_file, json.dumps(client))
    print(f"\netlvars is ready at {public}\n  {sign_in}")
    print(f"  From another terminal: {command} --help")
    print(f"  The data is in {home.path}. Ctrl-C stops everything.", flush=True)


def _set_environment(home: Home, url: str, *, demo: bool) -> None:
    complete_environment(home)
    os.environ.setdefault("ETLVARS_LOG_LEVEL", "WARNING")
    os.environ.setdefault("ETLVARS_LOG_FORMAT", "text")
    os.environ.setdefault("ETLVARS_PUBLIC_URL", url)
    if demo:
        os.environ["ETLVARS_DEMO"] = "1"


def _await_pulses() -> None:
    """So that /healthz is right from the moment that we say "ready"."""
    from runs.scheduling import pulses

    with closing(connection):  # A part that is started again must not inherit it.
        if not wait_until(lambda: all(pulses.alive().values()), 30):
            raise Error("The worker or the scheduler started, but gives no sign of life.")


def _load_demo() -> None:
    # -P: a folder named `runs` or `variables` in the working directory must not pass for ours.
    if subprocess.run([sys.executable, "-P", "-m", "django", "demo", "--skip-checks"]).returncode:
        raise Error("The demo could not be loaded.")


def _command_hint(home: Home) -> str:
    program = sys.argv[0] if Path(sys.argv[0]).name == "etlvars" else "etlvars"
    prefix = f"ETLVARS_HOME={shlex.quote(str(home.path))} " if os.environ.get("ETLVARS_HOME") else ""
    return prefix + shlex.quote(program)
