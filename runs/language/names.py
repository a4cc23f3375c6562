"""What a name in a job or a query stands for.

A key is the qualified name of a declared variable, or the bare name of a run variable.
"""

from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field

from runs.language.steps import Job
from variables.errors import Invalid, nearest, quoted
from variables.records import GLOBAL, Definition


def _resolve(known: Container[str], project: str, name: str) -> str | None:
    """The project's own, then the global one, and only then the name read as a qualified one."""
    for key in (f"{project}.{name}", f"{GLOBAL}.{name}", name):
        if key in known:
            return key
    return None


def _visible(keys: Iterable[str], project: str) -> list[str]:
    """The bare names of the project's own and the global ones. Other projects' are not offered."""
    return [key.partition(".")[2] for key in keys if key.startswith((f"{project}.", f"{GLOBAL}."))]


def _unknown(what: str, name: str, known: list[str], project: str) -> Invalid:
    return Invalid(f"There is no {what} {quoted(name)}.{nearest(name.removeprefix(f'{project}.'), known)}")


@dataclass(frozen=True)
class Catalog:
    """What exists, by qualified name: today's when a job is saved, and a scenario's when it runs."""

    definitions: Mapping[str, Definition]
    jobs: Mapping[str, Job] = field(default_factory=dict)
    sources: Mapping[str, Collection[str]] | None = None
    """The dialects of each source's connections. With None, sources are not checked."""
    handed: Callable[[str, str], str | None] | None = None
    """For a job and a name, the key of the run variable that the job's callers hand down to it."""
    former: Callable[[], Mapping[str, str | None]] = dict
    """Gives the keys that variables once had, each with today's name, or None if the variable is deleted."""

    def variable_key(self, project: str, name: str) -> str | None:
        """Among the project's own variables and the global ones, which are those that its jobs can assign."""
        key = _resolve(self.definitions, project, name)
        return key if key and key.partition(".")[0] in (project, GLOBAL) else None

    def job_key(self, project: str, name: str) -> str:
        if key := _resolve(self.jobs, project, name):
            return key
        raise _unknown("job", name, _visible(self.jobs, project), project)

    def source_key(self, project: str, name: str) -> str:
        if self.sources is None:
            return f"{project}.{name}"
        for key in (f"{project}.{name}", f"{GLOBAL}.{name}"):
            if key in self.sources:
                return key
        raise _unknown("source", name, _visible(self.sources, project), project)

    def dialects(self, project: str, source: str) -> Collection[str]:
        """Empty where none is known."""
        sources = self.sources or {}
        return sources.get(_resolve(sources, project, source) or "", ())


class Names:
    """The names that one job, or one refresh query, can use."""

    def __init__(self, catalog: Catalog, project: str, job: str | None = None) -> None:
        self.catalog = catalog
        self.project = project
        self.job = job  # None for a refresh query
        self.handed: dict[str, str] = {}  # the key of each name that only a caller explains
        self.run_types: dict[str, str | None] = {}  # each run variable, with its type where that is certain
        self.root_keys: set[str] = set()  # what stays assigned in a caller
        self._columns: dict[str, str] = {}  # folded alias -> key

    def find(self, name: str) -> str | None:
        if key := self._own(name):
            return key
        if name in self.catalog.definitions:
            if self.job is None:
                # A scheduled job runs a query as it is today, so no role in that project would be asked for.
                raise Invalid(f"{name} belongs to another project, which a job can read and a refresh query cannot.")
            return name
        if self.job and self.catalog.handed and (key := self.catalog.handed(self.job, name)):
            self.handed[name] = key
        return key

    def was_known(self, name: str) -> bool:
        return bool(_resolve(self.catalog.former(), self.project, name))

    def renamed_to(self, name: str, *, any_case: bool = False) -> str | None:
        former = self.catalog.former()
        alike = [each for each in _visible(former, self.project) if any_case and each.casefold() == name.casefold()]
        return former.get(_resolve(former, self.project, min(alike, default=name)) or "")

    def _own(self, name: str) -> str | None:
        if key := self.catalog.variable_key(self.project, name):
            return key
        return name if name in self.run_types else self._columns.get(name.casefold())

    def run_key(self, name: str) -> str | None:
        """The key of one of the job's own run variables."""
        key = self._own(name)
        return key if key in self.run_types else None

    def key(self, name: str) -> str:
        if key := self.find(name):
            return key
        known = [*_visible(self.catalog.definitions, self.project), *self.run_types]
        raise _unknown("variable", name, known, self.project)

    def definition(self, key: str) -> Definition | None:
        return self.catalog.definitions.get(key)

    def type(self, key: str) -> str | None:
        definition = self.definition(key)
        return definition.type if definition else self.run_types.get(key)

    def is_secret(self, key: str) -> bool:
        definition = self.definition(key)
        return bool(definition and definition.secret)

    def add(self, name: str) -> str:
        """The key of a name that the job assigns, which makes a run variable of an unknown one."""
        if key := self._own(name):
            return key
        self.run_types[self._not_foreign(name)] = None
        return name

    def assigned_key(self, name: str) -> str:
        """The key of a known name that the job assigns."""
        return self._own(name) or self._not_foreign(self.key(name))

    def _not_foreign(self, name: str) -> str:
        if name in self.catalog.definitions:
            raise Invalid(f"{name} belongs to another project. Call a job of that project to assign it.")
        return name

    def column_key(self, alias: str) -> str:
        """The variable that a column assigns. Databases change the letter case of aliases as they like."""
        folded = alias.casefold()
        if folded not in self._columns:
            known = [*_visible(self.catalog.definitions, self.project), *self.run_types]
            alike = sorted(name for name in known if name.casefold() == folded)
            self._columns[folded] = self.add(alias if alias in alike or not alike else alike[0])
        return self._columns[folded]

    def row_key(self, variable: str, column: str) -> str:
        return self.column_key(f"{variable}.{column}")

    def inherit(self, callee: "Names") -> None:
        """Learn the run variables that a called job leaves behind."""
        self.root_keys |= callee.root_keys
        for key in callee.root_keys & callee.run_types.keys():
            self.run_types.setdefault(key, callee.run_types[key])
        self._columns = {a: k for a, k in callee._columns.items() if k in callee.root_keys} | self._columns
