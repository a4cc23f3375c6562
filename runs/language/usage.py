"""Which variables a job reads, assigns, and may read before it has assigned them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from runs.language import steps
from runs.language.conditions import Condition
from runs.language.evaluation import has_computed_ends
from runs.language.names import Catalog, Names
from runs.language.references import candidates
from runs.language.scope import Scopes, assigned_keys
from runs.language.sql import placed
from runs.language.steps import Step, Steps
from runs.language.tokens import MYSQL, POSTGRESQL
from variables.errors import Invalid
from variables.records import Persistence


@dataclass(frozen=True)
class Usage:
    """Keys of declared variables, jobs and sources. Called jobs and refresh queries are included."""

    reads: frozenset[str]
    assigns: frozenset[str]
    reads_unassigned: frozenset[str]
    parameters: frozenset[str]
    variables: frozenset[str]
    jobs: frozenset[str]
    sources: frozenset[str]
    handed: dict[str, dict[str, str]]
    """By job, the key of each name that it takes from a caller."""


def texts_of(step: Step) -> list[tuple[str, str]]:
    """The step's plain texts that may hold references, each after its key."""
    match step:
        case steps.Set():
            return [("to", step.to)]
        case steps.Increment():
            return [("by", step.by or "")]
        case steps.Copy():
            return [("table", step.table)]
        case steps.Command():
            return [("command", each) for each in step.arguments] + [("env", each) for _, each in step.env]
        case steps.ForRange():
            return [("from", step.start), ("to", step.end), ("by", step.by or "")]
        case steps.ForList():
            return [("in", each) for each in step.items]
        case steps.Call():
            return [("with", each) for _, each in step.values]
        case steps.MessageStep() | steps.Sleep():
            return [(step.kind, step.subject)]
    return []


def sql_of(step: Step) -> list[tuple[str, str, str]]:
    """The step's SQL, as key, text and source."""
    match step:
        case steps.Sql():
            return [("sql", each, step.source) for each in step.statements]
        case steps.QueryStep():
            return [(step.kind, step.sql, step.source)]
        case steps.ForQuery():
            return [("query", step.sql, step.source)]
    return []


def sql_reads(sql: str, source: str, names: Names) -> set[str]:
    dialects = names.catalog.dialects(names.project, source) or (POSTGRESQL, MYSQL)
    return {each.key for dialect in dialects for each, _ in placed(sql, names, dialect) if each.key}


