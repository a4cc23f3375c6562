from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Q
from django.db.models.functions import Left

from variables.credentials import SEARCHED, holds_credential, names_credential
from variables.findings import fingerprints, fixes
from variables.findings.rule import Fix, Hit, Rule
from variables.models import Head, Severity, Variable
from variables.types import TEXTUAL
from variables.wording import listed

_READABLE = Q(variable__secret=False, variable__type__in=TEXTUAL, variable__deleted_at=None, value__gt="")


def find() -> Iterator[Hit]:
    readable = Variable.objects.filter(secret=False, type__in=TEXTUAL)
    variables = readable.values_list("id", "project", "name", Left("default", SEARCHED))
    suspects = {variable_id for variable_id, _, name, _ in variables if names_credential(name)}
    held: dict[int, list[str]] = defaultdict(list)
    stored = Head.objects.filter(_READABLE, Q(credential=True) | Q(variable__in=suspects))
    for variable_id, context in stored.values_list("variable", "context__name"):
        held[variable_id].append(context)
    for variable_id, project_id, name, default in variables:
        named, places = variable_id in suspects, sorted(held.get(variable_id, ()))
        if default and (named or holds_credential(default)):
            places.append("its default")
        if named or places:
            sign = "is named like a credential" if named else "holds what looks like a credential"
            yield Hit(
                project_id=project_id,
                variable_id=variable_id,
                name=name,
                severity=Severity.HIGH if places else Severity.MEDIUM,
                message=f"{name} {sign} and is not marked secret."
                + (f" It is readable in {listed(places)}." if places else ""),
                evidence={"places": places},
            )


RULE = Rule(
    name="exposed-secret",
    title="Exposed secret",
    consequence="Everyone who can read the project sees it, and so do run logs, exports and database backups.",
    remedy="Mark it secret, which also encrypts its old values. Then change the credential.",
    find=find,
    watches=lambda: fingerprints.membership(_READABLE, "credential"),
    fix=lambda finding: Fix(
        "Mark as secret", "variable-edit", fixes.may_define, fixes.address(finding), {"secret": "on"}
    ),
)
