"""Whether other runs have done, since a run stopped, work that its resume would do again."""

from datetime import date

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from runs import endings
from runs.frozen import Frozen
from runs.inputs import Inputs
from runs.models import ACTIVE, DayOutcome, Kind, Run, State
from variables.errors import Refused

_UNDER_WAY = [*ACTIVE, State.IN_DOUBT.value]


def refuse_second_time(run: Run, frozen: Frozen) -> None:
    if later := _repeated_by(run) or _backfilled_by(run):
        other = later.pk
        what = "succeeded" if later.state == State.SUCCEEDED else "been launched"
        what += " with the same values and parameters"
    elif done := _day_done_since(run, frozen):
        other, what = done.run_id, f"done {done.day} of {done.job.qualified}"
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
    later = same.filter(alike, pk__gt=run.pk, state__in=[State.SUCCEEDED, *_UNDER_WAY])
    return later.first() if run.fingerprint else None


def _backfilled_by(run: Run) -> Run | None:
    """A later backfill that has done, or is to do, this run's day. Its fingerprint is that of the whole range."""
    for later in Run.objects.filter(kind=Kind.BACKFILL, job=run.job, context_id=run.context_id, pk__gt=run.pk):
        key = later.details["variable"]
        name = key.partition(".")[2]
        if name not in run.parameters or run.parameters != later.parameters | {name: run.parameters[name]}:
            continue
        states = [State.SUCCEEDED, *_UNDER_WAY, *([endings.WAITING] if later.state in _UNDER_WAY else [])]
        if later.iterations.filter(values={key: run.parameters[name]}, state__in=states).exists():
            ours, theirs = (dict(each.values.exclude(name=key).values_list("name", "value")) for each in (run, later))
            if all(ours.get(name, value) == value for name, value in theirs.items()):
                return later
    return None


def _day_done_since(run: Run, frozen: Frozen) -> DayOutcome | None:
    """By any route: launched, called or backfilled."""
    if run.job_id is None:
        return None
    days = DayOutcome.objects.filter(context_id=run.context_id, job_id__in=list(frozen.slots))
    own = Q(run_id=run.pk) | Q(run_id__in=run.days.values("pk"))
    same_day = days.filter(own, job_id=OuterRef("job_id"), day=OuterRef("day"), variant=OuterRef("variant"))
    since = days.filter(~own, ~Exists(same_day.filter(state=State.SUCCEEDED)), at__gt=run.created_at)
    # What a run calls next is not known, so any day that it could have meant counts. Not so the next night's.
    past = Q(day__lt=timezone.localdate(run.created_at, run.context.zone))
    # Where the job itself ran for a day, that day speaks for those of the jobs that it called.
    called = ~Q(run_id__in=days.filter(job_id=run.job_id).values("run_id"))
    left = Q(Exists(same_day))
    if run.kind == Kind.BACKFILL and run.details["variable"] == frozen.day:
        left = Q(pk__in=[]) if run.details["only_missing"] else _backfills_left(run, frozen)
    wanted = (Q(job_id=run.job_id) & left) | (called & (Q(Exists(same_day)) | past))
    return since.filter(wanted, state=State.SUCCEEDED).select_related("job__project").order_by("day").first()


def _backfills_left(run: Run, frozen: Frozen) -> Q:
    """Only for one of all days. One of the missing days leaves out by itself what is done."""
    left = run.iterations.exclude(state=State.SUCCEEDED).values_list("values", flat=True)
    variant = frozen.variant(frozen.job(frozen.root), Inputs.opened(run.inputs).parameters)
    return Q(day__in=[date.fromisoformat(each[frozen.day]) for each in left], variant=variant)
