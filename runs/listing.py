"""Finding and listing runs."""

from datetime import datetime

from django.db.models import QuerySet

from runs.models import Job, Kind, Run, State
from variables import types
from variables.access import Actor
from variables.errors import NotFound
from variables.models import Context, Project, Variable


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
