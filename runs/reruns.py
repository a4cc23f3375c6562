"""A new run from the top, with an earlier run's values or today's. The preview and the launch share one plan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from runs import launching
from runs.daily import backfills, pinning
from runs.frozen import Frozen, diff
from runs.idempotency import once
from runs.inputs import CURRENT, ORIGINAL, OVERRIDE, Inputs, Planned, Stores
from runs.mirrors.relaunching import Relaunch
from runs.models import UNFINISHED, Kind, Run
from runs.originals import Originals
from runs.parameters import checked_value, scheduled_parameters
from variables import reading
from variables.access import Actor
from variables.errors import Invalid, Refused, nearest, quoted
from variables.wording import MASK


@dataclass(frozen=True)
class Preview:
    values: list[Planned]
    # How the job has changed since the earlier run.
    diff: str
    # Of what would run.
    digest: str


def preview(actor: Actor, run: Run, *, values: str = ORIGINAL, overrides: Mapping[str, str] | None = None) -> Preview:
    _check(actor, run, values)
    if run.kind == Kind.MIRRORED:
        relaunch = Relaunch(actor, run, values, overrides or {})
        return Preview(relaunch.planned(), "", relaunch.frozen.digest)
    launch = _planned(actor, run, values, overrides or {})
    frozen, then = launch.frozen, Originals.of(run).starting
    today = {
        each.variable_id: each for each in reading.read_all(Actor.system(), frozen.variable_ids.values(), [run.context])
    }
    planned = [_listed(launch, key, then.get(id), today[id]) for key, id in frozen.variable_ids.items()]
    return Preview(planned, diff(Frozen.of(run.scenario), frozen) if run.scenario else "", frozen.digest)


def rerun(
    actor: Actor,
    run: Run,
    *,
    values: str = ORIGINAL,
    overrides: Mapping[str, str] | None = None,
    reason: str = "",
    key: str | None = None,
    seen: str | None = None,
) -> Run:
    def begin() -> Run:
        _check(actor, run, values)
        if run.kind == Kind.MIRRORED:
            return launching.start(actor, Relaunch(actor, run, values, overrides or {}, seen).launch, reason)
        launch = _planned(actor, run, values, overrides or {}, seen)
        if run.kind != Kind.BACKFILL:
            return launching.start(actor, launch, reason)
        return backfills.start(actor, launch, backfills.days_of(run), reason)

    return once(actor, key, ["rerun", run.pk, values, overrides or {}], begin)


def _check(actor: Actor, run: Run, values: str) -> None:
    actor.require_write(run.project_id, run.context, None)
    if values not in (ORIGINAL, CURRENT):
        raise Invalid('A rerun takes the "original" or the "current" values.', field="values")
    if run.state in UNFINISHED:
        raise Refused(f"Run {run.pk} is still {run.state}. Rerun it once it has ended.")


def _planned(
    actor: Actor, run: Run, values: str, overrides: Mapping[str, str], seen: str | None = None
) -> launching.Launch:
    owner = run.job or run.variable
    if owner is None:
        raise Refused(f"Run {run.pk} executed elsewhere. Start it again there.")
    if run.parent_id:
        raise Refused(f"Run {run.pk} is one day of a backfill. Backfill that day, or rerun run {run.parent_id}.")
    frozen = launching.runnable(actor, owner, run.context, seen)
    inputs = Inputs(_parameters(run, frozen))
    if values == ORIGINAL:
        inputs = _repeating(run, frozen, inputs)
    details = {"values": values}
    if run.kind == Kind.BACKFILL:
        inputs = replace(inputs, pinned=pinning.pinnable(frozen, run.details["variable"]), stores=Stores.NOTHING)
        details = run.details | details | {"only_missing": False, "skipped": 0}
    launch = launching.Launch(Kind(run.kind), owner, run.context, frozen, inputs, {"rerun_of": run, "details": details})
    return _overridden(launch, overrides)


def _parameters(run: Run, frozen: Frozen) -> dict[str, str]:
    given = Inputs.opened(run.inputs).parameters
    if run.scenario is None:
        # A tick that was refused.
        return scheduled_parameters(frozen, given, run.details["day"])
    taken = {*frozen.parameters.values(), frozen.day}
    for key in given.keys() - taken:
        raise Refused(f"Run {run.pk} had the parameter {key}, which {frozen.root} no longer takes. Launch it afresh.")
    return {key: checked_value(frozen, key, text) for key, text in given.items()}


def _repeating(run: Run, frozen: Frozen, inputs: Inputs) -> Inputs:
    originals, repeated, refreshed = Originals.of(run), {}, {}
    for key, id in frozen.variable_ids.items():
        starting, results = originals.to_repeat(id, frozen.definitions[key])
        if starting:
            repeated[key] = starting[0]
        if results:
            refreshed[key] = results
    return replace(inputs, repeated=repeated, refreshed=refreshed, stores=Stores.WATERMARKS)


def _overridable(launch: launching.Launch, key: str) -> bool:
    definition = launch.frozen.definitions[key]
    if key in launch.frozen.parameters.values():
        return key != launch.inputs.pinned
    # Where a second operator must approve a value, an override would be a way round them.
    fixed = definition.secret or definition.watermark or definition.constant or launch.context.approval
    return not fixed and key != launch.inputs.pinned


def _overridden(launch: launching.Launch, overrides: Mapping[str, str]) -> launching.Launch:
    frozen, inputs = launch.frozen, launch.inputs
    given = {}
    for name, text in overrides.items():
        key = name if name in frozen.definitions else frozen.job(frozen.root).names.find(name)
        if key is None or key not in frozen.definitions:
            raise Invalid(f"The job uses no variable {quoted(name)}.{nearest(name, _bare(frozen))}", field="overrides")
        if not _overridable(launch, key):
            why = "It is a secret, a watermark, a constant or a backfill's day"
            if launch.context.approval:
                why = f"{launch.context.name} asks for approval, so only parameters can be"
            raise Invalid(f"{key} cannot be overridden in this rerun. {why}.", field="overrides")
        given[key] = checked_value(frozen, key, text)
    # An override of a refreshed variable stands in for its refresh, which would otherwise undo it.
    standing: dict[str, list[str | None]] = {
        key: [text] for key, text in given.items() if frozen.definitions[key].refresh_sql
    }
    parameters = {
        key: text for key, text in given.items() if key in inputs.parameters or key in frozen.parameters.values()
    }
    changed = replace(
        inputs, overrides=given, parameters=inputs.parameters | parameters, refreshed=inputs.refreshed | standing
    )
    return replace(launch, inputs=changed)


def _listed(launch: launching.Launch, key: str, then: str | None, today: reading.Reading) -> Planned:
    inputs, definition = launch.inputs, launch.frozen.definitions[key]
    used, origin = inputs.starting(key, today, definition.default)
    refreshed = inputs.refreshed.get(key, [None])[0]
    if refreshed is not None and origin != OVERRIDE:
        used, origin = refreshed, "original refresh"
    elif origin in (reading.Origin.STORED, reading.Origin.DEFAULT):
        origin = CURRENT
    if today.secret:
        then, used = MASK, None if used is None else MASK
    return Planned(key, then, today.value, used, origin, today.secret, _overridable(launch, key), definition.type)


def _bare(frozen: Frozen) -> list[str]:
    return [key.partition(".")[2] for key in frozen.definitions]
