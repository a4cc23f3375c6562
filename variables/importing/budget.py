"""The memory and the time that one import may take on a worker. A small file can be made to need any amount."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager

from celery.exceptions import SoftTimeLimitExceeded

from variables.errors import Refused
from variables.formats.files import MEGABYTE

MEMORY = 3072 * MEGABYTE
SECONDS = 2 * 3600


@contextmanager
def enforced() -> Iterator[None]:
    """The limit on memory holds for the whole process, so use it only where that does nothing else."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    lowest = min(limit for limit in (MEMORY, *before) if limit != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (lowest, before[1]))
    try:
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, before)
    except MemoryError:
        raise Refused(f"An import may use {lowest // MEGABYTE:,} MB of memory. Try it in smaller parts.") from None
    except SoftTimeLimitExceeded:
        raise Refused(f"An import may take {SECONDS // 3600} hours. Try it in smaller parts.") from None
