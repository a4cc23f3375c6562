"""The jobs that start consumers through a launcher."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from django.db import transaction
from django.db.models import QuerySet

from runs import jobs
from runs.launchers import drafts
from runs.launchers.commands import PREFIX
from runs.launchers.tools import TOOLS
from runs.mirrors import days
from runs.models import Job, Kind, Run
from variables import definitions
from variables.access import Actor
from variables.errors import Refused
from variables.models import Consumer, Project
from variables.records import Persistence
from variables.types import Type, storable


@transaction.atomic
def make_runnable(
    actor: Actor, consumer: Consumer, choices: drafts.Choices, *, name: str = "", reason: str = ""
) -> Job:
    actor.require_admin("make a job runnable, because it then holds a command")
    project, name = consumer.project, name.strip() or drafts.default_name(consumer)
    job, new_day = drafts.draft(consumer, choices)
    if project.jobs.filter(name=storable(name), deleted_at=None).exists():
        raise Refused(f"{project.code} already has a job {name}. Edit it, or choose another name.", field="name")
    if new_day and not project.variables.filter(name=new_day).exists():
        about = "The day that a launch or a backfill passes on to a job in another tool."
        fields = {"type": Type.DATE, "persistence": Persistence.NON_PERSISTENT, "description": about}
        definitions.define(actor, project, {new_day: fields}, reason=reason)
    jobs.save_job(actor, project, name, job, if_revision=0, reason=reason)
    saved = jobs.find_job(actor, project, name)
    if consumer.tool == "odi":
        sessions = Run.objects.filter(kind=Kind.MIRRORED, project=project, details__scenario=consumer.name)
        sessions = sessions.filter(details__version=consumer.version)
        sessions.update(job=saved)
        days.record(saved, list(sessions.values_list("pk", flat=True)))
    return saved


def _launching(candidates: QuerySet[Job]) -> Iterator[tuple[Job, list[str]]]:
    """The link is in the job's text, so it survives an export of the project and an edit by hand."""
    found = candidates.filter(deleted_at=None, data__steps__0__command__0__startswith=PREFIX)
    for job in found.select_related("project").order_by("-pk"):
        yield job, [*job.data["steps"][0]["command"], "", ""]


def odi_jobs() -> dict[tuple[int, str, str], Job]:
    """By project id, scenario and version."""
    found = _launching(Job.objects.all())
    return {(job.project_id, words[1], words[2]): job for job, words in found if words[0] == f"{PREFIX}odi"}


def jobs_of(project: Project, consumers: Iterable[Consumer]) -> dict[int, Job]:
    """The job that launches each consumer, by the consumer's id."""
    by_target = defaultdict(list)
    for job, words in _launching(project.jobs.all()):
        by_target[words[0], PurePosixPath(words[1]).name, words[2] if words[0] == f"{PREFIX}odi" else ""].append(job)
    shared = drafts.shared_files(project) if by_target else ()
    found = {}
    for each in filter(drafts.is_launchable, consumers):
        target, version = drafts.default_target(each), each.version if TOOLS[each.tool].versioned else ""
        for job in by_target[PREFIX + each.tool, target, version]:
            if target not in shared or job.data.get("description") == drafts.description(each):
                found[each.pk] = job
    return found
