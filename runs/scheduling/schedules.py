"""Setting up schedules. A job's are part of its text; a variable's refresh has one for each context."""

from collections.abc import Iterator
from datetime import tzinfo
from operator import attrgetter
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from runs import rights
from runs.frozen import Frozen
from runs.language import steps
from runs.language.nodes import located
from runs.models import Job, Release, Schedule
from runs.parameters import scheduled_parameters
from runs.scheduling import ticks
from variables import audit, lookup, sql
from variables.access import Actor
from variables.errors import Invalid, NotFound, Refused
from variables.models import Context, Project, Variable


def list_schedules(
    actor: Actor,
    *,
    project: Project | None = None,
    context: Context | None = None,
    job: Job | None = None,
    variable: Variable | None = None,
) -> QuerySet[Schedule]:
    readable = actor.readable("job__project_id") | actor.readable("variable__project_id")
    found = Schedule.objects.filter(readable, actor.visible(), variable__deleted_at=None)
    if project:
        found = found.filter(Q(job__project=project) | Q(variable__project=project))
    if context:
        found = found.filter(context=context)
    if job or variable:
        found = found.filter(job=job, variable=variable)
    return found.select_related("job__project", "variable__project", "context")


def find_schedule(actor: Actor, id: int) -> Schedule:
    schedule = list_schedules(actor).filter(pk=id).first()
    if schedule is None:
        raise NotFound(f"There is no schedule {id}.")
    return schedule


def unreleased(project: Project) -> Iterator[Schedule]:
    """Those of its jobs in protected contexts with no release, or one that does not take what they pass."""
    guarded = Schedule.objects.filter(job__project=project, context__protected=True).select_related("job", "context")
    releases = Release.objects.filter(job__in=guarded.values("job")).select_related("scenario")
    released = {(each.job_id, each.context_id): each.scenario for each in releases}
    for each in guarded:
        scenario = released.get((each.target.pk, each.context_id))
        if scenario is None or not _fits(each, Frozen.of(scenario)):
            yield each


def _fits(schedule: Schedule, frozen: Frozen) -> bool:
    try:
        scheduled_parameters(frozen, schedule.parameters, None)
    except Invalid:
        return False
    return schedule.day_offset is None or frozen.day is not None


def follow_job(actor: Actor, job: Job, frozen: Frozen, reason: str) -> None:
    """Makes the job's schedules those of its text. One that stays as it is needs no rights, and keeps its state."""
    held = list(job.schedules.select_related("context").select_for_update(no_key=True, of=["self"]))
    _replace(actor, *_changes(actor, job, frozen, held, reason), reason)


def check_job(actor: Actor, job: Job, frozen: Frozen) -> None:
    """Raises what `follow_job` would for the schedules in its text. The job need not be saved yet."""
    held = list(Schedule.objects.filter(job=job.pk or 0).select_related("context"))
    for obsolete in _changes(actor, job, frozen, held, None)[0]:
        actor.require_write(job.project_id, obsolete.context, None)


def _changes(
    actor: Actor, job: Job, frozen: Frozen, held: list[Schedule], reason: str | None
) -> tuple[list[Schedule], list[Schedule]]:
    obsolete, added, seen = held.copy(), [], list[Schedule]()
    for written in job.parsed.schedules:
        try:
            wanted = _from_text(actor, job, frozen, written)
            if any(_alike(each, wanted) for each in seen):
                raise Invalid(f"{job.qualified} has this schedule already, and would run twice at each tick.")
            seen.append(wanted)
            same = next((each for each in obsolete if is_written_as(each, written)), None)
            if same:
                obsolete.remove(same)
            else:
                rights.require_run(actor, job.project_id, frozen, wanted.context, reason)
                added.append(wanted)
        except (Invalid, NotFound) as problem:
            raise located(Invalid(problem.message, **problem.details), written.line) from None
    _pass_on_pauses(obsolete, added)
    return obsolete, added


def is_written_as(schedule: Schedule, written: steps.Schedule) -> bool:
    held = schedule.context.name, schedule.cron.split(), schedule.day_offset, schedule.parameters
    return held == (written.context, written.cron.split(), written.day_offset, dict(written.values))


def _alike(one: Schedule, other: Schedule) -> bool:
    terms = attrgetter("context_id", "day_offset", "parameters")
    return terms(one) == terms(other) and ticks.alike(one.cron, other.cron)


def _from_text(actor: Actor, job: Job, frozen: Frozen, written: steps.Schedule) -> Schedule:
    names = frozen.job(frozen.root).names
    for name, _ in written.values:
        if names.is_secret(names.key(name)):
            raise Invalid(f"{name} is secret, and a job's text is not. Store its value in the context.")
    return Schedule(
        job=job,
        context=lookup.context(actor, written.context),
        cron=ticks.checked_cron(written.cron),
        day_offset=written.day_offset,
        parameters=dict(written.values),
    )


