"""A scenario's content: a job, the jobs that it calls and the definitions that they use."""

import copy
import difflib
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import orjson

from runs.catalogs import FROZEN_FIELDS
from runs.language import references, steps
from runs.language.checking import check_job
from runs.language.dumping import job_data
from runs.language.evaluation import Evaluator
from runs.language.names import Catalog, Names
from runs.language.nodes import dump
from runs.language.parsing import parse_job
from runs.language.scope import Scopes
from runs.language.usage import Flow, sql_of, texts_of
from runs.models import Scenario
from variables.models import Variable
from variables.records import PLAIN, Definition, Persistence


@dataclass(frozen=True)
class FrozenJob:
    key: str
    id: int | None  # None for the one step of a refresh
    parsed: steps.Job
    names: Names
    evaluator: Evaluator

    @property
    def project(self) -> str:
        return self.names.project

    @cached_property
    def day(self) -> str | None:
        return self.names.key(self.parsed.day) if self.parsed.day else None

    @cached_property
    def beside_day(self) -> list[str]:
        """The keys of a daily job's other parameters."""
        return [key for key in map(self.names.key, self.parsed.parameters) if key != self.day] if self.day else []

    @cached_property
    def picks_day(self) -> bool:
        """Whether the job may give its day a value itself."""
        return any(
            isinstance(step, steps.Call | steps.Capture)
            or (isinstance(step, steps.VariableStep) and self.names.find(step.variable) == self.day)
            for step in steps.walk(self.parsed.steps)
        )


