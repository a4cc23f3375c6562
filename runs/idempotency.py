"""A request that is sent again with its `Idempotency-Key` starts no second run."""

import json
from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.utils.crypto import salted_hmac

from runs.models import Run
from variables import sql
from variables.access import Actor
from variables.errors import Conflict, Invalid

MAX_KEY = 200


def once(actor: Actor, key: str | None, request: list[Any], begin: Callable[[], Run]) -> Run:
    """The run that `begin` starts or, for an idempotency key that the actor has used, the one that it started."""
    if not key:
        return begin()
    if len(key) > MAX_KEY or not key.isprintable():
        raise Invalid(f"An Idempotency-Key has at most {MAX_KEY} printable characters.")
    scoped = f"launch {actor.user_id or actor.name} {key}"
    digest = salted_hmac("launch", json.dumps(request, sort_keys=True), algorithm="sha256").hexdigest()
    with transaction.atomic():
        sql.lock("launches", scoped)
        run = Run.objects.filter(key=scoped).first()
        if run is None:
            run = begin()
            Run.objects.filter(pk=run.pk).update(key=scoped, request=digest)
        elif run.request != digest:
            raise Conflict(f"This Idempotency-Key started run {run.pk}, which was a different request.")
    actor.require_read(run.project_id, run.context_id)
    return run
