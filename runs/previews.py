"""Trying a refresh query without saving anything but its audit record."""

from dataclasses import dataclass

from runs.catalogs import live_catalog
from runs.databases.errors import Empty
from runs.language.checking import check_query
from runs.language.evaluation import Evaluator
from runs.language.names import Names
from runs.language.values import Value, converted
from runs.sources import open_source
from variables import audit, reading
from variables.access import Actor
from variables.errors import Invalid
from variables.models import Context, Project
from variables.types import Type, storable

# Someone waits for it in a browser, and it holds one of the web server's threads.
PREVIEW_SECONDS = 10


@dataclass(frozen=True)
class Preview:
    value: str | None
    sql: str  # with its values in it, and secrets masked
    note: str = ""


def preview_query(
    actor: Actor,
    project: Project,
    context: Context,
    *,
    source: str,
    sql: str,
    type: str = Type.TEXT,
    secret: bool = False,
    reason: str = "",
) -> Preview:
    """What a refresh would give now. With `secret`, the result is checked and not shown."""
    actor.require_write(project.pk, context, reason)
    catalog = live_catalog()
    keys = check_query(catalog, project.code, storable(sql), storable(source))
    values = _stored_values(actor, context, keys)
    audit.record(
        actor,
        "query.preview",
        f"{project.code}.{source}",
        project=project,
        context=context,
        after={"sql": sql},
        reason=reason,
    )
    with open_source(project.code, source, context) as connection:
        statement = Evaluator(Names(catalog, project.code)).sql(sql, connection.dialect, values)
        try:
            result = connection.value(statement, timeout=PREVIEW_SECONDS)
        except Empty as empty:
            return Preview(None, statement.shown, f"{empty.message} A refresh would follow `on_empty`.")
    # A result may be made from a secret that went in.
    hidden = secret or bool(statement.secrets)
    try:
        value = converted(result, type, secret=hidden)
    except Invalid as problem:
        raise Invalid(f"The result does not fit. {problem.message}") from None
    return Preview(value.shown, statement.shown, "The result is masked, as it may hold a secret." if hidden else "")


def _stored_values(actor: Actor, context: Context, keys: frozenset[str]) -> dict[str, Value]:
    readings = (reading.read(actor, key.partition(".")[0], context.name, key.partition(".")[2]) for key in keys)
    return {each.variable: Value(each.type, each.clear, each.secret) for each in readings if each.clear is not None}
