from collections.abc import Iterator

from django.db.models import Q

from variables.findings import fingerprints, fixes, heads
from variables.findings.rule import Hit, Rule, Values
from variables.models import Finding, Severity

_REGRESSED = Q(regressed_at__isnull=False, variable__watermark=True, variable__deleted_at=None)


def find() -> Iterator[Hit]:
    for head in heads.matching(_REGRESSED):
        yield Hit(
            **heads.place(head),
            severity=Severity.HIGH,
            message=f"A refresh or an import gave {head.name} a lower mark in {head.context_name}.",
        )


def values(finding: Finding) -> Values:
    head = finding.head
    if head is None or head.regressed_to is None:  # a secret's marks are not kept
        return Values()
    marks = {"higher": head.regressed_from, "lower": head.regressed_to, "lower_at": head.regressed_at}
    return Values(f"It gave {head.regressed_to} after {head.regressed_from}.", marks)


RULE = Rule(
    name="watermark-regressed",
    title="Watermark went back",
    consequence="The table behind it may have been emptied or restored. A mark that is too high skips rows, "
    "and one that is too low loads them twice.",
    remedy="Find out which mark is right. Rewind to the lower one, or repair the table and refresh again.",
    find=find,
    watches=lambda: fingerprints.contents(_REGRESSED),
    values=values,
    fix=lambda finding: fixes.in_context("Rewind", "variable-rewind", finding),
)
