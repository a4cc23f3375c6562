"""What programs that run elsewhere do with variables. They are no consumers, so only their runs tell."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from django.db.models import Exists, OuterRef

from etlvars.environment import alias
from runs.models import Kind, Run, RunValue
from variables.models import GLOBAL_ID, Context, Project, Variable
from variables.revisions import Change


def used_elsewhere() -> Exists:
    """A condition on variables: an outside run has used it."""
    return Exists(RunValue.objects.filter(variable=OuterRef("pk"), run__kind=Kind.OUTSIDE))


def altered_environments(
    project: Project, created: Collection[Change], contexts: Collection[Context]
) -> Iterator[tuple[Change, str]]:
    """What new variables would do to programs that are given every variable there, as `exec` does."""
    runs = Run.objects.filter(kind=Kind.OUTSIDE, context__in=contexts, details__reads_all=True)
    if not (run := (runs if project.is_global else runs.filter(project=project)).last()):
        return
    beside = (
        Variable.objects.all() if project.is_global else Variable.objects.filter(project__in=[project.pk, GLOBAL_ID])
    )
    taken = defaultdict(set)
    for name in [*beside.values_list("name", flat=True), *(change.name for change in created)]:
        taken[alias(name)].add(name)
    programs = f"programs in {run.context.name} that take every variable, such as that of run {run.pk}"
    for change in created:
        if change.after.default is not None:  # A name such as PGDATABASE steers one that never asked for it.
            yield change, f"would give its default to {programs}"
        elif others := taken[alias(change.name)] - {change.name}:
            yield change, f"would have the same name as {min(others)} in {programs}"
