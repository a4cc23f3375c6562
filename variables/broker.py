"""Messages to the workers. Each holds only an id, and the scheduler makes up for one that is lost.

Celery is imported late, since a web process that only reads never needs it.
"""

import logging
from typing import Any

log = logging.getLogger(__name__)


def call(task: str, id: int, queue: str | None = None) -> bool:
    """Returns whether the broker took the message."""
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
