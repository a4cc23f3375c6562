"""Making the job that starts a consumer through a launcher."""

from django.db import transaction

from runs import jobs
from runs.launchers import drafts
from runs.models import Job
from variables import definitions
from variables.access import Actor
from variables.errors import Refused
from variables.models import Consumer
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
    return jobs.find_job(actor, project, name)
