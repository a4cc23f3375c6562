"""A peer in an environment of its own, on loopback and on a PostgreSQL with the settings that etlvars' has."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil

from etlvars.servers.child import Child
from etlvars.servers.postgres import USER
from tests.bench.contest import TABLE, Contender, new_database
from tests.bench.figures import progress
from tests.harness.homes import fetch, free_port

CACHE = Path(os.environ.get("BENCH_PEERS", Path.home() / ".cache" / "etlvars-bench"))
JOBS = Path(__file__).with_name("jobs")


class Peer(Contender):
    requirements = ()

    def __init__(self, home, variables):
        slug = self.name.lower()
        super().__init__(home.folder(slug), new_database(home, f"{slug}_warehouse", TABLE), variables)
        self.home, self.programs, self.children = home, CACHE / slug / "bin", {}
        self.database = new_database(home, slug)
        self.port, self.password = free_port(), os.urandom(12).hex()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "PATH": f"{self.programs}:{os.defpath}",
            "HOME": str(self.folder),
            "WAREHOUSE_URL": self.warehouse,
            "DO_NOT_TRACK": "1",
        }

    def sqlalchemy_url(self, driver):
        return f"postgresql+{driver}://{USER}@/{self.name.lower()}?host={quote(str(self.home.sockets('postgres')))}"

    def install(self):
        if not (self.programs / self.name.lower()).exists():
            progress(f"Installing {self.name} in {self.programs.parent}")
            subprocess.run([sys.executable, "-m", "venv", self.programs.parent], check=True)
            subprocess.run([self.programs / "pip", "install", "--quiet", *self.requirements], check=True)

    @contextmanager
    def serving(self):
        self.install()
        progress(f"{self.name}: starting")
        with ExitStack() as self.stack:
            self.start()
            yield self

    def spawn(self, name, command, ready=lambda: True):
        name = f"{self.name.lower()}-{name}"
        child = Child(self.home, name, command, self.environment, self.home.log(name), ready=ready)
        self.children[name] = self.stack.enter_context(child.serving())
        self.stack.callback(self.kill_tree, child)
        return child

    def kill_tree(self, child):
        """One by one, since some of a peer's processes leave their group."""
        for process in self._tree(child):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        child.kill()

    def _tree(self, child):
        leader = child.running and psutil.Process(child.process.pid)
        return [leader, *leader.children(recursive=True)] if leader else []

    def processes(self):
        return [process for child in self.children.values() for process in self._tree(child)]

    def command(self, *arguments):
        """Its seconds."""
        began, command = time.perf_counter(), [self.programs / self.name.lower(), *arguments]
        result = subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return time.perf_counter() - began

    def ask(self, path, method="GET", body=None):
        """The JSON of a reply, or None if it is no success."""
        status, text = fetch(self.url + path, method, body, {"Authorization": self.authorization})
        return json.loads(text) if status in (200, 201) else None

    def run(self, days):
        began, path = time.perf_counter(), self.trigger(days)
        while (succeeded := (run := self.ask(path)) and self.outcome(run)) is None:
            assert time.perf_counter() - began < 120, run
            # Seldom enough to leave a long run the processors, often enough to add little to its time.
            time.sleep(max(0.025, (time.perf_counter() - began) / 50))
        assert succeeded, self.ask(path)
        return time.perf_counter() - began
