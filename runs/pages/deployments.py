"""What each context would run for a job today, and so which buttons its pages offer."""

from dataclasses import dataclass

from runs import scenarios
from runs.daily import pinning
from runs.frozen import Frozen
from runs.models import Job, Release
from variables.access import Actor
from variables.errors import Invalid
from variables.models import Context, Variable


@dataclass(frozen=True)
class Deployment:
    context: Context
    release: Release | None
    # None where a launch would be refused.
    runs: Frozen | None
    outdated: list[str]
    # Whether today's text differs from what is released here.
    behind: bool
    can_write: bool
    can_regenerate: bool = False

    @property
    def can_launch(self) -> bool:
        return self.can_write and self.runs is not None

    @property
    def can_backfill(self) -> bool:
        return self.can_write and self.runs is not None and pinning.suggested(self.runs) in pinning.choices(self.runs)


@dataclass(frozen=True)
class Standing:
    today: Frozen | None
    # Why today's text no longer passes its checks, as after a variable was deleted.
    problem: str
    contexts: list[Deployment]


def standing(actor: Actor, job: Job, contexts: list[Context]) -> Standing:
    try:
        today, problem = scenarios.current(job), ""
    except Invalid as error:
        today, problem = None, error.message
    releases = {each.context_id: each for each in job.releases.select_related("scenario")}
    frozen = {context_id: Frozen.of(each.scenario) for context_id, each in releases.items()}
    variables = Variable.objects.in_bulk({id for each in frozen.values() for id in each.variable_ids.values()})

    def deployment(context: Context) -> Deployment:
        can_write = actor.can_write(job.project_id, context)
        if not context.protected:
            return Deployment(context, None, today, [], False, can_write)
        released = frozen.get(context.pk)
        outdated = scenarios.outdated(released, variables) if released else []
        behind = today is not None and (released is None or released.digest != today.digest)
        mendable = bool(released and outdated and not scenarios.deleted_variables(released, variables))
        runs = released.guarded(variables) if released and not outdated else None
        return Deployment(context, releases.get(context.pk), runs, outdated, behind, can_write, can_write and mendable)

    return Standing(today, problem, [deployment(context) for context in contexts])
