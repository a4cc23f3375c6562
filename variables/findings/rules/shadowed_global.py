from collections.abc import Iterator

from variables.findings import fixes
from variables.findings.rule import Hit, Rule
from variables.models import Severity, Variable
from variables.records import GLOBAL


def find() -> Iterator[Hit]:
    defined = Variable.objects.filter(orphan=False)
    hiding = defined.filter(name__in=defined.filter(project__code=GLOBAL).values("name")).exclude(project__code=GLOBAL)
    for variable_id, project_id, code, name in hiding.values_list("id", "project", "project__code", "name"):
        yield Hit(
            project_id=project_id,
            variable_id=variable_id,
            name=name,
            severity=Severity.LOW,
            message=f"{code}.{name} hides {GLOBAL}.{name}.",
        )


RULE = Rule(
    name="shadowed-global",
    title="Hidden global variable",
    consequence="In this project the bare name means the project's variable, so a change to the global one "
    "does not reach it.",
    remedy="Rename the project's variable, or acknowledge that the override is meant.",
    find=find,
    fix=fixes.rename,
)
