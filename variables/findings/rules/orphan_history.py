from collections.abc import Iterator

from django.db.models import Q

from variables.findings import fingerprints, fixes, heads
from variables.findings.rule import Hit, Rule
from variables.models import Severity
from variables.wording import counted

_ORPHANED = Q(variable__orphan=True, variable__deleted_at=None, live__gt=0)


def find() -> Iterator[Hit]:
    holdings = heads.holdings(Q(variable__orphan=True))
    for head in heads.matching(_ORPHANED):
        yield Hit(
            **heads.place(head),
            severity=Severity.LOW,
            count=head.live,
            message=f"{head.context_name} holds {counted(head.live, 'value')} of {head.name}, "
            "which the tool that wrote them no longer defines.",
            evidence={"cleaning_sql": heads.cleaning(head, holdings)},
        )


RULE = Rule(
    name="orphan-history",
    title="History without a variable",
    consequence="ODI keeps history by name. An old scenario, or a new variable that takes the name, may be "
    "served these values.",
    remedy="Remove them from the repository, and archive them here.",
    find=find,
    watches=lambda: fingerprints.contents(_ORPHANED),
    values=lambda finding: heads.newest(finding, "The newest is {}."),
    fix=fixes.archive,
)
