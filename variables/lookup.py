"""From the names that people type to rows that the actor may read."""

from collections.abc import Iterable
from typing import NamedTuple

from variables.access import Actor
from variables.errors import Forbidden, Invalid, NotFound, nearest, quoted
from variables.models import GLOBAL_ID, Context, Project, Variable
from variables.records import GLOBAL
from variables.types import storable


class NoVariable(NotFound):
    code = "no-variable"


class Address(NamedTuple):
    project: str
    name: str


def meanings(project_code: str, name: str) -> list[Address]:
    """What a name can mean inside a project, best first: an exact name wins over a qualified one."""
    code, dot, rest = name.partition(".")
    return [Address(project_code, name), Address(GLOBAL, name), *([Address(code, rest)] if dot else [])]


def split(qualified: str, of: str = "variable") -> Address:
    code, _, name = qualified.partition(".")
    if not name:
        raise Invalid(f"Name the {of} with its project, as in SALES.NAME, not {quoted(qualified)}.")
    return Address(code, name)


def project(actor: Actor, code: str) -> Project:
    found = Project.objects.filter(code=storable(code)).first()
    if found is None:
        hint = nearest(code, actor.projects().values_list("code", flat=True))
        raise NotFound(f"There is no project {quoted(code)}.{hint}")
    actor.require_read(found.pk)
    return found


def context(actor: Actor, name: str) -> Context:
    found = Context.objects.filter(name=storable(name)).first()
    if found is None:
        hint = nearest(name, actor.contexts().values_list("name", flat=True))
        raise NotFound(f"There is no context {quoted(name)}.{hint}")
    if not actor.can_see(found.pk):
        raise Forbidden("This token is for another context.", context=name)
    return found


def resolve(project_code: str, names: Iterable[str]) -> dict[str, Variable]:
    """The variable that each name means inside a project, in one query. It checks no rights."""
    candidates = {name: meanings(project_code, name) for name in names}
    addresses = {address for each in candidates.values() for address in each}
    known = Variable.objects.select_related("project").filter(
        project__code__in={address.project for address in addresses},
        name__in={address.name for address in addresses},
    )
    at = {Address(each.project.code, each.name): each for each in known}
    found = {name: next((at[each] for each in options if each in at), None) for name, options in candidates.items()}
    return {name: variable for name, variable in found.items() if variable}


def variable(actor: Actor, project_code: str, name: str) -> Variable:
    inside = project(actor, project_code)
    found = resolve(project_code, [storable(name)]).get(name)
    if found is None:
        names = Variable.objects.filter(project_id__in=[inside.pk, GLOBAL_ID]).values_list("name", flat=True)
        raise NoVariable(f"{inside.code} has no variable {quoted(name)}.{nearest(name, names)}")
    actor.require_read(found.project_id)
    return found


def own_variable(actor: Actor, project_code: str, name: str) -> Variable:
    """As `variable`, for a form or a change."""
    found = variable(actor, project_code, name)
    require_meant(project_code, name, found.qualified)
    return found


def require_meant(project_code: str, name: str, found: str) -> None:
    """A change must not land on GLOBAL's variable by a slip, so it has to name that one in full."""
    if found not in (f"{project_code}.{name}", name):
        raise NotFound(f"{project_code} has no variable {quoted(name)}. Did you mean {found}?")


def qualified_variable(actor: Actor, qualified: str) -> Variable:
    return own_variable(actor, *split(qualified))
