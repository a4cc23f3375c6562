"""Waiting in a web request for a run to end, without starving the other requests of threads."""

import threading
import time
from functools import cache

from django.conf import settings

from runs.models import ACTIVE
from variables import downloads, sql

MAX_SECONDS = 30


@cache
def _seats() -> threading.Semaphore:
    return threading.Semaphore(settings.RUN_WAITERS)


def wait(run_id: int, seconds: float) -> bool:
    """Returns when the run has ended or the time is up. Returns False at once if no thread is to spare."""
    if not _seats().acquire(blocking=False):
        return False
    try:
        began = time.monotonic()
        while sql.rows("SELECT 1 FROM runs_run WHERE id = %s AND state = ANY(%s)", [run_id, ACTIVE], prepare=True):
            if downloads.under_way():
                return False
            waited = time.monotonic() - began
            if waited >= seconds:
                break
            # A short run is seen to end within milliseconds, and a long one costs ten queries a second.
            time.sleep(min(0.003 + waited / 25, 0.1, seconds - waited))
        return True
    finally:
        _seats().release()
