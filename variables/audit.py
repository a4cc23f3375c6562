"""Writing to the audit trail. A stored value needs none of this: its entry is its record."""

from datetime import datetime
from typing import Any

from variables import reasons, sql
from variables.access import Actor, checked_reason
from variables.errors import Forbidden
from variables.models import Context, Event, Project, Variable
from variables.types import made_storable


def explained(actor: Actor, reason: str) -> str:
    """The reason as the trail keeps it."""
    reason = checked_reason(reason)
    return f"{reason} (approved by {actor.approver})" if actor.approver else reason


def event(
    actor: Actor,
    action: str,
    object: str,
    *,
    at: datetime,
    project: str = "",
    context: str = "",
    variable_id: int | None = None,
    before: Any = None,
    after: Any = None,
    reason: str = "",
) -> dict[str, Any]:
    """One row, for `sql.insert(Event, rows)` where there are many."""
    return {
        "at": at,
        "actor": actor.name,
        "route": actor.route,
        "action": action,
        "object": object,
        "project": project,
        "context": context,
        "variable_id": variable_id,
        "before": before,
        "after": after,
        "reason": explained(actor, reason),
    }


def record(
    actor: Actor,
    action: str,
    object: str,
    *,
    project: Project | None = None,
    context: Context | None = None,
    variable: Variable | None = None,
    before: Any = None,
    after: Any = None,
    reason: str = "",
) -> None:
    """Records `action`, named like `source.connect`. `before` and `after` are JSON and hold no secret."""
    project = project or (variable.project if variable else None)
    row = event(
        actor,
        action,
        object,
        at=sql.now(),
        project=project.code if project else "",
        context=context.name if context else "",
        variable_id=variable.pk if variable else None,
        before=before,
        after=after,
        reason=reasons.hidden(actor, reason, variable, context),
    )
    sql.insert(Event, [row])


def record_refusal(actor: Actor, attempt: str, refusal: Forbidden) -> None:
    """Records a refused request. Call it outside the transaction that the refusal rolled back."""
    project = Project.objects.filter(pk=refusal.details.get("project_id") or 0).first()
    context = Context.objects.filter(name=refusal.details.get("context", "")).first()
    attempt = made_storable(attempt[:500])
    record(actor, "refused", attempt, project=project, context=context, after={"error": refusal.message})
