"""What a protected context runs: the scenario, or the refresh query, that an operator released to it."""

from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import Q

from runs import catalogs, consumers, rights, scenarios
from runs.frozen import Frozen
from runs.language.names import Catalog, Names
from runs.models import Job, QueryRelease, Release, Scenario
from variables import approvals, audit, lookup, sql
from variables.access import Actor
from variables.errors import Conflict, Invalid, NotFound, Refused, nearest, quoted
from variables.models import Context, Project, Revision, Variable
from variables.revisions import Change
from variables.types import storable


def released(job: Job, context: Context) -> Release | None:
    return job.releases.filter(context=context).select_related("scenario").first()


def sides(old: Release | None, new: Frozen) -> str:
    """Stands for the two sides of the difference that an operator reads."""
    return f"{old and old.scenario_id} {new.digest}"


def release(
    actor: Actor, job: Job, context: Context, *, number: int | None = None, reason: str = "", seen: str | None = None
) -> Release:
    """Releases today's text, or the earlier scenario `number`. `seen` is the `sides` that a form showed."""
    actor.require_write(job.project_id, context, reason)
    _require_protected(context)
    frozen = Frozen.of(scenarios.find_scenario(actor, job, number)) if number else scenarios.current(job)
    return _request(actor, job, context, released(job, context), frozen, "job.release", reason, seen)


def regenerate(actor: Actor, job: Job, context: Context, reason: str = "", *, seen: str | None = None) -> Release:
    """Brings the released scenario's definitions up to date, and keeps its steps and queries."""
    actor.require_write(job.project_id, context, reason)
    old = released(job, context)
    if old is None:
        raise Refused(f"{job.qualified} has not been released to {context.name}.", offer="release")
    frozen = scenarios.regenerated(Frozen.of(old.scenario))
    return _request(actor, job, context, old, frozen, "job.regenerate", reason, seen)


def outdated_releases(actor: Actor, variable: Variable) -> list[Release]:
    """The releases that use the variable and refuse to start until they are regenerated."""
    using = Release.objects.filter(
        actor.readable("job__project_id"),
        actor.visible(),
        scenario__content__variables__contains=[{"id": variable.pk}],
    )
    found = using.select_related("job__project", "context", "scenario").order_by("pk")
    return [each for each in found if scenarios.outdated(Frozen.of(each.scenario))]


def _request(
    actor: Actor,
    job: Job,
    context: Context,
    old: Release | None,
    frozen: Frozen,
    action: str,
    reason: str,
    seen: str | None,
) -> Release:
    rights.require_run(actor, job.project_id, frozen, context, reason)
    if seen not in (None, sides(old, frozen)):
        raise Conflict("The job or its release has changed meanwhile. Read the difference again.")
    if why := scenarios.outdated(frozen):
        raise Refused(f"That scenario is outdated. {' '.join(why)}")
    scenario = scenarios.keep(actor, job, frozen)
    if old and old.scenario_id == scenario.pk:
        return old
    arguments = {"scenario": scenario.pk, "replaces": old and old.scenario_id, "action": action}
    changes = [{"object": job.qualified, "before": old and Frozen.of(old.scenario).text, "after": frozen.text}]
    approvals.gate(
        actor,
        context,
        kind="release",
        project=job.project,
        object=job.qualified,
        changes=changes,
        arguments=arguments,
        reason=reason,
    )
    return release_approved(actor, context, arguments, reason)


def release_approved(actor: Actor, context: Context, arguments: dict[str, Any], reason: str) -> Release:
    scenario = Scenario.objects.get(pk=arguments["scenario"])
    with transaction.atomic():
        job = Job.objects.select_for_update(no_key=True).get(scenarios=scenario)
        rights.require_run(actor, job.project_id, Frozen.of(scenario), context, reason)
        old = released(job, context)
        if job.deleted_at or (old and old.scenario_id) != arguments["replaces"]:
            raise Conflict(f"What {context.name} runs for {job.qualified} has changed meanwhile.")
        fields = {"scenario": scenario, "at": sql.now(), "actor": actor.name, "reason": audit.explained(actor, reason)}
        new, _ = Release.objects.update_or_create(job=job, context=context, defaults=fields)
        consumers.register_release(new)
        audit.record(
            actor,
            arguments["action"],
            job.qualified,
            project=job.project,
            context=context,
            before=old and {"scenario": old.scenario.number},
            after={"scenario": scenario.number},
            reason=reason,
        )
    return new


