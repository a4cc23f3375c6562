"""Wake-up calls to the workers. One that is lost, late or doubled does no harm."""

import logging
from collections.abc import Iterable
from typing import Any

from django.db import transaction

from runs.models import Kind, Run

log = logging.getLogger(__name__)

TASK = "runs.tasks.execute"
DEFAULT_QUEUE = "runs"


def queue_of(run: Run) -> str:
    """Refreshes have a queue of their own, so they never wait behind long jobs."""
    return (run.context.queue or DEFAULT_QUEUE) + (".refresh" if run.kind == Kind.REFRESH else "")


def wake(*runs: Run) -> None:
    """Calls a worker to each, once the present transaction has committed."""
    if runs:
        transaction.on_commit(lambda: send(runs))


def send(runs: Iterable[Run]) -> bool:
    """Returns whether the broker took them all. If not, the scheduler sends them later."""
    return all(call(TASK, run.pk, queue_of(run)) for run in runs)


def call(task: str, id: int, queue: str) -> bool:
    from celery import current_app
    from kombu.exceptions import OperationalError
    from redis import RedisError

    try:
        current_app.send_task(task, [id], queue=queue, ignore_result=True)
    except (OperationalError, RedisError, OSError) as error:
        log.warning("The broker took no wake-up call: %s", type(error).__name__)
        return False
    return True


def backlog(queue: str) -> int | None:
    """How many messages wait in the queue, or None if the broker does not answer."""
    from celery import current_app
    from kombu.exceptions import OperationalError
    from redis import RedisError

    try:
        with current_app.connection_for_write() as broker:
            channel: Any = broker.default_channel
            return int(channel.queue_declare(queue).message_count)
    except (OperationalError, RedisError, OSError):
        return None
