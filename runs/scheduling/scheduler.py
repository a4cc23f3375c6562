"""The scheduler process. Every duty claims its work in the database, so two schedulers are harmless."""

import signal
import threading

from django.conf import settings
from django.utils.module_loading import import_string

from runs import recovery
from runs.models import Pulse
from runs.scheduling import duties, firing, pulses

EVERY_SECONDS = 0.5


def pulse() -> None:
    pulses.beat(Pulse.Kind.SCHEDULER)


def main() -> None:
    stop = threading.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda *_: stop.set())
    # Threads of their own, so that nothing slow delays the reclaiming of a run.
    duties.repeat_in_thread([(import_string(path), every) for path, every in settings.PERIODIC.items()], stop)
    duties.repeat_in_thread([(firing.fire_due, EVERY_SECONDS), (recovery.resend, EVERY_SECONDS)], stop)
    duties.repeat([(pulse, pulses.EVERY_SECONDS), (recovery.reclaim, EVERY_SECONDS)], stop)
