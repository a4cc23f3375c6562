"""Which buttons a variable's pages offer. The functions behind the buttons check again."""

from collections.abc import Iterable

from variables.access import Actor
from variables.models import Context, Variable


def can_set(actor: Actor, variable: Variable, context: Context) -> bool:
    return variable.persistent and not variable.constant and actor.can_write(variable.project_id, context)


def can_refresh(actor: Actor, variable: Variable, context: Context) -> bool:
    return bool(variable.refresh_sql) and actor.can_write(variable.project_id, context)


def can_archive(actor: Actor, variable: Variable, context: Context) -> bool:
    return not variable.owner and actor.can_write(variable.project_id, context)


def can_define(actor: Actor, variable: Variable) -> bool:
    return actor.can_edit(variable.project_id) and not variable.owner and (actor.is_admin or not variable.constant)


def can_reach(actor: Actor, project_id: int, contexts: Iterable[Context]) -> bool:
    """Changes of a definition that every context feels, such as a new default or a new name."""
    return actor.can_operate(project_id) or not any(context.protected for context in contexts)
