"""Ending a command when its worker is killed, which leaves the worker no time to do it."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def tethered(group: int) -> Iterator[None]:
    """A shell waits on a pipe, and kills the process group if this process dies without a word."""
    script = 'read -r word || kill -s KILL -- "-$0"'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, str(group)], stdin=subprocess.PIPE, start_new_session=True
    ) as watcher:
        try:
            yield
        finally:
            watcher.communicate(b"done\n")
