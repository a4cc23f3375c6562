"""Freeing a web worker's threads from clients that have gone silent."""

import logging
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from etlvars_site import bodies

STALL_SECONDS = 15
UNREAD_SECONDS = 60

log = logging.getLogger(__name__)


def watch(port: int, threads: int) -> None:
    """Nothing else frees a thread from a client that sends nothing. Granian starts another worker."""
    while bodies.stalled_threads(STALL_SECONDS) < threads:
        if bodies.stalled_threads(1):
            drop_unread(port, UNREAD_SECONDS)
        time.sleep(1)
    log.error("Every thread of this web worker has waited %s s for a silent client, so it ends.", STALL_SECONDS)
    os._exit(1)


def drop_unread(port: int, seconds: int) -> None:
    """Has the kernel end a connection whose client takes nothing for so long. Granian does not give its sockets."""
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if link.is_socket():
                with socket.socket(fileno=os.dup(int(link.name))) as each:
                    if each.family in (socket.AF_INET, socket.AF_INET6) and each.getsockname()[1] == port:
                        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, seconds * 1000)
