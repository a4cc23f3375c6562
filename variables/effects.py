"""What a change of definition would do, shown before it is made."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from variables import archives, consumers, definitions, masking, reading, types
from variables.access import Actor
from variables.errors import Problem, quoted
from variables.models import Context, Head, Use, Variable
from variables.records import COPIED_FIELDS, OURS, Definition, Persistence, checked_name
from variables.wording import MASK, counted

_STORAGE = frozenset({"type", "persistence", "constant"})


@dataclass(frozen=True, slots=True)
class InContext:
    context: str
    protected: bool
    before: str | None  # what it resolves to, masked for a secret
    after: str | None
    entries: int  # unarchived now
    archived: int  # that the change would archive
    left: int  # that would stay behind as stale history

    @property
    def kind(self) -> object:
        """What must hold from a preview to its save. Counts may move, or a busy variable could never change."""
        return self.context, bool(self.archived), bool(self.left)


@dataclass(frozen=True, slots=True)
class OnConsumer:
    project: str
    tool: str
    kind: str
    name: str
    version: str
    context: str | None
    effect: str
    stopped: bool  # a released scenario that will not start until it is regenerated


@dataclass(frozen=True, slots=True)
class Effects:
    variable: str
    revision: int  # give it back as `if_revision`
    fields: list[str]
    contexts: list[InContext]
    consumers: list[OnConsumer]

    @property
    def stops_a_release(self) -> bool:
        return any(each.stopped for each in self.consumers)


class Told(NamedTuple):
    text: str
    # The effect without its counts and values, if it has any. They may move between a plan and its use.
    kind: object = None


def preview(
    actor: Actor,
    variable: Variable,
    spec: Mapping[str, Any],
    *,
    name: str | None = None,
    delete: bool = False,
) -> Effects:
    """The effects of `definitions.change` with these arguments, or of `definitions.delete`."""
    actor.require_edit(variable.project_id)
    before = variable.definition
    after = before.changed(spec)
    renamed = name is not None and checked_name(name) != variable.name
    contexts = {each.pk: each for each in actor.contexts()}
    now = {each.context_id: each for each in reading.read_all(actor, [variable.pk], contexts.values())}
    heads = {head.context_id: head for head in variable.heads.all()}
    places = [_in(context, now[id], heads.get(id), before, after, delete) for id, context in contexts.items()]
    fields = before.differences(after)
    users = [
        _on(use, effect, stopped=not delete and _stops(use, fields, after))
        for use in consumers.used_by(actor, variable).filter(consumer__superseded=False)
        if (effect := _effect(use, fields, after, renamed=renamed, deleted=delete))
    ]
    return Effects(variable.qualified, variable.revision, fields + ["name"] * renamed, places, users)


def in_words(actor: Actor, variable: Variable, spec: Mapping[str, Any], *, values: bool = False) -> list[Told]:
    """For a file that changes how a variable is stored, where no form previews it.

    Ask for `values` only where the lines are not kept: the variable may become a secret later.
    """
    try:
        wanted = variable.definition.changed(spec)
        if _STORAGE.isdisjoint(variable.definition.differences(wanted)):
            return []
        found = preview(actor, variable, spec)
    except Problem:
        # Making the change says why, with its place in the file.
        return []
    lines = []
    for each in found.contexts:
        facts = [f"{each.archived:,} of {counted(each.entries, 'entry', 'entries')} archived"] if each.archived else []
        if each.left:
            facts.append(f"{counted(each.left, 'entry', 'entries')} left as stale history")
        # The same file may make it a secret.
        before = masking.masked(each.before, wanted.secret)
        moves = (before if values else each.before) != each.after
        if moves and values:
            facts.append(f"the value goes from {_worded(before)} to {_worded(each.after)}")
        elif moves:
            facts.append("no value left" if each.after is None else "another value")
        if facts:
            text = f"{variable.name} in {each.context}: {', and '.join(facts)}."
            lines.append(Told(text, (variable.name, each.kind, moves)))
    for user in found.consumers:
        name = " ".join(filter(None, [user.name, user.version, user.context and f"({user.context})"]))
        lines.append(Told(f"{variable.name} in {name}: {user.effect}"))
    return lines


def _worded(value: str | None) -> str:
    return "none" if value is None else value if value == MASK else quoted(value)


def _in(
    context: Context,
    now: reading.Reading,
    head: Head | None,
    before: Definition,
    after: Definition,
    delete: bool,
) -> InContext:
    live = archived = head.live if head else 0
    value = None
    if live and not definitions.leftover_reason(before, after, deleted=delete):
        retyped = after.type != before.type
        unfit = set(archives.unconvertible(now.variable_id, context.pk, after.type)) if retyped else set()
        archived = len(unfit)
        entries = archives.live_entries(now.variable_id, context.pk).values_list("version", "value", "sealed")
        newest = next((each for each in entries[: archived + 1].iterator() if each[0] not in unfit), None)
        value = reading.clear_value(now.variable_id, *newest[1:]) if newest else None
    unstored = after.persistence == Persistence.NON_PERSISTENT
    value = after.default if unstored or value is None else types.converted(after.type, value)
    value = None if delete else masking.masked(value, before.secret or after.secret)
    left = live - archived if unstored else 0
    return InContext(context.name, context.protected, now.value, value, live, archived, left)


def _is_released(use: Use) -> bool:
    return (use.consumer.tool, use.consumer.kind) == (OURS, "scenario")


def _stale(use: Use, fields: list[str], after: Definition) -> list[str]:
    """The changed fields of which the consumer keeps another copy."""
    changed = {key: getattr(after, key) for key in COPIED_FIELDS if key in fields}
    return [key for key, new in changed.items() if use.frozen.get(key, new) != new]


def _stops(use: Use, fields: list[str], after: Definition) -> bool:
    """This foretells what `runs.scenarios.outdated` will say."""
    made_constant = "constant" in fields and after.constant
    return _is_released(use) and (made_constant or not _STORAGE.isdisjoint(_stale(use, fields, after)))


def _effect(use: Use, fields: list[str], after: Definition, *, renamed: bool, deleted: bool) -> str:
    released = _is_released(use)
    if deleted or (renamed and not released):
        return f"Still names {use.name}, which will no longer be this variable."
    notes = []
    if _stops(use, fields, after):
        notes.append("Does not start until it is regenerated.")
    elif stale := _stale(use, fields, after):
        kept = " and ".join(stale).replace("refresh_sql", "query")
        notes.append(f"Keeps the old {kept} until it is {'released again' if released else 'regenerated'}.")
    if use.consumer.tool == OURS and "constant" in fields and not after.constant:
        notes.append("Does not start if it inserts the variable with :raw.")
    if "persistence" in fields and after.persistence == Persistence.NON_PERSISTENT and use.reads_first:
        notes.append("Reads it without assigning it first.")
    return " ".join(notes)


def _on(use: Use, effect: str, *, stopped: bool) -> OnConsumer:
    each = use.consumer
    context = each.context.name if each.context else None
    return OnConsumer(each.project.code, each.tool, each.kind, each.name, each.version, context, effect, stopped)
