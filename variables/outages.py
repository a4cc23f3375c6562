"""Errors of the database or the disk that the moment caused, and not a fault of ours or of the input."""

import errno
import logging

from django.db import IntegrityError, InterfaceError, OperationalError
from psycopg.errors import DeadlockDetected, DiskFull, ForeignKeyViolation, LockNotAvailable, QueryCanceled

from variables.errors import Conflict, Problem

log = logging.getLogger(__name__)


class Unavailable(Problem):
    code = "unavailable"
    status = 503


def explained(error: BaseException | None) -> Problem | None:
    """What to tell the user, or None for an error of another kind."""
    if isinstance(error, IntegrityError) and isinstance(error.__cause__, ForeignKeyViolation):
        log.warning("A removal met a use: %s", error.__cause__.diag.constraint_name)
        return Conflict("Something was removed and used at the same moment. Look again.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        log.warning("A file could not be written: %s", error)
        return Unavailable("The web server's disk is full. An admin must make room.")
    if not isinstance(error, OperationalError | InterfaceError):
        return None
    log.warning("The database did not answer: %s", error)
    if isinstance(error.__cause__, DiskFull):
        return Unavailable("The database's disk is full. An admin must make room.")
    if isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
        return Unavailable("Something else, such as a large import, is changing the same data. Try again later.")
    if isinstance(error.__cause__, QueryCanceled):
        return Unavailable("The database cancelled the work. If that happens again, raise its statement_timeout.")
    return Unavailable("The database did not answer. Try again.")
