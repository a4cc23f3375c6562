"""Archiving: hiding entries from reads from now on, without deleting them or changing earlier answers."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db import transaction
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from variables import approvals, audit, heads, reasons, sql, types
from variables.access import Actor
from variables.errors import Conflict, Refused
from variables.heads import Locked
from variables.models import Archive, Context, Entry, Revision, Variable
from variables.models.entries import NEWEST_FIRST
from variables.reading import clear_value
from variables.resolving import unarchived
from variables.wording import counted

_ARCHIVE = f"""
    INSERT INTO variables_archive (variable_id, context_id, versions, count, at, actor, reason, undone_by)
    SELECT variable_id, context_id, range_agg(int4range(version, version + 1)), count(*),
           %(at)s, %(actor)s, %(reason)s, ''
    FROM variables_entry e
    WHERE variable_id = %(variable)s AND context_id = %(context)s AND {unarchived("e")}
      AND (%(versions)s::jsonb IS NULL OR version IN (SELECT jsonb_array_elements(%(versions)s::jsonb)::int))
    GROUP BY variable_id, context_id
    RETURNING count
"""


def is_live() -> RawSQL:
    """For `Entry.objects.filter` or `annotate`: true of an entry that no archive hides."""
    return RawSQL(unarchived("variables_entry"), [], BooleanField())


def live_entries(variable_id: int, context_id: int) -> QuerySet[Entry]:
    """The unarchived entries, the current one first."""
    entries = Entry.objects.filter(is_live(), variable_id=variable_id, context_id=context_id)
    return entries.order_by(*NEWEST_FIRST)


def standing(variable: Variable, context: Context) -> QuerySet[Archive]:
    """The archives that have not been undone, the latest first."""
    return variable.archives.filter(context=context, undone_at=None).defer("versions").order_by("-id")


def unconvertible(variable_id: int, context_id: int, type: str) -> Iterator[int]:
    """The versions of the unarchived entries that are not of this type."""
    ever_other = Revision.objects.filter(variable_id=variable_id).exclude(type=type)
    if type != types.Type.TEXT and ever_other.exists():
        others = live_entries(variable_id, context_id).exclude(type=type).order_by()
        for version, value, sealed in others.values_list("version", "value", "sealed").iterator(10_000):
            clear = clear_value(variable_id, value, sealed)
            if clear is not None and types.converted(type, clear) is None:
                yield version


def settle(head: Locked) -> None:
    """Points a locked head at its current entry, after an archive or the definition has changed."""
    entry = live_entries(head.variable_id, head.context.pk).first() if head.live else None
    value = clear_value(head.variable_id, entry.value, entry.sealed) if entry else None
    head.value = None if value is None else types.canonical(head.type, value)
    head.version, head.at, head.actor = (entry.version, entry.at, entry.actor) if entry else (0, None, "")
    head.rank = entry.rank if entry else 0
    heads.save([head])


def hide(actor: Actor, variable: Variable, head: Locked, versions: Collection[int] | None, reason: str) -> int:
    """Archives these versions, or all, of a locked head, and counts them. The caller has checked rights."""
    params = {
        "variable": variable.pk,
        "context": head.context.pk,
        "versions": None if versions is None else sql.as_json(list(versions)),
        "at": head.now,
        "actor": actor.name,
        "reason": audit.explained(actor, reasons.hidden(actor, reason, variable, head.context)),
    }
    count = sum(row[0] for row in sql.rows(_ARCHIVE, params))
    if count:
        _recount(actor, "history.archive", variable, head, -count, reason)
    return int(count)


def _recount(actor: Actor, action: str, variable: Variable, head: Locked, by: int, reason: str) -> None:
    audit.record(
        actor,
        action,
        variable.qualified,
        variable=variable,
        context=head.context,
        before={"entries": head.live},
        after={"entries": head.live + by},
        reason=reason,
    )
    head.live += by
    settle(head)


def _lock(variable: Variable, context: Context, if_count: int | None) -> Locked:
    head = heads.lock([(variable.pk, context.pk)])[variable.pk, context.pk]
    _require_count(variable, context, head.live, if_count)
    return head


def _require_count(variable: Variable, context: Context, count: int, if_count: int | None) -> None:
    if if_count not in (None, count):
        raise Conflict(f"{variable.qualified} now has {count:,} entries in {context.name}.", count=count)


def _gate(
    actor: Actor, variable: Variable, context: Context, reason: str, if_count: int | None, *, undoing: bool
) -> None:
    """Checks rights. Where the variable reads its history, this changes its value as a write would."""
    actor.require_write(variable.project_id, context, reason)
    if variable.owner and not actor.trusted:
        raise Refused(
            f"The history of {variable.qualified} is mirrored by {variable.owner}. Archiving it here would "
            "hide what ODI still holds: delete the rows in ODI, and the mirror archives them."
        )
    if variable.persistent and approvals.needed(actor, context):
        head = variable.heads.filter(context=context).first()
        count, version = (head.live, head.version) if head else (0, 0)
        _require_count(variable, context, count, if_count)
        after = "latest archive undone" if undoing else "all archived"
        approvals.gate(
            actor,
            context,
            kind="archive",
            project=variable.project,
            object=variable.qualified,
            changes=[{"object": variable.qualified, "before": counted(count, "entry", "entries"), "after": after}],
            arguments={"variable_id": variable.pk, "undoing": undoing, "if_count": count},
            heads=[(variable.pk, context.pk, version)],
            reason=reasons.hidden(actor, reason, variable, context),
        )


def archive(
    actor: Actor,
    variable: Variable,
    context: Context,
    *,
    reason: str = "",
    if_count: int | None = None,
    versions: Collection[int] | None = None,
) -> int:
    """Archives the unarchived entries, or these versions, and counts them. `if_count` is the preview's count."""
    _gate(actor, variable, context, reason, if_count, undoing=False)
    with transaction.atomic():
        count = hide(actor, variable, _lock(variable, context, if_count), versions, reason)
    if not count and versions is None:
        raise Refused(f"{variable.qualified} has no history to archive in {context.name}.")
    return count


def undo(actor: Actor, variable: Variable, context: Context, *, reason: str = "", if_count: int | None = None) -> int:
    """Undoes the latest archive that still holds, and counts the entries that are back."""
    _gate(actor, variable, context, reason, if_count, undoing=True)
    with transaction.atomic():
        head = _lock(variable, context, if_count)
        latest = standing(variable, context).first()
        if latest is None:
            raise Refused(f"{variable.qualified} has no archive to undo in {context.name}.")
        Archive.objects.filter(pk=latest.pk).update(undone_at=head.now, undone_by=actor.name)
        if next(unconvertible(variable.pk, context.pk, head.type), None) is not None:
            raise Refused(f"That archive holds values that are not {head.type}. Change the type back first.")
        _recount(actor, "history.unarchive", variable, head, latest.count, reason)
    return latest.count


def archive_approved(actor: Actor, context: Context, arguments: dict[str, Any], reason: str) -> None:
    variable = Variable.with_deleted.get(pk=arguments["variable_id"])
    act = undo if arguments["undoing"] else archive
    act(actor, variable, context, reason=reason, if_count=arguments["if_count"])
