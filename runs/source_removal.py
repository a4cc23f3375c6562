"""Removing a source, which is refused while anything that can still run names it."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import ProtectedError

from runs import query_releases
from runs.frozen import Frozen
from runs.jobs import ALL_JOBS
from runs.language import steps
from runs.language.usage import sql_of
from runs.models import Job, Release, Source
from runs.sources import own_source
from variables import audit, sql
from variables.access import Actor
from variables.errors import Refused
from variables.models import GLOBAL_ID, Context, Project, Variable


@transaction.atomic
def remove_source(actor: Actor, source: Source, reason: str = "") -> None:
    actor.require_admin("remove a source")
    sql.lock(ALL_JOBS)
    sql.lock("sources", source.project_id)
    source = own_source(actor, source.project, source.qualified)
    if user := next(_users(source), None):
        raise Refused(f"{user} uses {source.name}. Change it first.")
    before = {each.context.name: each.outline for each in source.connections.select_related("context")}
    audit.record(actor, "source.delete", source.qualified, project=source.project, before=before, reason=reason)
    try:
        source.delete()
    except ProtectedError:
        raise Refused(f"A mirror reads {source.name}. Remove the mirror first.") from None


def _users(source: Source) -> Iterator[str]:
    served = {source.project.code}
    if source.project_id == GLOBAL_ID:
        served.update(Project.objects.exclude(sources__name=source.name).values_list("code", flat=True))
    for variable in Variable.objects.filter(project__code__in=served, revisions__refresh_source=source.name).distinct():
        if variable.refresh_source == source.name:
            yield f"The refresh query of {variable.qualified}"
        for context in Context.objects.filter(protected=True):
            if (query := query_releases.released_query(variable, context)) and query.refresh_source == source.name:
                yield f"The query of {variable.qualified} that {context.name} runs"
    for job in Job.objects.filter(project__code__in=served, deleted_at=None):
        if any(source.name in _named_by(step) for step in steps.walk(job.parsed.steps)):
            yield f"The job {job.qualified}"
    for release in Release.objects.select_related("scenario"):
        if any(code in served and name == source.name for code, name in Frozen.of(release.scenario).sources):
            yield f"The scenario of {release.job.qualified} that {release.context.name} runs"


def _named_by(step: steps.Step) -> list[str]:
    return [source for _, _, source in sql_of(step)] + ([step.target] if isinstance(step, steps.Copy) else [])
