"""Many clients and a full queue of runs at once, and a refresh behind long backfills."""

import itertools
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from etlvars.errors import Error
from etlvars.transport import Api
from tests.bench import ours as jobs
from tests.bench.figures import Figure, progress, shown
from tests.bench.meters import megabytes

CLIENTS, QUEUED, SHARED, DAYS = 64, 200, 16, 28
VALUES = "projects/RACE/contexts/DEV/values/"
CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE datname = 'etlvars'"


def _client(ours, number, done):
    """Writes a variable that three others write too, and reads. Counts what was acknowledged and what failed."""
    api, counts, name = Api(ours.url, ours.token), Counter(), f"SHARED_{number % SHARED}"
    for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
        try:
            written = api.send("PUT", f"{VALUES}{name}/", {"value": f"{number}-{turn}"})
            counts[name] += 1
            counts["stale"] += api.get(f"{VALUES}{name}/")["version"] < written["version"]
            api.get(("runs/", VALUES, "audit/", "findings/")[turn % 4], limit=20)
            counts["requests"] += 3
        except Error as error:
            progress(f"A client failed: {error}")
            counts["errors"] += 1
    return counts


def _keep_queue_full(ours, done):
    launched = []
    while not done.wait(0.2):
        for _ in range(QUEUED - len(ours.api.get("runs/", state="queued", limit=QUEUED)["results"])):
            launched.append(ours.launch(job="RACE.QUEUED"))
    return launched


def load(ours, world, shape, options):
    shared = {f"SHARED_{n}": {} for n in range(SHARED)}
    ours.apply(variables=shared, jobs={"QUEUED": {"steps": jobs.loop(DAYS, jobs.load(0.01)), "concurrency": 4}})
    ours.loaded("TRUNCATE loaded")
    first = [ours.launch(job="RACE.QUEUED") for _ in range(QUEUED)]
    done, memory, connections = threading.Event(), [], []
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        queue = pool.submit(_keep_queue_full, ours, done)
        clients = [pool.submit(_client, ours, number, done) for number in range(CLIENTS)]
        try:
            for _ in range(12):
                time.sleep(options.load_seconds / 12)
                memory.append(sum(megabytes(ours.processes(), "pss").values()))
                connections.append(ours.loaded(CONNECTIONS))
        finally:
            done.set()
    counts = sum((client.result() for client in clients), Counter())
    runs = [ours.finish(run) for run in first + queue.result()]
    lost = sum(abs(counts[name] - ours.api.get(f"{VALUES}{name}/")["version"]) for name in shared)
    rows = abs(len(runs) * DAYS - ours.loaded("SELECT count(*) FROM loaded"))
    writes = sum(counts[name] for name in shared)
    yield Figure("Under load: errors", counts["errors"], "errors", 0, f"{counts['requests']:,} requests")
    yield Figure("Under load: lost writes and stale reads", lost + counts["stale"], "writes", 0, f"{writes:,} writes")
    yield Figure("Under load: rows lost or loaded twice", rows, "rows", 0, f"{len(runs):,} runs")
    # The first third warms every process up. Sampling sways by a few connections and per cent.
    for name, samples, unit, sway in (("memory", memory, "MB", 1.05), ("connections", connections, "open", 1.1)):
        early, late = max(samples[4:8]), max(samples[8:])
        yield Figure(f"Under load: {name} at the end", late, unit, early * sway, f"midway {shown(early, unit)}")
    yield _refresh_behind_backfills(ours)


def _refresh_behind_backfills(ours):
    daily = {"parameters": ["DAY"], "day": "DAY", "concurrency": 8, "steps": [jobs.load(10)]}
    mark = {"type": "numeric", "refresh": {"source": "dw", "sql": "SELECT txid_current()"}}
    ours.apply(variables={"MARK": mark}, jobs={"DAILY": daily})
    alone = statistics.median(ours.to_done(variable="RACE.MARK") for _ in range(9))
    asked = {"job": "RACE.DAILY", "context": "DEV", "from": "2020-01-01", "to": "2020-12-31", "parallel": 8}
    backfill = ours.api.send("POST", "backfills/", asked)
    time.sleep(2)
    behind = max(ours.to_done(variable="RACE.MARK") for _ in range(9))
    ours.api.send("POST", f"runs/{backfill['id']}/cancel/", {})
    return Figure("The slowest of 9 refreshes behind a backfill", behind, "s", 1, f"alone {shown(alone, 's')}")