class Frozen:
    def __init__(self, canonical: bytes) -> None:
        self.digest = hashlib.sha256(canonical).hexdigest()
        self.content: dict[str, Any] = orjson.loads(canonical)
        self.root: str = self.content["root"]
        self.job_ids: dict[str, int | None] = {key: job["id"] for key, job in self.content["jobs"].items()}
        self.variable_ids: dict[str, int] = {each["key"]: each["id"] for each in self.content["variables"]}
        self._copied = {each["key"]: Definition(**each["definition"]) for each in self.content["variables"]}
        self.definitions = self._copied
        self.job = cache(self._job)
        self._flows: dict[str, Flow] = {}
        self.query_evaluator = cache(lambda project: Evaluator(Names(self._scopes.catalog, project)))

    @staticmethod
    def of(scenario: Scenario) -> "Frozen":
        return Frozen.holding(scenario.content)

    @staticmethod
    def holding(content: Mapping[str, Any]) -> "Frozen":
        return _parsed(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))

    @staticmethod
    def checked(
        catalog: Catalog, root: str, job_ids: Mapping[str, int | None], variable_ids: Mapping[str, int]
    ) -> "Frozen":
        """Checks the job, and freezes what it uses of the catalog."""
        usage = check_job(catalog, root)
        # When a job runs and how it is described are no part of what it does.
        bare = {key: replace(catalog.jobs[key], schedules=(), description="") for key in usage.jobs}
        variables = [
            {
                "key": key,
                "id": variable_ids[key],
                "definition": {name: getattr(catalog.definitions[key], name) for name in FROZEN_FIELDS},
                "reads": key in usage.reads,
                "assigns": key in usage.assigns,
                "reads_first": key in usage.reads_unassigned,
                "parameter": key in usage.parameters,
            }
            for key in sorted(usage.variables)
        ]
        jobs = {key: {"id": job_ids.get(key), "data": job_data(job)} for key, job in bare.items()}
        return Frozen.holding({"root": root, "jobs": jobs, "variables": variables, "handed": usage.handed})

    def guarded(self, today: Mapping[int, Variable]) -> "Frozen":
        """The same scenario with today's `secret` and `watermark` in its `definitions`, and each secret's default."""
        guarded = copy.copy(self)
        guarded.definitions = {
            key: _guarded(copied, today.get(self.variable_ids[key])) for key, copied in self._copied.items()
        }
        return guarded

    def formats(self, key: str) -> set[str]:
        """The formats, `raw` among them, that its steps and queries give to a variable."""
        every = [step for job in self.jobs.values() for step in steps.walk(job.steps)]
        written = [each[1] for step in every for each in (*texts_of(step), *sql_of(step))]
        written += [definition.refresh_sql for definition in self._copied.values()]
        return references.formats("\n".join(written), {key, key.partition(".")[2]})

    def handed(self, job: str, name: str) -> str | None:
        key: str | None = self.content.get("handed", {}).get(job, {}).get(name)
        return key

    @cached_property
    def jobs(self) -> dict[str, steps.Job]:
        return {key: parse_job(job["data"]) for key, job in self.content["jobs"].items()}

    @cached_property
    def _scopes(self) -> Scopes:
        return Scopes(Catalog(self._copied, self.jobs, handed=self.handed))

    def _job(self, key: str) -> FrozenJob:
        names = self._scopes.of(key)
        return FrozenJob(key, self.job_ids[key], self.jobs[key], names, Evaluator(names))

    def flow(self, job: str) -> Flow:
        return Flow.of(job, self._scopes, self._flows)

    def callee(self, caller: FrozenJob, name: str) -> FrozenJob:
        return self.job(self._scopes.catalog.job_key(caller.project, name))

    @cached_property
    def sources(self) -> list[tuple[str, str]]:
        """Each source that it uses, as the code of the project that names it, and that name."""
        # Not `check_job`: a scenario does not know its sources' dialects, so sound SQL could be refused.
        keys = self.flow(self.root).sources
        return sorted((key.partition(".")[0], key.partition(".")[2]) for key in keys)

    @property
    def day(self) -> str | None:
        return self.job(self.root).day

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The key of each parameter, by the name that the job gives it."""
        return {name: self.job(self.root).names.key(name) for name in self.jobs[self.root].parameters}

    def variant(self, job: FrozenJob, given: Mapping[str, str]) -> str:
        """The same wherever a daily job is given the same parameters beside its day. Secrets do not count."""
        found = {key: given[key] for key in job.beside_day if key in given and not self.definitions[key].secret}
        return hashlib.sha256(orjson.dumps(found, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32] if found else ""

    @cached_property
    def assigned(self) -> list[str]:
        """The persistent variables that a run may store."""
        keys = [each["key"] for each in self.content["variables"] if each["assigns"]]
        return [key for key in keys if self.definitions[key].persistence != Persistence.NON_PERSISTENT]

    @property
    def slots(self) -> dict[int, int]:
        """The concurrency of each job, by its id. A refresh has one slot, under its variable's id made negative."""
        if self.job_ids[self.root] is None and self.root in self.variable_ids:
            return {-self.variable_ids[self.root]: 1}
        return {id: self.jobs[key].concurrency for key, id in self.job_ids.items() if id is not None}

    @cached_property
    def text(self) -> str:
        order = sorted(self.jobs, key=lambda key: (key != self.root, key))
        variables = {key: _described(definition) for key, definition in self._copied.items()}
        jobs = {key: job_data(self.jobs[key]) for key in order}
        return dump({"jobs": jobs} | ({"variables": variables} if variables else {}))


@lru_cache(maxsize=64)
def _parsed(canonical: bytes) -> Frozen:
    return Frozen(canonical)


def _guarded(copied: Definition, today: Variable | None) -> Definition:
    if today is None:
        return copied
    default = today.definition.default if copied.secret or today.secret else copied.default
    return replace(copied, default=default, secret=today.secret, watermark=today.watermark)


def _described(definition: Definition) -> dict[str, str]:
    names = ["type", "persistence", *PLAIN.differences(definition)]
    fields = {name: getattr(definition, name) for name in names}
    return {name: "true" if value is True else str(value) for name, value in fields.items()}


def diff(old: Frozen | None, new: Frozen) -> str:
    """A unified diff without its header, and empty where nothing differs."""
    lines = difflib.unified_diff(old.text.splitlines() if old else [], new.text.splitlines(), lineterm="")
    return "\n".join(list(lines)[2:])
