"""`etlvars web`: Granian, on WSGI so that exports stream."""

import logging
import os
from importlib import import_module

from django.urls import reverse
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server import Server
from granian.server.mp import WorkerProcess

from etlvars.servers.parts import announce_ready, require_free_port
from etlvars_site.serving.startup import connected, prepare_to_fork, require_usable_database


def serve(*, host: str, port: int, workers: int, threads: int) -> None:
    require_free_port(host, port)
    os.environ.setdefault("ETLVARS_RUN_WAITERS", str(threads // 2))
    with connected():
        require_usable_database()
        load()
    prepare_to_fork()
    run(host=host, port=port, workers=workers, threads=threads)


def load() -> None:
    """Once, before the workers fork, so that they share the code and their first request is not slow."""
    import_module("etlvars_site.wsgi")
    reverse("sign-in")  # Imports every view, and compiles every route.


def run(*, host: str, port: int, workers: int = 2, threads: int = 2) -> None:
    # Granian would start each worker as a new interpreter, which takes 70 MB more, and has no option for it.
    WorkerProcess._spawn_method = "fork"
    announce_ready()
    Server(
        "etlvars_site.wsgi:application",
        process_name="etlvars web",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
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
    ).serve()
