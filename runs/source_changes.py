"""Creating, connecting and removing sources, which only admins may do."""

from collections.abc import Iterator
from functools import partial

from django.db import transaction
from django.db.models import ProtectedError

from runs import query_releases
from runs.databases.addresses import Address
from runs.frozen import Frozen
from runs.jobs import ALL_JOBS
from runs.language import steps
from runs.language.usage import sql_of
from runs.models import Job, Release, Source, SourceConnection
from runs.sources import connection_columns, own_source, stored_url
from variables import audit, sql
from variables.access import Actor
from variables.errors import Conflict, NotFound, Refused
from variables.models import GLOBAL_ID, Context, Project, Variable
from variables.records import checked_name
from variables.types import storable


def create_source(actor: Actor, project: Project, name: str, *, reason: str = "") -> tuple[Source, bool]:
    """The source, and whether it is new."""
    actor.require_read(project.pk)
    if found := project.sources.filter(name=checked_name(name, "source")).first():
        return found, False
    actor.require_admin(f"create the source {name}")
    with transaction.atomic():
        source, created = project.sources.get_or_create(name=name)
        if created:
            audit.record(actor, "source.create", source.qualified, project=project, reason=reason)
    return source, created


@transaction.atomic
def save_connection(
    actor: Actor,
    project: Project,
    name: str,
    context: Context,
    *,
    url: str = "",
    env: str = "",
    new: bool = False,
    reason: str = "",
) -> bool:
    """Says where a source leads in a context, creating the source if need be. False if nothing changes."""
    actor.require_edit(project.pk)
    wanted = connection_columns(url.strip(), env.strip())
    sql.lock("sources", project.pk)
    source, created = create_source(actor, project, name, reason=reason)
    if new and not created:
        raise Conflict(f"{project.code} already has a source {name}.", field="name")
    old = source.connections.filter(context=context).first()
    if old and (old.env, stored_url(old)) == (env.strip(), url.strip()):
        return False
    actor.require_admin(f"change where the source {name} leads")
    saved, _ = source.connections.update_or_create(context=context, defaults=wanted)
    _record_connection(actor, source, old, saved, reason)
    return True


def could_be_a_guess(actor: Actor, source: Source, context: Context, url: str) -> bool:
    """Whether "unchanged" would confirm a password to someone who may not use the source in that context."""
    if not url.strip() or actor.can_write(source.project_id, context):
        return False
    address = Address.parse(storable(url.strip()))
    return any(address.secrets) and source.connections.filter(context=context, address=str(address)).exists()


@transaction.atomic
def remove_connection(actor: Actor, source: Source, context: Context, reason: str = "") -> None:
    actor.require_admin("remove a source's connection")
    sql.lock("sources", source.project_id)
    old = source.connections.filter(context=context).first()
    if old is None:
        raise NotFound(f"The source {source.name} has no connection in {context.name}.")
    old.delete()
    audit.record(
        actor,
        "source.disconnect",
        source.qualified,
        project=source.project,
        context=context,
        before={"connection": old.outline},
        reason=reason,
    )


@transaction.atomic
def remove_source(actor: Actor, source: Source, reason: str = "") -> None:
    """Refused while anything that can still run names it."""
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


def _record_connection(
    actor: Actor, source: Source, old: SourceConnection | None, new: SourceConnection, reason: str
) -> None:
    """The project's readers learn that it changed. Only admins see a row of no project, so the address goes there."""
    record = partial(audit.record, actor, object=source.qualified, context=new.context, reason=reason)
    moved = old is None or old.address != new.address
    after = {"connection": new.outline}
    if old:
        after["note"] = "Its address changed." if moved else "Its password or options changed."
    record("source.connect", project=source.project, before=old and {"connection": old.outline}, after=after)
    if moved and not new.env:
        record("source.address", before=old and {"address": old.address}, after={"address": new.address})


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
