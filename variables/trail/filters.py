"""Which part of the audit trail is wanted, and which part the actor may see."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet

from variables import lookup
from variables.access import Actor
from variables.errors import Invalid, NotFound, quoted
from variables.models import Context, Event, Project, Variable
from variables.models.audit import PEOPLE
from variables.trail import actions
from variables.types import storable

# A context's settings guard every project in it.
_CONTEXT_SETTINGS = Q(project="", action="context.change")


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    people: bool = False
    project: str = ""
    context: str = ""
    shared: bool = False  # beside `context`, also what belongs to no context, as definitions do
    variable: str = ""  # bare or qualified
    actor: str = ""
    action: str = ""  # a whole one such as value.set, or a kind such as value
    without: tuple[str, ...] = ()  # how the actions begin that are left out; never those of values
    since: datetime | None = None
    before: datetime | None = None  # the first instant that is left out

    def matches(self, action: str) -> bool:
        return self.action in ("", action, action.partition(".")[0])


@dataclass(frozen=True, slots=True)
class Scope:
    """Filters with their names looked up, narrowed to what the actor may see."""

    actor: Actor
    filters: Filters
    projects: dict[int, Project]
    contexts: dict[int, Context]
    variable_ids: list[int] | None

    def events(self) -> QuerySet[Event]:
        filters = self.filters
        events = Event.objects.filter(self._of_projects(), self._of_contexts())
        if self.variable_ids is not None:
            events = events.filter(variable_id__in=self.variable_ids)
        if filters.people:
            events = events.filter(route__in=PEOPLE)
        if filters.actor:
            events = events.filter(actor=filters.actor)
        if filters.action:
            events = events.filter(Q(action=filters.action) | Q(action__startswith=f"{filters.action}."))
        for beginning in filters.without:
            events = events.exclude(action__startswith=beginning)
        if filters.since:
            events = events.filter(at__gte=filters.since)
        return events.filter(at__lt=filters.before) if filters.before else events

    def _of_projects(self) -> Q:
        if self.actor.is_admin and not self.filters.project:
            return Q()
        readable = Q(project__in=[project.code for project in self.projects.values()])
        if self.filters.context:
            readable |= _CONTEXT_SETTINGS
        if self.filters.project or self.actor.narrowed:
            return readable
        return readable | Q(project="", actor=self.actor.name)

    def _of_contexts(self) -> Q:
        if self.filters.context:
            return Q(context__in=[self.filters.context, ""] if self.filters.shared else [self.filters.context])
        if self.actor.only_context is None:
            return Q()
        return Q(context__in=["", *(context.name for context in self.contexts.values())])


def scope_of(actor: Actor, filters: Filters) -> Scope:
    storable(filters.variable + filters.actor + filters.action)
    if filters.action:
        actions.require_known(filters.action)
    if filters.since and filters.before and filters.before <= filters.since:
        raise Invalid("The period ends before it begins.", field="until")
    projects = [lookup.project(actor, filters.project)] if filters.project else list(actor.projects())
    contexts = [lookup.context(actor, filters.context)] if filters.context else list(actor.contexts())
    return Scope(
        actor,
        filters,
        {project.pk: project for project in projects},
        {context.pk: context for context in contexts},
        _variable_ids(filters.variable, projects) if filters.variable else None,
    )


def _variable_ids(name: str, projects: list[Project]) -> list[int]:
    code, _, bare = name.partition(".")
    named = Variable.with_deleted.filter(Q(name=name) | Q(project__code=code, name=bare), project__in=projects)
    if not (ids := list(named.values_list("pk", flat=True))):
        raise NotFound(f"There is no variable {quoted(name)}, not even a deleted one.", field="variable")
    return ids
