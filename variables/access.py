"""Who is acting, and what they may do. Every rule function takes an `Actor` first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from variables.errors import Forbidden, Invalid
from variables.models import GLOBAL_ID, Context, Project, Role, Route
from variables.types import storable

MAX_REASON = 2_000


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    route: str
    user_id: int | None = None
    superuser: bool = False
    roles: Mapping[int, int] = field(default_factory=dict)  # by project id
    # How a token narrows its user.
    only_project: int | None = None
    only_context: int | None = None
    read_only: bool = False
    # The second operator, while an approved request is carried out.
    approver: str = ""
    # etlvars itself, on work whose rights were checked when it was launched or set up.
    trusted: bool = False

    @classmethod
    def system(cls, name: str = "etlvars", route: str = Route.SYSTEM) -> Self:
        return cls(name, route, superuser=True, trusted=True)

    @classmethod
    def of(cls, user: User, route: str = Route.PAGE) -> Self:
        roles = {} if user.is_superuser else dict(user.memberships.values_list("project_id", "role"))
        return cls(user.username, route, user.pk, user.is_superuser, roles)

    @property
    def narrowed(self) -> bool:
        return self.read_only or self.only_project is not None or self.only_context is not None

    @property
    def is_admin(self) -> bool:
        return self.superuser and not self.narrowed

    @property
    def sees_all_projects(self) -> bool:
        return self.superuser and self.only_project is None

    def role(self, project_id: int) -> int:
        """The role in a project, or 0 for none. Everyone reads GLOBAL, and only admins do more there."""
        if self.only_project not in (None, project_id):
            return Role.VIEWER if project_id == GLOBAL_ID else 0
        if self.superuser:
            return Role.VIEWER if self.read_only else Role.OPERATOR
        role = Role.VIEWER if project_id == GLOBAL_ID else self.roles.get(project_id, 0)
        return min(role, Role.VIEWER) if self.read_only else role

    def can_read(self, project_id: int) -> bool:
        return self.role(project_id) >= Role.VIEWER

    def can_see(self, context_id: int) -> bool:
        return self.only_context in (None, context_id)

    def can_edit(self, project_id: int) -> bool:
        """Definitions and jobs. They reach every context, so a token for one context cannot."""
        return self.only_context is None and self.role(project_id) >= Role.EDITOR

    def can_operate(self, project_id: int) -> bool:
        """Changes to definitions that reach protected contexts."""
        return self.only_context is None and self.role(project_id) >= Role.OPERATOR

    def can_write(self, project_id: int, context: Context) -> bool:
        """Writing, running, scheduling, previewing, releasing and revealing in one context."""
        needed = Role.OPERATOR if context.protected else Role.EDITOR
        return self.can_see(context.pk) and self.role(project_id) >= needed

    def require_admin(self, to: str = "do this") -> None:
        if not self.is_admin:
            raise self._forbidden(f"Only an admin may {to}.")

    def require_read(self, project_id: int, context_id: int | None = None) -> None:
        if not self.can_read(project_id):
            if self.only_project not in (None, project_id):
                raise Forbidden("This token is for another project.", project_id=project_id, context="")
            raise self._forbidden("You have no role in this project.", project_id)
        if context_id is not None and not self.can_see(context_id):
            raise Forbidden("This token is for another context.", project_id=project_id, context="")

    def require_edit(self, project_id: int) -> None:
        if not self.can_edit(project_id):
            raise self._forbidden(f"This needs {_holder(project_id, 'editor')}.", project_id)

    def require_operate(self, project_id: int, because: str = "This reaches a protected context") -> None:
        if not self.can_operate(project_id):
            raise self._forbidden(f"{because}, so it needs {_holder(project_id, 'operator')}.", project_id)

    def require_write(self, project_id: int, context: Context, reason: str | None) -> None:
        """A protected context also needs a reason. None is for an act that changes nothing."""
        if not self.can_write(project_id, context):
            holder = _holder(project_id, "operator" if context.protected else "editor")
            where = "GLOBAL" if project_id == GLOBAL_ID else context.name
            raise self._forbidden(f"In {where} this needs {holder}.", project_id, context.name)
        if reason is not None and not checked_reason(reason) and context.protected and not self.trusted:
            raise Invalid(f"{context.name} is protected, so give a reason.", field="reason")

    def projects(self) -> QuerySet[Project]:
        """The projects that the actor can read."""
        return Project.objects.filter(self.readable("pk"))

    def contexts(self) -> QuerySet[Context]:
        return Context.objects.filter(self.visible("pk"))

    def readable(self, path: str = "project_id") -> Q:
        """A filter for rows whose project id, at `path`, the actor can read."""
        if self.sees_all_projects:
            return Q()
        known = {GLOBAL_ID, *self.roles, self.only_project or GLOBAL_ID}
        return Q(**{f"{path}__in": [each for each in known if self.can_read(each)]})

    def visible(self, path: str = "context_id") -> Q:
        """A filter for rows whose context id, at `path`, is null or one that the actor can see."""
        if self.only_context is None:
            return Q()
        return Q(**{path: self.only_context}) | Q(**{f"{path}__isnull": True})

    def _forbidden(self, message: str, project_id: int | None = None, context: str = "") -> Forbidden:
        bounds = {
            "reading": self.read_only,
            "one project": self.only_project is not None,
            "one context": self.only_context is not None,
        }
        within = " and ".join(words for words, holds in bounds.items() if holds)
        note = f" This token is narrowed to {within}." if within else ""
        return Forbidden(message + note, project_id=project_id, context=context)


def _holder(project_id: int, role: str) -> str:
    return "an admin" if project_id == GLOBAL_ID else f"an {role} of the project"


def checked_reason(reason: str) -> str:
    if len(reason) > MAX_REASON:
        raise Invalid(f"A reason can have {MAX_REASON:,} characters at most.", field="reason")
    return storable(reason.strip())
