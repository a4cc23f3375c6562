"""Hiding a secret's values where someone has typed them into a reason."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from django.db.models import QuerySet

from variables import encryption
from variables.access import MAX_REASON, Actor, checked_reason
from variables.masking import TELLING
from variables.models import Act, Context, Entry, Revision, Variable
from variables.models.entries import NEWEST_FIRST
from variables.wording import MASK, Why

RECENT = 100  # values in each context, and revisions, that a new reason is searched for
# Their reason stands on the run or the import too, so a mask here would only show which word is the secret.
SHARED = (Act.RUN, Act.IMPORT)
_WORD = "[A-Za-z0-9]"
_OURS = re.compile("|".join(r'(\S+|"[^"]*")'.join(map(re.escape, why.split("{}"))) for why in Why))
_APPROVED = re.compile(r"( \(approved by \S+\))\Z")  # as `audit.explained` adds it


class Hider:
    """Unlike a `Masker`, it takes no longer for a million values than for a few."""

    def __init__(self, values: Iterable[str | None]) -> None:
        self._values: set[str] = set()
        self._lengths: set[int] = set()
        self.add(values)

    def add(self, values: Iterable[str | None]) -> None:
        for value in values:
            if value and 0 < len(typed := value.strip()) <= MAX_REASON:
                self._values.add(typed)
                self._lengths.add(len(typed))

    def __call__(self, reason: str) -> str:
        typed, *approval = _APPROVED.split(reason)
        return reason if _OURS.fullmatch(typed) else "".join([self._masked(typed), *approval])

    def _masked(self, reason: str) -> str:
        pieces = (reason[at : at + length] for length in self._lengths for at in range(len(reason) - length + 1))
        if not (found := sorted(self._values.intersection(pieces), key=len, reverse=True)):
            return reason
        # The mask can be longer than what it hides, and a reason must not outgrow its limit.
        return re.sub("|".join(map(_pattern, found)), MASK, reason)[: max(MAX_REASON, len(reason))]


def _pattern(value: str) -> str:
    """A short value is hidden only as a word of its own, so that "1" leaves "ticket 4107" readable."""
    return re.escape(value) if len(value) >= TELLING else f"(?<!{_WORD}){re.escape(value)}(?!{_WORD})"


def revealable(actor: Actor, project_id: int, context: Context | None) -> list[Context]:
    """Where the writer of a reason may reveal a secret. A mask for any other value would confirm a guess."""
    if actor.trusted and context:
        return [context]  # all that the person behind a run is known to have the right to
    return [each for each in Context.objects.all() if actor.can_write(project_id, each)]


def hider(variable_id: int, contexts: Iterable[Context], new: str | None = None) -> Hider:
    """For a secret, in the contexts that `revealable` gives."""
    entries = Entry.objects.filter(variable_id=variable_id).order_by(*NEWEST_FIRST)
    defaults = Revision.objects.filter(variable_id=variable_id).order_by("-number")
    held = [_clear(variable_id, entries.filter(context=each)[:RECENT], "value") for each in contexts]
    return Hider(chain([new], _clear(variable_id, defaults[:RECENT], "default") if held else (), *held))


def hidden(
    actor: Actor, reason: str, variable: Variable | None, context: Context | None = None, new: str | None = None
) -> str:
    """A new reason that concerns this variable, as it may be stored."""
    if not (reason and variable and variable.secret) or _OURS.fullmatch(reason):
        return reason
    return hider(variable.pk, revealable(actor, variable.project_id, context), new)(checked_reason(reason))


def hider_of_all(variable: Variable) -> Hider:
    """For the reasons that were written while every value could be read."""
    entries, revisions = variable.entries.all(), variable.revisions.all()
    return Hider(chain(_clear(variable.pk, entries, "value"), _clear(variable.pk, revisions, "default")))


def _clear(variable_id: int, rows: QuerySet[Any], column: str) -> Iterator[str]:
    scope = encryption.variable_scope(variable_id)
    for text, sealed in rows.values_list(column, "sealed").iterator(5_000):
        if text:
            yield encryption.unseal(text, scope) if sealed else text
