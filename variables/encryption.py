"""Encryption at rest, and masking of secrets in text."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from urllib.parse import quote

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.conf import settings

from variables.errors import Refused
from variables.types import made_storable
from variables.wording import MASK


class WrongKey(Refused):
    code = "wrong-key"


@cache
def _ciphers(keys: tuple[str, ...]) -> list[AESSIV]:
    try:
        ciphers = [AESSIV(base64.urlsafe_b64decode(key)) for key in keys]
    except ValueError:
        ciphers = []
    if not ciphers:
        raise WrongKey("ETLVARS_KEYS must list keys of 64 bytes in URL-safe base64, the newest first.")
    return ciphers


def variable_scope(variable_id: int) -> str:
    return f"variable:{variable_id}"


def seal_bytes(data: bytes, scope: str) -> bytes:
    # AES-SIV gives equal output for equal input in one scope, so SQL can compare a variable's secrets.
    # The leading byte is there because it refuses empty input.
    return _ciphers(settings.ETLVARS_KEYS)[0].encrypt(b"1" + data, [scope.encode()])


def unseal_bytes(sealed: bytes, scope: str) -> bytes:
    for cipher in _ciphers(settings.ETLVARS_KEYS):
        with suppress(InvalidTag):
            return cipher.decrypt(sealed, [scope.encode()])[1:]
    raise WrongKey("No key in ETLVARS_KEYS opens the stored secrets. Start with the key that wrote them.")


def seal(text: str, scope: str) -> str:
    """Encrypts with the newest key. `scope` says whose text it is, and is needed again to open it."""
    return base64.b64encode(seal_bytes(text.encode(), scope)).decode()


def unseal(sealed: str, scope: str) -> str:
    return unseal_bytes(base64.b64decode(sealed), scope).decode()


def masked(value: str | None, secret: bool) -> str | None:
    """A value as people may see it. That there is none is no secret."""
    return MASK if secret and value is not None else value


class Masker:
    """Hides known secrets in any text, also as SQL, an address or a traceback would have escaped them."""

    def __init__(self, secrets: Iterable[str | None] = ()) -> None:
        self._secrets: set[str | None] = set()
        self._spellings: set[str] = set()
        self.add(*secrets)

    def add(self, *secrets: str | None) -> None:
        self._spellings.update(*(_spellings(each) for each in secrets if each and each not in self._secrets))
        self._secrets.update(secrets)

    def finds(self, text: str) -> list[str]:
        # A copy, because a run's heartbeat masks while its steps add.
        return [each for each in tuple(self._spellings) if each in text]

    def __call__(self, text: str) -> str:
        """The text without secrets, and without what PostgreSQL could not store."""
        # A pattern of all the secrets would be compiled again for each that a loop adds.
        if self._spellings and (found := self.finds(text)):
            text = re.sub("|".join(map(re.escape, sorted(found, key=len, reverse=True))), MASK, text)
        return made_storable(text)


def _spellings(secret: str) -> set[str]:
    backslashed = secret.replace("\\", "\\\\")
    return {
        secret,
        # As databases fold a name.
        secret.lower(),
        secret.upper(),
        secret.replace("'", "''"),
        secret.replace('"', '""'),
        secret.replace("%", "%%"),
        backslashed.replace("'", "''"),
        backslashed.replace("'", "\\'"),
        backslashed.replace('"', '\\"'),
        quote(secret, safe=""),
        repr(secret)[1:-1],
        # Output is handled line by line, and databases quote single lines in their errors.
        *(line.strip() for line in secret.splitlines() if len(line.strip()) >= 8),
    }
