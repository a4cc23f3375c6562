"""Creating and changing projects and contexts, which is for admins."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar
from zoneinfo import available_timezones

from django.db import transaction
from django.db.models import ProtectedError
from django.dispatch import Signal

from variables import audit, sql
from variables.access import Actor
from variables.errors import Conflict, Invalid, NotFound, Refused, nearest, quoted
from variables.models import Context, Project
from variables.records import MAX_DESCRIPTION, checked_name
from variables.types import Type, parse, storable

PROJECT_FIELDS = ("name", "description")
CONTEXT_FIELDS = ("timezone", "protected", "approval", "queue")
Row = TypeVar("Row", Project, Context)

zone_changed = Signal()  # context, old: its zone until now


@cache
def zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def checked_zone(name: str) -> str:
    if name not in zones():
        raise Invalid(f"There is no time zone {quoted(name)}.{nearest(name, zones())}", field="timezone")
    return name


def save_project(
    actor: Actor, code: str, fields: Mapping[str, Any] | None = None, *, new: bool = False, reason: str = ""
) -> tuple[Project, str]:
    """Creates it or changes the fields given. Also says "created", "changed" or "unchanged"."""
    checked_name(code, "project", dots=False)
    with transaction.atomic():
        sql.lock("projects")
        project = Project.objects.filter(code=code).first() or Project(code=code)
        if project.pk:
            actor.require_read(project.pk)
        return project, _save(actor, project, PROJECT_FIELDS, fields or {}, new, reason)


def save_context(
    actor: Actor, name: str, fields: Mapping[str, Any] | None = None, *, new: bool = False, reason: str = ""
) -> tuple[Context, str]:
    """As `save_project`. Flags may be given as text."""
    checked_name(name, "context")
    with transaction.atomic():
        sql.lock("projects")
        context = Context.objects.filter(name=name).first() or Context(name=name)
        old = context.zone
        outcome = _save(actor, context, CONTEXT_FIELDS, fields or {}, new, reason)
        if context.zone != old:
            zone_changed.send(Context, context=context, old=old)
        return context, outcome


def delete(actor: Actor, row: Row, *, reason: str = "") -> None:
    """Removes a project or a context that nothing has used, such as a mistyped one."""
    kind = row._meta.model_name
    actor.require_admin(f"delete a {kind}")
    if isinstance(row, Project) and row.is_global:
        raise Refused("GLOBAL cannot be deleted.")
    try:
        with transaction.atomic():
            sql.lock("projects")
            if not type(row).objects.filter(pk=row.pk).exists():
                raise NotFound(f"The {kind} {row} has been deleted meanwhile.")
            if isinstance(row, Context):
                # No foreign key guards its heads, so a first write that is under way must end before we look.
                sql.rows("SET LOCAL lock_timeout = '1s'")
                sql.rows("LOCK TABLE variables_head IN SHARE MODE")
            audit.record(actor, f"{kind}.delete", str(row), reason=reason)
            row.delete()
    except ProtectedError:
        raise Refused(f"The {kind} {row} has history, which must stay, or a schedule or a mirror.") from None


def _save(actor: Actor, row: Row, known: tuple[str, ...], fields: Mapping[str, Any], new: bool, reason: str) -> str:
    kind, exists = row._meta.model_name, row.pk is not None
    if new:
        actor.require_admin(f"create the {kind} {row}")
        if exists:
            raise Conflict(f"There is already a {kind} {row}.", field="name")
    for key in fields.keys() - set(known):
        raise Invalid(f"A {kind} has no {quoted(key)}.{nearest(key, known)}", field=key)
    wanted = {key: _checked(key, value) for key, value in fields.items()}
    after = {key: value for key, value in wanted.items() if value != getattr(row, key)}
    if exists and not after:
        return "unchanged"
    actor.require_admin(f"{'change' if exists else 'create'} the {kind} {row}")
    before = {key: getattr(row, key) for key in after} if exists else None
    for key, value in after.items():
        setattr(row, key, value)
    if isinstance(row, Context) and row.approval and not row.protected:
        raise Invalid("Only a protected context can ask for approval.", field="approval")
    row.save()
    audit.record(
        actor,
        f"{kind}.{'change' if exists else 'create'}",
        str(row),
        project=row if isinstance(row, Project) else None,
        context=row if isinstance(row, Context) else None,
        before=before,
        after=after,
        reason=reason,
    )
    return "changed" if exists else "created"


def _checked(key: str, value: Any) -> Any:
    if key in ("protected", "approval"):
        return value if isinstance(value, bool) else parse(Type.BOOLEAN, value)
    if key == "timezone":
        return checked_zone(value)
    if key == "queue" and not re.fullmatch(r"[\w-]{0,60}", value, re.ASCII):
        raise Invalid("A queue's name has up to 60 letters, digits, hyphens and underscores.", field=key)
    if len(value) > (200 if key == "name" else MAX_DESCRIPTION):
        raise Invalid(f"The {key} is too long.", field=key)
    return storable(value)
