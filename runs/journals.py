"""Reading one run's record. Everything comes in an order that an index serves, so any page is quick."""

from dataclasses import dataclass

from django.db.models import QuerySet

from runs.inputs import PARAMETER
from runs.models import Iteration, Kind, Run, RunValue, State, Step
from variables import reading, types
from variables.access import Actor
from variables.models import Event, Route


@dataclass(frozen=True, slots=True)
class Used:
    """A value that a run used, beside today's. Both are masked if secret."""

    row: RunValue
    today: str | None
    changed: bool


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
