import threading
from typing import Any

from celery import shared_task
from celery.signals import worker_ready, worker_shutting_down

from runs import waking
from runs.engine import execution
from runs.mirrors import passes
from runs.models import Pulse
from runs.scheduling import duties, pulses

_stopping = threading.Event()


@shared_task(name=waking.TASK)
def execute(run_id: int) -> None:
    execution.execute(run_id)


@shared_task(name=passes.TASK)
def pass_mirror(mirror_id: int) -> None:
    passes.carry_out(mirror_id)


@worker_ready.connect
def start_pulse(sender: Any, **_: object) -> None:
    def pulse() -> None:
        pulses.beat(Pulse.Kind.WORKER, sender.app.amqp.queues.consume_from)

    duties.repeat_in_thread([(pulse, pulses.EVERY_SECONDS)], _stopping)


@worker_shutting_down.connect
def stop_pulse(**_: object) -> None:
    """It may take hours to finish its runs, and takes no new ones meanwhile."""
    _stopping.set()
