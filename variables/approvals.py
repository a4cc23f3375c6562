"""A second operator's approval, in contexts that ask for one."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from variables import audit, encryption, reasons, sql
from variables.access import Actor, checked_reason
from variables.errors import AwaitingApproval, Conflict, Forbidden, NotFound, Problem, Refused
from variables.models import Approval, Context, Event, Project, Variable

SCOPE = "approval"
State = Approval.State

_LAPSE = """
    UPDATE variables_approval a
    SET state = 'lapsed', decided_at = clock_timestamp(), decision = 'A value changed after it was requested.'
    WHERE state = 'pending' AND EXISTS (
        SELECT FROM jsonb_array_elements(a.heads) seen
        JOIN variables_head h ON (h.variable_id, h.context_id) = ((seen->0)::bigint, (seen->1)::bigint)
        WHERE h.version <> (seen->2)::int
    )
"""


def needed(actor: Actor, context: Context) -> bool:
    return context.approval and not (actor.approver or actor.trusted)


def asked_since(context: Context) -> datetime | None:
    """When the context began to ask for approval, if it does."""
    if not context.approval:
        return None
    switches = Event.objects.filter(
        project="", context=context.name, action__in=["context.create", "context.change"], after__approval=True
    )
    return switches.order_by("at").values_list("at", flat=True).last()


def gate(
    actor: Actor,
    context: Context,
    *,
    kind: str,
    project: Project,
    object: str,
    changes: list[dict[str, Any]],
    arguments: dict[str, Any],
    heads: Sequence[tuple[int, int, int]] = (),
    reason: str,
) -> None:
    """Returns if the change may go ahead. Otherwise it files a request and raises `AwaitingApproval`.

    Call it after the other checks and outside any transaction. On approval, `settings.APPROVALS[kind]` is
    called as `(actor, context, arguments, reason)`, and raises `Conflict` if its target has moved.
    """
    if not needed(actor, context):
        return
    sealed = encryption.seal(json.dumps(arguments, sort_keys=True), SCOPE)
    same = {"kind": kind, "project": project, "context": context, "object": object, "arguments": sealed}
    with transaction.atomic():
        # The lock makes a double click file one request.
        Project.objects.select_for_update(no_key=True).get(pk=project.pk)
        request, filed = Approval.objects.get_or_create(
            **same,
            requester_id=actor.user_id,
            state=State.PENDING,
            defaults={
                "changes": changes,
                "heads": list(heads),
                "reason": checked_reason(reason),
                "requested_by": actor.name,
                "route": actor.route,
            },
        )
        if filed:
            _record(actor, "approval.request", request, reason)
    second = "admin" if project.is_global else "operator"
    raise AwaitingApproval(
        f"Nothing has changed yet: request {request.pk} waits for a second {second} to approve it in {context.name}.",
        approval=request.pk,
    )


def requests(actor: Actor) -> QuerySet[Approval]:
    """The requests that the actor can read, newest first, with those whose target moved marked as lapsed."""
    sql.rows(_LAPSE)
    found = Approval.objects.filter(actor.readable(), actor.visible())
    return found.select_related("project", "context").order_by("-id")


def get(actor: Actor, id: int) -> Approval:
    request = requests(actor).filter(pk=id).first()
    if request is None:
        raise NotFound(f"There is no request {id}.")
    return request


def can_approve(actor: Actor, request: Approval) -> bool:
    return can_reject(actor, request) and actor.user_id != request.requester_id


def can_reject(actor: Actor, request: Approval) -> bool:
    """Operators reject any request, and its requester withdraws it."""
    return request.state == State.PENDING and actor.can_write(request.project_id, request.context)


def approve(actor: Actor, id: int, reason: str = "") -> Approval:
    """Carries the request out in its requester's name, with the rights that they have now."""
    request = get(actor, id)
    actor.require_write(request.project_id, request.context, None)
    if request.kind == "definition":
        actor.require_operate(request.project_id, "A definition reaches every context")
    if actor.user_id == request.requester_id:
        raise Forbidden("Another operator must approve your request.", project_id=request.project_id)
    with transaction.atomic():
        _lock_pending(request)
        try:
            with transaction.atomic():
                _carry_out(request, actor)
        except Problem as problem:
            _decide(actor, request, State.LAPSED, problem.message[:1000])
        else:
            _decide(actor, request, State.APPROVED, reason)
    if request.state == State.LAPSED:
        raise Conflict(f"Request {id} has lapsed. {request.decision}")
    return request


def reject(actor: Actor, id: int, reason: str = "") -> Approval:
    request = get(actor, id)
    actor.require_write(request.project_id, request.context, None)
    with transaction.atomic():
        _lock_pending(request)
        _decide(actor, request, State.REJECTED, reason)
    return request


def _lock_pending(request: Approval) -> None:
    latest = Approval.objects.select_for_update().get(pk=request.pk)
    if latest.state != State.PENDING:
        raise Conflict(f"Request {request.pk} is already {latest.state}. {latest.decision}".strip())


def _carry_out(request: Approval, approver: Actor) -> None:
    if request.requester is None or not request.requester.is_active:
        raise Refused(f"{request.requested_by} can no longer sign in.")
    actor = replace(Actor.of(request.requester, request.route), approver=approver.name)
    import_string(settings.APPROVALS[request.kind])(actor, request.context, _arguments(request), request.reason)


def _arguments(request: Approval) -> Any:
    return json.loads(encryption.unseal(request.arguments, SCOPE))


def _decide(actor: Actor, request: Approval, state: State, reason: str) -> None:
    for secret in Variable.objects.filter(pk__in=[id for id, *_ in request.heads], secret=True):
        asked = _arguments(request)["value"] if request.kind in ("write", "rewind") else None
        reason = reasons.hidden(actor, reason, secret, request.context, asked)
    request.state, request.decision = state, checked_reason(reason)
    request.decided_by, request.decided_at = actor.name, sql.now()
    request.save(update_fields=["state", "decision", "decided_by", "decided_at"])
    _record(actor, f"approval.{state}", request, reason)


def _record(actor: Actor, action: str, request: Approval, reason: str) -> None:
    after = {"request": request.pk, "kind": request.kind, "requested_by": request.requested_by}
    project, context = request.project, request.context
    audit.record(actor, action, request.object, project=project, context=context, after=after, reason=reason)
