"""Applying a project file. Each change goes through the function that a page would call for it alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.db import transaction

from runs import jobs, query_checks, source_changes
from runs.language.nodes import at, lines_of, load, located
from runs.mirrors.saving import save_mirror
from runs.models import Schedule
from runs.projectfile.excerpts import job_texts
from runs.projectfile.grammar import IN_REFRESH, PROJECT_FORM
from runs.scheduling import schedules
from runs.scheduling.ticks import checked_cron
from variables import definitions, effects, guarding, lookup, projects, revisions, sql
from variables.access import Actor, checked_reason
from variables.effects import Told
from variables.errors import Invalid, Problem, quoted
from variables.models import Context, Project
from variables.wording import Why


class Change(NamedTuple):
    kind: str  # project, context, source, variable, schedule, job or mirror
    name: str
    action: str  # created or changed
    differences: tuple[str, ...] = ()  # the fields that differ, for a project, context or variable that changed


@dataclass
class Applied:
    project: str
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    told: list[Told] = field(default_factory=list)
    unreleased: list[str] = field(default_factory=list)
    unapproved: list[str] = field(default_factory=list)  # only in a dry run

    @property
    def effects(self) -> list[str]:
        return [each.text for each in self.told]

    @property
    def essence(self) -> object:
        """What must still hold when a plan that was shown is applied."""
        return self.changes, [each.kind or each.text for each in self.told]

    def note(self, kind: str, name: str, action: str, fields: tuple[str, ...] = ()) -> None:
        if action == "unchanged":
            self.unchanged += 1
        else:
            self.changes.append(Change(kind, name, action, fields))


def apply(
    actor: Actor,
    text: str,
    *,
    dry_run: bool = False,
    reason: str = "",
    confirm: Callable[[Applied], None] = lambda _: None,
) -> Applied:
    """Creates or updates what the file names, all of it or none, and removes nothing. `confirm` may still refuse."""
    data = load(text)
    with at(1):
        declared = PROJECT_FORM.read(data)
    reason = checked_reason(reason) or Why.APPLIED
    with guarding.asking(actor, reason), transaction.atomic():
        # Before the locks of definitions and consumers, in the order that saving one job takes them.
        sql.lock(jobs.ALL_JOBS)
        applied = _Application(actor, text, data, declared, reason, dry_run).run()
        confirm(applied)
        # A dry run does everything, so that it meets every refusal that the real one would.
        transaction.set_rollback(dry_run)
    return applied


def _action(changed: bool, existed: bool) -> str:
    return "unchanged" if not changed else "changed" if existed else "created"


def _differences(before: projects.Row | None, after: projects.Row, fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(key for key in fields if before and getattr(before, key) != getattr(after, key))


def _told(fate: str, schedule: Schedule) -> Told:
    terms = [f"day_offset {schedule.day_offset}"] if schedule.day_offset is not None else []
    terms += [f"{name} {quoted(value)}" for name, value in schedule.parameters.items()]
    given = f" with {', '.join(terms)}" if terms else ""
    return Told(f"{schedule.target.name} {fate} schedule {schedule.cron} in {schedule.context.name}{given}.")


@dataclass
class _Application:
    actor: Actor
    text: str
    data: Any
    declared: dict[str, Any]
    reason: str
    dry_run: bool

    def run(self) -> Applied:
        # Approval guards what was in use before this file: not a new project, nor a context that it only now guards.
        known = Project.objects.filter(code=self.declared["project"]).exists()
        self.guarded = list(Context.objects.filter(approval=True).values_list("pk", flat=True)) if known else []
        self.applied = Applied(self.declared["project"])
        self.project = self._project()
        self._contexts()
        self._sources()
        self._variables()
        self._jobs()
        self._mirrors()
        return self.applied

    def _line(self, *path: str | int) -> int | None:
        """The line of the deepest key on this path that the file has."""
        node, line = self.data, None
        for key in path:
            if key not in lines_of(node):
                break
            node, line = node[key], lines_of(node)[key]
        return line

    @contextmanager
    def _at(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            raise located(problem, self._line(*path, problem.details.get("field", ""))) from None

    def _section(self, name: str) -> dict[str, Any]:
        return dict(self.declared.get(name, ()))

    def _project(self) -> Project:
        fields = {key: self.declared[key] for key in projects.PROJECT_FIELDS if key in self.declared}
        before = Project.objects.filter(code=self.applied.project).first()
        with self._at("project"):
            project, action = projects.save_project(self.actor, self.applied.project, fields, reason=self.reason)
            # Also where nothing would change, or a viewer could try guesses at a secret's default.
            self.actor.require_edit(project.pk)
        self.applied.note("project", project.code, action, _differences(before, project, projects.PROJECT_FIELDS))
        return project

    def _contexts(self) -> None:
        for name, fields in self._section("contexts").items():
            before = Context.objects.filter(name=name).first()
            with self._at("contexts", name):
                context, action = projects.save_context(self.actor, name, fields, reason=self.reason)
            self.applied.note("context", name, action, _differences(before, context, projects.CONTEXT_FIELDS))

    def _sources(self) -> None:
        for name, connections in self._section("sources").items():
            with self._at("sources", name):
                source, created = source_changes.create_source(self.actor, self.project, name, reason=self.reason)
            if not connections:
                self.applied.note("source", name, _action(created, False))
            connected = set(source.connections.values_list("context__name", flat=True))
            for place, where in connections:
                with self._at("sources", name, place):
                    context = lookup.context(self.actor, place)
                    if source_changes.could_be_a_guess(self.actor, source, context, where.get("url", "")):
                        kept = f"{name} in {place} stays as it is: only an admin sets a password."
                        self.applied.told.append(Told(kept))
                        continue
                    changed = source_changes.save_connection(
                        self.actor, self.project, name, context, **where, reason=self.reason
                    )
                self.applied.note("source", f"{name} in {place}", _action(changed, place in connected))

    def _variables(self) -> None:
        specs = self._section("variables")
        timed = {name: spec.pop("schedules") for name, spec in specs.items() if "schedules" in spec}
        for variable in self.project.variables.filter(name__in=specs).order_by("name"):
            self.applied.told += effects.in_words(self.actor, variable, specs[variable.name], values=True)
        try:
            changes = self._define(specs)
        except Problem as problem:
            name, key = problem.details.get("variable", ""), problem.details.get("field", "")
            path = ("refresh", IN_REFRESH[key]) if key in IN_REFRESH else (key,)
            raise located(problem, self._line("variables", name, *path)) from None
        for change in changes:
            fields = tuple(change.fields) if change.action == "changed" else ()
            self.applied.note("variable", change.name, change.action, fields)
        for name, wanted in timed.items():
            self._refresh_schedules(name, wanted)

    def _define(self, specs: dict[str, Any]) -> list[revisions.Change]:
        try:
            return self._define_as(self.actor, specs)
        except guarding.Unapproved as wanted:
            # Every other guard has passed by now, and nobody is asked to approve a query that cannot run.
            changes = self._define_as(replace(self.actor, trusted=True), specs)
            if still := Context.objects.filter(approval=True, pk__in=self.guarded).order_by("pk").first():
                wanted.context = still
                if not self.dry_run:
                    raise
                self.applied.unapproved = [change.name for change in wanted.changes]
            return changes

    def _define_as(self, actor: Actor, specs: dict[str, Any]) -> list[revisions.Change]:
        changes = definitions.define(actor, self.project, specs, reason=self.reason)
        query_checks.check_written(self.project, changes)
        return changes

    def _refresh_schedules(self, name: str, wanted: tuple[dict[str, str], ...]) -> None:
        variable = lookup.own_variable(self.actor, self.project.code, name)
        known = {each.context.name: each.cron for each in schedules.list_schedules(self.actor, variable=variable)}
        for index, each in enumerate(wanted):
            with self._at("variables", name, "refresh", "schedules", index):
                place, cron = each["context"], checked_cron(each["cron"])
                if any(other["context"] == place for other in wanted[:index]):
                    raise Invalid(f"A refresh has one schedule in each context, and this is a second in {place}.")
                if changed := known.get(place) != cron:
                    schedules.schedule_refresh(
                        self.actor, variable, lookup.context(self.actor, place), cron, self.reason
                    )
            self.applied.note("schedule", f"{name} in {place}", _action(changed, place in known))

    def _jobs(self) -> None:
        wanted = self._section("jobs")
        if not wanted:
            return
        known = {job.name: job for job in jobs.list_jobs(self.actor, self.project)}
        texts = job_texts(self.text, self.data, wanted)
        # An export has no comments, and applying it must not wipe those that a job has.
        texts |= {name: job.text for name, job in known.items() if job.parsed == wanted.get(name)}
        timed = Schedule.objects.filter(job__project=self.project).select_related("job", "context").order_by("pk")
        before = list(timed)
        try:
            changed = jobs.save_jobs(self.actor, self.project, wanted, texts=texts, reason=self.reason)
        except Problem as problem:
            raise located(problem, self._line("jobs", problem.details.get("job", ""))) from None
        for name in wanted:
            self.applied.note("job", name, _action(name in changed, name in known))
        after = set(timed.all())
        lost = [each for each in before if each not in after]
        self.applied.told += [_told("loses its", each) for each in lost]
        losing = {each.job_id for each in lost}
        replacing = sorted((each for each in after.difference(before) if each.job_id in losing), key=lambda s: s.pk)
        self.applied.told += [_told("gets the paused" if each.paused else "gets the", each) for each in replacing]
        self.applied.unreleased = self._unreleased()

    def _unreleased(self) -> list[str]:
        """The schedules that would otherwise first be heard of when they fail in the night."""
        return sorted({f"{each.target.name} in {each.context.name}" for each in schedules.unreleased(self.project)})

    def _mirrors(self) -> None:
        for name, fields in self._section("mirrors").items():
            existed = self.project.mirrors.filter(name=name).exists()
            with self._at("mirrors", name):
                mapping = dict(fields.pop("mapping", ()))
                changed = save_mirror(self.actor, self.project, name, **fields, mapping=mapping, reason=self.reason)
            self.applied.note("mirror", name, _action(changed, existed))
