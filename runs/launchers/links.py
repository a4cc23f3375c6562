"""Which job starts which consumer, and so which job an ODI session belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from django.db.models import QuerySet

from runs.frozen import Frozen
from runs.language import steps
from runs.launchers import drafts
from runs.launchers.commands import ODI, PREFIX
from runs.launchers.tools import TOOLS
from runs.models import Job, Release
from variables.models import Consumer, Project


def _launching(candidates: QuerySet[Job]) -> Iterator[tuple[Job, list[str]]]:
    """The link is in the job's text, so it survives an export of the project and an edit by hand."""
    found = candidates.filter(deleted_at=None, data__steps__0__command__0__startswith=PREFIX)
    for job in found.select_related("project").order_by("-pk"):
        yield job, [*job.data["steps"][0]["command"], "", ""]


def odi_jobs() -> dict[tuple[int, str, str], list[Job]]:
    """By project id, scenario and version. Its sessions belong to the first, which is the oldest."""
    found = defaultdict[tuple[int, str, str], list[Job]](list)
    for job, words in _launching(Job.objects.all()):
        if words[0] == ODI:
            found[job.project_id, words[1], words[2]].insert(0, job)
    # A protected context may launch another version than the job's text now names.
    for release in Release.objects.filter(scenario__content__icontains=ODI).select_related("scenario", "job__project"):
        frozen, job = Frozen.of(release.scenario), release.job
        if (key := odi_scenario(job, frozen.jobs[frozen.root])) and job not in found[key]:
            found[key].append(job)
    return dict(found)


def odi_scenario(job: Job, parsed: steps.Job) -> tuple[int, str, str] | None:
    """The project id, scenario and version that this text of the job launches."""
    match parsed.steps:
        case [steps.Command(arguments=[tool, name, version, *_]), *_] if tool == ODI:
            return job.project_id, name, version
    return None


def jobs_of(project: Project, consumers: Iterable[Consumer]) -> dict[int, Job]:
    """The job that launches each consumer, by the consumer's id."""
    by_target = defaultdict(list)
    for job, words in _launching(project.jobs.all()):
        by_target[words[0], PurePosixPath(words[1]).name, words[2] if words[0] == ODI else ""].append(job)
    shared = drafts.shared_files(project) if by_target else ()
    found = {}
    for each in filter(drafts.is_launchable, consumers):
        target, version = drafts.default_target(each), each.version if TOOLS[each.tool].versioned else ""
        for job in by_target[PREFIX + each.tool, target, version]:
            if target not in shared or job.data.get("description") == drafts.description(each):
                found[each.pk] = job
    return found
