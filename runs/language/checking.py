"""The check that is made when a job is saved, so that its mistakes do not wait for the night's run."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from runs.language import steps
from runs.language.evaluation import Evaluator
from runs.language.names import Catalog, Names
from runs.language.nodes import located
from runs.language.rules import Rules, refuse_odi
from runs.language.scope import MAX_CALL_DEPTH, Scopes
from runs.language.sql import SqlTemplate, masked, placed
from runs.language.statements import committing_word
from runs.language.steps import Step, Steps
from runs.language.tokens import POSTGRESQL
from runs.language.usage import Usage, sql_of, sql_reads, texts_of
from runs.language.values import Value
from variables.errors import Invalid, nearest, quoted
from variables.types import Type

MAX_PROBLEMS = 20


def check_job(catalog: Catalog, job: str) -> Usage:
    """What the job uses. Raises `Invalid`, whose `problems` lists each mistake with its line."""
    check = _Check(job, Scopes(catalog))
    check.calls()
    check.raise_problems()
    check.heading()
    check.block(check.job.steps)
    check.raise_problems()
    check.callees()
    return check.rules.flow(job).usage()


def check_query(catalog: Catalog, project: str, sql: str, source: str) -> frozenset[str]:
    """The keys that a refresh query reads."""
    refuse_odi(sql)
    names = Names(catalog, project)
    _check_sql(sql, source, names)
    return frozenset(sql_reads(sql, source, names))


def _check_sql(sql: str, source: str, names: Names, *, in_transaction: bool = False) -> None:
    names.catalog.source_key(names.project, source)
    dialects = names.catalog.dialects(names.project, source)
    for dialect in sorted(dialects):
        template = SqlTemplate(sql, names, dialect)
        if in_transaction and (word := committing_word(masked(sql, template.references), dialect)):
            raise Invalid(f"{word} ends the step's transaction on {dialect}. Say `autocommit: true` to allow it.")
    if not dialects:
        for reference, _ in placed(sql, names, POSTGRESQL):
            reference.checked(names)


class _Check:
    def __init__(self, key: str, scopes: Scopes) -> None:
        self.key = key
        self.catalog = scopes.catalog
        self.job = self.catalog.jobs[key]
        self.names = scopes.of(key)
        self.evaluator = Evaluator(self.names)
        self.rules = Rules(key, self.evaluator, scopes)
        self.problems: list[tuple[int | None, str]] = []

    @contextmanager
    def at(self, line: int | None, step: Step | None = None) -> Iterator[None]:
        """Note a mistake and go on, so that one reply lists them all."""
        try:
            yield
        except Invalid as problem:
            if "problems" in problem.details:
                raise
            line = step.lines.get(problem.details.get("key", ""), line) if step else line
            found = (line, problem.message if line or not step else f"Step {step.path}: {problem.message}")
            if found not in self.problems:
                self.problems.append(found)
            if len(self.problems) >= MAX_PROBLEMS:
                self.raise_problems()

    def at_key(self, step: Step, key: str) -> AbstractContextManager[None]:
        return self.at(step.lines.get(key, step.line), step)

    def raise_problems(self) -> None:
        if self.problems:
            found = sorted(self.problems, key=lambda problem: problem[0] or 0)
            message = "\n".join(located(Invalid(text), line).message for line, text in found)
            listed = [{"line": line, "message": text} for line, text in found]
            raise Invalid(message, line=found[0][0], problems=listed) from None

    def calls(self) -> None:
        depths: dict[str, int] = {}
        for step in steps.walk(self.job.steps):
            if isinstance(step, steps.Call):
                with self.at_key(step, "call"):
                    self._depth([self.key, self.catalog.job_key(self.names.project, step.job)], depths)

    def _depth(self, chain: list[str], depths: dict[str, int]) -> int:
        """How many calls deep the last job of the chain goes."""
        job = chain[-1]
        if job in chain[:-1]:
            raise Invalid(f"The calls go round in a circle: {' → '.join(chain)}.")
        if job not in depths and len(chain) <= MAX_CALL_DEPTH:
            calls = [each for each in steps.walk(self.catalog.jobs[job].steps) if isinstance(each, steps.Call)]
            callees = {self.catalog.job_key(job.partition(".")[0], each.job) for each in calls}
            depths[job] = max((self._depth([*chain, each], depths) + 1 for each in sorted(callees)), default=0)
        if len(chain) + depths.get(job, 0) > MAX_CALL_DEPTH:
            raise Invalid(f"The calls are nested more than {MAX_CALL_DEPTH} deep.")
        return depths[job]

    def callees(self) -> None:
        """What a called job names may have changed since it was saved. The error carries `callee=`."""
        unchecked = self.rules.flow(self.key).jobs - {self.key}
        for call in (step for step in steps.walk(self.job.steps) if isinstance(step, steps.Call)):
            for key in sorted(unchecked & self.rules.flow(self.catalog.job_key(self.names.project, call.job)).jobs):
                unchecked.remove(key)
                inner = _Check(key, self.rules.scopes)
                try:
                    inner.block(inner.job.steps)
                    inner.raise_problems()
                except Invalid as problem:
                    why = problem.details["problems"][0]["message"]
                    raise located(Invalid(f"The called job {key} cannot run. {why}", callee=key), call.line) from None

    def heading(self) -> None:
        job = self.job
        for name in job.parameters:
            with self.at(job.lines.get("parameters")):
                self.rules.assignable(self.rules.declared(name)[0])
        with self.at(job.lines.get("day")):
            if job.day and (type := self.rules.declared(job.day)[1].type) != Type.DATE:
                raise Invalid(f"A job's day must be a date, and {job.day} is {type}.")
        for schedule in job.schedules:
            with self.at(schedule.line):
                parameters = [self.names.find(each) or each for each in job.parameters]
                if schedule.day_offset is not None and not job.day:
                    raise Invalid("`day_offset` needs the job to name its `day`.")
                for name, text in schedule.values:
                    if (self.names.find(name) or name) not in parameters:
                        raise Invalid(f"The job has no parameter {quoted(name)}.{nearest(name, job.parameters)}")
                    key = self.names.key(name)
                    Value(Type.TEXT, text, self.names.is_secret(key)).to(self.names.type(key))

    def block(self, block: Steps, *, within: str = "") -> None:
        """`within` is the nearest `do` or `on_failure` round the block."""
        for step in block:
            before = len(self.problems)
            self._references(step)
            if len(self.problems) == before:
                with self.at_key(step, step.kind):
                    if isinstance(step, steps.Break) and within == "on_failure":
                        raise Invalid("`break` cannot leave `on_failure`, because its step still fails.")
                    if isinstance(step, steps.Break) and not within:
                        raise Invalid("`break` must be inside a `for` or a `while`.")
                    self.rules.check(step)
            for key, inner in step.blocks.items():
                self.block(inner, within=key if key in ("do", "on_failure") else within)

    def _references(self, step: Step) -> None:
        for key, text in texts_of(step):
            with self.at_key(step, key):
                self.evaluator.template(text)
        for key, sql, source in sql_of(step):
            with self.at_key(step, "source"):
                self.catalog.source_key(self.names.project, source)
                with self.at_key(step, key):
                    in_transaction = isinstance(step, steps.Sql) and not step.autocommit
                    _check_sql(sql, source, self.names, in_transaction=in_transaction)
        if isinstance(step, steps.Copy):
            with self.at_key(step, "target"):
                self.catalog.source_key(self.names.project, step.target)
