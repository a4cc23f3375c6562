"""Ending a command when its worker is killed, which leaves the worker no time to do it."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

# From SIGTERM to SIGKILL. Shorter than a lease, so the command has ended before another worker takes the run.
GRACE_SECONDS = 3


@contextmanager
def tethered(group: int) -> Iterator[None]:
    """A shell waits on a pipe, and ends the process group if this process dies without a word."""
    script = f'read -r word || {{ kill -s TERM -- "-$0" && sleep {GRACE_SECONDS} && kill -s KILL -- "-$0"; }} 2>&-'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, str(group)], stdin=subprocess.PIPE, start_new_session=True
    ) as watcher:
        try:
            yield
        finally:
            watcher.communicate(b"done\n")
