"""Signs of life from workers and schedulers."""

import os
import socket
from datetime import datetime, timedelta

from django.db.models import Max

from runs.models import Pulse
from variables import sql

EVERY_SECONDS = 3
SILENCE = timedelta(seconds=15)

_BEAT = """
    WITH forgotten AS (
        DELETE FROM runs_pulse WHERE kind = %(kind)s AND name <> %(name)s AND seen_at < now() - interval '1 day'
    )
    INSERT INTO runs_pulse (kind, name, seen_at) VALUES (%(kind)s, %(name)s, clock_timestamp())
    ON CONFLICT (kind, name) DO UPDATE SET seen_at = excluded.seen_at
"""


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def beat(kind: str) -> None:
    sql.rows(_BEAT, {"kind": str(kind), "name": process_name()})


def last_seen() -> dict[str, datetime | None]:
    seen = dict(Pulse.objects.values_list("kind").annotate(Max("seen_at")))
    return {kind: seen.get(kind) for kind in Pulse.Kind.values}


def alive() -> dict[str, bool]:
    since = sql.now() - SILENCE
    return {kind: at is not None and at > since for kind, at in last_seen().items()}
