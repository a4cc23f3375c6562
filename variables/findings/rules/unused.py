from collections.abc import Iterator

from django.conf import settings
from django.db.models import Exists, OuterRef
from django.utils.module_loading import import_string

from variables.findings import fixes
from variables.findings.rule import Hit, Rule
from variables.findings.uses import current_uses
from variables.formats.kettle import is_tools_own
from variables.models import Consumer, Severity, Variable


def find() -> Iterator[Hit]:
    unused = Variable.objects.filter(
        ~Exists(current_uses().filter(variable=OuterRef("pk"))),
        ~import_string(settings.USED_ELSEWHERE)(),
        project__in=Consumer.objects.values("project"),
        orphan=False,
    )
    for variable_id, project_id, name in unused.values_list("id", "project_id", "name"):
        if not is_tools_own(name):
            yield Hit(
                project_id=project_id,
                variable_id=variable_id,
                name=name,
                severity=Severity.LOW,
                message=f"No known job, scenario or query uses {name}.",
            )


RULE = Rule(
    name="unused",
    title="Unused",
    consequence="People keep reviewing and promoting a value that changes nothing, unless something that "
    "was never imported reads it.",
    remedy="Import what uses it, or delete it. Its history stays in the audit trail.",
    find=find,
    fix=lambda finding: fixes.of_definition("Delete", "variable-delete", finding),
)
