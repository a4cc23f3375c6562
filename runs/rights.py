"""Who may run a scenario."""

from collections.abc import Iterable

from runs.frozen import Frozen
from variables.access import Actor
from variables.errors import Forbidden
from variables.models import Context, Project
from variables.records import GLOBAL


def require_run(actor: Actor, project_id: int, frozen: Frozen, context: Context, reason: str | None) -> None:
    """The role is needed in the job's own project, and in every other that it reaches."""
    actor.require_write(project_id, context, reason)
    for other in other_projects(frozen):
        if not actor.can_write(other.pk, context):
            role = "an operator" if context.protected else "an editor"
            raise _lacking(frozen, other, role, context.name)


def require_reach(actor: Actor, frozen: Frozen) -> None:
    """A schedule runs what was saved, so nobody saves a job that does what they could not launch."""
    for other in other_projects(frozen):
        if not actor.can_edit(other.pk):
            raise _lacking(frozen, other, "an editor")


def other_projects(frozen: Frozen) -> Iterable[Project]:
    """Those whose jobs it calls or whose variables it stores. Everyone may call a job of GLOBAL."""
    called = {key.partition(".")[0] for key in frozen.job_ids} - {GLOBAL}
    codes = (called | {key.partition(".")[0] for key in frozen.assigned}) - {frozen.root.partition(".")[0]}
    return Project.objects.filter(code__in=codes) if codes else ()


def _lacking(frozen: Frozen, other: Project, role: str, context: str = "") -> Forbidden:
    why = "stores a variable of GLOBAL, which needs an admin"
    if not other.is_global:
        why = f"calls a job of {other.code}, which needs {role} of that project too"
    return Forbidden(f"{frozen.root} {why}.", project_id=other.pk, context=context)
