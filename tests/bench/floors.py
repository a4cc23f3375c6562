"""The least that each kind of work can cost on this machine, with these libraries."""

import os
import subprocess
import sys
from contextlib import nullcontext
from datetime import timedelta

import psycopg

from etlvars.servers.child import Child
from tests.bench.contest import TABLE, new_database
from tests.bench.figures import progress
from tests.bench.meters import Request, timed, wrk
from tests.bench.ours import FIRST_DAY
from tests.harness.homes import fetch, free_port

TABLES = (
    TABLE,
    "CREATE TABLE journal (day date, transaction bigint)",
    "CREATE TABLE token AS SELECT sha256('floor') digest",
    "CREATE TABLE head (name text PRIMARY KEY, value text)",
    "CREATE TABLE entry (name text, value text, at timestamptz); CREATE INDEX ON entry (name, at)",
)
REQUESTS = {"read": Request("GET", "/{name}/"), "write": Request("PUT", "/{name}/", '{"value": "{value}"}')}


def measure(home, variables, duration):
    progress("The floors")
    heads = f"INSERT INTO head SELECT 'v' || to_char(n, 'FM00000'), n FROM generate_series(1, {variables}) n"
    url = new_database(home, "floors", *TABLES, heads)
    bare = [sys.executable, "-c", "import argparse, json, http.client"]
    return {
        "floor (a)": dict(_over_http(home, url, variables, duration)),
        "floor (b)": {"get": timed(lambda: subprocess.run(bare, check=True), times=9, budget=1)},
        "floor (c)": {days: timed(lambda days=days: _loop(url, days), budget=1) for days in (1, 28, 1000)},
        "floor (d)": {1000: timed(lambda: _loop(url, 1000, journal=True), budget=2)},
    }


def _over_http(home, database, variables, duration):
    url = f"http://127.0.0.1:{(port := free_port())}"
    options = f"--interface=wsgi --host=127.0.0.1 --port={port} --workers=2 --blocking-threads=2".split()
    server = Child(
        home,
        "floor",
        [sys.executable, "-m", "granian", *options, "tests.bench.floor_site:application"],
        environment=os.environ | {"FLOOR_URL": database},
        log=home.log("floor"),
        ready=lambda: fetch(f"{url}/v00001/", headers={"Authorization": "floor"})[0] == 200,
    )
    with server.serving():
        for row, request in REQUESTS.items():
            yield row, wrk(url, "floor", request, variables=variables, connections=16, duration=duration)[0]


def _loop(url, days, *, journal=False):
    with psycopg.connect(url) as source, psycopg.connect(url, autocommit=True) if journal else nullcontext() as own:
        for day in (FIRST_DAY + timedelta(n) for n in range(days)):
            id = source.execute("INSERT INTO loaded (day) VALUES (%s) RETURNING txid_current()", [day]).fetchone()[0]
            if journal:
                own.execute("INSERT INTO journal VALUES (%s, %s)", [day, id])
            source.commit()
