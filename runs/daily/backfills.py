"""Running an unchanged job once for each day of a range. The preview and the launch share one plan."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.db import transaction

from runs import endings, launching
from runs.daily import pinning
from runs.daily.gaps import Gaps
from runs.endings import SKIPPED, WAITING
from runs.frozen import Frozen
from runs.idempotency import once
from runs.inputs import Inputs, Stores
from runs.language.ranges import Range
from runs.language.steps import ON_ERROR
from runs.models import Iteration, Job, Kind, Run
from runs.parameters import checked_parameters
from variables import sql
from variables.access import Actor
from variables.errors import Invalid
from variables.models import Context

MAX_DAYS = 40_000
MAX_PARALLEL = 64


@dataclass(frozen=True)
class Request:
    start: str
    end: str
    # The job's `day`, unless this names another variable.
    variable: str | None = None
    by: str | None = None
    only_missing: bool = True
    match_parameters: bool | None = None
    newest_first: bool = False
    on_error: str = "stop"
    parallel: int = 1
    parameters: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    variable: str
    # In the order in which they will start.
    days: list[str]
    # Those that are left out because they have succeeded.
    skipped: list[str]
    frozen: Frozen
    inputs: Inputs


def plan(actor: Actor, job: Job, context: Context, request: Request, seen: str | None = None) -> Plan:
    frozen = launching.runnable(actor, job, context, seen)
    if request.on_error not in ON_ERROR:
        raise Invalid("`on_error` is `stop` or `continue`.", field="on_error")
    if not 1 <= request.parallel <= MAX_PARALLEL:
        raise Invalid(f"`parallel` is a number from 1 to {MAX_PARALLEL}.", field="parallel")
    key = pinning.pinnable(frozen, request.variable)
    parameters = checked_parameters(frozen, request.parameters)
    if key in parameters:
        raise Invalid(f"The backfill sets {key} for each day, so it cannot be a parameter too.", field="parameters")
    wanted = Range(frozen.definitions[key].type, request.start, request.end, request.by or None)
    if len(wanted) > MAX_DAYS:
        raise Invalid(f"The range has {len(wanted):,} days, and a backfill takes {MAX_DAYS:,} at most.")
    every = list(reversed(wanted) if request.newest_first else wanted)
    done = set()
    if key == frozen.day:
        gaps = Gaps(job, context, frozen, parameters, request.match_parameters)
        gaps.require_scheduled_parameters()
        done = gaps.done(every) if request.only_missing else set()
    inputs = Inputs(parameters, pinned=key, stores=Stores.NOTHING)
    return Plan(key, [day for day in every if day not in done], [day for day in every if day in done], frozen, inputs)


def backfill(
    actor: Actor,
    job: Job,
    context: Context,
    request: Request,
    *,
    reason: str = "",
    key: str | None = None,
    seen: str | None = None,
) -> Run:
    def begin() -> Run:
        planned = plan(actor, job, context, request, seen)
        names = ("by", "only_missing", "match_parameters", "newest_first", "on_error", "parallel")
        options = {name: getattr(request, name) for name in names}
        details = {"variable": planned.variable, "from": request.start, "to": request.end, **options}
        columns = {"details": details | {"skipped": len(planned.skipped)}}
        launch = launching.Launch(Kind.BACKFILL, job, context, planned.frozen, planned.inputs, columns)
        return start(actor, launch, planned.days, reason)

    return once(actor, key, ["backfill", job.pk, context.pk, asdict(request)], begin)


@transaction.atomic
def start(actor: Actor, launch: launching.Launch, days: list[str], reason: str) -> Run:
    run = launching.start(actor, replace(launch, columns={**launch.columns, "total": len(days)}), reason)
    waiting: dict[str, Any] = {
        "run_id": run.pk,
        "parent": 0,
        "step": 0,
        "state": WAITING,
        "error": "",
        "checkpoint": "",
    }
    rows = [
        waiting | {"number": number, "index": number, "values": {launch.inputs.pinned: day}}
        for number, day in enumerate(days, 1)
    ]
    sql.insert(Iteration, rows)
    return run


def days_of(backfill: Run) -> list[str]:
    """In the order in which they run, without those that were left out."""
    rows = backfill.iterations.exclude(state=SKIPPED).order_by("number").values_list("values", flat=True)
    return [each[backfill.details["variable"]] for each in rows]


def leave_out_done(backfill: Run, frozen: Frozen, inputs: Inputs) -> None:
    """Drops the waiting days that other runs have done since the plan was made, if it asked only for missing ones."""
    key = backfill.details["variable"]
    if not (backfill.job and backfill.details["only_missing"] and key == frozen.day):
        return
    waiting = {
        values[key]: number
        for number, values in backfill.iterations.filter(state=WAITING).values_list("number", "values")
    }
    gaps = Gaps(backfill.job, backfill.context, frozen, inputs.parameters, backfill.details["match_parameters"])
    if done := gaps.loaded(waiting):
        backfill.iterations.filter(number__in=[waiting[day] for day in done]).update(state=SKIPPED)
        details = backfill.details | {"skipped": backfill.details["skipped"] + len(done)}
        endings.change(backfill, total=backfill.total - len(done), details=details)
