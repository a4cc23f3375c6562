"""Encryption at rest."""

import base64
from contextlib import suppress
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.conf import settings

from variables.errors import Refused


class WrongKey(Refused):
    code = "wrong-key"


@cache
def ciphers(keys: tuple[str, ...]) -> list[AESSIV]:
    try:
        found = [AESSIV(base64.urlsafe_b64decode(key)) for key in keys]
    except ValueError:
        found = []
    if not found:
        raise WrongKey("ETLVARS_KEYS must list keys of 64 bytes in URL-safe base64, the newest first.")
    return found


def variable_scope(variable_id: int) -> str:
    return f"variable:{variable_id}"


def seal_bytes(data: bytes, scope: str) -> bytes:
    # AES-SIV gives equal output for equal input in one scope, so SQL can compare a variable's secrets.
    # The leading byte is there because it refuses empty input.
    return ciphers(settings.ETLVARS_KEYS)[0].encrypt(b"1" + data, [scope.encode()])


def unseal_bytes(sealed: bytes, scope: str) -> bytes:
    for cipher in ciphers(settings.ETLVARS_KEYS):
        with suppress(InvalidTag):
            return cipher.decrypt(sealed, [scope.encode()])[1:]
    raise WrongKey("No key in ETLVARS_KEYS opens the stored secrets. Start with the key that wrote them.")


def seal(text: str, scope: str) -> str:
    """Encrypts with the newest key. `scope` says whose text it is, and is needed again to open it."""
    return base64.b64encode(seal_bytes(text.encode(), scope)).decode()


def unseal(sealed: str, scope: str) -> str:
    return unseal_bytes(base64.b64decode(sealed), scope).decode()
