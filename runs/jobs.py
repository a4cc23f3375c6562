"""Finding, saving and deleting jobs."""

from collections.abc import Mapping
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from runs import consumers, rights, scenarios
from runs.frozen import Frozen
from runs.language import steps
from runs.language.dumping import job_data, job_text
from runs.language.parsing import read_job
from runs.mirrors.adopting import adopt_sessions
from runs.models import UNFINISHED, Job
from runs.scheduling import schedules
from variables import audit, lookup, sql
from variables.access import Actor
from variables.errors import Conflict, Invalid, NotFound, Problem, Refused, nearest, quoted
from variables.models import Project
from variables.records import checked_name
from variables.types import storable

# One lock for all projects, or two authors could each save half of a cycle of calls.
ALL_JOBS = "jobs"


def list_jobs(actor: Actor, project: Project | None = None) -> QuerySet[Job]:
    jobs = Job.objects.filter(actor.readable(), deleted_at=None).select_related("project")
    return (jobs.filter(project=project) if project else jobs).order_by("project__code", "name")


def find_job(actor: Actor, project: Project, name: str) -> Job:
    actor.require_read(project.pk)
    job = project.jobs.filter(name=storable(name), deleted_at=None).first()
    if job is None:
        hint = nearest(name, list_jobs(actor, project).values_list("name", flat=True))
        raise NotFound(f"{project.code} has no job {quoted(name)}.{hint}")
    return job


def qualified_job(actor: Actor, qualified: str) -> Job:
    code, name = lookup.split(qualified, "job")
    return find_job(actor, lookup.project(actor, code), name)


def callers(actor: Actor, job: Job) -> QuerySet[Job]:
    return list_jobs(actor).filter(calls__contains=[job.qualified])


def can_save(actor: Actor, job: Job) -> bool:
    return actor.can_edit(job.project_id) and (actor.is_admin or not _has_command(job.parsed))


def _has_command(job: steps.Job) -> bool:
    return any(isinstance(step, steps.Command) for step in steps.walk(job.steps))


def _require_author(actor: Actor, job: Job, parsed: steps.Job) -> None:
    actor.require_edit(job.project_id)
    if _has_command(parsed):
        actor.require_admin(f"save {job.name}, because a `command` step acts with the worker's rights")


def _checked(actor: Actor, job: Job) -> Frozen:
    frozen = scenarios.current(job, job.parsed)
    rights.require_reach(actor, frozen)
    return frozen


def check_job_text(actor: Actor, project: Project, name: str, text: str) -> steps.Job:
    """Raises what saving would find wrong in the text. It saves nothing and takes no lock."""
    job = project.jobs.filter(name=checked_name(name, "job")).first() or Job(project=project, name=name)
    job.parsed = read_job(storable(text))
    _require_author(actor, job, job.parsed)
    schedules.check_job(actor, job, _checked(actor, job))
    return job.parsed


def save_job_text(
    actor: Actor, project: Project, name: str, text: str, *, if_revision: int | None = None, reason: str = ""
) -> Job:
    actor.require_edit(project.pk)
    save_job(actor, project, name, read_job(storable(text)), text=text, if_revision=if_revision, reason=reason)
    return find_job(actor, project, name)


def save_job(
    actor: Actor,
    project: Project,
    name: str,
    job: steps.Job,
    *,
    text: str | None = None,
    if_revision: int | None = None,
    reason: str = "",
) -> bool:
    """Returns whether anything changed. `if_revision` is the one that the author saw, or 0 for none."""
    with transaction.atomic():
        sql.lock(ALL_JOBS)
        old = project.jobs.filter(name=checked_name(name, "job"), deleted_at=None).first()
        if if_revision not in (None, old.revision if old else 0):
            what = f"{old.changed_by} has saved" if old else "Someone has deleted"
            newer = {"revision": old.revision, "text": old.text} if old else {"revision": 0}
            raise Conflict(f"{what} {project.code}.{name} meanwhile.", **newer)
        return bool(save_jobs(actor, project, {name: job}, texts={name: text} if text else {}, reason=reason))


