"""Who may run a scenario."""

import re
from collections.abc import Iterable

from runs.frozen import Frozen
from runs.language.steps import Step, walk
from runs.language.usage import sql_of, texts_of
from variables.access import Actor
from variables.errors import Forbidden
from variables.models import Context, Project
from variables.records import GLOBAL

# `#HR.RATE` is plain text until HR has such a variable, and then a schedule would read it.
_QUALIFIER = re.compile(r"(?:#|%%|(?<![:\w]):)([^.#:%]+)\.")


def require_run(actor: Actor, project_id: int, frozen: Frozen, context: Context, reason: str | None) -> None:
    """The role is needed in the job's own project, and in every other that it reaches."""
    actor.require_write(project_id, context, reason)
    for other in other_projects(frozen):
        if not actor.can_write(other.pk, context):
            role = "an operator" if context.protected else "an editor"
            raise _lacking(frozen, other, role, context.name)


def require_reach(actor: Actor, frozen: Frozen) -> None:
    """A schedule runs what was saved, so nobody saves a job that does what they could not launch."""
    texts = (text for job in frozen.jobs.values() for step in walk(job.steps) for text in _texts(step))
    for other in other_projects(frozen, {code for text in texts for code in _QUALIFIER.findall(text)}):
        if not actor.can_edit(other.pk):
            raise _lacking(frozen, other, "an editor")


def _texts(step: Step) -> list[str]:
    return [step.subject, *(each[1] for each in (*texts_of(step), *sql_of(step)))]


def other_projects(frozen: Frozen, named: Iterable[str] = ()) -> Iterable[Project]:
    """Those whose jobs or variables it uses. Everyone may call a job of GLOBAL, and read its variables."""
    used = {key.partition(".")[0] for key in (*frozen.job_ids, *frozen.definitions, *named)} - {GLOBAL}
    codes = (used | {key.partition(".")[0] for key in frozen.assigned}) - {frozen.root.partition(".")[0]}
    return Project.objects.filter(code__in=codes) if codes else ()


def _lacking(frozen: Frozen, other: Project, role: str, context: str = "") -> Forbidden:
    why = "stores a variable of GLOBAL, which needs an admin"
    if not other.is_global:
        calls = any(key.startswith(f"{other.code}.") for key in frozen.job_ids)
        why = (
            f"{'calls a job' if calls else 'reads a variable'} of {other.code}, which needs {role} of that project too"
        )
    return Forbidden(f"{frozen.root} {why}.", project_id=other.pk, context=context)
