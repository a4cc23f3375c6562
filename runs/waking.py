"""Wake-up calls to the workers. One that is lost, late or doubled does no harm."""

from collections.abc import Iterable

from django.db import transaction

from runs.models import Kind, Run
from variables import broker

TASK = "runs.tasks.execute"
DEFAULT_QUEUE = "runs"
REFRESHES, ALERTS = ".refresh", ".alerts"  # added to the name of a queue


def queue_of(run: Run) -> str:
    """Refreshes have a queue of their own, so that they and jobs never wait for each other."""
    return (run.context.queue or DEFAULT_QUEUE) + (REFRESHES if run.kind == Kind.REFRESH else "")


def wake(*runs: Run) -> None:
    """Calls a worker to each, once the present transaction has committed."""
    if runs:
        transaction.on_commit(lambda: send(runs))


def send(runs: Iterable[Run]) -> bool:
    """Returns whether the broker took them all. If not, the scheduler sends them later."""
    return all(broker.call(TASK, run.pk, queue_of(run)) for run in runs)
