"""A home under a real `etlvars up`, driven as a user drives it. It needs no pytest, so benchmarks can use it."""

import json
import os
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import psutil

from etlvars.servers.child import wait_until
from etlvars.servers.environment import FROM_HOME


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def own_setting(name):
    """Whether a variable would point etlvars at some installation."""
    return name in FROM_HOME or (name.startswith("ETLVARS_") and name != "ETLVARS_SERVERS")


def fetch(url, method="GET", body=None, headers=None):
    """The status and the text of a reply."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **(headers or {})}, method=method)
    try:
        with urllib.request.urlopen(request, timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()
    except OSError as error:
        return None, str(error)


class Installation:
    def __init__(self, home, command=(sys.executable, "-m", "etlvars"), **environment):
        self.home, self.command, self.port = Path(home), command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {name: value for name, value in os.environ.items() if not own_setting(name)}
        self.environment = {**inherited, "ETLVARS_HOME": str(home), **environment}
        self.log = self.home.with_name(f"{self.home.name}.log")
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def run(self, *arguments, **environment):
        command, environment = [*self.command, *map(str, arguments)], self.environment | environment
        return subprocess.run(command, env=environment, cwd=self.home.parent, capture_output=True, text=True)

    def up(self, *arguments, seconds=150):
        with self.log.open("w") as log:
            command = [*self.command, "up", "--port", str(self.port), *arguments]
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.home.parent, stdout=log, stderr=log)
        wait_until(lambda: "is ready" in self.log.read_text() or self.process.poll() is not None, seconds)
        assert "is ready" in self.log.read_text(), self.log.read_text()
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            return self.process.wait(60)
        return None

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def leader(self, part):
        return psutil.Process(int((self.home / "run" / f"{part}.lock").read_text()))

    def healthy(self):
        return fetch(f"{self.url}/healthz")[0] == 200

    def api(self, path, method="GET", body=None):
        token = json.loads((self.home / "client.json").read_text())["token"]
        status, text = fetch(f"{self.url}/api/v1/{path}", method, body, {"Authorization": f"Bearer {token}"})
        assert status in (200, 201), text
        return json.loads(text)
