"""Encryption of a run's working state. Any variable may be marked secret later, so all of it is sealed."""

from typing import Any

import orjson

from runs.models import Batch, Iteration, Run
from variables import encryption, keys

SCOPE = "run"
_COLUMNS: list[tuple[Any, str]] = [(Run, "inputs"), (Run, "checkpoint"), (Iteration, "checkpoint"), (Batch, "sealed")]


def seal(data: object) -> str:
    return seal_json(orjson.dumps(data))


def seal_json(dumped: bytes) -> str:
    return encryption.seal(dumped.decode(), SCOPE)


def unseal(sealed: str) -> Any:
    return orjson.loads(encryption.unseal(sealed, SCOPE))


def reseal() -> int:
    """Seals everything again with the newest key, and counts the rows."""
    return sum(keys.reseal(model.objects.all(), column, lambda _: SCOPE) for model, column in _COLUMNS)
