"""Setting a finding aside for a while."""

from datetime import datetime

from django.db import transaction

from variables import audit, expiry, reasons
from variables.access import Actor
from variables.errors import Refused
from variables.models import Finding


def can_acknowledge(actor: Actor, finding: Finding) -> bool:
    if finding.context:
        return actor.can_write(finding.project_id, finding.context)
    return actor.can_edit(finding.project_id)


def require_right(actor: Actor, finding: Finding, reason: str | None = None) -> None:
    if finding.context:
        actor.require_write(finding.project_id, finding.context, reason)
    else:
        actor.require_edit(finding.project_id)


def acknowledge(actor: Actor, finding: Finding, *, reason: str, until: datetime) -> None:
    """It stops counting as open until the expiry, or until it gets worse or closes and returns."""
    require_right(actor, finding)
    reason = reasons.hidden(actor, expiry.require_terms(reason, until), finding.variable, finding.context)
    with transaction.atomic():
        unresolved = Finding.objects.unresolved().filter(pk=finding.pk)
        if not unresolved.update(acknowledged_until=until, acknowledged_by=actor.name, acknowledged_reason=reason):
            raise Refused("This finding has closed, so there is nothing to acknowledge.")
        _record(actor, "finding.acknowledge", finding, reason, until=until.isoformat(timespec="seconds"))
    finding.acknowledged_until, finding.acknowledged_by, finding.acknowledged_reason = until, actor.name, reason


def withdraw(actor: Actor, finding: Finding, *, reason: str = "") -> None:
    require_right(actor, finding, reason)
    with transaction.atomic():
        if not Finding.objects.acknowledged().filter(pk=finding.pk).update(acknowledged_until=None):
            raise Refused("This finding is not acknowledged.")
        _record(actor, "finding.reopen", finding, reason)
    finding.acknowledged_until = None


def _record(actor: Actor, action: str, finding: Finding, reason: str, **details: str) -> None:
    audit.record(
        actor,
        action,
        finding.subject,
        project=finding.project,
        context=finding.context,
        variable=finding.variable,
        after={"finding": finding.pk, "rule": finding.rule, **details},
        reason=reason,
    )
