"""What each kind of step must satisfy, once its references are known to be sound."""

import re

from runs.language import steps
from runs.language.chaining import chained_marks
from runs.language.conditions import convertible
from runs.language.evaluation import Evaluator
from runs.language.names import Names
from runs.language.ranges import Stride
from runs.language.scope import Scopes, aliases, assigned_keys
from runs.language.sql import placed
from runs.language.steps import Step
from runs.language.tokens import POSTGRESQL
from runs.language.usage import Flow
from runs.language.values import Value
from variables.errors import Invalid, nearest, quoted
from variables.formats.odi.sql import needs_odi
from variables.records import Definition, Persistence, checked_name
from variables.types import ORDERED, Type


def refuse_odi(sql: str) -> None:
    if needs_odi(sql):
        raise Invalid("The refresh query calls ODI's odiRef API, so only ODI can run it.")


class Rules:
    def __init__(self, job: str, evaluator: Evaluator, scopes: Scopes) -> None:
        self.job = job
        self.evaluator = evaluator
        self.names: Names = evaluator.names
        self.scopes = scopes
        self._flows: dict[str, Flow] = {}

    def flow(self, job: str) -> Flow:
        return Flow.of(job, self.scopes, self._flows)

    def check(self, step: Step) -> None:
        """Raises `Invalid`, with `key=` where the mistake is not on the step's first line."""
        for key in assigned_keys(step, self.names):
            self.assignable(key)
            if key in self.names.run_types:
                self._not_orphaned(key, step)
        match step:
            case steps.Refresh():
                self._refresh(step)
            case steps.Set():
                self._set(step)
            case steps.Increment():
                self._increment(step)
            case steps.Publish():
                self._publish(step)
            case steps.Capture():
                self._capture(step)
            case steps.If():
                self.evaluator.condition(step.test).check(self.names)
            case steps.While():
                self._while(step)
            case steps.For():
                self._for(step)
            case steps.Call():
                self._call(step)
            case steps.Command():
                self._command(step)
            case steps.Sleep() if self._literal(step.duration):
                self.evaluator.seconds(step.duration, {})

    def declared(self, name: str) -> tuple[str, Definition]:
        key = self.names.key(name)
        if (definition := self.names.definition(key)) is None:
            raise Invalid(f"{name} is a run variable. Declare it under `variables` to use it here.")
        return key, definition

    def assignable(self, key: str) -> None:
        if (definition := self.names.catalog.definitions.get(key)) and definition.constant:
            raise Invalid(f"{key} is a constant, so nothing can assign it.")

    def _not_orphaned(self, name: str, step: Step) -> None:
        """As a run variable, what the step assigns would no longer be stored, or reach those who read the new name."""
        if today := self.names.renamed_to(name, any_case=isinstance(step, steps.Capture)):
            raise Invalid(f"{name} has been renamed to {today}. Use that name, or a new one for a run variable.")
        if isinstance(step, steps.Set) and self.names.was_known(name):
            raise Invalid(f"{name} has been deleted. Define it again, or use a new name for a run variable.")

    def _literal(self, *texts: str | None) -> bool:
        return not any(self.evaluator.template(text or "").references for text in texts)

    def _fits(self, text: str, key: str, type: str | None, place: str) -> None:
        """Refuse text that could never be a value of the variable."""
        template = self.evaluator.template(text)
        try:
            if template.literal is not None:
                Value(Type.TEXT, text, self.names.is_secret(key)).to(type)
            elif type and template.sole and not template.sole.format:
                other = self.names.type(template.sole.key)
                if other and not convertible(other, type):
                    raise Invalid(f"{template.sole.key} is {other}.")
        except Invalid as problem:
            raise Invalid(f"{key} is {type}. {problem.message}", key=place) from None

    def _refresh(self, step: steps.Refresh) -> None:
        key, definition = self.declared(step.variable)
        if not definition.refresh_sql:
            raise Invalid(f"{key} has no refresh query.")
        refuse_odi(definition.refresh_sql)
        owner = Names(self.names.catalog, key.partition(".")[0])
        try:
            if not definition.refresh_source:
                raise Invalid("It names no source.")
            owner.catalog.source_key(owner.project, definition.refresh_source)
            for dialect in owner.catalog.dialects(owner.project, definition.refresh_source) or [POSTGRESQL]:
                for reference, _ in placed(definition.refresh_sql, owner, dialect):
                    reference.checked(owner)
        except Invalid as problem:
            raise Invalid(f"The refresh query of {key} cannot run. {problem.message}") from None

    def _set(self, step: steps.Set) -> None:
        key = self.names.key(checked_name(step.variable))
        definition = self.names.definition(key)
        if definition and step.type and step.type != definition.type:
            raise Invalid(f"{key} is declared as {definition.type}, not {step.type}.", key="type")
        self._fits(step.to, key, step.type or self.names.type(key), "to")
        secrets = [each.key for each in self.evaluator.template(step.to).references if self.names.is_secret(each.key)]
        if secrets and definition and not definition.secret and definition.persistence != Persistence.NON_PERSISTENT:
            raise Invalid(f"This would store the secret {secrets[0]} in {key}, which is not secret.", key="to")

    def _increment(self, step: steps.Increment) -> None:
        key = self.names.key(step.variable)
        type = self.names.type(key)
        if type and type not in ORDERED:
            raise Invalid(f"{key} is {type}. Only a number, a date or a timestamp can be incremented.")
        if type and self._literal(step.by):
            try:
                Stride.parse(type, step.by)
            except Invalid as problem:
                raise Invalid(f"{key} is {type}. {problem.message}", key="by") from None

    def _publish(self, step: steps.Publish) -> None:
        key, definition = self.declared(step.variable)
        self.assignable(self.names.assigned_key(step.variable))
        if definition.persistence == Persistence.NON_PERSISTENT:
            raise Invalid(f"{key} is non-persistent, so it cannot be published.")

    def _capture(self, step: steps.Capture) -> None:
        found = aliases(step.sql, self.names)
        if None in found:
            if not step.types and not any(found):
                raise Invalid("Give each column an alias, as in `SELECT MAX(id) AS LAST_ID`, or list them in `types`.")
            return
        known = {alias.casefold(): alias for alias in found if alias}
        if len(known) < len(found):
            raise Invalid("Two columns have the same alias.")
        for alias, _ in step.types:
            if alias.casefold() not in known:
                raise Invalid(f"The query has no column {quoted(alias)}.{nearest(alias, known.values())}", key="types")

    def _while(self, step: steps.While) -> None:
        condition = self.evaluator.condition(step.test)
        condition.check(self.names)
        if step.max_iterations is not None:
            return
        for inner in steps.walk(step.do):
            may_leave = isinstance(inner, steps.Break | steps.Fail | steps.Call)
            if may_leave or condition.keys.intersection(assigned_keys(inner, self.names)):
                return
        raise Invalid("The loop can never end: nothing in it changes what it tests, and it has no cap.")

    def _for(self, step: steps.For) -> None:
        key = self.names.key(checked_name(step.variable))
        definition = self.names.definition(key)
        type = definition.type if definition else None
        if step.on_error == "continue" and (marks := chained_marks(self.flow(self.job), step)):
            raise Invalid(
                f"The loop's steps use and move the watermark {marks[0]}, so going on after a failed iteration could "
                "load its rows twice. Leave out `on_error: continue`, or move the watermark after the loop.",
                key="on_error",
            )
        if isinstance(step, steps.ForList):
            for item in step.items:
                self._fits(item, key, type, "in")
        if not isinstance(step, steps.ForRange):
            return
        self._fits(step.start, key, type, "from")
        self._fits(step.end, key, type, "to")
        if self._literal(step.start, step.end, step.by):
            self.evaluator.items(step, {})
        elif step.by and self._literal(step.by):
            plain_number = type == Type.NUMERIC or not re.search("[a-zA-Z]", step.by)
            stride = Stride.parse(
                type if type in ORDERED else Type.NUMERIC if plain_number else Type.TIMESTAMP, step.by
            )
            if not stride.sign:
                raise Invalid("The range never ends, because its step is zero.", key="by")

    def _call(self, step: steps.Call) -> None:
        job = self.names.catalog.job_key(self.names.project, step.job)
        callee = self.flow(job)
        taken = (callee.reads | callee.mentions) - {""}
        for name, text in step.values:
            if (key := callee.names.find(name)) is None or key not in taken:
                offer = nearest(name, (each.partition(".")[2] or each for each in taken))
                raise Invalid(f"{job} has no parameter {quoted(name)}, and does not read it.{offer}", key="with")
            self.assignable(key)
            self._fits(text, key, callee.names.type(key), "with")

    def _command(self, step: steps.Command) -> None:
        if not step.arguments[0].strip():
            raise Invalid("The first argument must name the program.")
        for name, _ in step.env:
            if not name or "=" in name:
                raise Invalid(f"{quoted(name)} cannot be the name of an environment variable.", key="env")
