"""Reading findings, and what people see of one."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from variables import lookup
from variables.access import Actor
from variables.errors import Invalid, NotFound, nearest, quoted
from variables.findings.acknowledging import can_acknowledge
from variables.findings.evaluation import evaluate
from variables.findings.rule import Fix, Rule
from variables.findings.rules import RULES
from variables.findings.uses import readable_evidence
from variables.models import Finding, Severity
from variables.models.findings import Findings

STATES = ("open", "acknowledged", "closed", "all")
ORDER = ("-severity", "name", "id")
_SEVERITIES = {severity.label: severity for severity in Severity}


@dataclass(frozen=True, slots=True)
class Shown:
    finding: Finding
    rule: Rule
    message: str
    evidence: dict[str, Any]
    fix: Fix | None  # only one that the actor may use
    can_acknowledge: bool


def visible(actor: Actor) -> Findings:
    """The findings that the actor may read, as last evaluated."""
    # A finding about another project's variable shows that variable's definition.
    about = (Q(variable=None) | actor.readable("variable__project_id")) if not actor.sees_all_projects else Q()
    return Finding.objects.filter(actor.readable(), actor.visible(), about)


def current(
    actor: Actor,
    *,
    project: str = "",
    context: str = "",
    variable: str = "",
    search: str = "",
    rule: str = "",
    severity: str = "",
    state: str = "open",
) -> Findings:
    """The matching findings, brought up to date first."""
    if state not in STATES:
        raise Invalid(f"The state cannot be {quoted(state)}. Choose from {', '.join(STATES)}.", field="state")
    found = visible(actor)
    if project:
        found = found.filter(project=lookup.project(actor, project))
    if context:
        found = found.filter(Q(context=lookup.context(actor, context)) | Q(context=None))
    if variable:
        code, _, name = variable.partition(".")
        found = found.filter(Q(name=variable) | Q(variable__project__code=code, name=name))
    if search:
        code, _, name = search.partition(".")
        found = found.filter(Q(name__icontains=search) | Q(project__code=code, name__icontains=name))
    if rule:
        if rule not in RULES:
            raise Invalid(f"There is no rule {quoted(rule)}.{nearest(rule, RULES)}", field="rule")
        found = found.filter(rule=rule)
    if severity:
        found = found.filter(severity=_SEVERITIES[severity])
    evaluate()
    return {"open": found.open, "acknowledged": found.acknowledged, "closed": found.closed, "all": found.all}[state]()


def detailed(found: Findings) -> Findings:
    """With all that `show` reads, in the same query."""
    return found.select_related("project", "variable__project", "context", "head", "entry", "use")


def ordered(found: Findings) -> Findings:
    return found.order_by(*ORDER)


def first(found: Findings, count: int, order: tuple[str, ...] = ORDER) -> list[Finding]:
    """With what `subject` reads. They are chosen before that join, since there may be many thousands."""
    chosen = Finding.objects.filter(pk__in=found.order_by(*order).values("pk")[:count])
    return list(chosen.select_related("project", "variable__project", "context").order_by(*order))


def get(actor: Actor, id: int) -> Finding:
    finding = detailed(current(actor, state="all")).filter(pk=id).first()
    if finding is None:
        raise NotFound(f"There is no finding {id}.")
    return finding


def show(actor: Actor, finding: Finding) -> Shown:
    rule, evidence = RULES[finding.rule], readable_evidence(actor, finding.evidence)
    if finding.closed_at:
        return Shown(finding, rule, finding.message, evidence, None, False)
    values, fix = rule.values(finding), rule.fix(finding)
    return Shown(
        finding,
        rule,
        f"{finding.message} {values.sentence}".strip(),
        {**evidence, **values.evidence},
        fix if fix and fix.allowed(actor, finding) else None,
        can_acknowledge(actor, finding),
    )
