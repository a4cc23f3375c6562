"""Duties that a long-lived process does again and again."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from django.db import InterfaceError, OperationalError, connection

log = logging.getLogger(__name__)

# A function, and every how many seconds it is due.
Duty = tuple[Callable[[], object], float]


def repeat(duties: Sequence[Duty], stop: threading.Event) -> None:
    """Does each duty whenever it is due, until `stop` is set. One that fails does not hinder the others."""
    due = [0.0] * len(duties)
    while duties and not stop.wait(max(min(due) - time.monotonic(), 0)):
        index = due.index(min(due))
        duty, seconds = duties[index]
        try:
            duty()
        except (OperationalError, InterfaceError) as error:
            log.warning("%s could not use the database: %s", duty.__name__, error)
            connection.close()
        except Exception:
            log.exception("%s failed.", duty.__name__)
            connection.close()
        due[index] = time.monotonic() + seconds
    connection.close()


def repeat_in_thread(duties: Sequence[Duty], stop: threading.Event) -> None:
    threading.Thread(target=repeat, args=(duties, stop), daemon=True).start()
