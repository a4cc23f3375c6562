"""Freezing jobs and refreshes into numbered scenarios."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from django.db import transaction
from django.db.models import Max

from runs import catalogs, sources
from runs.frozen import Frozen
from runs.language import steps
from runs.language.names import Catalog
from runs.language.references import RAW
from runs.models import Job, Scenario
from variables import sql
from variables.access import Actor
from variables.errors import NotFound, Refused
from variables.models import Revision, Variable
from variables.records import QUERY_FIELDS, Definition

T = TypeVar("T")


def current(job: Job, written: steps.Job | None = None) -> Frozen:
    """Today's text of the job, checked against today's definitions. It saves nothing.

    `written` is the text as it was just read, which knows the line of each mistake.
    """
    jobs = catalogs.live_jobs({job.qualified: written} if written else None)
    _still_there(jobs, job.qualified)
    definitions = catalogs.live_definitions()
    catalog = catalogs.with_callers(catalogs.today(definitions, jobs), job.qualified)
    return Frozen.checked(catalog, job.qualified, jobs.ids, definitions.ids)


def of_refresh(variable: Variable, query: Variable | Revision) -> Frozen:
    """A job of one step, which refreshes the variable with the query as `query` holds it."""
    key = variable.qualified
    job = steps.Job(steps=(steps.Refresh(path="1", variable=variable.name),))
    definitions = catalogs.live_definitions({key: _with_query(_still_there(catalogs.live_definitions(), key), query)})
    return Frozen.checked(catalogs.today(definitions, {key: job}), key, {}, definitions.ids)


def _still_there(live: Mapping[str, T], key: str) -> T:
    if key not in live:
        raise NotFound(f"{key} has been renamed or deleted meanwhile.")
    return live[key]


def regenerated(old: Frozen) -> Frozen:
    """The same steps and queries with today's definitions."""
    today = Variable.objects.filter(pk__in=old.variable_ids.values()).in_bulk()
    require_variables(old, today)
    definitions = {}
    for key, id in old.variable_ids.items():
        live = today[id].definition
        definitions[key] = _with_query(replace(live, default=None) if live.secret else live, old.definitions[key])
    catalog = Catalog(definitions, old.jobs, sources.dialects(), old.handed)
    return Frozen.checked(catalog, old.root, old.job_ids, old.variable_ids)


def deleted_variables(frozen: Frozen, today: Container[int]) -> list[str]:
    return [key for key, id in frozen.variable_ids.items() if id not in today]


def require_variables(frozen: Frozen, today: Container[int]) -> None:
    for key in deleted_variables(frozen, today):
        name = _last_name(frozen, key)
        raise Refused(
            f"The released scenario of {frozen.root} uses {key}, which {_fate(key, name)}. "
            f"Define {'it' if name == key else name} again, or change the job and release it."
        )


def _last_name(frozen: Frozen, key: str) -> str:
    """Of a deleted variable. Only that name brings it back."""
    variable = Variable.with_deleted.select_related("project").filter(pk=frozen.variable_ids[key]).first()
    return variable.qualified if variable else key


def _fate(key: str, name: str) -> str:
    return "has been deleted" if name == key else f"has been renamed to {name} and deleted"


def _with_query(definition: Definition, query: Definition | Variable | Revision) -> Definition:
    return replace(definition, **{name: getattr(query, name) for name in QUERY_FIELDS})


def outdated(
    frozen: Frozen, today: Mapping[int, Variable] | None = None, keys: Iterable[str] | None = None
) -> list[str]:
    """Why the scenario must not start, as sentences. It would store or read values in the wrong way.

    With `keys`, only those variables count.
    """
    if today is None:
        today = Variable.objects.in_bulk(frozen.variable_ids.values())
    reasons = []
    for key in frozen.variable_ids if keys is None else keys:
        if (id := frozen.variable_ids[key]) not in today:
            reasons.append(f"{key} {_fate(key, _last_name(frozen, key))}.")
            continue
        for field in ("persistence", "type"):
            was, now = getattr(frozen.definitions[key], field), getattr(today[id], field)
            if was != now:
                reasons.append(f"The {field} of {key} was {was} and is now {now}.")
        if today[id].constant and not frozen.definitions[key].constant:
            reasons.append(f"{key} is now a constant.")
        if frozen.definitions[key].constant and not today[id].constant and RAW in frozen.formats(key):
            reasons.append(f"{key} is inserted with :raw, and is no longer a constant.")
    return reasons


def freeze(actor: Actor, job: Job) -> Scenario:
    """Today's text as a scenario, which may then be released."""
    actor.require_edit(job.project_id)
    return keep(actor, job, current(job))


def keep(actor: Actor, owner: Job | Variable, frozen: Frozen) -> Scenario:
    """The owner's scenario with this content, made if there is none."""
    whose = {"job": owner} if isinstance(owner, Job) else {"variable": owner}
    own = Scenario.objects.filter(**whose)
    if found := own.filter(digest=frozen.digest).first():
        return found
    with transaction.atomic():
        sql.lock("scenarios", frozen.root)
        return own.filter(digest=frozen.digest).first() or Scenario.objects.create(
            **whose,
            number=(own.aggregate(last=Max("number"))["last"] or 0) + 1,
            digest=frozen.digest,
            content=frozen.content,
            created_by=actor.name,
        )


def find_scenario(actor: Actor, job: Job, number: int) -> Scenario:
    actor.require_read(job.project_id)
    scenario = job.scenarios.filter(number=number).first()
    if scenario is None:
        raise NotFound(f"{job.qualified} has no scenario {number}.")
    return scenario
