"""Adding or removing a schedule in a job's text, while its other lines stay, and comments on lines of their own."""

from contextlib import suppress
from dataclasses import replace

from runs import jobs
from runs.language import steps
from runs.language.dumping import job_data, job_text
from runs.language.nodes import dump
from runs.language.parsing import read_job
from runs.models import Job, Schedule
from runs.scheduling.schedules import is_written_as
from variables.access import Actor
from variables.errors import Invalid, Refused


def add_schedule(actor: Actor, job: Job, schedule: steps.Schedule, reason: str = "") -> None:
    if any(is_written_as(each, schedule) for each in job.schedules.select_related("context")):
        raise Invalid(f"{job.qualified} has this schedule already.")
    _save(actor, job, (*job.parsed.schedules, schedule), reason)


def drop_schedule(actor: Actor, job: Job, schedule: Schedule, reason: str = "") -> None:
    kept = list(job.parsed.schedules)
    written = [each for each in kept if is_written_as(schedule, each)]
    if not written:
        raise Refused(f"The text of {job.qualified} no longer has this schedule.")
    kept.remove(written[0])
    _save(actor, job, tuple(kept), reason)


def _save(actor: Actor, job: Job, schedules: tuple[steps.Schedule, ...], reason: str) -> None:
    text = with_schedules(job.text, schedules)
    jobs.save_job_text(actor, job.project, job.name, text, if_revision=job.revision, reason=reason)


def with_schedules(text: str, schedules: tuple[steps.Schedule, ...]) -> str:
    """A text whose layout defeats the splice, such as a job on one line, is written afresh."""
    old = read_job(text)
    wanted = replace(old, schedules=schedules)
    lines = text.splitlines(keepends=True)
    start = old.lines.get("schedules", old.lines["steps"]) - 1
    end = start
    if "schedules" in old.lines:
        end = min((line - 1 for line in old.lines.values() if line - 1 > start), default=len(lines))
    comments = [line for line in lines[start:end] if line.lstrip().startswith("#") or not line.strip()]
    block = dump({"schedules": job_data(wanted)["schedules"]}) if schedules else ""
    spliced = "".join([*lines[:start], block, *comments, *lines[end:]])
    with suppress(Invalid):
        if read_job(spliced) == wanted:
            return spliced
    return job_text(wanted)
