"""Heads, as the rules that report on a variable in a context read them."""

from collections import defaultdict
from typing import Any, TypeAlias

from django.db.models import F, Q

from variables.errors import quoted
from variables.findings.rule import Values
from variables.formats.odi.sql import cleaning_sql
from variables.models import Finding, Head, Holding
from variables.reading import shown_value
from variables.records import Persistence
from variables.wording import MASK

Holdings: TypeAlias = dict[tuple[int, int], list[Holding]]  # by variable and context

NON_PERSISTENT = Q(variable__persistence=Persistence.NON_PERSISTENT, variable__deleted_at=None)


def matching(which: Q, *extra: str) -> list[Any]:
    rows = Head.objects.filter(which).annotate(
        name=F("variable__name"), project_id=F("variable__project_id"), context_name=F("context__name")
    )
    columns = ("id", "variable_id", "context_id", "project_id", "name", "context_name", "live")
    return list(rows.values_list(*columns, *extra, named=True))


def place(head: Any) -> dict[str, Any]:
    """The fields of a hit that say where it is."""
    return {
        "project_id": head.project_id,
        "variable_id": head.variable_id,
        "context_id": head.context_id,
        "head_id": head.id,
        "name": head.name,
    }


def cleaning(head: Any, holdings: Holdings) -> list[str]:
    """The SQL that removes this head's rows from the ODI repositories that are mirrored."""
    return [cleaning_sql(each.odi_name, [each.odi_context]) for each in holdings[head.variable_id, head.context_id]]


def holdings(which: Q) -> Holdings:
    found: Holdings = defaultdict(list)
    for holding in Holding.objects.filter(which).order_by("mirror", "odi_context"):
        found[holding.variable_id, holding.context_id].append(holding)
    return found


def newest(finding: Finding, sentence: str) -> Values:
    """The newest value that the finding is about, set into `sentence`."""
    held, variable = finding.entry or finding.head, finding.variable
    if held is None or held.at is None or variable is None:
        return Values()
    value = shown_value(variable.pk, held.value, held.sealed, variable.secret)
    text = "a null" if value is None else value if value == MASK else quoted(value)
    return Values(sentence.format(text), {"value": value, "value_at": held.at})
