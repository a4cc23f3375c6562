"""Today's variables and jobs as the language asks for them: by qualified name, and only those that it names."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Generic, TypeVar

import orjson

from runs import sources
from runs.language import steps
from runs.language.names import Catalog
from runs.language.parsing import parse_job
from runs.models import Job
from variables import sql
from variables.models import Variable
from variables.records import Definition

T = TypeVar("T")

# What a scenario keeps of a definition. A secret's default is read when the run starts.
FROZEN_FIELDS = (
    "type",
    "persistence",
    "default",
    "secret",
    "constant",
    "watermark",
    "refresh_source",
    "refresh_sql",
    "on_empty",
)
_NAMED = "t JOIN variables_project p ON p.id = t.project_id WHERE p.code = %s AND t.name = %s AND deleted_at IS NULL"
_VARIABLE = f"""
    SELECT t.id, type, persistence, CASE WHEN NOT secret THEN default_value END, secret, constant, watermark,
        refresh_source, refresh_sql, on_empty
    FROM variables_variable {_NAMED}
"""
_JOB = f"SELECT t.id, data::text FROM runs_job {_NAMED}"


class Live(Mapping[str, T], Generic[T]):
    """Rows that are fetched when first asked for. `given` ones stand in for what the table holds."""

    def __init__(
        self,
        model: type[Job | Variable],
        statement: str,
        build: Callable[..., T],
        given: Mapping[str, T] | None,
    ) -> None:
        self.ids: dict[str, int] = {}
        self._model, self._statement, self._build = model, statement, build
        self._given = given or {}
        self._found: dict[str, T | None] = {}

    def __getitem__(self, key: str) -> T:
        if key not in self._found:
            self._found[key] = self._fetch(key)
        found = self._given.get(key, self._found[key])
        if found is None:
            raise KeyError(key)
        return found

    def _fetch(self, key: str) -> T | None:
        code, _, name = key.partition(".")
        for id, *columns in sql.rows(self._statement, [code, name], prepare=True) if name else ():
            self.ids[key] = id
            return self._build(*columns)
        return None

    @cached_property
    def _keys(self) -> set[str]:
        rows = self._model.objects.filter(deleted_at=None).values_list("project__code", "name")
        return {f"{code}.{name}" for code, name in rows} | self._given.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def live_definitions(given: Mapping[str, Definition] | None = None) -> Live[Definition]:
    return Live(Variable, _VARIABLE, lambda *row: Definition(**dict(zip(FROZEN_FIELDS, row, strict=True))), given)


def live_jobs(given: Mapping[str, steps.Job] | None = None) -> Live[steps.Job]:
    return Live(Job, _JOB, lambda data: parse_job(orjson.loads(data)), given)


def live_catalog(jobs: Mapping[str, steps.Job] | None = None) -> Catalog:
    return Catalog(live_definitions(), live_jobs(jobs), sources.dialects())
