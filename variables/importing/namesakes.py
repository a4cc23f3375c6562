"""Keeps a job, or its variable, from replacing another of the same name, which an earlier import brought."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from variables.formats.records import UsageRecord
from variables.importing.plans import Item, Plan
from variables.importing.subjects import Subject
from variables.models import Project, Use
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


def spare_talend_variables(subjects: list[Subject], usages: list[UsageRecord], prefer: str, plan: Plan) -> None:
    """Each Talend job has its own variables, and here a name is one. It stays with the job that declared it first."""
    jobs = {usage.place.file: usage.consumer.name for usage in usages if usage.consumer.tool == "talend"}
    for subject, holder, own in _held(subjects):
        # Files that come together are compared with each other.
        if holder in jobs.values():
            continue
        files = {record.place.file for record in subject.stated + subject.implied}
        files -= {file for file in files if prefer and prefer in file}
        # A group may change what the holder takes from a group.
        foreign = {file for file in files if file in jobs or (own and file.endswith(".item"))}
        theirs = replace(subject, values=[pair for pair in subject.values if pair[1].place.file in foreign])
        if not theirs.holds(subject.current):
            why = f"The Talend job {holder} declared it first, and keeps its values. Prefer this file to take its own."
            plan.add(Item("skip", "value", subject.qualified, detail=why, place=str(theirs.values[0][1].place)))
        subject.values = [pair for pair in subject.values if pair[1].place.file not in foreign]
        subject.stated = [record for record in subject.stated if record.place.file not in foreign]
        subject.implied = [record for record in subject.implied if record.place.file not in foreign]


def _held(subjects: list[Subject]) -> Iterator[tuple[Subject, str, bool]]:
    """With the first job to declare each, and whether it is that job's own rather than a group's."""
    stored = {each.variable_id: each for each in subjects if each.existing and (each.stated or each.implied)}
    uses = Use.objects.filter(variable_id__in=list(stored), consumer__tool="talend", parameter=True)
    declaring: dict[int, dict[str, bool]] = defaultdict(dict)
    rows = uses.order_by("consumer_id").values_list("variable_id", "consumer__name", "consumer__details__built_in")
    for id, job, built_in in rows:
        # A job keeps its place, and its latest version speaks for it.
        declaring[id][job] = stored[id].name in (built_in or ())
    for id, holders in declaring.items():
        yield stored[id], *next(iter(holders.items()))
