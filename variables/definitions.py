"""Creating, changing, renaming and deleting variables. Every change is a new revision."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import transaction
from django.dispatch import Signal
from django.utils.module_loading import import_string

from variables import archives, consumers, heads, revisions, sealing, sql
from variables.access import Actor
from variables.errors import Conflict, about
from variables.guarding import Guard, Unapproved, asking
from variables.models import Context, Project, Variable
from variables.records import PLAIN, Definition, Persistence, checked_name
from variables.revisions import Change
from variables.wording import Why

# `runs` cannot be imported from here, so it listens. All are sent inside the change's transaction.
changed = Signal()  # actor, project, changes: list[Change]
became_secret = Signal()  # variable, whose entries and revisions are sealed by now


def define(
    actor: Actor,
    project: Project,
    specs: Mapping[str, Mapping[str, Any]],
    *,
    reason: str = "",
    owner: str = "",
    orphan: bool | None = None,
) -> list[Change]:
    """Creates or updates variables by name, with the `Definition` fields given for each and no others.

    It gives a `Change` for each, in order. An error carries `variable=` and, where known, `field=`.
    `owner` is the mirror that owns them. `orphan` says whether they are known only from their history.
    Without it, an orphan stays one until its definition changes.
    """
    actor.require_read(project.pk)
    for name in specs:
        with about(name):
            checked_name(name)
    with transaction.atomic():
        existing = _lock(project, list(specs))
        guard = Guard(actor, project, owner, [name for name in specs if not _alive(existing.get(name))])
        changes = []
        for name, spec in specs.items():
            with about(name):
                change = _planned(existing.get(name), name, spec, owner, orphan)
                if change.after.secret and "default" in spec:
                    actor.require_edit(project.pk)  # or "unchanged" would confirm a viewer's guess
                guard.check(change)
            changes.append(change)
        guard.finish()
        _apply(actor, project, changes, reason)
    return changes


def create(actor: Actor, project: Project, name: str, spec: Mapping[str, Any], *, reason: str = "") -> Variable:
    actor.require_edit(project.pk)
    with asking(actor, reason), transaction.atomic(), _checking_queries(actor, project) as changes:
        if _alive(_lock(project, [checked_name(name)]).get(name)):
            raise Conflict(f"{project.code} already has a variable {name}.", field="name")
        changes += define(actor, project, {name: spec}, reason=reason)
        return _loaded(changes[0])


def change(
    actor: Actor,
    variable: Variable,
    spec: Mapping[str, Any],
    *,
    name: str | None = None,
    reason: str = "",
    if_revision: int | None = None,
) -> Variable:
    """Changes the fields in `spec`, and renames the variable if `name` is given."""
    name = variable.name if name is None else name
    actor.require_edit(variable.project_id)
    with asking(actor, reason), transaction.atomic(), _checking_queries(actor, variable.project) as changes:
        current = _current(variable, if_revision)
        renamed = name != current.name
        if renamed and _lock(variable.project, [checked_name(name)]):
            raise Conflict(f"The name {name} belongs to another variable, perhaps a deleted one.", field="name")
        planned = _planned(current, name, spec, "", current.orphan and not spec)
        _apply_one(Guard(actor, variable.project, "", [name] if renamed else []), planned, reason)
        changes.append(planned)
    return _loaded(planned)


def delete(actor: Actor, variable: Variable, *, reason: str = "", if_revision: int | None = None) -> None:
    """Archives its history and hides it. Earlier reads still find it, and defining it again brings it back."""
    actor.require_edit(variable.project_id)
    with asking(actor, reason), transaction.atomic():
        current = _current(variable, if_revision)
        planned = Change(current.name, current, current.definition, current.definition, deleted=True)
        _apply_one(Guard(actor, variable.project, current.owner if actor.trusted else "", []), planned, reason)


def needs_approval(actor: Actor, project: Project, name: str, spec: Mapping[str, Any]) -> bool:
    """Whether creating or changing the variable would only file a request."""
    old = Variable.with_deleted.filter(project=project, name=checked_name(name)).first()
    guard = Guard(actor, project, "", [] if _alive(old) else [name])
    try:
        guard.check(_planned(old, name, spec, "", False))
        guard.finish()
    except Unapproved:
        return True
    return False


def change_approved(actor: Actor, _: Context, arguments: dict[str, Any], reason: str) -> None:
    project = Project.objects.get(pk=arguments["project"])
    for asked in arguments["changes"]:
        if asked["action"] == "created":
            create(actor, project, asked["name"], asked["spec"], reason=reason)
            continue
        variable = Variable.with_deleted.select_related("project").get(pk=asked["variable"])
        if asked["action"] == "deleted":
            delete(actor, variable, reason=reason, if_revision=asked["revision"])
        else:
            change(actor, variable, asked["spec"], name=asked["name"], reason=reason, if_revision=asked["revision"])


def _alive(variable: Variable | None) -> bool:
    return variable is not None and variable.deleted_at is None


def _loaded(change: Change) -> Variable:
    if variable := Variable.objects.select_related("project").filter(pk=change.variable_id).first():
        return variable
    raise Conflict(f"{change.name} or its project has been deleted meanwhile.")


def _lock(project: Project, names: list[str]) -> dict[str, Variable]:
    """Keeps other definers out. Writers of values go on until `_apply` locks the rows that change."""
    sql.lock("definitions", project.pk)
    found = Variable.with_deleted.raw(
        "SELECT * FROM variables_variable WHERE project_id = %s "
        "AND name IN (SELECT json_array_elements_text(%s::json))",
        [project.pk, sql.as_json(names)],
    )
    return {variable.name: variable for variable in found}


def _current(variable: Variable, if_revision: int | None) -> Variable:
    current = _lock(variable.project, [variable.name]).get(variable.name)
    if current is None or current.pk != variable.pk or current.deleted_at:
        raise Conflict(f"{variable.qualified} has been renamed or deleted meanwhile.")
    if if_revision not in (None, current.revision):
        who = current.revisions.get(number=current.revision).actor
        raise Conflict(
            f"{who} has changed the definition of {variable.qualified} meanwhile.",
            revision=current.revision,
            definition=current.definition.to_json(),
        )
    return current


def _planned(old: Variable | None, name: str, spec: Mapping[str, Any], owner: str, orphan: bool | None) -> Change:
    if old is None:
        return Change(name, None, None, PLAIN.changed(spec), owner, bool(orphan))
    before = old.definition
    if old.deleted_at:
        # Its old secrets stay hidden unless someone clears the flag on purpose.
        return Change(name, old, before, Definition(secret=old.secret).changed(spec), owner, bool(orphan))
    after = before.changed(spec)
    if orphan is None:
        orphan = old.orphan and after == before
    return Change(name, old, before, after, owner or old.owner, orphan)


def _apply_one(guard: Guard, change: Change, reason: str) -> None:
    guard.check(change)
    guard.finish()
    _apply(guard.actor, guard.project, [change], reason)


@contextmanager
def _checking_queries(actor: Actor, project: Project) -> Iterator[list[Change]]:
    """Checks the refresh queries of the changes that the block adds to the list, or has to ask for."""
    check = import_string(settings.QUERY_CHECK)
    made: list[Change] = []
    try:
        yield made
    except Unapproved as wanted:
        check(project, wanted.changes)
        raise
    # An approved change may be part of a file whose sources and other variables are applied after it.
    if not actor.approver:
        check(project, made)


def _apply(actor: Actor, project: Project, changes: list[Change], reason: str) -> None:
    made = [change for change in changes if change.action != "unchanged"]
    if not made:
        return
    ids = [change.old.pk for change in made if change.old]
    sql.rows("SELECT id FROM variables_variable WHERE id = ANY(%s::bigint[]) ORDER BY id FOR NO KEY UPDATE", [ids])
    revisions.save(actor, project, made, reason)
    for change in made:
        if change.before:
            _follow(actor, change, change.before)
        if change.action == "renamed":
            consumers.follow_rename(change.variable_id, f"{project.code}.{change.name}")
    moved = [change for change in made if change.action != "changed"]
    consumers.relink(project, {name for each in moved for name in (each.name, (each.old or each).name)})
    changed.send(Variable, actor=actor, project=project, changes=made)


def _follow(actor: Actor, change: Change, before: Definition) -> None:
    """Brings the stored values in line with a changed definition, deleting none."""
    after = change.after
    if not change.deleted and not {"type", "persistence", "constant", "secret"} & {*before.differences(after)}:
        return
    variable = Variable.with_deleted.select_related("project").get(pk=change.variable_id)
    if after.secret and not before.secret:
        sealing.seal_past(variable)
        became_secret.send(Variable, variable=variable)
    why = leftover_reason(before, after, deleted=change.deleted)
    for head in heads.lock(list(variable.heads.values_list("variable_id", "context_id"))).values():
        if why:
            archives.hide(actor, variable, head, None, why)
        elif after.type != before.type:
            unfit = list(archives.unconvertible(variable.pk, head.context.pk, after.type))
            archives.hide(actor, variable, head, unfit, Why.RETYPED.naming(after.type))
        if after.type != before.type or after.secret:
            head.regressed_from = head.regressed_to = None
        archives.settle(head)


def leftover_reason(before: Definition, after: Definition, *, deleted: bool = False) -> str:
    """Why this change archives every entry, so that a stale value cannot come back to life, or nothing."""
    if deleted:
        return Why.DELETED
    if before.persistence == Persistence.NON_PERSISTENT != after.persistence:
        return Why.LEFT_OVER
    if after.constant and not before.constant:
        return Why.CONSTANT
    return ""
