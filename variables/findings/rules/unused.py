from collections.abc import Iterator

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.utils.module_loading import import_string

from variables.findings import fingerprints, fixes
from variables.findings.rule import Hit, Rule
from variables.findings.uses import current_uses
from variables.formats.kettle.jobs import is_tools_own, named_in
from variables.models import Consumer, Head, Severity, Variable

_NESTING = Q(value__contains="${") | Q(value__contains="%%")


def find() -> Iterator[Hit]:
    unused = Variable.objects.filter(
        ~Exists(current_uses().filter(variable=OuterRef("pk"))),
        ~import_string(settings.USED_ELSEWHERE)(),
        project__in=Consumer.objects.values("project"),
        orphan=False,
    )
    nested = _named_in_values()
    for variable_id, project_id, name in unused.values_list("id", "project_id", "name"):
        if not is_tools_own(name) and (project_id, name) not in nested:
            yield Hit(
                project_id=project_id,
                variable_id=variable_id,
                name=name,
                severity=Severity.LOW,
                message=f"No known job, scenario or query uses {name}.",
            )


def _named_in_values() -> set[tuple[int, str]]:
    """Kettle and Hop expand a value such as `${BASE}/out`, so no job need name BASE itself."""
    projects = Consumer.objects.filter(tool__in=("kettle", "hop")).values("project")
    variables = Variable.objects.filter(project__in=projects, secret=False)
    held = Head.objects.filter(_NESTING, variable__in=variables).values_list("variable__project", "value")
    texts = [*held, *variables.values_list("project", "default")]
    return {(project_id, name) for project_id, text in texts for name in named_in(text or "")}


RULE = Rule(
    name="unused",
    title="Unused",
    consequence="People keep reviewing and promoting a value that changes nothing, unless something that "
    "was never imported reads it.",
    remedy="Import what uses it, or delete it. Its history stays in the audit trail.",
    find=find,
    watches=lambda: fingerprints.contents(_NESTING),
    fix=lambda finding: fixes.of_definition("Delete", "variable-delete", finding),
)
