"""Hiding what a variable held before it was marked secret."""

from functools import lru_cache, reduce
from itertools import islice
from operator import or_
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from variables import encryption, masking, reasons, sql
from variables.models import Approval, Entry, Event, Finding, Import, Use, Variable
from variables.wording import MASK

Row = TypeVar("Row", Approval, Import)


def seal_past(variable: Variable) -> None:
    """Call it inside the transaction that marks the variable, which keeps writers away."""
    sql.allow_sealing()
    reseal_entries(variable.entries.filter(sealed=False))
    defaults = masking.Masker()
    for revision in variable.revisions.filter(sealed=False):
        default = revision.default
        defaults.add(default)
        revision.default = None if default is None else encryption.seal(default, variable.scope)
        revision.sealed = True
        revision.save(update_fields=["default", "sealed"])
    for event in Event.objects.filter(variable_id=variable.pk, action__startswith="variable."):
        for side in (event.before, event.after):
            if side and side.get("default") is not None:
                side["default"] = MASK
        event.save(update_fields=["before", "after"])
    for use in Use.objects.filter(variable=variable, frozen__has_key="default"):
        del use.frozen["default"]
        use.save(update_fields=["frozen"])
    names = {f"{variable.project.code}.{name}" for name in variable.revisions.values_list("name", flat=True)}
    _mask_reasons(variable, names)
    for name in names:
        _mask_requests(name, defaults)
        _mask_plans(name)


def reseal_entries(entries: QuerySet[Entry]) -> int:
    """Seals these entries with the newest key, and counts them."""
    found = entries.exclude(value=None).values_list("pk", "variable_id", "value", "sealed").iterator(5_000)
    count = 0
    while batch := list(islice(found, 5_000)):
        sealed = []
        for id, variable_id, value, was_sealed in batch:
            scope = encryption.variable_scope(variable_id)
            clear = encryption.unseal(value or "", scope) if was_sealed else value or ""
            sealed.append({"id": id, "value": encryption.seal(clear, scope)})
        sql.rows(
            "UPDATE variables_entry e SET value = s.value, sealed = true "
            "FROM json_to_recordset(%s::json) AS s(id bigint, value text) WHERE e.id = s.id",
            [sql.as_json(sealed)],
        )
        count += len(batch)
    return count


def _locked(rows: QuerySet[Row]) -> QuerySet[Row]:
    """For rows that name several variables, of which another may be becoming secret too."""
    return rows.select_for_update(no_key=True).order_by("pk")


def _mask_reasons(variable: Variable, names: set[str]) -> None:
    hide = reasons.hider_of_all(variable)
    requests = Approval.objects.filter(reduce(or_, (Q(changes__contains=[{"object": name}]) for name in names)))
    ids = []
    for id, changes in _locked(requests).values_list("pk", "changes"):
        ids.append(id)
        hide.add(change["after"] for change in changes if change["object"] in names)  # which may never be stored
    of_requests = Q(project=variable.project.code, action__startswith="approval.", after__request__in=ids)
    own = variable.entries.exclude(act__in=reasons.SHARED)
    _rewrite(own, "reason", hide, sealed=True)  # One without a value is not sealed yet.
    for rows in (variable.revisions.all(), variable.archives.all(), variable.acceptances.all(), requests):
        _rewrite(rows, "reason", hide)
    _rewrite(Event.objects.filter(variable_id=variable.pk), "reason", hide)
    _rewrite(Event.objects.filter(of_requests), "reason", hide)
    _rewrite(requests, "decision", hide)
    _rewrite(Finding.objects.filter(variable=variable), "acknowledged_reason", hide)


def _rewrite(rows: QuerySet[Any], column: str, hide: reasons.Hider, **more: object) -> None:
    mask = lru_cache(maxsize=1024)(hide)
    found = rows.exclude(**{column: ""}).values_list("pk", column).iterator(5_000)
    changed = (rows.model(pk=id, **{column: mask(text)}, **more) for id, text in found if mask(text) != text)
    while batch := list(islice(changed, 500)):
        rows.model.objects.bulk_update(batch, [column, *more])


def _mask_requests(name: str, defaults: masking.Masker) -> None:
    """A request shows the variable's own values, or a scenario with its default."""
    naming = Approval.objects.filter(changes__icontains=sql.as_json(name)[1:-1]).exclude(kind="archive")
    for request in _locked(naming):
        for change in request.changes:
            for side in (side for side in ("before", "after") if change[side] is not None):
                if change["object"] == name:
                    change[side] = MASK
                elif request.kind == "release":
                    change[side] = defaults(change[side])
        request.save(update_fields=["changes"])


def _mask_plans(name: str) -> None:
    named = Q(plan__items__contains=[{"name": name}]) | Q(plan__conflicts__contains=[{"variable": name}])
    for id, plan in _locked(Import.objects.filter(named)).values_list("pk", "plan"):
        assert plan is not None
        for item in (each for each in plan["items"] if each["name"] == name):
            item["detail"] = MASK
        for conflict in (each for each in plan["conflicts"] if each["variable"] == name):
            for alternative in conflict["alternatives"]:
                alternative["value"] = MASK
        Import.objects.filter(pk=id).update(plan=plan)
