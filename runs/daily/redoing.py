"""Whether work that a run's resume would do has been done since it stopped."""

from collections.abc import Collection
from datetime import date

from django.db.models import Q
from django.utils import timezone

from runs import endings
from runs.frozen import Frozen
from runs.inputs import Inputs
from runs.models import UNFINISHED, DayOutcome, Job, Kind, Run, State
from variables.errors import Refused
from variables.models import Event, Route

DAYS_NAMED = 10
_Key = tuple[int, date, str]  # a job, a day and a variant


def is_restored(run: Run) -> bool:
    restores = Event.objects.filter(project="", context="", route=Route.SYSTEM, action="backup.restore")
    return restores.filter(at__gte=run.created_at).exists()


def refuse_restored(run: Run) -> None:
    if is_restored(run):
        raise Refused(
            f"Run {run.pk} comes from a restored backup, and may have gone further after that was made. "
            "Check the targets of its remaining steps, and confirm to go on anyway.",
            offer="confirm",
        )


def refuse_second_time(run: Run, frozen: Frozen) -> None:
    refuse_restored(run)
    if later := _repeated_by(run) or _backfilled_by(run):
        other = later.pk
        what = "succeeded" if later.state == State.SUCCEEDED else "been launched"
        what += " with the same values and parameters"
    elif done := _days_done_since(run, frozen):
        (job, day, _), other = done[0]
        what = f"done {day} of {Job.objects.get(pk=job).qualified}"
        if more := sorted({str(key[1]) for key, _ in done} - {str(day)}):
            what += f" (done since as well: {', '.join(more[:DAYS_NAMED])}"
            what += f" and {len(more) - DAYS_NAMED:,} more, to {more[-1]})" if len(more) > DAYS_NAMED else ")"
    elif busy := _loading_now(run, frozen):
        other, what = busy.pk, "been launched, and may load the same days"
    else:
        return
    raise Refused(
        f"Run {other} has since {what}, so resuming may do its work a second time. Confirm to resume anyway.",
        offer="confirm",
        run=other,
    )


def _repeated_by(run: Run) -> Run | None:
    same = Run.objects.filter(job=run.job, variable=run.variable, context_id=run.context_id)
    # A run that still waits has read no values yet.
    alike = Q(fingerprint=run.fingerprint) | Q(state=State.QUEUED, kind=run.kind, parameters=run.parameters)
    later = same.filter(alike, pk__gt=run.pk, state__in=[State.SUCCEEDED, *UNFINISHED])
    return later.first() if run.fingerprint else None


def _backfilled_by(run: Run) -> Run | None:
    """A later backfill that has done, or is to do, this run's day. Its fingerprint is that of the whole range."""
    for later in Run.objects.filter(kind=Kind.BACKFILL, job=run.job, context_id=run.context_id, pk__gt=run.pk):
        key = later.details["variable"]
        name = key.partition(".")[2]
        if name not in run.parameters or run.parameters != later.parameters | {name: run.parameters[name]}:
            continue
        states = [State.SUCCEEDED, *UNFINISHED, *([endings.WAITING] if later.state in UNFINISHED else [])]
        if later.iterations.filter(values={key: run.parameters[name]}, state__in=states).exists():
            ours, theirs = (dict(each.values.exclude(name=key).values_list("name", "value")) for each in (run, later))
            if all(ours.get(name, value) == value for name, value in theirs.items()):
                return later
    return None


def _days_done_since(run: Run, frozen: Frozen) -> list[tuple[_Key, int]]:
    """Each with the run that did it, by any route: launched, called or backfilled."""
    days = DayOutcome.objects.filter(context_id=run.context_id, job_id__in=_daily(frozen), at__gte=run.created_at)
    ours = {run.pk, *run.days.values_list("pk", flat=True)}
    rows = days.order_by("at").values_list("job_id", "day", "variant", "run_id", "state")
    own: dict[_Key, str] = {}
    others: list[tuple[_Key, int]] = []
    for job, day, variant, id, state in rows:
        if id in ours:
            own[job, day, variant] = state
        elif state == State.SUCCEEDED:
            others.append(((job, day, variant), id))
    if not others:
        return []
    left, begun = _days_left(run, frozen, own), {job for job, _, _ in own}
    if left and run.details.get("only_missing"):
        left = set()  # It leaves out by itself what is done.
    # Where the job itself ran for a day, that day speaks for those of the jobs that it called.
    of_job = {id for (job, _, _), id in others if job == run.job_id}
    launched = timezone.localdate(run.created_at, run.context.zone)
    nights = days.filter(day__gte=launched, run__tick__isnull=False)
    later_nights = set(nights.values_list("run_id", flat=True))
    found = []
    for key, id in others:
        if own.get(key) == State.SUCCEEDED:
            continue
        if left is not None and id in of_job:
            again = key in left
        else:
            # Only its steps know which days it loads next. So any counts, but for those that schedules have reached.
            again = key in own or key[0] not in begun or id not in later_nights
        if again:
            found.append((key, id))
    return found


def _days_left(run: Run, frozen: Frozen, own: Collection[_Key]) -> set[_Key] | None:
    """What the run's own job has yet to do, or None where only its steps can tell."""
    root, given = frozen.job(frozen.root), Inputs.opened(run.inputs).parameters
    if root.id is None or root.day is None:
        return None
    if run.kind == Kind.BACKFILL:
        if run.details["variable"] != root.day:
            return None
        rows = run.iterations.exclude(state__in=[State.SUCCEEDED, endings.SKIPPED])
        days = [each[root.day] for each in rows.values_list("values", flat=True)]
    elif root.picks_day:
        return None
    elif root.day in given:
        days = [given[root.day]]
    else:
        return set(own) or None
    variant = frozen.variant(root, given)
    return {(root.id, date.fromisoformat(day), variant) for day in days}


def _loading_now(run: Run, frozen: Frozen) -> Run | None:
    """An unfinished run that shares a daily job with this one, unless their days are known to differ."""
    daily = _daily(frozen)
    active = Run.objects.filter(context_id=run.context_id, state__in=UNFINISHED, parent=None, job__isnull=False)
    for other in active.exclude(pk=run.pk).select_related("scenario").order_by("pk") if daily else ():
        its = Frozen.of(other.scenario) if other.scenario else None  # A session of ODI has none.
        if not daily.intersection(its.job_ids.values() if its else [other.job_id]):
            continue
        if its is None or other.job_id != run.job_id:
            return other
        ours, theirs = _days_left(run, frozen, ()), _days_left(other, its, ())
        if ours is None or theirs is None or ours & theirs:
            return other
    return None


def _daily(frozen: Frozen) -> set[int]:
    return {id for key, id in frozen.job_ids.items() if id is not None and frozen.jobs[key].day}
