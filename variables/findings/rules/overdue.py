from collections.abc import Iterator

from django.db.models import DateTimeField, F, Q, Value
from django.utils import timezone

from variables.findings import fingerprints, fixes, heads
from variables.findings.rule import Fix, Hit, Rule, Values
from variables.models import Finding, Severity
from variables.records import Persistence
from variables.types import format_duration


def _overdue() -> Q:
    limit = Value(timezone.now(), DateTimeField()) - F("variable__max_age")
    stored = [Persistence.HISTORIZE, Persistence.LAST_VALUE]
    return Q(at__lt=limit, variable__persistence__in=stored, variable__deleted_at=None)


def find() -> Iterator[Hit]:
    for head in heads.matching(_overdue(), "variable__max_age", "context__protected"):
        max_age = format_duration(head.variable__max_age)
        yield Hit(
            **heads.place(head),
            severity=Severity.HIGH if head.context__protected else Severity.MEDIUM,
            message=f"{head.name} has not moved in {head.context_name} for more than {max_age}.",
            evidence={"max_age": max_age},
        )


def values(finding: Finding) -> Values:
    newest = heads.newest(finding, "It stands at {}.")
    return Values(newest.sentence, {**newest.evidence, "checked_at": finding.head and finding.head.checked_at})


def fix(finding: Finding) -> Fix:
    # Refreshing a watermark by hand could skip rows, so the way leads to the job that should move it.
    return Fix(
        "See what moves it", "variable", fixes.may_read, fixes.address(finding), {"context": str(finding.context)}
    )


RULE = Rule(
    name="overdue",
    title="Overdue",
    consequence="The job that moves it has stopped, keeps failing or finds nothing new, so the data behind it "
    "is getting old.",
    remedy="Run or repair the job that assigns it. If the pause is normal, raise its max_age.",
    find=find,
    watches=lambda: fingerprints.membership(_overdue()),
    values=values,
    fix=fix,
)
