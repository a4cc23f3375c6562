"""The register of what uses which variable."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from variables import lookup, sql
from variables.access import Actor
from variables.credentials import looks_like_credential
from variables.models import Consumer, Context, Project, Use, Variable
from variables.records import OURS, ConsumerRecord, UseRecord

_USE = ("name", "variable_id", "reads", "assigns", "reads_first", "parameter", "frozen")
_RELINK = """
    UPDATE variables_use u SET variable_id = new.variable_id, frozen = new.frozen
    FROM json_populate_recordset(NULL::variables_use, %s::json) new WHERE u.id = new.id
"""


def register(project: Project, records: Collection[ConsumerRecord]) -> Counter[str]:
    """Adds or replaces consumers, and counts them as created, changed or unchanged. It checks no rights."""
    counts: Counter[str] = Counter()
    if not records:
        return counts
    contexts: dict[str | None, int] = dict(Context.objects.values_list("name", "pk"))
    wanted = {(r.tool, r.kind, r.name, r.version, contexts[r.context] if r.context else None): r for r in records}
    variables = lookup.resolve(project.code, {use.name for record in records for use in record.uses})
    with transaction.atomic():
        sql.lock("consumers", project.pk)
        known = project.consumers.filter(name__in={record.name for record in records}).prefetch_related("uses")
        existing = {(c.tool, c.kind, c.name, c.version, c.context_id): c for c in known}
        ids = iter(sql.new_ids(Consumer, len(wanted.keys() - existing.keys())))
        consumers, uses = [], []
        for identity, record in wanted.items():
            old = existing.get(identity)
            used = [_use(use, variables.get(use.name)) for use in record.uses]
            if old and _same(old, record, used):
                counts["unchanged"] += 1
                continue
            counts["changed" if old else "created"] += 1
            id = old.pk if old else next(ids)
            row: dict[str, Any] = dict(zip(("tool", "kind", "name", "version", "context_id"), identity, strict=True))
            row |= {"superseded": record.superseded, "origin": record.origin, "details": dict(record.details)}
            consumers.append(row | {"id": id, "project_id": project.pk})
            uses += [use | {"consumer_id": id} for use in used]
        Use.objects.filter(consumer_id__in=[row["id"] for row in consumers]).delete()
        sql.insert(Consumer, consumers, replace=True)
        sql.insert(Use, uses)
    return counts


def _use(use: UseRecord, variable: Variable | None) -> dict[str, Any]:
    frozen = dict(use.frozen)
    if variable.secret if variable else looks_like_credential(use.name, frozen.get("default")):
        frozen.pop("default", None)
    values = (
        use.name,
        variable and variable.pk,
        use.reads,
        use.assigns,
        use.reads_first,
        use.parameter,
        frozen,
    )
    return dict(zip(_USE, values, strict=True))


def _same(old: Consumer, record: ConsumerRecord, used: list[dict[str, Any]]) -> bool:
    stored = [{name: getattr(use, name) for name in _USE} for use in sorted(old.uses.all(), key=lambda u: u.pk)]
    return (old.superseded, old.details, stored) == (record.superseded, dict(record.details), used)


def follow_rename(variable_id: int, qualified: str) -> None:
    """Our released scenarios hold a variable by its id, so their uses take its new name."""
    Use.objects.filter(variable_id=variable_id, consumer__tool=OURS, consumer__kind="scenario").update(name=qualified)


def relink(project: Project, names: Iterable[str]) -> None:
    """Points uses at what their names mean now that these variables have come, gone or been renamed."""
    if not Use.objects.exists():
        return
    names = list(names)
    # Only in GLOBAL does a bare name mean something to other projects.
    bare = Q(name__in=sql.texts(names)) & (Q() if project.is_global else Q(consumer__project=project))
    qualified = Q(name__in=sql.texts(f"{project.code}.{name}" for name in names))
    by_project: Mapping[str, list[Use]] = defaultdict(list)
    for use in Use.objects.filter(bare | qualified).select_related("consumer__project"):
        by_project[use.consumer.project.code].append(use)
    for code, uses in by_project.items():
        variables = lookup.resolve(code, {use.name for use in uses})
        for use in uses:
            use.variable = variables.get(use.name)
            if use.variable and use.variable.secret:
                use.frozen.pop("default", None)
        rows = [{name: getattr(use, name) for name in ("id", "variable_id", "frozen")} for use in uses]
        sql.rows(_RELINK, [sql.as_json(rows)])


def used_by(actor: Actor, variable: Variable) -> QuerySet[Use]:
    """The uses of a variable by consumers that the actor can see, current versions first."""
    actor.require_read(variable.project_id)
    uses = variable.uses.filter(actor.readable("consumer__project_id"), actor.visible("consumer__context_id"))
    order = ("consumer__superseded", "consumer__name", "consumer__version", "pk")
    return uses.select_related("consumer__project", "consumer__context").order_by(*order)
