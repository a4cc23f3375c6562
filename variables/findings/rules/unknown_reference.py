from collections.abc import Iterator

from django.db.models import Q

from variables.findings import fixes
from variables.findings.rule import Fix, Hit, Rule
from variables.findings.uses import current_uses, usages
from variables.formats.kettle.jobs import is_tools_own
from variables.models import Finding, Severity
from variables.records import OURS

# In the other tools a variable needs no definition: assigning it, or declaring a parameter, makes it.
_DECLARING = (OURS, "odi")


def find() -> Iterator[Hit]:
    unknown = current_uses().filter(variable=None, consumer__superseded=False)
    making = unknown.filter(Q(assigns=True) | Q(parameter=True)).exclude(consumer__tool__in=_DECLARING)
    made = set(making.values_list("consumer__project_id", "consumer__tool", "name"))
    for usage in usages(unknown):
        if (usage.project_id, usage.tool, usage.name) in made:
            continue
        if usage.tool not in _DECLARING and is_tools_own(usage.name):
            continue
        yield Hit(
            project_id=usage.project_id,
            context_id=usage.context_id,
            name=usage.name,
            consumer=usage.consumer,
            identity=usage.identity,
            severity=Severity.MEDIUM,
            message=f"{usage.consumer} names {usage.name}, which is not a known variable.",
            evidence=usage.evidence,
        )


def fix(finding: Finding) -> Fix:
    code = finding.project.code
    query = {"project": code, "name": finding.name.removeprefix(f"{code}.")}
    return Fix("Define it", "variable-new", fixes.may_define, query=query)


RULE = Rule(
    name="unknown-reference",
    title="Unknown reference",
    consequence="The name is mistyped, or its variable was renamed, deleted or never imported. "
    "The consumer fails there, or passes the name on as plain text.",
    remedy="Define or import the variable, or correct the name in the consumer.",
    find=find,
    fix=fix,
)
