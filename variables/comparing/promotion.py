"""Copying values from one side into a context, as a plan that is previewed and then applied."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import transaction

from variables import approvals, audit, entries, reasons, sql, types, watermarks
from variables.access import Actor
from variables.comparing.comparison import Row, compare
from variables.comparing.sides import Side
from variables.comparing.statuses import Status
from variables.entries import Write
from variables.errors import Conflict, Invalid, Refused
from variables.models import Act, Context, Project, Variable
from variables.reading import Reading
from variables.records import Drift, Persistence


class Step(NamedTuple):
    status: Status
    source: Reading
    target: Reading


class LeftOut(NamedTuple):
    variable: str
    status: Status
    why: str


@dataclass(frozen=True, slots=True)
class Plan:
    steps: list[Step]
    left_out: list[LeftOut]
    # Stands for the state that the plan was made from. It is made of versions, never of values.
    fingerprint: str


def plan(actor: Actor, project: Project, source: Side, target: Context, names: Collection[str] | None = None) -> Plan:
    """What promoting all variables, or the named ones, would store. Naming one overrides its acceptance."""
    if source == Side(target):
        raise Invalid("Promote from another context, or from an earlier instant of this one.")
    comparison = compare(actor, project, source, Side(target), names, with_same=bool(names))
    steps, left_out = [], []
    for row in comparison.rows([each for each in comparison.verdicts if names or each.status != Status.SAME]):
        why = _unwanted(row, named=bool(names)) or _impossible(actor, row, source)
        if why or row.left is None or row.right is None:
            left_out.append(LeftOut(row.variable, row.status, why))
        else:
            steps.append(Step(row.status, row.left, row.right))
    return Plan(steps, left_out, _fingerprint(steps, source, target))


def promote(
    actor: Actor,
    project: Project,
    source: Side,
    target: Context,
    names: Collection[str] | None = None,
    *,
    fingerprint: str,
    reason: str = "",
) -> Plan:
    """Applies the previewed plan that `fingerprint` stands for, all of it or none."""
    actor.require_write(project.pk, target, reason)
    current = plan(actor, project, source, target, names)
    if current.fingerprint != fingerprint:
        raise Conflict("Values have changed since the preview, so nothing was promoted. Check the new plan.")
    if not current.steps:
        raise Refused(f"There is nothing to promote from {source.context} to {target}.")
    arguments = {
        "project_id": project.pk,
        "from": f"{source.context} as of {source.at.isoformat()}" if source.at else source.context.name,
        "writes": [(step.target.variable_id, step.source.clear, step.target.version) for step in current.steps],
    }
    # The plan holds no secret that the actor could not reveal.
    for step in (each for each in current.steps if each.target.secret and reason):
        contexts = reasons.revealable(actor, project.pk, target)
        reason = reasons.hider(step.target.variable_id, contexts, step.source.clear)(reason)
    approvals.gate(
        actor,
        target,
        kind="promotion",
        project=project,
        object=f"{project.code} from {arguments['from']}",
        changes=[{"object": to.variable, "before": to.value, "after": of.value} for _, of, to in current.steps],
        arguments=arguments,
        heads=[(step.target.variable_id, target.pk, step.target.version) for step in current.steps],
        reason=reason,
    )
    carry_out(actor, target, arguments, reason)
    return current


def carry_out(actor: Actor, target: Context, arguments: dict[str, Any], reason: str) -> None:
    """Each write names the version that was previewed, which is checked again under the lock."""
    writes = [Write(variable_id, target.pk, value, version) for variable_id, value, version in arguments["writes"]]
    project = Project.objects.get(pk=arguments["project_id"])
    after = {"from": arguments["from"], "variables": len(writes)}
    with transaction.atomic():
        entries.store(actor, writes, act=Act.PROMOTE, reason=reason)
        audit.record(actor, "drift.promote", project.code, project=project, context=target, after=after, reason=reason)


def promotable(actor: Actor, row: Row, source: Side) -> bool:
    return not (_unwanted(row, named=True) or _impossible(actor, row, source))


def _unwanted(row: Row, *, named: bool) -> str:
    if row.drift != Drift.MUST_MATCH:
        return f"Its drift is {row.drift}."
    if row.status == Status.SAME:
        return "It is the same already."
    return "The difference is accepted." if row.acceptance and not named else ""


def _impossible(actor: Actor, row: Row, side: Side) -> str:
    source, target = row.left, row.right
    if source is None or source.clear is None:
        return f"It had no value in {side.context} then." if side.at else f"It has no value in {side.context}."
    if target is None or target.constant or target.persistence == Persistence.NON_PERSISTENT:
        return "It stores no value now."
    if target.secret and not actor.can_write(source.project_id, side.context):
        # Whoever may write the target could reveal the copy there.
        return f"Copying a secret needs the right to write it in {side.context}."
    if types.converted(target.type, source.clear) is None:
        return f"The value is not of today's type, {target.type}."
    if (
        target.watermark
        and target.version
        and target.clear
        and watermarks.moves_back(target.type, source.clear, target.clear)
    ):
        return "It would move a watermark back. Rewind it instead."
    return ""


def _fingerprint(steps: list[Step], source: Side, target: Context) -> str:
    revisions = dict(
        Variable.objects.filter(pk__in=[step.target.variable_id for step in steps]).values_list("pk", "revision")
    )
    state = [(to.variable_id, revisions.get(to.variable_id), of.version, to.version) for _, of, to in steps]
    text = sql.as_json([source.context.pk, source.at and source.at.timestamp(), target.pk, state])
    return hashlib.sha256(text.encode()).hexdigest()[:16]
