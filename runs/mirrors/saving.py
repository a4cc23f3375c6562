"""Finding, setting up and removing mirrors."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from runs.mirrors import days, passes
from runs.models import ACTIVE, Kind, Mirror, Run, State
from runs.scheduling.ticks import checked_cron
from runs.sources import find_source
from variables import audit, lookup, sql
from variables.access import Actor
from variables.errors import Conflict, Invalid, NotFound, Refused, nearest, quoted
from variables.models import Holding, Project, Variable
from variables.records import checked_name
from variables.types import storable

_SETTINGS = ("source", "context", "mapping", "cron", "definitions", "next_at")


def list_mirrors(actor: Actor, project: Project | None = None) -> QuerySet[Mirror]:
    mirrors = Mirror.objects.filter(actor.readable(), actor.visible())
    mirrors = mirrors.filter(project=project) if project else mirrors
    return mirrors.select_related("project", "context", "source__project").order_by("project__code", "name")


def find_mirror(actor: Actor, project: Project, name: str) -> Mirror:
    mirrors = list_mirrors(actor, project)
    if found := mirrors.filter(name=storable(name)).first():
        return found
    hint = nearest(name, mirrors.values_list("name", flat=True))
    raise NotFound(f"{project.code} has no mirror {quoted(name)}.{hint}")


def settings_of(mirror: Mirror) -> dict[str, Any]:
    """As the project file spells them. GLOBAL's source is named in full, since the project's own would hide it."""
    source = mirror.source
    return {
        "source": source.name if source.project_id == mirror.project_id else source.qualified,
        "context": mirror.context.name,
        "map": mirror.mapping,
        "cron": mirror.cron,
        "definitions": mirror.definitions,
    }


@transaction.atomic
def save_mirror(
    actor: Actor,
    project: Project,
    name: str,
    *,
    source: str,
    context: str,
    mapping: Mapping[str, str] | None = None,
    cron: str = "",
    definitions: bool = False,
    new: bool = False,
    reason: str = "",
) -> bool:
    """Creates or changes a mirror, and says whether anything changed."""
    actor.require_read(project.pk)
    sql.lock("mirrors", project.pk)
    mirror = project.mirrors.filter(name=checked_name(name, "mirror")).first()
    if new and mirror:
        raise Conflict(f"{project.code} already has a mirror {name}.", field="name")
    before = settings_of(mirror) if mirror else None
    mirror = mirror or Mirror(project=project, name=name)
    mirror.source, mirror.context = find_source(actor, project, source), lookup.context(actor, context)
    mirror.mapping = _checked_mapping(actor, mapping or {})
    mirror.cron, mirror.definitions = cron.strip() and checked_cron(cron), definitions
    after = settings_of(mirror)
    if after == before:
        return False
    actor.require_admin("set up a mirror")
    if not mirror.source.connections.filter(context=mirror.context).exists():
        raise Invalid(f"The source {source} has no connection in {mirror.context.name}.", field="source")
    if before:
        _forget(mirror, history=any(before[key] != after[key] for key in ("source", "context", "map")))
    mirror.next_at = passes.next_pass(mirror, sql.now())
    # Passes and requests write the other columns, without our lock.
    mirror.save(update_fields=_SETTINGS if before else None)
    audit.record(actor, "mirror.save", str(mirror), project=project, before=before, after=after, reason=reason)
    return True


@transaction.atomic
def remove_mirror(actor: Actor, mirror: Mirror, reason: str = "") -> None:
    """What it brought stays, and its definitions can be edited again."""
    actor.require_admin("remove a mirror")
    sql.lock("mirrors", mirror.project_id)
    mirror = find_mirror(actor, mirror.project, mirror.name)
    before, mirror.definitions = settings_of(mirror), False
    _forget(mirror, history=True)
    sessions = Run.objects.filter(kind=Kind.MIRRORED, state__in=ACTIVE, details__mirror=mirror.qualified)
    ids = list(sessions.values_list("pk", flat=True))
    sessions.update(state=State.CANCELLED, error="The mirror was removed before the session was seen to end.")
    days.follow(ids)
    audit.record(actor, "mirror.remove", str(mirror), project=mirror.project, before=before, reason=reason)
    mirror.delete()


def _checked_mapping(actor: Actor, mapping: Mapping[str, str]) -> dict[str, str]:
    if not all(code.strip() for code in mapping):
        raise Invalid("Each mapping needs the code of one of ODI's contexts, as in GLOBAL=PROD.", field="map")
    return {storable(code.strip()): name and lookup.context(actor, name).name for code, name in mapping.items()}


def _forget(mirror: Mirror, *, history: bool) -> None:
    if not passes.try_lock(mirror.pk):
        raise Refused(f"{mirror} is being read. Try again when that pass has ended.")
    row = Mirror.objects.filter(pk=mirror.pk)
    row.update(design_digest="")
    if not mirror.definitions:
        Variable.with_deleted.filter(owner=mirror.qualified).update(owner="")
    if history:
        row.update(**{name: getattr(Mirror(), name) for name in Mirror.MEMORY})
        Holding.objects.filter(mirror=mirror.qualified).delete()
