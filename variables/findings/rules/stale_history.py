from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q, Subquery

from variables.findings import fingerprints, fixes, heads
from variables.findings.rule import Hit, Rule
from variables.findings.rules.outdated_scenario import still_storing
from variables.findings.uses import ConsumerNames, as_evidence, current_uses, usages
from variables.models import Context, Entry, Head, Holding, Severity
from variables.models.entries import NEWEST_FIRST
from variables.records import OURS
from variables.wording import counted, listed

# Archiving here does not clean a mirrored repository, which goes on serving what it holds.
_IN_ODI = Exists(Holding.objects.filter(variable=OuterRef("variable"), context=OuterRef("context")))
_STALE = heads.NON_PERSISTENT & (Q(live__gt=0) | Q(_IN_ODI))
_UNASSIGNED = Q(reads_first=True) | Q(reads=True, assigns=False)


def find() -> Iterator[Hit]:
    stale, holdings = heads.matching(_STALE), heads.holdings(heads.NON_PERSISTENT)
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for head in stale:
        in_odi = sum(holding.rows for holding in holdings[head.variable_id, head.context_id])
        counts[head.variable_id][head.context_name] = max(head.live, in_odi)
    contexts = list(Context.objects.values_list("name", flat=True))
    known: dict[int, set[str]] = defaultdict(set)
    for head in heads.matching(heads.NON_PERSISTENT):
        known[head.variable_id].add(head.context_name)
    unassigned = current_uses().filter(heads.NON_PERSISTENT, _UNASSIGNED, consumer__superseded=False)
    unassigned = unassigned.exclude(consumer__tool=OURS)  # Our own jobs never read leftover history.
    reading, outdated, archived = ConsumerNames(usages(unassigned)), still_storing(), _newest_archived()
    for head in stale:
        held = counts[head.variable_id]
        # Contexts that once held it say more than those that the project may never have used.
        clean = sorted(known[head.variable_id] - held.keys()) or [name for name in contexts if name not in held]
        readers = reading.of(head.variable_id, head.context_id, head.project_id)
        yield Hit(
            **heads.place(head),
            entry_id=archived.get(head.id),
            severity=Severity.HIGH if clean or readers.public else Severity.MEDIUM,
            count=held[head.context_name],
            message=_message(head, held[head.context_name], clean, readers.public),
            evidence={
                "contexts": [{"context": name, "count": count} for name, count in sorted(held.items())],
                "clean": clean,
                **as_evidence(
                    readers=readers, outdated=outdated.of(head.variable_id, head.context_id, head.project_id)
                ),
                "cleaning_sql": heads.cleaning(head, holdings),
            },
        )


def _newest_archived() -> dict[int, int]:
    entries = Entry.objects.filter(variable=OuterRef("variable"), context=OuterRef("context"))
    newest = Subquery(entries.order_by(*NEWEST_FIRST).values("pk")[:1])
    return dict(Head.objects.filter(_STALE, live=0).values_list("pk", newest))


def _message(head: Any, count: int, clean: list[str], readers: list[str]) -> str:
    sentences = [f"{head.name} is non-persistent, but {head.context_name} still holds {counted(count, 'value')}."]
    if not head.live:
        sentences.append("They are archived here, which does not clean ODI.")
    if clean:
        sentences.append(f"There are none in {listed(clean)}.")
    if readers:
        sentences.append(f"It is read without being assigned by {listed(readers)}.")
    return " ".join(sentences)


RULE = Rule(
    name="stale-history",
    title="Stale history",
    consequence="Where ODI runs the jobs, it may go on serving leftover values to one that does not refresh the "
    "variable. Such a job fails where the history was cleaned, and passes with an old value where it was not.",
    remedy="Make each reader refresh or set the variable, then archive the leftover values. "
    "Where ODI runs the jobs, delete its rows too.",
    find=find,
    watches=lambda: fingerprints.contents(heads.NON_PERSISTENT),
    values=lambda finding: heads.newest(finding, "The newest value left is {}."),
    fix=fixes.archive,
)
