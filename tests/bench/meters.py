"""Clocks, memory gauges and `wrk`."""

import json
import shutil
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def typical(measure, *, times=5, budget=0.25):
    """The median of `measure()` after one call that warms up. A call that uses up the budget tenfold stands alone."""
    first, samples = measure(), []
    while first < budget * 10 and len(samples) < times and (not samples or sum(samples) < budget):
        samples.append(measure())
    return statistics.median(samples or [first])


def timed(work, **limits):
    return typical(lambda: seconds(work), **limits)


def megabytes(processes, kind):
    sizes = {}
    for process in processes:
        with suppress(psutil.Error):
            info = process.memory_full_info() if kind == "pss" else process.memory_info()
            sizes[process.pid] = getattr(info, kind) / 2**20
    return sizes


@dataclass
class Peak:
    """The resident memory of the process that grew most."""

    start: float = 0
    top: float = 0

    @property
    def growth(self):
        return self.top - self.start


@contextmanager
def peak_memory(processes):
    peak, done, before = Peak(), threading.Event(), megabytes(processes, "rss")

    def watch():
        while not done.wait(0.1):
            for pid, size in megabytes(processes, "rss").items():
                if size - before[pid] >= peak.growth:
                    peak.start, peak.top = before[pid], size

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


@dataclass(frozen=True)
class Request:
    """`{name}` becomes one of the variables' names, and `{value}` a new value, each time."""

    method: str
    path: str
    body: str = ""


def wrk(url, authorization, request, *, variables, connections, duration):
    """Requests a second, and the median seconds of one. Any reply but a success fails the benchmark.

    It is the best of three runs, since chance decides how evenly the connections fall to a server's workers.
    """
    assert shutil.which("wrk"), "The benchmark needs the program wrk on the PATH."
    command = ["wrk", "-t1", f"-c{connections}", "--timeout=30s", "-s", Path(__file__).with_name("requests.lua")]
    asked = [url, "--", request.method, request.path, request.body, authorization, str(variables)]
    runs = []
    for _ in range(3):
        printed = subprocess.check_output([*command, f"-d{duration}s", *asked], text=True)
        result = json.loads(printed.splitlines()[-1])
        assert result["requests"], printed
        assert not result["errors"], printed
        runs.append((result["requests"] / result["seconds"], result["median"]))
    return max(runs)
