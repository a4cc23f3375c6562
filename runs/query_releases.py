"""The refresh query that a protected context runs, which an operator saved or released to it."""

from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import Q

from runs import catalogs, consumers, scenarios
from runs.language.names import Catalog, Names
from runs.models import QueryRelease
from runs.releases import require_protected
from variables import approvals, audit
from variables.access import Actor
from variables.errors import Conflict, Invalid
from variables.models import Context, Project, Revision, Variable
from variables.revisions import Change


def released_query(variable: Variable, context: Context) -> Revision | None:
    """The revision whose query an operator last saved, or released to this context."""
    saved = Q(query_released=True)
    if since := approvals.asked_since(context):
        saved &= Q(at__lt=since)  # Saving a query would otherwise be a way round the second operator.
    chosen = QueryRelease.objects.filter(variable=variable, context=context).values("revision")
    return variable.revisions.filter(saved | Q(number__in=chosen)).order_by("number").last()


def query_in(variable: Variable, context: Context) -> Variable | Revision | None:
    """What holds the query that a refresh on its own runs there."""
    return released_query(variable, context) if context.protected else variable


def altered_queries(project: Project, new: list[Change], contexts: list[Context]) -> Iterator[tuple[Change, str]]:
    """Each new variable that a query released to one of the contexts names, with the variable whose query it is.

    `#NAME` in a query is plain text only until there is such a variable.
    """
    coming = {f"{project.code}.{each.name}": each for each in new}
    catalog = Catalog(catalogs.live_definitions({key: each.after for key, each in coming.items()}))
    owners = Variable.objects.all() if project.is_global else project.variables.all()
    written = Revision.objects.filter(variable__in=owners, refresh_sql__regex="[#:%$]")
    queries = written.values_list("variable", "variable__project__code", "refresh_sql").distinct()
    for id, code, query in queries:
        if len(new) < 100 and not any(each.name in query for each in new):
            continue  # Looking for a few names is far quicker than reading the SQL.
        if named := [use.name for use in consumers.query_uses(query, Names(catalog, code)) if use.name in coming]:
            owner = owners.get(pk=id)
            if any((held := released_query(owner, each)) and held.refresh_sql == query for each in contexts):
                yield from ((coming[key], owner.qualified) for key in named)


def release_query(
    actor: Actor, variable: Variable, context: Context, reason: str = "", *, if_revision: int | None = None
) -> None:
    actor.require_write(variable.project_id, context, reason)
    require_protected(context)
    if if_revision not in (None, variable.revision):
        raise Conflict("The definition has changed meanwhile. Read the query again before you release it.")
    if not variable.refresh_sql:
        raise Invalid(f"{variable.qualified} has no refresh query.")
    scenarios.of_refresh(variable, variable)
    before, after = query_text(released_query(variable, context)), query_text(variable)
    if before == after:
        return
    arguments = {"variable": variable.pk, "revision": variable.revision}
    approvals.gate(
        actor,
        context,
        kind="query",
        project=variable.project,
        object=variable.qualified,
        changes=[{"object": variable.qualified, "before": before, "after": after}],
        arguments=arguments,
        reason=reason,
    )
    query_approved(actor, context, arguments, reason)


@transaction.atomic
def query_approved(actor: Actor, context: Context, arguments: dict[str, Any], reason: str) -> None:
    variable = Variable.objects.filter(pk=arguments["variable"], revision=arguments["revision"]).first()
    if variable is None:
        raise Conflict("The variable has changed meanwhile.")
    actor.require_write(variable.project_id, context, reason)
    before = query_text(released_query(variable, context))
    QueryRelease.objects.update_or_create(variable=variable, context=context, defaults={"revision": variable.revision})
    audit.record(
        actor,
        "query.release",
        variable.qualified,
        variable=variable,
        context=context,
        before=before and {"query": before},
        after={"query": query_text(variable)},
        reason=reason,
    )


def query_text(holder: Variable | Revision | None) -> str | None:
    """All that a release of the query covers, as text that can be compared."""
    if holder is None:
        return None
    return f"-- source: {holder.refresh_source}, on_empty: {holder.on_empty}\n{holder.refresh_sql}"
