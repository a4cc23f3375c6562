"""Reading runs and their journals. Everything comes in an order that an index serves, so any page is quick."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from runs.control import stopping
from runs.inputs import PARAMETER
from runs.models import RESUMABLE, UNFINISHED, Iteration, Job, Kind, Run, RunValue, State, Step
from variables import reading, types
from variables.access import Actor
from variables.errors import NotFound
from variables.models import Context, Event, Project, Route, Variable


@dataclass(frozen=True, slots=True)
class Used:
    """A value that a run used, beside today's. Both are masked if secret."""

    row: RunValue
    today: str | None
    changed: bool


def _runs() -> QuerySet[Run]:
    return Run.objects.select_related("project", "context", "scenario").defer("checkpoint", "scenario__content")


def find_run(actor: Actor, id: int) -> Run:
    run = _runs().filter(pk=id).first()
    if run is None:
        raise NotFound(f"There is no run {id}.")
    actor.require_read(run.project_id, run.context_id)
    return run


def list_runs(
    actor: Actor,
    *,
    project: Project | None = None,
    context: Context | None = None,
    job: Job | None = None,
    variable: Variable | None = None,
    state: str | None = None,
    kind: str | None = None,
    name: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Run]:
    """Newest first. The days of backfills are left out unless `kind` asks for them."""
    wanted = {
        "project": project,
        "context": context,
        "job": job,
        "variable": variable,
        "state": state,
        "kind": kind,
        "name__icontains": types.storable(name),
        "created_at__gte": since,
        "created_at__lt": until,
    }
    runs = _runs().filter(actor.readable(), actor.visible(), **{key: each for key, each in wanted.items() if each})
    return (runs if kind else runs.exclude(kind=Kind.DAY)).order_by("-pk")


def mended(runs: QuerySet[Run]) -> set[int]:
    """The failed ones whose rerun has succeeded, or a rerun of that."""
    reruns = runs.filter(rerun_of__in=runs.filter(state=State.FAILED).order_by().values("pk"))
    found: set[int] = set()
    for id, state, original in reruns.order_by("-pk").values_list("pk", "state", "rerun_of"):
        if state == State.SUCCEEDED or id in found:
            found.add(original)
    return found


def resumes(run: Run) -> QuerySet[Event]:
    """Who set it going again and when, the latest first."""
    if run.attempt < 2:
        return Event.objects.none()
    # Every route is named, so that the trail's index serves.
    source = {"project": run.project.code, "context": run.context.name, "route__in": list(Route)}
    resumed = Event.objects.filter(**source, action="run.resume", at__gte=run.created_at)
    return resumed.filter(after__run=run.pk).order_by("-at")


def steps(run: Run, iteration: int | None = 0) -> QuerySet[Step]:
    """The steps directly in one iteration, or with 0 those outside any loop, or with None all."""
    if run.kind == Kind.BACKFILL and iteration:
        day = run.iterations.filter(number=iteration).values_list("child_id", flat=True).first()
        return Step.objects.filter(run_id=day or 0).order_by("number")
    return (run.steps.all() if iteration is None else run.steps.filter(iteration=iteration)).order_by("number")


def stopped_at(run: Run) -> Step | None:
    """The step that gave a failed or doubtful run its error."""
    if run.state not in (State.FAILED, State.IN_DOUBT):
        return None
    day = run.iterations.filter(state=run.state).order_by("number").first() if run.kind == Kind.BACKFILL else None
    # Only the innermost step has the message, and failures from before a resume stay on record.
    stopped = Step.objects.filter(run_id=(day and day.child_id) or run.pk, state=run.state).exclude(message="")
    told = {step: step.message.splitlines()[-1] for step in stopped.order_by("-number")[:100]}
    # A failed `on_failure` step tells only the end of the error.
    return max((step for step in told if told[step] in run.error), key=lambda step: len(told[step]), default=None)


def iterations(run: Run, parent: int | None = 0, state: str | None = None) -> QuerySet[Iteration]:
    """The iterations directly inside another, or with 0 those of the outermost loops, or with None all."""
    found = run.iterations.defer("checkpoint").order_by("number")
    if parent:
        found = found.filter(parent=parent, number__gt=parent)
    elif parent == 0:
        found = found.filter(parent=0)
    return found.filter(state=state) if state else found


def values(actor: Actor, run: Run) -> list[Used]:
    """The variables of called projects that the actor cannot read have no value for today."""
    rows = list(RunValue.objects.filter(run_id=run.parent_id or run.pk).select_related("variable").order_by("name"))
    if run.kind == Kind.DAY:
        _put_day(run, rows)
    readable = [row.variable.pk for row in rows if row.variable and actor.can_read(row.variable.project_id)]
    today: dict[int | None, reading.Reading] = {
        each.variable_id: each for each in reading.read_many(actor, readable, [run.context])
    }
    return [_used(row.masked(), today.get(row.variable_id)) for row in rows]


def _put_day(run: Run, rows: list[RunValue]) -> None:
    """A day shares its backfill's rows, which cannot hold the value that differs from day to day."""
    day = Iteration.objects.filter(run_id=run.parent_id or 0, number=run.details["iteration"]).first()
    for row in rows:
        if day and row.name in day.values:
            row.value, row.origin, row.at, row.resumed = day.values[row.name], PARAMETER, None, []


def _used(row: RunValue, today: reading.Reading | None) -> Used:
    if today is None:
        return Used(row, None, False)
    if row.secret:
        return Used(row, today.value, today.version != row.known_version)
    return Used(row, today.value, not types.equal(today.type, today.value, row.reading["value"]))


def actions(actor: Actor, run: Run) -> set[str]:
    """What the run's state and the actor's role allow. A resume or a rerun may yet give its reasons to refuse."""
    if not actor.can_write(run.project_id, run.context):
        return set()
    own = run.scenario_id is not None and not run.parent_id
    allowed = {
        "cancel": run.state in UNFINISHED and run.kind != Kind.MIRRORED and not stopping(run),
        "resume": own and run.state in RESUMABLE,
        "rerun": bool(run.job_id or run.variable_id) and not run.parent_id and run.state not in UNFINISHED,
        "decide": run.scenario_id is not None and run.state == State.IN_DOUBT,
    }
    return {action for action, possible in allowed.items() if possible}
