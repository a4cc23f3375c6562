"""A variable's entries in one context, newest first."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from variables import archives, reading
from variables.access import Actor
from variables.errors import Invalid
from variables.models import Context, Entry, Variable
from variables.models.entries import NEWEST_FIRST
from variables.records import Persistence


@dataclass(frozen=True, slots=True)
class Past:
    """An entry as people see it."""

    version: int
    value: str | None
    type: str
    at: datetime
    recorded_at: datetime
    actor: str
    route: str
    act: str
    reason: str
    run: int | None
    origin: str  # "stored", or where imported evidence came from
    archived: bool


def history(
    actor: Actor,
    variable: Variable,
    context: Context,
    *,
    before: int | None = None,
    until: datetime | None = None,
    limit: int = 100,
    archived: bool = False,
) -> list[Past]:
    """A page that follows the version `before`. `archived` adds the entries that archives hide."""
    actor.require_read(variable.project_id, context.pk)
    everything = Entry.objects.filter(variable=variable, context=context)
    entries = everything.annotate(live=archives.is_live()).order_by(*NEWEST_FIRST)
    if not archived or variable.persistence == Persistence.LAST_VALUE:
        head = variable.heads.filter(context=context, live__gt=0).first()
        if head is None:
            return []
        entries = entries.filter(live=True, at__lte=head.at)
        if variable.persistence == Persistence.LAST_VALUE:
            entries = entries.filter(version=head.version)
    if until:
        entries = entries.filter(at__lte=until)
    if before is not None:
        last = everything.filter(version=before).values_list("at", "rank").first()
        if last is None:
            raise Invalid(f"{variable.qualified} has no version {before} in {context.name}.", field="before")
        at, rank = last
        entries = entries.filter(Q(at__lt=at) | Q(rank__lt=rank) | Q(rank=rank, version__lt=before), at__lte=at)
    return [
        Past(
            entry.version,
            reading.shown_value(variable.pk, entry.value, entry.sealed, variable.secret),
            entry.type,
            entry.at,
            entry.recorded_at,
            entry.actor,
            entry.route,
            entry.act,
            entry.reason,
            entry.run_id,
            entry.origin or reading.Origin.STORED,
            not entry.live,
        )
        for entry in entries[:limit]
    ]
