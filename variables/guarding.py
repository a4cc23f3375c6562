"""Which changes of definition need an admin, an operator, or a second operator's approval."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from variables import approvals, lookup, masking
from variables.access import Actor
from variables.errors import Refused, about
from variables.models import Context, Project
from variables.records import PLAIN, Definition
from variables.revisions import Change
from variables.wording import counted

# These reach every context when they change, and the flags when they are cleared.
_GUARDED_FIELDS = ("default", "persistence", "type", "drift")
_GUARDED_FLAGS = ("secret", "watermark")


class Unapproved(Refused):
    """Changes that reach a context which asks for approval. `asking` turns this into a request."""

    code = "needs-approval"

    def __init__(self, guard: "Guard", context: Context) -> None:
        first, what = guard.reaching[0]
        super().__init__(
            f"{what} reaches {context.name}, so it needs a second operator's approval. "
            "Ask for that under Variables, or with a project file.",
            variable=first.name,
        )
        self.project, self.context, self.effects = guard.project, context, guard.effects
        self.changes = [change for change, _ in guard.reaching]


@dataclass
class Guard:
    """Give it each change with `check`, and then call `finish`."""

    actor: Actor
    project: Project
    owner: str
    new_names: list[str]
    reaching: list[tuple[Change, str]] = field(default_factory=list)
    created: list[Change] = field(default_factory=list)

    def __post_init__(self) -> None:
        protected = Context.objects.filter(protected=True).order_by("pk")
        asking = [each for each in protected if approvals.needed(self.actor, each)]
        self.asking = next(iter(asking), None)
        # The contexts that this actor may not reach alone.
        self.closed = asking if self.actor.can_operate(self.project.pk) else list(protected)
        hidden = lookup.resolve(self.project.code, self.new_names) if self.closed else {}
        # What a new name would do to others, which its own definition does not show.
        self.effects = {name: f"would hide {variable.qualified}" for name, variable in hidden.items()}

    def check(self, change: Change) -> None:
        if change.action == "unchanged":
            return
        self.actor.require_edit(self.project.pk)
        name = f"{self.project.code}.{(change.old or change).name}"
        if change.old and not change.old.deleted_at and change.old.owner not in ("", self.owner):
            raise Refused(f"The mirror {change.old.owner} owns the definition of {name}. Change it in ODI.")
        if change.after.constant or (change.before and change.before.constant):
            self.actor.require_admin(f"change the constant {name}")
        if self.closed and (what := self._reaches_protected(change)):
            self._reach(change, what)
        elif self.closed and change.action == "created":
            self.created.append(change)

    def finish(self) -> None:
        if self.created:
            altering = import_string(settings.ALTERED_QUERIES)(self.project, self.created, self.closed)
            for change, owner in altering:
                self._affect(change, f"would change the released query of {owner}")
            for change, effect in import_string(settings.ALTERED_ENVIRONMENTS)(self.project, self.created, self.closed):
                self._affect(change, effect)
        if self.asking and self.reaching:
            raise Unapproved(self, self.asking)

    def _affect(self, change: Change, effect: str) -> None:
        if change.name not in self.effects:
            self.effects[change.name] = effect
            with about(change.name):
                self._reach(change, self._reaches_protected(change))

    def _reach(self, change: Change, what: str) -> None:
        self.actor.require_operate(self.project.pk, f"{what} reaches a protected context")
        self.reaching.append((change, what))

    def _reaches_protected(self, change: Change) -> str:
        before, after = change.before, change.after
        if effect := self.effects.get(change.name):
            return f"{change.name} {effect}, which"
        if before is None:
            return ""
        if change.action in ("deleted", "renamed"):
            return f"Deleting or renaming {(change.old or change).name}"
        for name in before.differences(after):
            if name in _GUARDED_FIELDS:
                return f"Changing the {name} of {change.name}"
            if name in _GUARDED_FLAGS and not getattr(after, name):
                return f"Clearing `{name}` on {change.name}"
            # A constant loses its stored values, and outside programs move a watermark with no approval.
            if name in ("constant", "watermark") and self.asking:
                return f"Changing `{name}` on {change.name}"
        return ""


def guarded_fields(definition: Definition) -> list[str]:
    """Those that need an operator to change, where a context is protected."""
    return [*_GUARDED_FIELDS, *(flag for flag in _GUARDED_FLAGS if getattr(definition, flag))]


@contextmanager
def asking(actor: Actor, reason: str) -> Iterator[None]:
    """Files a request for what the block may not do alone. It goes round the transaction, which is undone by then."""
    try:
        yield
    except Unapproved as wanted:
        project, changes = wanted.project, wanted.changes
        for change in changes:
            reason = change.hidden_in(actor, reason)
        shown = [_shown(project, each, wanted.effects.get(each.name)) for each in changes]
        approvals.gate(
            actor,
            wanted.context,
            kind="definition",
            project=project,
            object=shown[0]["object"] if len(changes) == 1 else counted(len(changes), "variable"),
            changes=shown,
            arguments={"project": project.pk, "changes": [_asked(each) for each in changes]},
            reason=reason,
        )
        raise


def _asked(change: Change) -> dict[str, Any]:
    after = change.after.to_json() | {"default": change.after.default}
    fields = PLAIN.differences(change.after) if change.action == "created" else change.fields
    return {
        "action": change.action,
        "variable": change.variable_id,
        "revision": change.old and change.old.revision,
        "name": change.name,
        "spec": {name: after[name] for name in {*fields, *change.fields}},
    }


def _shown(project: Project, change: Change, effect: str | None) -> dict[str, Any]:
    secret = change.after.secret or bool(change.before and change.before.secret)
    names = list(dict.fromkeys(["type"] * (change.action in ("created", "deleted")) + change.fields))

    def side(definition: Definition, name: str) -> str:
        data = definition.to_json() | {"default": masking.masked(definition.default, secret)}
        lines = [f"name: {name}"] * (change.action == "renamed")
        return "\n".join(lines + [f"{key}: {_written(data[key])}" for key in names])

    old = None if change.action == "created" else change.old
    after = "deleted, with its values archived" if change.deleted else side(change.after, change.name)
    return {
        "object": f"{project.code}.{(old or change).name}",
        "before": side(old.definition, old.name) if old else None,
        "after": f"{after}\nIt {effect}." if effect else after,
    }


def _written(value: object) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value) or "''"
