"""What a person does to one value: set, restore, rewind and reveal it."""

from dataclasses import replace
from typing import Any

from django.db import transaction

from variables import approvals, audit, entries, heads, lookup, reading, reasons
from variables.access import Actor
from variables.entries import Write
from variables.errors import Invalid, NotFound, Refused
from variables.models import Act, Context, Entry, Project, Variable
from variables.reading import NoValue, Origin, Reading


def set_value(
    actor: Actor, current: Reading, value: str, *, reason: str = "", if_version: int | None = None
) -> Reading:
    """Stores a value for the variable and context of `current`, which `reading.read` gives."""
    return _write(actor, current, value, Act.SET, reason, if_version)


def restore(
    actor: Actor, current: Reading, version: int, *, reason: str = "", if_version: int | None = None
) -> Reading:
    """Stores an earlier version's value as a new entry."""
    value = _entry_value(current, version)
    if value is None:
        raise Refused(f"Version {version} of {current.variable} holds no value.")
    return _write(actor, current, value, Act.RESTORE, reason, if_version)


def rewind(actor: Actor, current: Reading, value: str, *, reason: str, if_version: int | None = None) -> Reading:
    """Moves a watermark back, which always takes a reason."""
    actor.require_write(current.project_id, lookup.context(actor, current.context), reason)
    if not current.watermark:
        raise Refused(f"{current.variable} is not a watermark. Set it instead.")
    if not reason.strip():
        raise Invalid("Give a reason for moving the watermark back.", field="reason")
    return _write(actor, current, value, Act.REWIND, reason, if_version)


def reveal(actor: Actor, current: Reading, *, version: int | None = None, reason: str = "") -> str:
    """The value of `current`, or of one of its versions, in the clear. For a secret this is audited."""
    context = lookup.context(actor, current.context)
    if current.secret:
        actor.require_write(current.project_id, context, None)
    value = current.clear if version is None else _entry_value(current, version)
    if value is None:
        raise NoValue(current.variable)
    if current.secret:
        variable = Variable.with_deleted.get(pk=current.variable_id)
        after = {"version": current.version if version is None else version}
        audit.record(
            actor,
            "secret.reveal",
            current.variable,
            variable=variable,
            context=context,
            after=after,
            reason=reason,
        )
    return value


def _entry_value(current: Reading, version: int) -> str | None:
    versions = Entry.objects.filter(variable_id=current.variable_id, context_id=current.context_id)
    entry = versions.filter(version=version).first()
    if entry is None:
        raise NotFound(f"{current.variable} has no version {version} in {current.context}.")
    return reading.clear_value(entry.variable_id, entry.value, entry.sealed)


def _write(actor: Actor, current: Reading, value: str, act: Act, reason: str, if_version: int | None) -> Reading:
    write = Write(current.variable_id, current.context_id, value, if_version)
    try:
        [outcome] = entries.store(actor, [write], act=act, reason=reason).outcomes.values()
    except entries.NeedsApproval:
        _request(actor, write, act, reason)
        raise
    head = outcome.head
    return replace(
        current,
        type=head.type,
        secret=head.secret,
        origin=Origin.STORED,
        clear=head.value,
        version=head.version,
        at=head.at,
        actor=head.actor,
        checked_at=head.checked_at,
    )


def _request(actor: Actor, write: Write, act: Act, reason: str) -> None:
    with transaction.atomic():
        [head] = heads.lock([(write.variable_id, write.context_id)]).values()
        value = entries.check(head, write, act)
        # The head lacks the default, which is what the context runs with until a value is stored.
        [before] = reading.read_all(actor, [head.variable_id], [head.context])
    approvals.gate(
        actor,
        head.context,
        kind="rewind" if act == Act.REWIND else "write",
        project=Project.objects.get(pk=head.project_id),
        object=head.variable,
        changes=[{"object": head.variable, "before": before.value, "after": head.shown(value)}],
        arguments={"variable_id": head.variable_id, "value": value, "if_version": head.version, "act": act},
        heads=[(head.variable_id, head.context.pk, head.version)],
        reason=reasons.hidden(actor, reason, Variable.with_deleted.get(pk=head.variable_id), head.context, value),
    )


def write_approved(actor: Actor, context: Context, arguments: dict[str, Any], reason: str) -> None:
    write = Write(arguments["variable_id"], context.pk, arguments["value"], arguments["if_version"])
    entries.store(actor, [write], act=Act(arguments["act"]), reason=reason)
