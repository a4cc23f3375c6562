"""Sending alerts. The scheduler finds them and a worker sends them, so a slow service delays no schedule."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from etlvars_site.alerts.news import WATCHES, note_news
from etlvars_site.models import Alert, Channel, Topic
from variables import encryption

SCOPE = "alert-channel"
# After a failure. They add up to about a day, and then the alert is given up.
RETRY_DELAYS = [timedelta(minutes=minutes) for minutes in (1, 5, 15, 60, 240, 1080)]
SENDING = timedelta(minutes=2)
# For one message, however the service stalls. A test waits in a web thread.
PATIENCE_SECONDS = 20
MAX_LINES = 20


def collect() -> bool:
    """Notes every channel's news, and says whether anything is waiting to be sent."""
    channels = list(Channel.objects.all())
    for channel in channels:
        note_news(channel, due_at=timezone.now())
    return bool(channels) and Alert.objects.filter(due_at__lte=timezone.now()).exists()


def send_due() -> None:
    """One message a channel, however many alerts: an import can open hundreds of findings at once."""
    for channel in Channel.objects.all():
        alerts = _claim(channel)
        if alerts:
            _settle(alerts, sent=send(channel, *_message(alerts)))


def send(channel: Channel, title: str, body: str) -> bool:
    import apprise  # Its plugins take tens of megabytes.

    sender = apprise.Apprise()
    sender.add([encryption.unseal(channel.sealed_url, SCOPE)])
    sent = bool(sender.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT, timeout=PATIENCE_SECONDS))
    outcome = {"sent_at": timezone.now(), "failed_at": None} if sent else {"failed_at": timezone.now()}
    Channel.objects.filter(pk=channel.pk).update(**outcome)
    return sent


def _claim(channel: Channel) -> list[Alert]:
    """Put off while they are sent, so a second worker passes them by, and they are due again if this one dies."""
    until = timezone.now() + SENDING
    with transaction.atomic():
        alerts = list(channel.alerts.filter(due_at__lte=timezone.now()).select_for_update(skip_locked=True))
        Alert.objects.filter(pk__in=[each.pk for each in alerts]).update(due_at=until, attempts=F("attempts") + 1)
    return alerts


def _settle(alerts: Sequence[Alert], *, sent: bool) -> None:
    for attempts in {each.attempts for each in alerts}:
        done = sent or attempts >= len(RETRY_DELAYS)
        alike = Alert.objects.filter(pk__in=[each.pk for each in alerts if each.attempts == attempts])
        alike.update(due_at=None if done else timezone.now() + RETRY_DELAYS[attempts])


def _message(alerts: Sequence[Alert]) -> tuple[str, str]:
    lines: list[str] = []
    for topic, watch in WATCHES.items():
        lines += watch.lines([each.subject for each in alerts if each.topic == topic][:MAX_LINES])
    if len(alerts) > len(lines):
        lines.append(f"And {len(alerts) - len(lines):,} more.")
    headline = Topic(alerts[0].topic).label if len(alerts) == 1 else f"{len(alerts):,} alerts"
    return f"etlvars: {headline}", "\n".join(lines)
