"""Signs of life from workers and schedulers."""

import os
import socket
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Max

from runs.models import Pulse
from runs.waking import DEFAULT_QUEUE, REFRESHES
from variables import sql
from variables.models import Context

EVERY_SECONDS = 3
SILENCE = timedelta(seconds=15)

_BEAT = """
    WITH forgotten AS (
        DELETE FROM runs_pulse WHERE kind = %(kind)s AND name <> %(name)s AND seen_at < now() - interval '1 day'
    )
    INSERT INTO runs_pulse (kind, name, queues, seen_at) VALUES (%(kind)s, %(name)s, %(queues)s, clock_timestamp())
    ON CONFLICT (kind, name) DO UPDATE SET queues = excluded.queues, seen_at = excluded.seen_at
"""


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def beat(kind: str, queues: Iterable[str] = ()) -> None:
    sql.rows(_BEAT, {"kind": str(kind), "name": process_name(), "queues": list(queues)})


def last_seen() -> dict[str, datetime | None]:
    seen = dict(Pulse.objects.values_list("kind").annotate(Max("seen_at")))
    return {kind: seen.get(kind) for kind in Pulse.Kind.values}


def alive() -> dict[str, bool]:
    """Each part that must be running. A queue that a context names needs a worker of its own."""
    recent = list(Pulse.objects.filter(seen_at__gt=sql.now() - SILENCE))
    taken = {queue for pulse in recent for queue in pulse.queues}
    served = {queue for queue in taken if queue + REFRESHES in taken}
    named = Context.objects.exclude(queue="").order_by("queue").values_list("queue", flat=True)
    return {
        "worker": DEFAULT_QUEUE in served,
        "scheduler": any(pulse.kind == Pulse.Kind.SCHEDULER for pulse in recent),
        **{worker_of(queue): queue in served for queue in named},
    }


def worker_of(queue: str) -> str:
    """The part that serves a context with this queue."""
    return f"worker for the queue {queue}" if queue else "worker"
