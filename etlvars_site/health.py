"""`GET /healthz`: 200 when the database, the broker, a worker and the scheduler are alive."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import redis
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse

from runs.scheduling import pulses

Handler = Callable[[HttpRequest], HttpResponse]
DATABASE_SECONDS = 3


def middleware(get_response: Handler) -> Handler:
    """Ahead of the other middleware, since a probe knows neither the public host name nor TLS."""

    def answer(request: HttpRequest) -> HttpResponse:
        if request.path not in ("/healthz", "/healthz/"):
            return get_response(request)
        parts = {**_from_database(), "broker": broker_answers()}
        return JsonResponse(parts, status=200 if all(parts.values()) else 503, headers={"Cache-Control": "no-store"})

    return answer


def _from_database() -> dict[str, bool]:
    try:
        _connect()
        with _deadline():
            alive = pulses.alive()
    except DatabaseError:
        return dict.fromkeys(("database", "worker", "scheduler", "queues"), False)
    parts = {part: alive.pop(part) for part in ("worker", "scheduler")}
    # Anyone may ask, so the queues go unnamed.
    return {"database": True, **parts, "queues": all(alive.values())}


def _connect() -> None:
    if connection.connection and not connection.connection.closed:
        with _deadline():
            if connection.is_usable():
                return
    connection.close()  # It may date from before a restart, and say nothing of the server that runs now.
    # A copy, because other threads share the settings.
    usual = connection.settings_dict
    connection.settings_dict = usual | {"OPTIONS": usual["OPTIONS"] | {"connect_timeout": DATABASE_SECONDS}}
    try:
        connection.ensure_connection()
    finally:
        connection.settings_dict = usual


@contextmanager
def _deadline() -> Iterator[None]:
    """Cuts the connection when time is up. A frozen server enforces no timeout, and its kernel answers keepalives."""

    def cut() -> None:
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    with socket.socket(fileno=os.dup(connection.connection.fileno())) as line:
        timer = threading.Timer(DATABASE_SECONDS, cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def broker_answers() -> bool:
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2) as broker:
            return bool(broker.ping())
    except redis.RedisError:
        return False
