"""Hiding secrets from people: a whole value, or wherever one occurs in a text."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from variables.types import made_storable
from variables.wording import MASK

# So many characters of a secret do not turn up in other text by chance.
TELLING = 8


def masked(value: str | None, secret: bool) -> str | None:
    """A value as people may see it. That there is none is no secret."""
    return MASK if secret and value is not None else value


class Masker:
    """Hides known secrets in any text, also as SQL, an address or a traceback would have escaped them."""

    def __init__(self, secrets: Iterable[str | None] = ()) -> None:
        self._secrets: set[str | None] = set()
        self._spellings: set[str] = set()
        self._lengths: set[int] = set()
        self.add(*secrets)

    def add(self, *secrets: str | None) -> None:
        new = {each for secret in secrets if secret and secret not in self._secrets for each in _spellings(secret)}
        self._lengths.update(map(len, new))
        self._spellings.update(new)
        self._secrets.update(secrets)

    def finds(self, text: str) -> list[str]:
        # Copies, because a run's heartbeat masks while its steps add.
        if len(self._spellings) > len(text) * len(self._lengths):  # as when a loop adds a secret for each row
            pieces = (text[at : at + length] for length in tuple(self._lengths) for at in range(len(text)))
            return [each for each in set(pieces) if each in self._spellings]
        return [each for each in tuple(self._spellings) if each in text]

    def __call__(self, text: str) -> str:
        """The text without secrets, and without what PostgreSQL could not store."""
        # A pattern of all the secrets would be compiled again for each that a loop adds.
        if self._spellings and (found := self.finds(text)):
            text = re.sub("|".join(map(re.escape, sorted(found, key=len, reverse=True))), MASK, text)
        return made_storable(text)

    def holds(self, text: str) -> bool:
        """Whether a value that came from elsewhere has a secret in it."""
        return any(len(each) >= TELLING for each in self.finds(text))

    def in_error(self, message: str) -> str:
        """Also without long pieces of the secrets, since an error may quote only the start of a value."""
        telling = "\0".join(each for each in tuple(self._secrets) if each and len(each) > TELLING)
        return without_pieces(self(message), [telling], TELLING)


def without_pieces(message: str, secrets: Iterable[str], length: int = 5) -> str:
    """The message without the secrets, nor pieces of them: databases cut what they quote wherever they like."""
    hidden = [False] * len(message)
    for secret in filter(None, secrets):
        size, lower = min(len(secret), length), secret.lower()
        for start in range(len(message) - size + 1):
            piece = message[start : start + size]
            if piece in secret or piece in lower:
                hidden[start : start + size] = [True] * size
    return "".join(
        (MASK if not (index and hidden[index - 1]) else "") if hidden[index] else character
        for index, character in enumerate(message)
    )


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
        *(line.strip() for line in secret.splitlines() if len(line.strip()) >= TELLING),
    }
