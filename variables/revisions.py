"""Saving changed definitions in bulk: the variable's row, its revision and its audit record."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from variables import audit, encryption, masking, reasons, sql
from variables.access import Actor, checked_reason
from variables.models import Event, Project, Route, Variable
from variables.records import FIELDS, PLAIN, QUERY_FIELDS, Definition, Persistence

_ACTIONS = {"created": "create", "changed": "change", "renamed": "rename", "deleted": "delete"}
_COPIED = ", ".join(["name", "default_value", "sealed", *(name for name in FIELDS if name != "default")])
# A revision is a copy of the row that was just saved.
_REVISE = f"""
    INSERT INTO variables_revision ({_COPIED}, variable_id, number, deleted, at, actor, reason, query_released)
    SELECT {_COPIED}, id, revision, deleted_at IS NOT NULL, changed_at, %s, why, released
    FROM json_to_recordset(%s::json) AS saved(variable bigint, released boolean, why text)
    JOIN variables_variable ON id = variable
"""


@dataclass(slots=True)
class Change:
    """What one definition goes through."""

    name: str
    old: Variable | None  # the row as it was
    before: Definition | None
    after: Definition
    owner: str = ""
    orphan: bool = False
    deleted: bool = False
    variable_id: int = field(init=False)
    action: str = field(init=False)  # created, changed, renamed, deleted or unchanged

    def __post_init__(self) -> None:
        old = self.old
        self.variable_id = old.pk if old else 0
        if old is None or old.deleted_at:
            self.action = "created"
        elif self.deleted or self.name != old.name:
            self.action = "deleted" if self.deleted else "renamed"
        else:
            same = (self.before, old.owner, old.orphan) == (self.after, self.owner, self.orphan)
            self.action = "unchanged" if same else "changed"

    @property
    def fields(self) -> list[str]:
        """The fields that differ. For a new variable, those that it sets."""
        return (self.before or PLAIN).differences(self.after)

    def hidden_in(self, actor: Actor, reason: str) -> str:
        """The reason without a secret's values. Marking a variable secret then goes over all of its reasons."""
        if not self.after.secret:
            return reason
        if self.old and self.old.secret:
            return reasons.hidden(actor, reason, self.old, new=self.after.default)
        return reasons.Hider([self.after.default])(reason)


def save(actor: Actor, project: Project, changes: list[Change], reason: str) -> None:
    new = [change for change in changes if change.old is None]
    for change, id in zip(new, sql.new_ids(Variable, len(new)), strict=True):
        change.variable_id = id
    now, reason = sql.now(), checked_reason(reason)
    # A token for one context cannot edit at all, so the role alone decides. A mirror brings anyone's edits in ODI.
    operator = actor.can_operate(project.pk) and actor.route != Route.MIRROR
    variables, saved, events = [], [], []
    for change in changes:
        fields = change.fields
        variables.append(_columns(change) | _variable(change, now) | {"project_id": project.pk})
        released = operator and not set(fields).isdisjoint(QUERY_FIELDS)
        why = change.hidden_in(actor, reason)
        saved.append({"variable": change.variable_id, "released": released, "why": audit.explained(actor, why)})
        before, after = _described(change, fields)
        events.append(
            audit.event(
                actor,
                f"variable.{_ACTIONS[change.action]}",
                f"{project.code}.{change.name}",
                at=now,
                project=project.code,
                variable_id=change.variable_id,
                before=before,
                after=after,
                reason=why,
            )
        )
    sql.insert(Variable, variables, replace=True)
    sql.rows(_REVISE, [actor.name, sql.as_json(saved)])
    sql.insert(Event, events)


def _columns(change: Change) -> dict[str, Any]:
    after = change.after
    columns = after.to_dict()
    default = columns.pop("default")
    if after.secret and default is not None:
        default = encryption.seal(default, encryption.variable_scope(change.variable_id))
    return columns | {"name": change.name, "default_value": default, "sealed": after.secret}


def _variable(change: Change, now: datetime) -> dict[str, Any]:
    old = change.old
    switched_at = None
    if old and change.after.persistence == Persistence.NON_PERSISTENT:
        switched_at = now if old.persistent else old.switched_at
    return {
        "id": change.variable_id,
        "revision": old.revision + 1 if old else 1,
        "created_at": old.created_at if old else now,
        "changed_at": now,
        "deleted_at": now if change.deleted else None,
        "switched_at": switched_at,
        "owner": change.owner,
        "orphan": change.orphan,
    }


def _described(change: Change, fields: list[str]) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    """Before and after for the audit trail: only what differs, and never a secret's default."""
    secret = change.after.secret or bool(change.before and change.before.secret)

    def side(definition: Definition, name: str, keys: list[str]) -> dict[str, Any]:
        data = definition.to_json()
        data["default"] = masking.masked(definition.default, secret)
        return {key: data[key] for key in keys} | ({"name": name} if change.action == "renamed" else {})

    if change.action == "deleted":
        return side(change.after, change.name, ["type", "persistence"]), None
    if change.old is None or change.before is None or change.action == "created":
        return None, side(change.after, change.name, ["type", "persistence", *fields])
    return side(change.before, change.old.name, fields), side(change.after, change.name, fields)
