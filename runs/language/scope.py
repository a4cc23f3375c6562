"""The names of a job: declared variables, and the run variables that its steps and its callees make."""

import re
from collections import defaultdict
from contextlib import suppress

from runs.language import steps
from runs.language.dumping import step_data
from runs.language.evaluation import list_type
from runs.language.names import Catalog, Names
from runs.language.ranges import range_type
from runs.language.references import Template, candidates
from runs.language.sql import masked
from runs.language.statements import column_aliases
from runs.language.steps import Step
from runs.language.tokens import MYSQL, POSTGRESQL
from runs.language.values import evident_type
from variables.errors import Invalid
from variables.types import Type

MAX_CALL_DEPTH = 20


class Scopes:
    """The names of several jobs, each worked out once. Mistakes are left for `checking` to report."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._known: dict[str, Names] = {}

    def of(self, job: str, depth: int = 0) -> Names:
        if job not in self._known:
            names = self._known[job] = Names(self.catalog, job.partition(".")[0], job)
            every = list(steps.walk(self.catalog.jobs[job].steps))
            # Aliases come last, so that they meet a `set` of the same name in any letter case.
            for step in sorted(every, key=lambda step: isinstance(step, steps.Capture)):
                with suppress(Invalid):
                    if isinstance(step, steps.Call) and depth < MAX_CALL_DEPTH:
                        names.inherit(self.of(self.catalog.job_key(names.project, step.job), depth + 1))
                    keys = assigned_keys(step, names)
                    if getattr(step, "scope", "") == "root":
                        names.root_keys.update(keys)
            _settle_types(every, names)
        return self._known[job]


def assigned_keys(step: Step, names: Names) -> list[str]:
    """What the step itself assigns."""
    match step:
        case steps.Set() | steps.ForRange() | steps.ForList():
            return [names.add(step.variable)]
        case steps.Refresh() | steps.Increment():
            return [names.assigned_key(step.variable)]
        case steps.Capture():
            columns = [*aliases(step.sql, names), *(alias for alias, _ in step.types)]
            return [names.column_key(alias) for alias in columns if alias]
        case steps.ForQuery():
            own = names.add(step.variable)
            return [own, *(names.row_key(step.variable, alias) for alias in _row_columns(step, names))]
    return []


def _row_columns(step: steps.ForQuery, names: Names) -> list[str]:
    """Where the query does not name every column, as with `*`, the loop is trusted to know them."""
    found = aliases(step.sql, names)
    if None in found:
        found += re.findall(rf"{re.escape(step.variable)}\.(\w+)", str([step_data(each) for each in step.do]))
    return [alias for alias in found if alias]


def aliases(sql: str, names: Names) -> list[str | None]:
    """Read alike in every context and in the worker, so by the SQL's own quoting and not by its source."""
    shape = masked(sql, list(candidates(sql, names, colons=False)))
    return column_aliases(shape, MYSQL if "`" in shape else POSTGRESQL)


def _settle_types(every: list[Step], names: Names) -> None:
    """A run variable's type is certain where its steps declare just one, or else all give the same."""
    declared: dict[str, set[str | None]] = defaultdict(set)
    given: dict[str, set[str | None]] = defaultdict(set)
    for key, type in names.run_types.items():
        if type:  # from a called job
            given[key].add(type)
    for step in every:
        with suppress(Invalid):
            if isinstance(step, steps.Capture):
                types = {names.column_key(alias): type for alias, type in step.types}
                for key in assigned_keys(step, names):
                    given[key].add(types.get(key))
            elif isinstance(step, steps.Set) and step.type:
                declared[names.key(step.variable)].add(step.type)
            elif isinstance(step, steps.Set | steps.For):
                given[names.key(step.variable)].add(_given_type(step, names))
    for key in names.run_types:
        found = declared[key] or given[key]
        names.run_types[key] = next(iter(found)) if len(found) == 1 else None


def _given_type(step: steps.Set | steps.For, names: Names) -> str | None:
    with suppress(Invalid):
        if isinstance(step, steps.ForList):
            return list_type(step, names)
        if isinstance(step, steps.ForRange):
            texts = (step.start, step.end, step.by or "")
            if not any(Template(text, names).references for text in texts):
                return range_type(step.start, step.end, step.by)
        if isinstance(step, steps.Set):
            template = Template(step.to, names)
            if template.sole and not template.sole.format:
                definition = names.definition(template.sole.key)
                return definition.type if definition else None
            return Type.TEXT if template.references else evident_type(step.to)
    return None
