"""etlvars as a contender: a real `etlvars up`, with its default settings."""

import json
import os
import signal
import time
from datetime import date, timedelta

import psutil

from etlvars.servers.folder import Home
from etlvars.transport import Api
from tests.bench.contest import TABLE, Contender, new_database
from tests.bench.meters import Request, seconds

FIRST_DAY = date(2020, 1, 1)
VALUES = "/api/v1/projects/RACE/contexts/DEV/values/"


def load(pause=0):
    return {
        "sql": "INSERT INTO loaded (day) SELECT ${DAY}" + (f" FROM pg_sleep({pause})" * bool(pause)),
        "source": "dw",
    }


def loop(days, step):
    return [{"for": "DAY", "from": str(FIRST_DAY), "to": str(FIRST_DAY + timedelta(days - 1)), "do": [step]}]


class Ours(Contender):
    name = "etlvars"
    requests = {
        "read": Request("GET", VALUES + "{name}/"),
        "write": Request("PUT", VALUES + "{name}/", '{"value": "{value}"}'),
        "list": Request("GET", VALUES + "?limit=100"),
    }

    def __init__(self, installation, variables):
        home = Home(installation.home)
        super().__init__(installation.home.parent, new_database(home, "warehouse", TABLE), variables)
        self.installation, self.url = installation, installation.url
        self.token = json.loads(home.client_file.read_text())["token"]
        self.authorization, self.api = f"Bearer {self.token}", Api(self.url, self.token, timeout=600)
        self.apply(
            variables={"DAY": {"type": "date", "persistence": "non-persistent", "default": str(FIRST_DAY)}},
            jobs={f"DAYS_{days}": {"steps": loop(days, load()) if days > 1 else [load()]} for days in self.loops}
            | {"SLOW": {"steps": loop(28, load(0.2))}},
        )

    def apply(self, **sections):
        whole = {"project": "RACE", "contexts": {"DEV": {}}, "sources": {"dw": {"DEV": self.warehouse}}, **sections}
        self.api.send("POST", "apply/", {"text": json.dumps(whole)})

    def processes(self):
        """All but PostgreSQL's."""
        everything = [psutil.Process(self.installation.process.pid), *self.installation.processes()]
        database = self.installation.leader("postgres")
        return [each for each in everything if each not in (database, *database.children())]

    def command(self, *arguments):
        """Its seconds."""
        began, result = time.perf_counter(), self.installation.run(*arguments)
        assert result.returncode == 0, result.stderr
        return time.perf_counter() - began

    def seed(self):
        took = self.command("import", self.file, "-p", "RACE", "-c", "DEV")
        self.settle()
        return took

    def settle(self):
        """Waits until the findings have caught up with a change, and the scheduler is idle again."""
        scheduler = self.installation.leader("scheduler")
        while scheduler.cpu_percent(2.5) > 5:
            pass

    def get(self):
        return self.command("get", "RACE.v00001", "-c", "DEV")

    def launch(self, wait=0, **what):
        return self.api.send("POST", "runs/", {"context": "DEV", **what}, query={"wait": wait})

    def finish(self, run):
        while run["state"] in ("queued", "running"):
            run = self.api.get(f"runs/{run['id']}/", wait=30)
        assert run["state"] == "succeeded", run
        return run

    def to_done(self, **what):
        return seconds(lambda: self.finish(self.launch(30, **what)))

    def run(self, days):
        return self.to_done(job=f"RACE.DAYS_{days}")

    def start_slow_loop(self):
        self.launch(job="RACE.SLOW")

    def kill(self):
        os.killpg(self.installation.leader("worker").pid, signal.SIGKILL)
