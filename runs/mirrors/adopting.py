"""Giving mirrored sessions to the job that launches their scenario."""

from runs.launchers.links import odi_jobs, odi_scenario
from runs.mirrors import days
from runs.models import Job, Kind, Run
from variables.models import Context


def adopt_sessions(changed: list[Job]) -> None:
    """After jobs were saved or deleted, for the sessions that are mirrored already. A pass links the later ones."""
    wanted = {odi_scenario(job, job.parsed) for job in changed} - {None}
    for (project, name, version), jobs in odi_jobs().items() if wanted else ():
        if (project, name, version) in wanted:
            sessions = Run.objects.filter(kind=Kind.MIRRORED, project=project)
            sessions.filter(details__scenario=name, details__version=version).exclude(job=jobs[0]).update(job=jobs[0])
            for job in set(jobs).intersection(changed):
                days.record(job, Context.objects.all())