class Flow:
    """One job's use of variables, declared or not. Its calls must hold no cycle."""

    def __init__(self, job: str, scopes: Scopes, flows: dict[str, "Flow"]) -> None:
        self._scopes, self._flows = scopes, flows
        self.catalog: Catalog = scopes.catalog
        self.names = scopes.of(job)
        self.reads: set[str] = set()
        self.assigns: set[str] = set()
        self.unassigned: set[str] = set()
        self.mentions: set[str] = set()
        self.jobs = {job}
        self.sources: set[str] = set()
        self._written = written = self.catalog.jobs[job]
        self.parameters = {key for name in written.parameters if (key := self.names.find(name))}
        self.mentions |= self.parameters | {self.names.find(written.day or "") or ""}
        self.surely_assigned = self._block(written.steps, frozenset())

    @classmethod
    def of(cls, job: str, scopes: Scopes, flows: dict[str, "Flow"]) -> "Flow":
        if job not in flows:
            flows[job] = cls(job, scopes, flows)
        return flows[job]

    def usage(self) -> Usage:
        def declared(keys: set[str]) -> frozenset[str]:
            return frozenset(key for key in keys if key in self.catalog.definitions)

        return Usage(
            reads=declared(self.reads),
            assigns=declared(self.assigns),
            reads_unassigned=declared(self.unassigned - self.parameters),
            parameters=declared(self.parameters),
            variables=declared(self.reads | self.assigns | self.mentions),
            jobs=frozenset(self.jobs),
            sources=frozenset(self.sources),
            handed={job: names.handed for job in self.jobs if (names := self._scopes.of(job)).handed},
        )

    def _block(self, block: Steps, assigned: frozenset[str]) -> frozenset[str]:
        """Follow the steps, and give what is assigned after them whichever way the run goes."""
        for step in block:
            self._block(step.on_failure, assigned)
            with suppress(Invalid):  # `checking` reports it
                assigned = self._step(step, assigned)
        return assigned

    def _step(self, step: Step, assigned: frozenset[str]) -> frozenset[str]:
        self._read(self.own_reads(step), assigned)
        keys = assigned_keys(step, self.names)
        self.assigns.update(keys)
        match step:
            case steps.If():
                branches = [(each, self._block(each, assigned)) for each in (step.then, step.otherwise)]
                going_on = [after for each, after in branches if not (each and isinstance(each[-1], steps.Fail))]
                return frozenset.intersection(*going_on) if going_on else assigned
            case steps.Loop():
                after = self._block(step.do, assigned.union(keys))
                return after.difference(keys) | assigned if _completes_once(step, self.names) else assigned
            case steps.Call():
                return assigned | self._call(step, assigned)
        return assigned.union(keys)

    def assigns_of(self, step: Step) -> set[str]:
        """What the step assigns, itself or in a job that it calls."""
        return self._callee(step).assigns if isinstance(step, steps.Call) else set(assigned_keys(step, self.names))

    def uses_of(self, step: Step) -> set[str]:
        """What the step reads, itself or in a job that it calls, that may decide what is loaded."""
        if isinstance(step, steps.If | steps.While | steps.MessageStep | steps.Publish):
            return set()
        own = self.own_reads(step)
        if isinstance(step, steps.Call):
            callee = self._callee(step)
            return own | callee._uses - {callee.names.key(name) for name, _ in step.values}
        return own - self.assigns_of(step) if isinstance(step, steps.VariableStep) else own

    @cached_property
    def _uses(self) -> set[str]:
        keys: set[str] = set()
        for step in steps.walk(self._written.steps):
            with suppress(Invalid):
                keys |= self.uses_of(step)
        return keys

    def _callee(self, step: steps.Call) -> "Flow":
        return Flow.of(self.catalog.job_key(self.names.project, step.job), self._scopes, self._flows)

    def _read(self, keys: set[str], assigned: frozenset[str]) -> None:
        self.reads |= keys
        self.unassigned |= keys - assigned

    def own_reads(self, step: Step) -> set[str]:
        names = self.names
        keys = {each.key for _, text in texts_of(step) for each in candidates(text, names, colons=False)}
        for _, sql, source in sql_of(step):
            keys |= self._query(sql, source, names)
        match step:
            case steps.If() | steps.While():
                condition = Condition(step.test, names)
                self.reads.add(condition.key)
                keys |= {each.key for each in condition.references}
            case steps.Increment() | steps.Publish():
                keys.add(names.key(step.variable))
            case steps.Copy():
                self.sources.add(self.catalog.source_key(names.project, step.target))
            case steps.Refresh() if definition := names.definition(key := names.key(step.variable)):
                owner = Names(self.catalog, key.partition(".")[0])
                keys |= self._query(definition.refresh_sql, definition.refresh_source, owner)
        return keys

    def _query(self, sql: str, source: str, names: Names) -> set[str]:
        self.sources.add(self.catalog.source_key(names.project, source))
        # A source may be given another dialect later, in which today's comment is code.
        self.mentions |= {each.key for each in candidates(sql, names, colons=True)}
        return sql_reads(sql, source, names)

    def _call(self, step: steps.Call, assigned: frozenset[str]) -> set[str]:
        callee = self._callee(step)
        given = {callee.names.key(name) for name, _ in step.values}
        self.reads |= callee.reads - given  # what `with` gives does not come from the context
        self.unassigned |= callee.unassigned - given - assigned
        self.assigns |= callee.assigns
        self.mentions |= callee.mentions | given
        self.jobs |= callee.jobs
        self.sources |= callee.sources
        return {key for key in callee.surely_assigned if key in callee.names.root_keys or self._stored(key)}

    def _stored(self, key: str) -> bool:
        definition = self.names.definition(key)
        return definition is not None and definition.persistence != Persistence.NON_PERSISTENT


def _completes_once(loop: steps.Loop, names: Names) -> bool:
    """Whether the whole body has surely run by the time that the loop is over."""
    typed_range = isinstance(loop, steps.ForRange) and not has_computed_ends(loop, names)
    has_items = typed_range or (isinstance(loop, steps.ForList) and bool(loop.items))
    leaves = any(isinstance(step, steps.Break) for step in steps.walk(loop.do))
    return has_items and not leaves
