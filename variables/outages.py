"""Errors of the database that pass by themselves. Pages and the API answer them with 503."""

import logging

from django.db import InterfaceError, OperationalError
from psycopg.errors import DeadlockDetected, LockNotAvailable

logger = logging.getLogger(__name__)


def explained(error: BaseException | None) -> str | None:
    """What to tell the user, or None for an error of another kind."""
    if not isinstance(error, OperationalError | InterfaceError):
        return None
    logger.warning("The database did not answer: %s", error)
    if isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
        return "Something else, such as a large import, is changing the same data. Try again when it has finished."
    return "The database did not answer. Try again."
