"""Starting a run. It is checked and recorded here, and a worker does the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from runs import query_releases, releases, rights, scenarios, waking
from runs.frozen import Frozen
from runs.idempotency import once
from runs.inputs import Inputs
from runs.models import Job, Kind, Run
from runs.parameters import checked_parameters, shown_parameters
from variables import audit, reading, sql
from variables.access import Actor, checked_reason
from variables.errors import Conflict, Invalid, Refused
from variables.masking import masked
from variables.models import Context, Variable


@dataclass(frozen=True)
class Launch:
    """A run that has passed its checks."""

    kind: Kind
    owner: Job | Variable
    context: Context
    frozen: Frozen
    inputs: Inputs = field(default_factory=Inputs)
    # Further columns of the run.
    columns: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class StartingValue:
    """One line of a launch's preview, masked if secret."""

    name: str
    value: str | None
    origin: str
    lacking: bool  # the job needs a value, and there is none


def runnable(actor: Actor, owner: Job | Variable, context: Context, seen: str | None = None) -> Frozen:
    """What a launch of the job, or a refresh of the variable, would execute here today. `seen` is a form's digest."""
    actor.require_write(owner.project_id, context, None)
    if owner.deleted_at:
        raise Refused(f"{owner.qualified} has been deleted.")
    frozen = _job(owner, context) if isinstance(owner, Job) else _refresh(owner, context)
    rights.require_run(actor, owner.project_id, frozen, context, None)
    if seen not in (None, frozen.digest):
        raise Conflict(f"What {context.name} runs has changed since this form was opened. Check it again.")
    return frozen


def _job(job: Job, context: Context) -> Frozen:
    if not context.protected:
        return scenarios.current(job)
    release = releases.released(job, context)
    if release is None:
        raise Refused(f"{context.name} is protected, and {job.qualified} has not been released to it.", offer="release")
    frozen = Frozen.of(release.scenario)
    today = Variable.objects.in_bulk(frozen.variable_ids.values())
    scenarios.require_variables(frozen, today)
    if why := scenarios.outdated(frozen, today):
        raise Refused(
            f"Scenario {release.scenario.number} of {job.qualified}, which {context.name} runs, is outdated. "
            f"{' '.join(why)} Regenerate it.",
            offer="regenerate",
        )
    return frozen.guarded(today)


def _refresh(variable: Variable, context: Context) -> Frozen:
    query = query_releases.query_in(variable, context)
    if query and query.refresh_sql:
        return scenarios.of_refresh(variable, query)
    if not variable.refresh_sql:
        raise Invalid(f"{variable.qualified} has no refresh query.")
    raise Refused(
        f"{context.name} is protected, and no operator has saved or released the query of {variable.qualified}.",
        offer="release",
    )


def launch(
    actor: Actor,
    job: Job,
    context: Context,
    *,
    parameters: Mapping[str, str] | None = None,
    reason: str = "",
    key: str | None = None,
    seen: str | None = None,
) -> Run:
    def begin() -> Run:
        frozen = runnable(actor, job, context, seen)
        inputs = Inputs(checked_parameters(frozen, parameters or {}))
        return start(actor, Launch(Kind.JOB, job, context, frozen, inputs), reason)

    return once(actor, key, ["job", job.pk, context.pk, parameters or {}], begin)


def preview(actor: Actor, frozen: Frozen, context: Context, parameters: Mapping[str, str]) -> list[StartingValue]:
    """The values that a launch would start with now."""
    inputs = Inputs(checked_parameters(frozen, parameters))
    keys = {id: key for key, id in frozen.variable_ids.items()}
    needed = {each["key"] for each in frozen.content["variables"] if each["reads_first"] or each["parameter"]}
    values = []
    for today in sorted(reading.read_many(actor, keys, [context]), key=lambda each: each.variable):
        key = keys[today.variable_id]
        text, origin = inputs.starting(key, today, frozen.definitions[key].default)
        shown = masked(text, today.secret)
        values.append(
            StartingValue(key, shown, "none" if text is None else origin, lacking=text is None and key in needed)
        )
    return values


def refresh(actor: Actor, variable: Variable, context: Context, *, reason: str = "", key: str | None = None) -> Run:
    def begin() -> Run:
        return start(actor, Launch(Kind.REFRESH, variable, context, runnable(actor, variable, context)), reason)

    return once(actor, key, ["refresh", variable.pk, context.pk], begin)


def start(actor: Actor, launch: Launch, reason: str) -> Run:
    owner, context, frozen = launch.owner, launch.context, launch.frozen
    actor.require_write(owner.project_id, context, reason)
    with transaction.atomic():
        now = sql.now()
        run = Run.objects.create(
            **{"job" if isinstance(owner, Job) else "variable": owner},
            **launch.columns,
            kind=launch.kind,
            name=owner.qualified,
            project=owner.project,
            context=context,
            scenario=scenarios.keep(actor, owner, frozen),
            actor=actor.name,
            route=actor.route,
            reason=checked_reason(reason),
            parameters=shown_parameters(frozen, launch.inputs.parameters),
            inputs=launch.inputs.sealed(),
            slots=list(frozen.slots),
            created_at=now,
            due_at=now,
            sent_at=now,
        )
        record(actor, "run.launch", run, reason, kind=run.kind, rerun_of=run.rerun_of_id)
        waking.wake(run)
    return run


def record(actor: Actor, action: str, run: Run, reason: str, **facts: Any) -> None:
    """The trail names the run and not its values, which may yet be marked secret."""
    after = {"run": run.pk} | {name: fact for name, fact in facts.items() if fact is not None}
    audit.record(actor, action, run.name, project=run.project, context=run.context, after=after, reason=reason)
