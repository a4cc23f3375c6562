from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.db.models import BooleanField, F
from django.db.models.expressions import RawSQL
from django.utils.module_loading import import_string

from variables.findings import fixes, heads
from variables.findings.rule import Fix, Hit, Rule, Values
from variables.findings.uses import ConsumerNames, Usage, current_uses, usages
from variables.formats.odi.sql import normalise
from variables.models import Finding, Severity, Variable
from variables.records import OURS, Persistence
from variables.types import converted, equal
from variables.wording import MASK, listed

_WORDS = {
    "persistence": "persistence",
    "type": "type",
    "constant": "constant setting",
    "default": "default",
    "refresh_sql": "refresh query",
}

# Leaves only the uses whose frozen copy is not, letter for letter, a part of the definition.
_SPELT_OTHERWISE = RawSQL(
    "NOT frozen <@ jsonb_build_object('persistence', persistence, 'type', type, "
    "'default', default_value, 'refresh_sql', refresh_sql, 'constant', CASE WHEN constant THEN 'yes' ELSE 'no' END)",
    (),
    BooleanField(),
)

# Many scenarios carry the same copy of a query.
_normalised = lru_cache(maxsize=4096)(normalise)


def still_storing() -> ConsumerNames:
    """The consumers that froze a variable as persistent, though it no longer is."""
    stored = [Persistence.HISTORIZE.value, Persistence.LAST_VALUE.value]
    return ConsumerNames(usages(current_uses().filter(heads.NON_PERSISTENT, frozen__persistence__in=stored)))


def find() -> Iterator[Hit]:
    suspects = current_uses().filter(variable__deleted_at=None, variable__orphan=False).filter(_SPELT_OTHERWISE)
    # A parameter's default in Kettle or Hop is the job's own, and no copy of the definition.
    found = usages(suspects.exclude(consumer__tool__in=("kettle", "hop")))
    defined = Variable.objects.filter(pk__in={usage.variable_id for usage in found})
    rows = defined.annotate(code=F("project__code"))
    variables = {
        row.id: row for row in rows.values_list("id", "name", "project_id", "code", "secret", *_WORDS, named=True)
    }
    followed = suspects.filter(consumer__in=import_string(settings.MIRRORED_CONSUMERS)())
    mirrored = set(followed.values_list("pk", flat=True))
    for usage in found:
        variable = variables.get(usage.variable_id)
        if fields := [name for name in _WORDS if variable and _differs(name, usage, variable)]:
            yield _hit(usage, variable, fields, usage.id in mirrored)


def _defined(variable: Any, field: str) -> Any:
    value = getattr(variable, field)
    return ("yes" if value else "no") if field == "constant" else value


def _differs(field: str, usage: Usage, variable: Any) -> bool:
    if field not in usage.frozen:
        return False
    frozen, defined = usage.frozen[field], _defined(variable, field)
    if field == "default" and (variable.secret or frozen == defined):
        return False
    if field == "default" and frozen is not None:
        typed = converted(variable.type, frozen)
        return typed is None or not equal(variable.type, typed, defined)
    if field == "refresh_sql" and usage.tool != OURS:
        return _normalised(frozen or "", variable.code) != _normalised(defined, variable.code)
    return bool(frozen != defined if field == "default" else (frozen or "") != defined)


def _hit(usage: Usage, variable: Any, fields: list[str], mirrored: bool) -> Hit:
    kinds = [name for name in fields if name in ("persistence", "type")]
    changed = listed([_WORDS[name] for name in fields], 4)
    message = f"{usage.consumer} has an outdated copy of {variable.name}, with another {changed}."
    for name in kinds:
        message += f" The copy says “{usage.frozen[name]}”, and the variable is now “{getattr(variable, name)}”."
    if stopped := "constant" in fields:
        now = "now a constant" if variable.constant else "inserted with :raw, and no longer a constant"
        message += f" The variable is {now}, so the scenario does not start."
    if usage.superseded:
        message += " A newer version replaces it."
    if mirrored:
        verb = "Regenerate" if usage.kind == "scenario" else "Update"
        message += f" {verb} {usage.consumer} in ODI, and the mirror sees it on its next pass."
    return Hit(
        project_id=usage.project_id,
        variable_id=variable.id,
        context_id=usage.context_id,
        use_id=usage.id,
        name=variable.name,
        consumer=usage.consumer,
        identity=usage.identity,
        severity=Severity.LOW if usage.superseded else Severity.HIGH if kinds or stopped else Severity.MEDIUM,
        message=message,
        evidence={**usage.evidence, "fields": fields, "mirrored": mirrored},
    )


def values(finding: Finding) -> Values:
    use, variable = finding.use, finding.variable
    if use is None or variable is None:
        return Values()
    differences = [
        {
            "field": _WORDS[name],
            "frozen": MASK if name == "default" and variable.secret else use.frozen.get(name),
            "defined": MASK if name == "default" and variable.secret else _defined(variable, name),
        }
        for name in finding.evidence["fields"]
    ]
    return Values(evidence={"differences": differences})


def fix(finding: Finding) -> Fix | None:
    if (finding.evidence["tool"], finding.evidence["kind"]) == (OURS, "scenario"):
        return Fix("Open the job", "job", fixes.may_read, (finding.project.code, finding.evidence["consumer_name"]))
    if finding.evidence["tool"] == OURS or finding.evidence.get("mirrored"):
        return None
    return Fix("Import it again", "import", lambda actor, finding: actor.can_edit(finding.project_id))


RULE = Rule(
    name="outdated-scenario",
    title="Outdated scenario",
    consequence="A scenario runs with its own frozen copy of each definition, so a later change does not reach it.",
    remedy="Regenerate or release the scenario again. If it came from a file, import the new one.",
    find=find,
    values=values,
    fix=fix,
)
