"""Accepting a difference between two contexts, and taking that back."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from variables import audit, expiry, reasons, sql
from variables.access import Actor
from variables.comparing.comparison import Row, compare_one
from variables.comparing.sides import Side
from variables.comparing.statuses import ATTENTION, Status
from variables.errors import Conflict, Invalid, Refused
from variables.models import Acceptance, Context, Project, Variable


def can_accept(actor: Actor, project: Project, left: Context, right: Context) -> bool:
    return actor.can_write(project.pk, left) and actor.can_write(project.pk, right)


def require_right(actor: Actor, project: Project, left: Context, right: Context, reason: str | None = None) -> None:
    actor.require_write(project.pk, left, reason)
    actor.require_write(project.pk, right, reason)
    if left == right:
        raise Invalid("Only a difference between two contexts can be accepted.")


def versions(row: Row) -> tuple[int, int]:
    return (row.left.version if row.left else 0, row.right.version if row.right else 0)


def accept(
    actor: Actor,
    project: Project,
    left: Context,
    right: Context,
    name: str,
    *,
    reason: str,
    until: datetime,
    if_versions: tuple[int | None, int | None] = (None, None),
) -> Row:
    """`if_versions` are those that the actor looked at on each side."""
    require_right(actor, project, left, right)
    reason = expiry.require_terms(reason, until)
    with transaction.atomic():
        # This waits for writers of the variable, and keeps new ones away until the acceptance is stored.
        variable = Variable.objects.select_for_update(no_key=True).filter(project=project, name=name).first()
        _, row = compare_one(actor, project, Side(left), Side(right), name)
        if any(seen not in (None, now) for seen, now in zip(if_versions, versions(row), strict=True)):
            raise Conflict(f"{row.variable} has changed since you looked at it. Check the new values.")
        if variable is None or row.status not in (*ATTENTION, Status.ACCEPTED):
            raise Refused(f"{row.variable} is `{row.status}` in {left} and {right}, so there is nothing to accept.")
        now, reason = sql.now(), reasons.hidden(actor, reason, variable)
        _standing(row, left, right, now).update(until=now)
        Acceptance.objects.create(
            variable=variable,
            left=left,
            right=right,
            left_version=versions(row)[0],
            right_version=versions(row)[1],
            revision=variable.revisions.get(number=variable.revision),
            actor=actor.name,
            reason=reason,
            at=now,
            until=until,
        )
        _record(actor, "drift.accept", row, left, right, reason, until=until.isoformat(timespec="seconds"))
        return compare_one(actor, project, Side(left), Side(right), name)[1]


def withdraw(actor: Actor, project: Project, left: Context, right: Context, name: str, *, reason: str = "") -> Row:
    require_right(actor, project, left, right, reason)
    with transaction.atomic():
        _, row = compare_one(actor, project, Side(left), Side(right), name)
        now = sql.now()
        if row.acceptance is None or not _standing(row, left, right, now).update(until=now):
            raise Refused(f"No difference of {row.variable} between {left} and {right} is accepted.")
        _record(actor, "drift.withdraw", row, left, right, reason)
        return compare_one(actor, project, Side(left), Side(right), name)[1]


def _standing(row: Row, left: Context, right: Context, now: datetime) -> QuerySet[Acceptance]:
    both = [left, right]
    return Acceptance.objects.filter(variable_id=row.variable_id, left__in=both, right__in=both, until__gt=now)


def _record(actor: Actor, action: str, row: Row, left: Context, right: Context, reason: str, **details: str) -> None:
    # It is filed under the protected side, which is the one that an auditor filters by.
    filed, other = (left, right) if left.protected and not right.protected else (right, left)
    variable = Variable.with_deleted.select_related("project").get(pk=row.variable_id)
    after = {"against": other.name, **details}
    audit.record(actor, action, row.variable, variable=variable, context=filed, after=after, reason=reason)
