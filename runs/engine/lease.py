"""One worker's hold on one run, and the heartbeat that keeps it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.conf import settings
from django.db import Error, connection, transaction

from runs.engine.crashpoints import crash_point
from runs.engine.stops import Cancelled, LeaseLost
from runs.models import Run
from variables import sql

log = logging.getLogger(__name__)

# Also how soon a cancel is noticed, and how far the run's page may lag.
BEAT_SECONDS = 0.4

_HELD = """
    SELECT cancelled_by FROM runs_run WHERE id = %s AND attempt = %s AND lease_until IS NOT NULL FOR NO KEY UPDATE
"""


def limit_idling() -> None:
    """A worker that freezes inside this transaction must not keep its locks for longer than a lease."""
    milliseconds = str(int(settings.LEASE_SECONDS * 1000))
    sql.rows("SELECT set_config('idle_in_transaction_session_timeout', %s, true)", [milliseconds], prepare=True)


@dataclass
class Lease:
    run: Run
    lost: bool = False
    # Set once the work should stop, for either reason.
    stopping: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.heard(self.run.cancelled_by)

    def heard(self, cancelled_by: str | None) -> None:
        """Takes in what a fenced write returned: who has cancelled the run, or None if it matched no row."""
        if cancelled_by is None:
            self.lost = True
            self.stopping.set()
        elif cancelled_by:
            self.run.cancelled_by = cancelled_by
            self.stopping.set()

    def check(self) -> None:
        if self.lost:
            raise LeaseLost
        if self.stopping.is_set():
            raise Cancelled(f"Cancelled by {self.run.cancelled_by}.")

    def wait(self, seconds: float) -> None:
        self.stopping.wait(max(seconds, 0))
        self.check()

    def crash_point(self, name: str) -> None:
        crash_point(self.run, name)

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """A transaction that happens only while the run is this attempt's, and keeps it so."""
        with transaction.atomic():
            limit_idling()
            if self.run.parent_id:
                # A backfill is always locked before its days.
                sql.rows("SELECT FROM runs_run WHERE id = %s FOR NO KEY UPDATE", [self.run.parent_id])
            found = sql.rows(_HELD, [self.run.pk, self.run.attempt], prepare=True)
            self.heard(found[0][0] if found else None)
            if self.lost:
                raise LeaseLost
            yield

    @contextmanager
    def beating(self, renew: Callable[[], None], interrupt: Callable[[], None]) -> Iterator[None]:
        """One thread renews the lease. Another interrupts work that should stop, which can outlast a lease."""
        done = threading.Event()
        threads = [
            threading.Thread(target=self._beat, args=(done, renew), daemon=True),
            threading.Thread(target=self._watch, args=(done, interrupt), daemon=True),
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def _beat(self, done: threading.Event, renew: Callable[[], None]) -> None:
        while not done.wait(BEAT_SECONDS):
            try:
                renew()
            except Error as error:
                log.warning("Run %s could not renew its lease: %s", self.run.pk, type(error).__name__)
                connection.close()
        connection.close()

    def _watch(self, done: threading.Event, interrupt: Callable[[], None]) -> None:
        while not done.wait(BEAT_SECONDS / 4):
            if self.stopping.is_set():
                interrupt()
