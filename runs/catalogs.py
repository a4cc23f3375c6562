"""Today's variables and jobs as the language asks for them: by qualified name, and only those that it names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import orjson

from runs import sources
from runs.language import steps
from runs.language.callers import Callers
from runs.language.names import Catalog
from runs.language.parsing import parse_job
from variables import sql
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
# After so many questions, one query for everything is quicker than a query for each.
_ONE_BY_ONE = 100
_LIVE = "t JOIN variables_project p ON p.id = t.project_id WHERE deleted_at IS NULL"
_VARIABLES = f"""t.id, type, persistence, CASE WHEN NOT secret THEN default_value END, secret, constant, watermark,
    refresh_source, refresh_sql, on_empty FROM variables_variable {_LIVE}"""
_JOBS = f"t.id, data::text FROM runs_job {_LIVE}"
_KEY = "p.code || '.' || t.name"
_CALLERS = f"""SELECT {_KEY} FROM runs_job {_LIVE}
    AND jsonb_path_exists(data, '$.**.call ? (@ == $key || @ == $name)', %s::jsonb)"""
_FORMER = """SELECT p.code || '.' || r.name, CASE WHEN t.deleted_at IS NULL THEN t.name END
    FROM variables_revision r JOIN variables_variable t ON t.id = r.variable_id
    JOIN variables_project p ON p.id = t.project_id
    WHERE t.revision > 1 AND (t.deleted_at IS NOT NULL OR r.name <> t.name)"""


class Live(Mapping[str, T], Generic[T]):
    """Rows that are fetched when first asked for. `given` ones stand in for what the table holds."""

    def __init__(self, columns: str, build: Callable[..., T], given: Mapping[str, T] | None) -> None:
        self.ids: dict[str, int] = {}
        self._columns, self._build = columns, build
        self._given = given or {}
        self._found: dict[str, T | None] = {}

    def __getitem__(self, key: str) -> T:
        if key not in self._found:
            row = self._row(key)
            self._found[key] = self._build(*row[1:]) if row else None
            self.ids |= {key: row[0]} if row else {}
        found = self._given.get(key, self._found[key])
        if found is None:
            raise KeyError(key)
        return found

    def _row(self, key: str) -> Sequence[Any] | None:
        code, _, name = key.partition(".")
        if len(self._found) >= _ONE_BY_ONE:
            return self._all.get(key)
        statement = f"SELECT {self._columns} AND p.code = %s AND t.name = %s"
        return next(iter(sql.rows(statement, [code, name], prepare=True)), None) if name else None

    @cached_property
    def _all(self) -> dict[str, Sequence[Any]]:
        return {key: row for key, *row in sql.rows(f"SELECT {_KEY}, {self._columns}")}

    @cached_property
    def _keys(self) -> set[str]:
        return {key for (key,) in sql.rows(f"SELECT key FROM (SELECT {_KEY} AS key, {self._columns}) live")} | {
            *self._given
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def live_definitions(given: Mapping[str, Definition] | None = None) -> Live[Definition]:
    return Live(_VARIABLES, lambda *row: Definition(**dict(zip(FROZEN_FIELDS, row, strict=True))), given)


def live_jobs(given: Mapping[str, steps.Job] | None = None) -> Live[steps.Job]:
    return Live(_JOBS, lambda data: parse_job(orjson.loads(data)), given)


def today(definitions: Mapping[str, Definition], jobs: Mapping[str, steps.Job]) -> Catalog:
    return Catalog(definitions, jobs, sources.dialects(), former=cache(lambda: dict(sql.rows(_FORMER))))


def live_catalog(jobs: Mapping[str, steps.Job] | None = None) -> Catalog:
    return with_callers(today(live_definitions(), live_jobs(jobs)), *jobs or ())


def with_callers(catalog: Catalog, *unsaved: str) -> Catalog:
    """A catalog of today's jobs, in which a called job can name what its callers hand down."""

    def suspects(job: str) -> set[str]:
        spellings = sql.as_json({"key": job, "name": job.partition(".")[2]})
        return {key for (key,) in sql.rows(_CALLERS, [spellings])}.union(unsaved)

    return replace(catalog, handed=Callers(catalog, suspects).handed)
