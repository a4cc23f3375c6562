"""`GET /healthz`: 200 when the database, the broker, a worker and the scheduler are alive."""

from collections.abc import Callable

import redis
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse

from runs import pulses

Handler = Callable[[HttpRequest], HttpResponse]


def middleware(get_response: Handler) -> Handler:
    """Ahead of the other middleware, since a probe knows neither the public host name nor TLS."""

    def answer(request: HttpRequest) -> HttpResponse:
        if request.path not in ("/healthz", "/healthz/"):
            return get_response(request)
        parts = {**_from_database(), "broker": broker_answers()}
        return JsonResponse(parts, status=200 if all(parts.values()) else 503, headers={"Cache-Control": "no-store"})

    return answer


def _from_database() -> dict[str, bool]:
    if connection.connection and not connection.is_usable():
        connection.close()  # It dates from before a restart, and says nothing of the server that runs now.
    try:
        alive = pulses.alive()
    except DatabaseError:
        return dict.fromkeys(("database", "worker", "scheduler", "queues"), False)
    parts = {part: alive.pop(part) for part in ("worker", "scheduler")}
    # Anyone may ask, so the queues go unnamed.
    return {"database": True, **parts, "queues": all(alive.values())}


def broker_answers() -> bool:
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2) as broker:
            return bool(broker.ping())
    except redis.RedisError:
        return False
