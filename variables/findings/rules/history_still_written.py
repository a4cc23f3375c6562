from collections.abc import Iterator

from django.db.models import Q
from django.db.models.functions import Coalesce

from variables import sql
from variables.findings import fingerprints, fixes, heads
from variables.findings.rule import Hit, Rule
from variables.findings.rules.outdated_scenario import still_storing
from variables.findings.uses import as_evidence
from variables.models import Severity
from variables.wording import counted, listed

# A variable that arrived non-persistent has no known switch, but was switched no later than its arrival.
_LATE = heads.NON_PERSISTENT & Q(at__gt=Coalesce("variable__switched_at", "variable__created_at"))

# Reads only the index entries after the switch, and only of the heads that are known to have some.
_COUNTS = """
SELECT h.id, late.count
FROM variables_head h
JOIN variables_variable v ON v.id = h.variable_id
CROSS JOIN LATERAL (
    SELECT coalesce(range_agg(a.versions), '{}') AS versions FROM variables_archive a
    WHERE a.variable_id = h.variable_id AND a.context_id = h.context_id AND a.undone_at IS NULL
) archived
CROSS JOIN LATERAL (
    SELECT count(*) FROM variables_entry e
    WHERE e.variable_id = h.variable_id AND e.context_id = h.context_id
      AND e.at > coalesce(v.switched_at, v.created_at) AND NOT archived.versions @> e.version
) late
WHERE h.id = ANY(%s::bigint[])
"""


def find() -> Iterator[Hit]:
    late, outdated = heads.matching(_LATE), still_storing()
    counts = dict(sql.rows(_COUNTS, [[head.id for head in late]]))
    for head in late:
        writers = outdated.of(head.variable_id, head.context_id, head.project_id)
        count = counts.get(head.id, 0)
        blame = (
            f"It is still stored by {listed(writers.public)}, built before the switch."
            if writers.public
            else "No known consumer stores it, so import the scenarios that run there."
        )
        yield Hit(
            **heads.place(head),
            severity=Severity.HIGH,
            count=count,
            message=f"{head.context_name} got {counted(count, 'new value')} of {head.name} "
            f"after it became non-persistent. {blame}",
            evidence=as_evidence(outdated=writers),
        )


RULE = Rule(
    name="history-still-written",
    title="History still written",
    consequence="A scenario keeps the persistence that it was generated with. Until it is regenerated it "
    "writes history again, however often that is cleaned.",
    remedy="Regenerate the outdated scenarios first, then archive what they wrote.",
    find=find,
    watches=lambda: fingerprints.contents(_LATE),
    values=lambda finding: heads.newest(finding, "The newest is {}."),
    fix=fixes.archive,
)