@transaction.atomic
def schedule_refresh(actor: Actor, variable: Variable, context: Context, cron: str, reason: str = "") -> Schedule:
    actor.require_write(variable.project_id, context, reason)
    if not variable.refresh_sql:
        raise Invalid(f"{variable.qualified} has no refresh query.")
    wanted = Schedule(variable=variable, context=context, cron=ticks.checked_cron(cron))
    sql.lock("schedules", context.pk)
    old = list(variable.schedules.select_for_update(no_key=True).filter(context=context))
    if old and old[0].cron == wanted.cron:
        return old[0]
    _pass_on_pauses(old, [wanted])
    _replace(actor, old, [wanted], reason)
    return wanted


@transaction.atomic
def remove_schedule(actor: Actor, schedule: Schedule, reason: str = "") -> None:
    actor.require_write(schedule.target.project_id, schedule.context, reason)
    if schedule.job:
        raise Refused(f"This schedule is part of the text of {schedule.job.qualified}. Remove it there, or pause it.")
    _remove(actor, _locked(schedule), reason)


@transaction.atomic
def pause(actor: Actor, schedule: Schedule, paused: bool, reason: str = "") -> Schedule:
    """Ticks that pass during a pause are not made up for."""
    actor.require_write(schedule.target.project_id, schedule.context, reason)
    schedule = _locked(schedule)
    if paused != schedule.paused:
        _set_paused(schedule, paused)
        schedule.save(update_fields=["paused", "next_at"])
        _record(actor, "schedule.pause" if paused else "schedule.continue", schedule, reason, "after")
    return schedule


def follow_zone(context: Context, old: tzinfo, **_: object) -> None:
    """Follows `projects.zone_changed`, so that no day is left out and none fires twice."""
    for schedule in Schedule.objects.select_for_update(no_key=True).filter(context=context, next_at__isnull=False):
        assert schedule.next_at is not None
        due = ticks.moved_tick(schedule.cron, old, context.zone, schedule.next_at, sql.now())
        if due and due == schedule.fired_at:  # an instant has one run
            due = ticks.next_tick(schedule.cron, context.zone, due)
        schedule.next_at = due
        schedule.save(update_fields=["next_at"])


def _locked(schedule: Schedule) -> Schedule:
    if found := Schedule.objects.select_for_update(no_key=True).filter(pk=schedule.pk).first():
        return found
    raise NotFound("The schedule has been removed meanwhile.")


def _replace(actor: Actor, old: list[Schedule], new: list[Schedule], reason: str) -> None:
    for schedule in old:
        _remove(actor, schedule, reason)
    for schedule in new:
        _set_paused(schedule, schedule.paused)
        schedule.save()
        _record(actor, "schedule.create", schedule, reason, "after")


def _pass_on_pauses(old: list[Schedule], new: list[Schedule]) -> None:
    """Changing a paused schedule does not set it going. Which one replaces which is never guessed."""
    for schedule in new:
        here = [each for each in old if each.context_id == schedule.context_id]
        kept = [each.parameters for each in new if each.context_id == schedule.context_id]
        same = [each for each in here if each.parameters == schedule.parameters]
        paused = {each.paused for each in same or [each for each in here if each.parameters not in kept]}
        if len(paused) > 1:
            raise Invalid(
                f"Paused and active schedules in {schedule.context.name} change together, so it is unclear which "
                "should stay paused. Change the paused ones first, and the others after that."
            )
        schedule.paused = True in paused


def _set_paused(schedule: Schedule, paused: bool) -> None:
    schedule.paused = paused
    schedule.next_at = None if paused else ticks.next_tick(schedule.cron, schedule.context.zone, sql.now())


def _remove(actor: Actor, schedule: Schedule, reason: str) -> None:
    actor.require_write(schedule.target.project_id, schedule.context, reason)
    _record(actor, "schedule.delete", schedule, reason, "before")
    schedule.delete()


def _record(actor: Actor, action: str, schedule: Schedule, reason: str, side: str) -> None:
    terms = {"cron": schedule.cron, "day_offset": schedule.day_offset}
    terms |= {f"with {name}": value for name, value in schedule.parameters.items()}
    facts: dict[str, Any] = {side: {key: value for key, value in terms.items() if value is not None}}
    target = schedule.target
    audit.record(
        actor, action, target.qualified, project=target.project, context=schedule.context, reason=reason, **facts
    )