def save_jobs(
    actor: Actor,
    project: Project,
    jobs: Mapping[str, steps.Job],
    *,
    texts: Mapping[str, str] | None = None,
    reason: str = "",
) -> list[str]:
    """Saves jobs that may call each other, and names those that changed. An error carries `job=`."""
    actor.require_read(project.pk)
    with transaction.atomic():
        sql.lock(ALL_JOBS)
        known = {job.name: job for job in project.jobs.filter(name__in=[checked_name(n, "job") for n in jobs])}
        written = [
            _write(
                actor,
                known.get(name) or Job(project=project, name=name, revision=0),
                parsed,
                (texts or {}).get(name),
                reason,
            )
            for name, parsed in jobs.items()
        ]
        changed = [job for job in written if job]
        for job in changed:
            try:
                frozen = _checked(actor, job)
                schedules.follow_job(actor, job, frozen, reason)
            except Problem as problem:
                if problem.details.get("callee") in {each.qualified for each in changed[changed.index(job) + 1 :]}:
                    continue  # Its own turn names the line.
                problem.details["job"] = job.name
                raise
            _index(job, frozen)
        _index_callers(changed)
        adopt_sessions(changed)
    return [job.name for job in changed]


def delete_job(actor: Actor, job: Job, reason: str = "") -> None:
    """Its runs and scenarios stay. Its schedules and releases go, which takes the right to have made them."""
    actor.require_edit(job.project_id)
    with transaction.atomic():
        sql.lock(ALL_JOBS)
        Job.objects.select_for_update(no_key=True).get(pk=job.pk)  # A release takes only this lock.
        job = find_job(actor, job.project, job.name)
        if caller := Job.objects.filter(calls__contains=[job.qualified], deleted_at=None).first():
            who = caller.qualified if actor.can_read(caller.project_id) else "A job of another project"
            raise Refused(f"{who} calls {job.qualified}, so it cannot be deleted.")
        if run := job.runs.filter(state__in=UNFINISHED).first():
            raise Refused(f"Run {run.pk} of {job.qualified} is {run.state}. Wait for it, or cancel it.")
        for context in {each.context for each in job.releases.all()} | {each.context for each in job.schedules.all()}:
            actor.require_write(job.project_id, context, reason)
        job.releases.all().delete()
        job.schedules.all().delete()
        consumers.forget_job(job)
        Job.objects.filter(pk=job.pk).update(deleted_at=sql.now())
        adopt_sessions([job])
        audit.record(actor, "job.delete", job.qualified, project=job.project, before={"text": job.text}, reason=reason)


def _write(actor: Actor, job: Job, parsed: steps.Job, text: str | None, reason: str) -> Job | None:
    """Returns the job if it is new or has changed."""
    data, existed = job_data(parsed), bool(job.revision and not job.deleted_at)
    if existed and job.data == data and text in (None, job.text):
        return None
    _require_author(actor, job, parsed)
    before = {"text": job.text} if existed else None
    job.text, job.data, job.parsed = text or job_text(parsed), data, parsed
    job.revision, job.changed_at, job.changed_by, job.deleted_at = job.revision + 1, sql.now(), actor.name, None
    job.save()
    audit.record(
        actor, "job.save", job.qualified, project=job.project, before=before, after={"text": job.text}, reason=reason
    )
    return job


def _index(job: Job, frozen: Frozen) -> None:
    Job.objects.filter(pk=job.pk).update(calls=sorted(frozen.job_ids.keys() - {job.qualified}))
    consumers.register_job(job, frozen)


def _index_callers(changed: list[Job]) -> None:
    """What a job uses includes what its callees use."""
    calling = Job.objects.filter(calls__overlap=[job.qualified for job in changed], deleted_at=None)
    for caller in calling.exclude(pk__in=[job.pk for job in changed]).select_related("project"):
        with suppress(Invalid):  # Its next launch says what is wrong.
            _index(caller, scenarios.current(caller))
