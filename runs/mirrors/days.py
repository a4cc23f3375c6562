"""The days that ODI's own sessions have done or are doing, so that a backfill does not load them again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache, partial

from django.db.models import OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from runs import scenarios
from runs.frozen import Frozen
from runs.inputs import PARAMETER
from runs.language.steps import Command
from runs.launchers.drafts import passed_by
from runs.launchers.links import odi_scenario
from runs.mirrors.relaunching import fitted
from runs.models import DayOutcome, Job, Kind, Run, RunValue, State
from variables import reading
from variables.access import Actor
from variables.errors import Invalid, Problem
from variables.models import Context, Entry, Use
from variables.reading import Origin
from variables.records import Persistence

_STARTED = (State.RUNNING, State.SUCCEEDED, State.FAILED)


def follow(sessions: Collection[int]) -> None:
    """ODI restarts a failed session under its own number, and its day follows it, whatever the job says by now."""
    runs = Run.objects.filter(pk=OuterRef("run_id")).annotate(at=Coalesce("finished_at", "started_at", "created_at"))
    DayOutcome.objects.filter(run_id__in=sessions).update(state=runs.values("state"), at=runs.values("at"))


def record(job: Job, contexts: Iterable[Context], among: Q | None = None) -> None:
    """Adds the days of the scenario that each context launches. As with any run, a later edit removes none."""
    today = cache(partial(scenarios.current, job))
    for context in contexts:
        release = job.releases.filter(context=context).first() if context.protected else None
        sessions = Run.objects.filter(among or Q(), kind=Kind.MIRRORED, project=job.project_id, context=context)
        with suppress(Problem):  # A job that no longer passes its checks must not stop the mirror.
            frozen = Frozen.of(release.scenario) if release else today()
            outcomes = _outcomes(job, frozen, context, sessions.filter(state__in=_STARTED))
            DayOutcome.objects.bulk_create(outcomes, batch_size=2000, ignore_conflicts=True)


def _outcomes(job: Job, frozen: Frozen, context: Context, sessions: QuerySet[Run]) -> Iterator[DayOutcome]:
    root = frozen.job(frozen.root)
    passed = passed_by(root.parsed)
    keys = {name: frozen.parameters[each.reference] for name, each in passed.items()}
    day_name = next((name for name, key in keys.items() if key == root.day), None)
    if root.day is None or day_name is None or frozen.definitions[root.day].secret:
        return
    command, *further = root.parsed.steps
    launched = odi_scenario(job, root.parsed)
    # A session says nothing of a job's other steps.
    if further or launched is None or not isinstance(command, Command):
        return
    sessions = sessions.filter(details__scenario=launched[1], details__version=launched[2])
    arguments = (each.partition("=") for each in command.arguments[3:])
    fixed = {name: text for name, _, text in arguments if name not in keys and "." in name}
    runs = {run.pk: run for run in sessions.only("context", "state", "started_at", "finished_at", "details")}
    found: dict[int, dict[str, RunValue]] = defaultdict(dict)
    telling = Q(name__in=[*keys, *fixed]) | Q(origin=PARAMETER)
    for value in RunValue.objects.filter(telling, run_id__in=runs, value__isnull=False):
        found[value.run_id][value.name] = value
    evidence, usual = _Evidence(job, day_name, runs.values()), _usual(frozen, context)
    for id, values in found.items():
        run = runs[id]
        # With other values than the command can give, it has done other work than the job's.
        if {name: value.value for name, value in values.items() if name not in keys} != fixed:
            continue
        if day_name not in values or not evidence.is_certain(run, values[day_name]):
            continue
        given = {}
        for name, value in values.items():
            if name == day_name or (name in keys and value.origin == PARAMETER):
                with suppress(Invalid):
                    given[keys[name]] = fitted(frozen, keys[name], value.value or "", passed[name].format)
                if name != day_name:
                    given.setdefault(keys[name], value.value or "")  # It still sets the session apart.
        if root.day not in given:
            continue
        # A launcher passes the context's own values too, so a session cannot tell whether they were asked for.
        chosen = {key: text for key, text in given.items() if usual.get(key) != text}
        for variant in {frozen.variant(root, given), frozen.variant(root, chosen)}:
            yield DayOutcome(
                job=job,
                context_id=run.context_id,
                day=date.fromisoformat(given[root.day]),
                run_id=id,
                variant=variant,
                state=run.state,
                at=run.finished_at or run.started_at or run.created_at,
            )


def _usual(frozen: Frozen, context: Context) -> dict[str, str | None]:
    """What a launch passes for the parameters that it is not given."""
    keys = {frozen.variable_ids[key]: key for key in frozen.job(frozen.root).beside_day}
    return {keys[each.variable_id]: each.value for each in reading.read_many(Actor.system(), keys, [context])}


class _Evidence:
    """Whether sessions worked with the day that they started with. A day wrongly called done would be skipped."""

    def __init__(self, job: Job, name: str, runs: Collection[Run]) -> None:
        uses = Use.objects.filter(
            name=name, consumer__tool="odi", consumer__kind="scenario", consumer__project=job.project_id
        )
        # Each context may have its own copy of a scenario.
        self.uses = defaultdict(list)
        for use in uses.select_related("consumer", "variable"):
            self.uses[use.consumer.name, use.consumer.version].append(use)
        starts = [run.started_at for run in runs if run.started_at]
        stored = Entry.objects.filter(variable__in=uses.values("variable"), at__in=starts)
        # ODI's times are whole seconds, so such a value may have come before the session or after it.
        self.tied = set(stored.values_list("context_id", "at"))

    def is_certain(self, run: Run, value: RunValue) -> bool:
        uses = self.uses[run.details["scenario"], run.details["version"]]
        if any(use.assigns for use in uses):  # It may move the day on before it loads, or after.
            return False
        if value.origin == PARAMETER:
            return True
        if not (uses and value.at and run.started_at) or (run.context_id, run.started_at) in self.tied:
            return False
        return value.at < run.started_at and all(_reads_stored(use, value) for use in uses)


def _reads_stored(use: Use, value: RunValue) -> bool:
    if use.variable is None or use.frozen.get("persistence") == Persistence.NON_PERSISTENT:
        return False
    # A last value that had been replaced when it was mirrored may have had successors that no pass saw.
    origin = Origin.LAST_VALUE if use.variable.persistence == Persistence.LAST_VALUE else Origin.STORED
    return value.origin == origin and use.reads_first
