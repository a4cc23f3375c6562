"""Runs that execute elsewhere. The program reports what it reads and sets, and only its success stores anything."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from django.db import transaction

from runs import launching, outside_values, sealing
from runs.idempotency import once
from runs.models import Kind, Run, State
from variables import sql
from variables.access import Actor, checked_reason
from variables.errors import Forbidden, NotFound, Refused
from variables.models import Context, Project
from variables.reading import Reading

LEASE = timedelta(seconds=60)
SILENT = "It went silent, so nothing that it set was stored. If it reports again, it goes on."


def start(
    actor: Actor,
    project: Project,
    context: Context,
    name: str,
    *,
    repeat: int | None = None,
    host: str = "",
    variant: str = "",
    reason: str = "",
    key: str | None = None,
) -> Run:
    """`repeat` is an earlier run, whose values this one takes, except for watermarks and secrets.

    `variant` tells apart jobs that share a name, such as those that one program starts.
    """
    actor.require_write(project.pk, context, reason)
    earlier = Run.objects.filter(pk=repeat or 0, project=project, context=context).exclude(started_at=None).first()
    if repeat is not None and earlier is None:
        raise NotFound(f"{project.code} has no run {repeat} in {context.name} whose values could be repeated.")
    if earlier and earlier.kind in (Kind.BACKFILL, Kind.DAY):
        raise Refused(f"Run {repeat} belongs to a backfill, which only `etlvars rerun` repeats.")
    now = sql.now()
    fields = {"kind": Kind.OUTSIDE, "name": name, "project": project, "context": context, "rerun_of": earlier}
    fields |= {"actor": actor.name, "route": actor.route, "reason": checked_reason(reason), "worker": host}
    fields |= {"state": State.RUNNING, "started_at": now, "lease_until": now + LEASE, "checkpoint": sealing.seal({})}
    fields |= {"fingerprint": variant}

    @transaction.atomic
    def begin() -> Run:
        run = Run.objects.create(**fields)
        launching.record(actor, "run.launch", run, reason, kind=run.kind, rerun_of=repeat)
        return run

    return once(actor, key, ["outside", project.pk, context.pk, name, repeat], begin)


def heartbeat(actor: Actor, id: int) -> Run:
    with transaction.atomic():
        return _held(actor, id)


@transaction.atomic
def read(actor: Actor, id: int, names: Collection[str] | None, *, secrets: bool = True) -> dict[str, Reading]:
    run = _running(actor, id)
    if names is None:
        run.details |= {"reads_all": True}
        run.save(update_fields=["details"])
    return outside_values.read(actor, run, names, secrets=secrets)


@transaction.atomic
def assign(actor: Actor, id: int, assigned: Mapping[str, str]) -> dict[str, Reading]:
    return outside_values.assign(actor, _running(actor, id), assigned)


def finish(actor: Actor, id: int, *, error: str | None) -> Run:
    """Ends the run, which has succeeded unless there is an `error`. Saying it again changes nothing."""
    with transaction.atomic():
        run = _held(actor, id)
        if run.state == State.RUNNING:
            if error is None:
                outside_values.store(run)
            run.state = State.SUCCEEDED if error is None else State.FAILED
            run.error = outside_values.masked(actor, run, error[:40_000])[:4_000] if error else ""
            run.finished_at, run.lease_until, run.checkpoint = sql.now(), None, ""
            run.save()
    return run


def mark_silent() -> None:
    now = sql.now()
    overdue = Run.objects.filter(kind=Kind.OUTSIDE, state=State.RUNNING, lease_until__lt=now)
    overdue.update(state=State.FAILED, error=SILENT, finished_at=now)


def _held(actor: Actor, id: int) -> Run:
    """The run, locked, with its lease renewed."""
    runs = Run.objects.filter(actor.readable(), kind=Kind.OUTSIDE).select_related("project", "context")
    run = runs.select_for_update(of=["self"]).filter(pk=id).first()
    if run is None:
        raise NotFound(f"There is no outside run {id}.")
    actor.require_write(run.project_id, run.context, None)
    if run.actor != actor.name:
        raise Forbidden(f"Only {run.actor} reports on run {id}.", project_id=run.project_id)
    # A program that was only out of reach has still done its work, and its watermark must follow.
    # Only such a failure keeps its lease.
    if run.state == State.RUNNING or (run.state == State.FAILED and run.lease_until):
        run.state, run.error, run.finished_at, run.lease_until = State.RUNNING, "", None, sql.now() + LEASE
        run.save(update_fields=["state", "error", "finished_at", "lease_until"])
    return run


def _running(actor: Actor, id: int) -> Run:
    run = _held(actor, id)
    if run.state != State.RUNNING:
        raise Refused(f"Run {id} has ended as {run.state}.")
    return run
