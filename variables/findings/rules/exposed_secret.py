from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Q
from django.db.models.functions import Left

from variables.credentials import holds_credential, names_credential
from variables.findings import fingerprints, fixes
from variables.findings.rule import Fix, Hit, Rule
from variables.models import Head, Severity, Variable
from variables.types import TEXTUAL
from variables.wording import listed

# Values may have a million characters each, and every one is read again when any changes.
_SEARCHED = 10_000
_READABLE = Q(variable__secret=False, variable__type__in=TEXTUAL, variable__deleted_at=None, value__isnull=False)


def find() -> Iterator[Hit]:
    held: dict[int, dict[str, str]] = defaultdict(dict)
    stored = Head.objects.filter(_READABLE).values_list("variable", "context__name", Left("value", _SEARCHED))
    for variable_id, context, value in stored:
        held[variable_id][context] = value
    readable = Variable.objects.filter(secret=False, type__in=TEXTUAL)
    for variable_id, project_id, name, default in readable.values_list(
        "id", "project", "name", Left("default", _SEARCHED)
    ):
        named = names_credential(name)
        values = [*sorted(held[variable_id].items()), ("its default", default)]
        places = [place for place, value in values if value and (named or holds_credential(value))]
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
    watches=lambda: fingerprints.contents(_READABLE),
    fix=lambda finding: Fix(
        "Mark as secret", "variable-edit", fixes.may_define, fixes.address(finding), {"secret": "on"}
    ),
)
