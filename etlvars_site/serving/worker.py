"""`etlvars worker`: two Celery workers, forked from one process so that they share their code.

One takes jobs and the other refreshes, so neither kind waits behind the other. Whichever is free sends alerts.
"""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import time
import warnings
from collections.abc import Iterable, Sequence
from importlib import import_module
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from celery import signals
from django.db import Error as DatabaseError
from django.db import connection

from etlvars.servers.parts import announce_ready
from etlvars_site.serving.startup import get_ready

log = logging.getLogger(__name__)

FOLLOW_SECONDS = 2
RESTART_SECONDS = 1
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# Celery would import these only after the fork, once for each process.
SHARED_MODULES = (
    "celery.app.routes",
    "celery.apps.worker",
    "celery.backends.base",
    "celery.concurrency.prefork",
    "celery.worker.autoscale",
    "celery.worker.components",
    "celery.worker.consumer",
    "celery.worker.strategy",
    "cffi.cparser",
    "kombu.transport.redis",
)


def work(queues: Sequence[str] | None, *, processes: int, follow_contexts: bool) -> int:
    get_ready(load)
    return run(queues, processes=processes, follow_contexts=follow_contexts)


def load() -> None:
    # Celery's seven lines about root name an option that we lack.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    from etlvars_site.celery import app

    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every page.
    app.loader.import_default_modules()
    for name in SHARED_MODULES:
        import_module(name)


def run(queues: Sequence[str] | None = None, *, processes: int, follow_contexts: bool) -> int:
    from runs.waking import ALERTS, DEFAULT_QUEUE, REFRESHES

    endings = {"runs": ("", ALERTS), "refreshes": (REFRESHES, ALERTS)}

    def start(name: str) -> BaseProcess:
        arguments = (name, queues or [DEFAULT_QUEUE], endings[name], processes, follow_contexts)
        lane = multiprocessing.get_context("fork").Process(target=_consume, args=arguments)
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # or the lane could lose one that comes at once
        lane.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        return lane

    # A pipe and no flag, so that one wait covers both a signal and the end of a lane.
    told, tell = multiprocessing.Pipe(duplex=False)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: tell.send(None))
    lanes = {name: start(name) for name in endings}
    while told not in wait([told, *(lane.sentinel for lane in lanes.values())]):
        ended = {name: lane.exitcode for name, lane in lanes.items() if lane.exitcode is not None}
        if any(code >= 0 for code in ended.values()):
            break
        # Killed, as for lack of memory. Stopping instead would leave all new runs waiting for the other lane's.
        for name, code in ended.items():
            log.warning("The worker of %s was ended by signal %s, and starts again.", name, -code)
            time.sleep(RESTART_SECONDS)
            lanes[name] = start(name)
    for lane in lanes.values():
        lane.terminate()  # Celery's warm shutdown: what is running may finish.
    for lane in lanes.values():
        lane.join()
    return int(any(lane.exitcode for lane in lanes.values()))


def _consume(name: str, queues: Sequence[str], endings: Sequence[str], size: int, follow: bool) -> None:
    from etlvars_site.celery import app

    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)  # until Celery takes them over
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def with_endings(names: Iterable[str]) -> list[str]:
        return [queue + ending for queue in names for ending in endings]

    def add_context_queues(consumer: Any) -> None:
        for queue in with_endings(_context_queues()):
            if consumer.task_consumer and not consumer.task_consumer.consuming_from(queue):
                consumer.add_task_queue(queue)

    def on_ready(sender: Any, **_: object) -> None:
        if follow:
            sender.timer.call_repeatedly(FOLLOW_SECONDS, add_context_queues, (sender,))
        if name == "runs":
            announce_ready()

    signals.worker_ready.connect(on_ready)
    signals.setup_logging.connect(_keep_django_logging)
    signals.task_prerun.connect(_drop_broken_connection)
    worker = app.Worker(
        hostname=f"{name}-{os.getpid()}@{socket.gethostname()}",
        queues=with_endings(queues),
        concurrency=size,
        pool_cls="prefork",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    gc.freeze()
    worker.start()
    raise SystemExit(worker.exitcode)


def _context_queues() -> set[str]:
    from variables.models import Context

    try:
        return set(Context.objects.exclude(queue="").values_list("queue", flat=True))
    except DatabaseError as error:
        log.warning("Could not read the contexts' queues: %s", error)
        return set()
    finally:
        connection.close()  # This process forks the pool's, and a connection does not survive a fork.


def _keep_django_logging(**_: object) -> None:
    """Celery leaves logging alone when anything listens to this signal."""


def _drop_broken_connection(**_: object) -> None:
    if connection.connection and not connection.is_usable():
        connection.close()
