from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Q

from variables.findings import fingerprints, fixes
from variables.findings.rule import Fix, Hit, Rule
from variables.findings.uses import Usage, current_uses, usages
from variables.models import Consumer, Context, Finding, Head, Severity, Variable
from variables.records import OURS, Persistence

_HELD = Q(value__isnull=False)


def find() -> Iterator[Hit]:
    found = _needy()
    names = dict(Variable.objects.filter(default=None).values_list("id", "name"))
    stored = Head.objects.filter(_HELD).exclude(variable__persistence=Persistence.NON_PERSISTENT)
    held = set(stored.values_list("variable_id", "context_id"))
    contexts = Context.objects.in_bulk()
    inhabited: dict[int, list[int]] = defaultdict(list)
    for project_id, context_id in Head.objects.filter(_HELD).values_list("variable__project", "context").distinct():
        inhabited[project_id].append(context_id)
    unprotected = [context.pk for context in contexts.values() if not context.protected]
    for usage in found:
        # An export holds no values, so for another tool only contexts with some are known well enough.
        anywhere = unprotected if usage.tool == OURS else inhabited[usage.project_id]
        for context_id in [usage.context_id] if usage.context_id else anywhere:
            if (usage.variable_id, context_id) not in held and usage.variable_id in names:
                yield _hit(usage, names[usage.variable_id], contexts[context_id])


def _needy() -> list[Usage]:
    """Uses that can get a value only from the context. An unknown `parameter` gets the benefit of the doubt."""
    uses = current_uses().filter(consumer__superseded=False)
    provided = set(uses.filter(Q(assigns=True) | Q(parameter=True)).values_list("variable", "consumer__tool"))
    only_read = uses.filter(reads=True, assigns=False, parameter=False)
    only_read = only_read.exclude(consumer__in=_called_jobs())
    needy = only_read.filter(variable__orphan=False, variable__deleted_at=None, variable__default=None)
    return [
        usage
        for usage in usages(needy)
        if usage.frozen.get("default") is None
        and (_stands_alone(usage) or (usage.variable_id, usage.tool) not in provided)
    ]


def _called_jobs() -> list[int]:
    """Our jobs that others call and no schedule starts. A caller's uses include what it leaves them without."""
    jobs = Consumer.objects.filter(tool=OURS, kind="job").values_list("pk", "project__code", "name", "details")
    called = {name for *_, details in jobs for name in details.get("calls", ())}
    return [pk for pk, code, name, details in jobs if f"{code}.{name}" in called and not details.get("scheduled")]


def _stands_alone(usage: Usage) -> bool:
    """Anything else runs inside a caller, and sees what that assigns."""
    return usage.kind in ("scenario", "load-plan") or (usage.tool, usage.kind) == (OURS, "job")


def _hit(usage: Usage, name: str, context: Context) -> Hit:
    return Hit(
        project_id=usage.project_id,
        variable_id=usage.variable_id,
        context_id=context.pk,
        name=name,
        consumer=usage.consumer,
        identity=usage.identity,
        severity=Severity.HIGH if context.protected else Severity.MEDIUM,
        message=f"{usage.consumer} reads {name} without assigning it, and {context} has no value or default.",
        evidence=usage.evidence,
    )


def fix(finding: Finding) -> Fix:
    if finding.variable and finding.variable.persistent:
        return fixes.in_context(f"Set it in {finding.context}", "variable-set", finding)
    return fixes.of_definition("Give it a default", "variable-edit", finding)


RULE = Rule(
    name="no-value",
    title="No value",
    consequence="The consumer stops with “Variable has no value”, or another tool carries on without one.",
    remedy="Store a value in that context, give the variable a default, or make the consumer assign it.",
    find=find,
    watches=lambda: fingerprints.membership(_HELD),
    fix=fix,
)
