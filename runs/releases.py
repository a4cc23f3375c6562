"""The scenario of a job that a protected context runs, which an operator released to it."""

from typing import Any

from django.db import transaction

from runs import consumers, rights, scenarios
from runs.frozen import Frozen
from runs.mirrors import days
from runs.models import Job, Release, Scenario
from variables import approvals, audit, lookup, sql
from variables.access import Actor
from variables.errors import AwaitingApproval, Conflict, NotFound, Problem, Refused, nearest, quoted
from variables.models import Context, Variable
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
    require_protected(context)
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


def regenerate_each(actor: Actor, outdated: list[Release], reason: str) -> tuple[int, int, list[str]]:
    """How many are done and how many wait for approval, and why the others were refused. One does not stop the next."""
    for each in outdated:
        actor.require_write(each.job.project_id, each.context, reason)
    done, waiting, refusals = 0, 0, []
    for each in outdated:
        try:
            regenerate(actor, each.job, each.context, reason=reason)
            done += 1
        except AwaitingApproval:
            waiting += 1
        except Problem as problem:
            refusals.append(f"{each.job.qualified} in {each.context.name} is not regenerated. {problem.message}")
    return done, waiting, refusals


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
        days.record(job, [context])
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


def require_protected(context: Context) -> None:
    if not context.protected:
        raise Refused(f"{context.name} is not protected, so it always runs today's text and needs no release.")
