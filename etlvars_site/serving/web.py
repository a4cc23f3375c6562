"""`etlvars web`: Granian, on WSGI so that exports stream."""

import logging
import os
import signal
import threading
from functools import partial
from importlib import import_module
from typing import Any

from django.db.backends.signals import connection_created
from django.urls import reverse
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.server import Server
from granian.server.mp import WorkerProcess

from etlvars.servers.parts import announce_ready, require_free_port
from etlvars_site.serving import stalls
from etlvars_site.serving.startup import get_ready

# The threads are few, so requests that waited for a long import's locks would hold up all the others.
LOCK_SECONDS = 10
# Longer than browsers and proxies keep an idle connection, or their next request could meet our closing it.
IDLE_SECONDS = 620


def serve(*, host: str, port: int, workers: int, threads: int) -> None:
    require_free_port(host, port)
    os.environ.setdefault("ETLVARS_RUN_WAITERS", str(threads // 2))
    get_ready(load)
    run(host=host, port=port, workers=workers, threads=threads)


def load() -> None:
    """Once, before the workers fork, so that they share the code and their first request is not slow."""
    import_module("etlvars_site.wsgi")
    reverse("sign-in")  # Imports every view, and compiles every route.


def run(*, host: str, port: int, workers: int = 2, threads: int = 2) -> None:
    # Granian would start each worker as a new interpreter, which takes 70 MB more, and has no option for it.
    # pyproject.toml holds it to the releases that are known to read this, and tests/site/test_web.py checks that.
    WorkerProcess._spawn_method = "fork"
    # Until a new worker has set its own handler, the inherited one would swallow the request to stop.
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    connection_created.connect(_limit_lock_waits)
    announce_ready()
    Server(
        "etlvars_site.wsgi:application",
        process_name="etlvars web",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(header_read_timeout=IDLE_SECONDS * 1000),
        websockets=False,
        workers=workers,
        blocking_threads=threads,
        blocking_threads_idle_timeout=600,
        # Behind a slow import, requests wait their turn rather than being turned away.
        backpressure_timeout=10_000,
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=3,
        log_level=LogLevels(logging.getLevelName(logging.root.level).lower()),
        log_dictconfig={"loggers": {"_granian": {"handlers": [], "propagate": True}}},
    ).serve(target_loader=partial(_start_worker, port, threads), wrap_loader=False)


def _start_worker(port: int, threads: int) -> Any:
    threading.Thread(target=stalls.watch, args=[port, threads], daemon=True).start()
    return import_module("etlvars_site.wsgi").application


def _limit_lock_waits(connection: Any, **_: object) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SET lock_timeout = '{LOCK_SECONDS}s'")
