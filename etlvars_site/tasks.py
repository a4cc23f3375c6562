from celery import shared_task

from etlvars_site.alerts import sending


# Apprise limits each wait and not the whole reply, and refreshes share this process.
@shared_task(soft_time_limit=sending.SENDING.seconds // 2, time_limit=sending.SENDING.seconds)
def send_alerts() -> None:
    sending.send_due()


def raise_alerts() -> None:
    """Called by the scheduler, which calls again soon: a wake-up call that is lost or late can lapse."""
    if sending.collect():
        send_alerts.apply_async(queue="runs.refresh", expires=30)