def released_query(variable: Variable, context: Context) -> Revision | None:
    """The revision whose query an operator last saved, or released to this context."""
    saved = Q(query_released=True)
    if since := approvals.asked_since(context):
        saved &= Q(at__lt=since)  # Saving a query would otherwise be a way round the second operator.
    chosen = QueryRelease.objects.filter(variable=variable, context=context).values("revision")
    return variable.revisions.filter(saved | Q(number__in=chosen)).order_by("number").last()


def altered_queries(project: Project, new: list[Change], contexts: list[Context]) -> Iterator[tuple[Change, str]]:
    """Each new variable that a query released to one of the contexts names, with the variable whose query it is.

    `#NAME` in a query is plain text only until there is such a variable.
    """
    coming = {f"{project.code}.{each.name}": each for each in new}
    catalog = Catalog(catalogs.live_definitions({key: each.after for key, each in coming.items()}))
    owners = Variable.objects.all() if project.is_global else project.variables.all()
    written = Revision.objects.filter(variable__in=owners, refresh_sql__regex="[#:%$]")
    queries = written.values_list("variable", "variable__project__code", "refresh_sql").distinct()
    for id, code, query in queries:
        if len(new) < 100 and not any(each.name in query for each in new):
            continue  # Looking for a few names is far quicker than reading the SQL.
        if named := [use.name for use in consumers.query_uses(query, Names(catalog, code)) if use.name in coming]:
            owner = owners.get(pk=id)
            if any((held := released_query(owner, each)) and held.refresh_sql == query for each in contexts):
                yield from ((coming[key], owner.qualified) for key in named)


def release_query(actor: Actor, variable: Variable, context: Context, reason: str = "") -> None:
    actor.require_write(variable.project_id, context, reason)
    _require_protected(context)
    if not variable.refresh_sql:
        raise Invalid(f"{variable.qualified} has no refresh query.")
    scenarios.of_refresh(variable, variable)
    before, after = query_text(released_query(variable, context)), query_text(variable)
    if before == after:
        return
    arguments = {"variable": variable.pk, "revision": variable.revision}
    approvals.gate(
        actor,
        context,
        kind="query",
        project=variable.project,
        object=variable.qualified,
        changes=[{"object": variable.qualified, "before": before, "after": after}],
        arguments=arguments,
        reason=reason,
    )
    query_approved(actor, context, arguments, reason)


@transaction.atomic
def query_approved(actor: Actor, context: Context, arguments: dict[str, Any], reason: str) -> None:
    variable = Variable.objects.filter(pk=arguments["variable"], revision=arguments["revision"]).first()
    if variable is None:
        raise Conflict("The variable has changed meanwhile.")
    actor.require_write(variable.project_id, context, reason)
    before = query_text(released_query(variable, context))
    QueryRelease.objects.update_or_create(variable=variable, context=context, defaults={"revision": variable.revision})
    audit.record(
        actor,
        "query.release",
        variable.qualified,
        variable=variable,
        context=context,
        before=before and {"query": before},
        after={"query": query_text(variable)},
        reason=reason,
    )


def releasable(actor: Actor, qualified: str) -> Job | Variable:
    """The job with this name, or else the variable."""
    code, name = lookup.split(storable(qualified), "job")
    project = lookup.project(actor, code)
    jobs, variables = project.jobs.filter(deleted_at=None), project.variables.exclude(refresh_sql="")
    found = jobs.filter(name=name).first() or project.variables.filter(name=name).first()
    if found is None:
        hint = nearest(name, [*jobs.values_list("name", flat=True), *variables.values_list("name", flat=True)])
        raise NotFound(f"{code} has no job or variable {quoted(name)}.{hint}")
    return found


def query_text(holder: Variable | Revision | None) -> str | None:
    """All that a release of the query covers, as text that can be compared."""
    if holder is None:
        return None
    return f"-- source: {holder.refresh_source}, on_empty: {holder.on_empty}\n{holder.refresh_sql}"


def _require_protected(context: Context) -> None:
    if not context.protected:
        raise Refused(f"{context.name} is not protected, so it always runs today's text and needs no release.")
