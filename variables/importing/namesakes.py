"""Keeps a job from replacing another of the same name, which an earlier import brought."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from variables.formats.records import UsageRecord
from variables.models import Project
from variables.records import ConsumerRecord

Key = tuple[str, str, str | None, str]  # The tool, kind and context, then a name or a mark.


def named_apart(project: Project, usages: list[UsageRecord]) -> Iterator[ConsumerRecord]:
    """A job that is known keeps the name that it has here. A new one whose name is taken gets its place added."""
    marked: set[Key] = set()
    holders: dict[Key, list[str]] = defaultdict(list)
    stored = project.consumers.values_list("tool", "kind", "context__name", "name", "details__known_by")
    for tool, kind, context, name, marks in stored:
        for mark in marks or []:
            marked.add((tool, kind, context, name))
            holders[tool, kind, context, mark].append(name)
    claims = Counter(mark for usage in usages for mark in _marks(usage.consumer))
    for usage in usages:
        job, name = usage.consumer, usage.consumer.name
        if usage.within and (marks := _marks(job)):
            # A mark that several jobs share tells nothing.
            if known := [holders[mark][0] for mark in marks if len(holders[mark]) == claims[mark] == 1]:
                name = known[0]
            else:
                own = {holder for mark in marks for holder in holders[mark]}
                names = _names(name, usage.within, own)
                name = next(n for n in names if n in own or (job.tool, job.kind, job.context, n) not in marked)
        yield replace(job, name=name)


def _names(name: str, within: str, own: set[str]) -> Iterator[str]:
    """What a job could be called, the best first. `own` has the names of the stored jobs that it may be."""
    stem = name.removesuffix(f" ({within})")
    if (placed := f"{stem} ({within})") not in own:
        yield name
    yield placed
    yield from (f"{stem} ({within}, {number})" for number in count(2))


def _marks(job: ConsumerRecord) -> list[Key]:
    return [(job.tool, job.kind, job.context, mark) for mark in job.details.get("known_by", [])]
