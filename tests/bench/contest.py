"""The work that etlvars, its peers and the floors are all measured on."""

import json
import time
import traceback
from functools import partial

import psycopg

from etlvars.servers.child import wait_until
from etlvars.servers.postgres import postgres_url
from tests.bench.figures import Figure, progress, shown
from tests.bench.meters import megabytes, typical, wrk

TABLE = "CREATE TABLE loaded (day date, at timestamptz DEFAULT clock_timestamp())"
# Each row's title, its unit, and how many times better than each rival etlvars must be. "peer" is the better peer.
ROWS = {
    "read": ("Read one value, 16 connections", "/s", {"peer": 3}),
    "write": ("Write one value, 16 connections", "/s", {"Airflow": 4, "Prefect": 6}),
    "list": ("List 100 values", "s", {"peer": 2}),
    "import": ("Import the variables", "s", {"Airflow": 4}),
    "get": ("`get` from the command line", "s", {"peer": 8}),
    1: ("One-step job, trigger to done", "s", {"Airflow": 5, "Prefect": 20}),
    28: ("28-day loop, trigger to done", "s", {"peer": 10}),
    1000: ("1,000-day loop, trigger to done", "s", {"Prefect": 10, "floor (c)": 1 / 4}),
    "recovery": ("Back at work after kill -9", "s", {}),
    "twice": ("Days loaded twice after kill -9", "days", {}),
    "fresh": ("Idle memory (PSS) after the start", "MB", {"peer": 2}),
    "idle": ("Idle memory (PSS) after the work", "MB", {"peer": 2}),
}
FIXED = {"recovery": 15, "twice": 0}


class Contender:
    """A running server with the variables v00001 and on, and jobs that put a row a day into `loaded`."""

    name = url = authorization = ""
    requests = {}  # for read, write and list
    loops = (1, 28, 1000)

    def __init__(self, folder, warehouse, variables):
        self.folder, self.warehouse, self.variables = folder, warehouse, variables
        self.file = folder / "variables.json"
        self.file.write_text(json.dumps({f"v{n:05}": f"value {n}" for n in range(1, variables + 1)}))

    def loaded(self, statement):
        with psycopg.connect(self.warehouse, autocommit=True) as warehouse:
            cursor = warehouse.execute(statement)
            return cursor.fetchone()[0] if cursor.description else None

    def memory(self):
        time.sleep(2)
        return sum(megabytes(self.processes(), "pss").values())

    def over_http(self, row, duration):
        load = {"variables": self.variables, "connections": 1 if row == "list" else 16, "duration": duration}
        rate, latency = wrk(self.url, self.authorization, self.requests[row], **load)
        return latency if row == "list" else rate

    def looped(self, days):
        self.loaded("TRUNCATE loaded")
        took = self.run(days)
        assert self.loaded("SELECT count(DISTINCT day) FROM loaded") == days
        return took

    def recovery(self):
        """Kills what executes a slow 28-day loop. Gives the seconds until the next row."""
        self.loaded("TRUNCATE loaded")
        self.start_slow_loop()
        assert wait_until(lambda: self.loaded("SELECT count(*) >= 5 FROM loaded"), 120)
        killed = self.loaded("SELECT clock_timestamp()")
        self.kill()
        assert wait_until(lambda: time.sleep(0.2) or self.loaded("SELECT count(DISTINCT day) = 28 FROM loaded"), 600)
        back = self.loaded(f"SELECT min(at) FROM loaded WHERE at > timestamptz '{killed}' + interval '1 s'")
        return (back - killed).total_seconds()

    def twice(self):
        return self.loaded("SELECT count(*) - 28 FROM loaded")

    def measure(self, duration, *, recovery):
        """What each row measures. A row that fails is left out, and the others still run."""
        # The loops come last, since a peer goes on digesting a long one's events.
        rows = {
            "fresh": self.memory,
            "import": self.seed,
            **{row: partial(self.over_http, row, duration) for row in self.requests},
            "get": partial(typical, self.get, times=9, budget=3),
            **{days: partial(typical, partial(self.looped, days), times=15, budget=15) for days in self.loops},
            "idle": self.memory,
            **({"recovery": self.recovery, "twice": self.twice} if recovery else {}),
        }
        found = {}
        for row, measure in rows.items():
            try:
                if (value := measure()) is not None:
                    found[row] = value
                    progress(f"{self.name}: {ROWS[row][0]}: {shown(value, ROWS[row][1])}")
            except Exception:
                progress(f"{self.name}: {ROWS[row][0]} failed.\n{traceback.format_exc()}")
        return found


def new_database(home, name, *statements):
    with psycopg.connect(postgres_url(home), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    with psycopg.connect(postgres_url(home, name), autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)
    return postgres_url(home, name)


def figures(ours, rivals):
    """`rivals` holds what each peer and floor measured."""
    for row, value in ours.items():
        title, unit, factors = ROWS[row]
        others = {name: found[row] for name, found in rivals.items() if row in found}
        beside = ", ".join(f"{name} {shown(each, unit)}" for name, each in others.items())
        limits = [
            each * factor if unit == "/s" else each / factor
            for name, each in others.items()
            if (factor := factors.get(name, not name.startswith("floor") and factors.get("peer")))
        ]
        strictest = (max if unit == "/s" else min)(limits, default=FIXED.get(row))
        yield Figure(title, value, unit, strictest, beside)
