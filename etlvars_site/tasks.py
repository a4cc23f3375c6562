from celery import shared_task

from etlvars_site.alerts import sending
from runs.waking import ALERTS, DEFAULT_QUEUE


# Apprise limits each wait and not the whole reply, and runs share this process.
@shared_task(soft_time_limit=sending.SENDING.seconds // 2, time_limit=sending.SENDING.seconds)
def send_alerts() -> None:
    sending.send_due()


def raise_alerts() -> None:
    """Called by the scheduler, which calls again soon: a wake-up call that is lost or late can lapse."""
    if sending.collect():
        send_alerts.apply_async(queue=DEFAULT_QUEUE + ALERTS, expires=30)
