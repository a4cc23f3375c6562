"""The Variables page: variables down, contexts across, now or at an earlier instant."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Collate
from django.db.models.lookups import IContains

from variables.findings import listing
from variables.models import Context, Head, Project, Variable
from variables.models.findings import Severity
from variables.pages.base import Page
from variables.pages.cells import cells_by_variable
from variables.pages.forms import FilterForm, InstantField, SearchField
from variables.pages.links import link
from variables.records import Persistence
from variables.types import Type

_KINDS = {
    ("watermark", "Watermarks"): Q(watermark=True),
    ("secret", "Secrets"): Q(secret=True),
    ("constant", "Constants"): Q(constant=True),
    ("refreshed", "With a refresh query"): ~Q(refresh_sql=""),
    **{(each.value, each.capitalize()): Q(persistence=each) for each in Persistence},
    **{(each.value, f"Type {each}"): Q(type=each) for each in Type},
    ("findings", "With findings"): Q(),
}


class VariableFilter(FilterForm):
    q = SearchField("Name, description or value")
    project = forms.ChoiceField()
    context = forms.ChoiceField()
    kind = forms.ChoiceField(label="Show")
    at = InstantField(label="As of")


class Variables(Page):
    template_name = "variables/variables.html"
    section = "variables"

    def context(self) -> dict[str, Any]:
        project, every = self.chosen_project(), self.contexts
        form, chosen = self.filters(
            VariableFilter, {"project": project.code}, project=self.projects, context=every, kind=_KINDS
        )
        contexts = [each for each in every if chosen["context"] in (each.name, "", None)]
        page = self.paginate(self._matching(project, chosen))
        return {
            "filters": form,
            "project": project,
            "contexts": contexts,
            "at": chosen["at"],
            "page": page,
            "rows": self._rows(project, page, contexts, chosen["at"]),
            "narrowed": chosen["q"] or chosen["kind"] or page.number > 1,
            "can_edit": self.actor.can_edit(project.pk),
        }

    def _matching(self, project: Project, chosen: dict[str, Any]) -> QuerySet[Variable]:
        existing = Q(deleted_at=None) | Q(deleted_at__gt=chosen["at"]) if chosen["at"] else Q(deleted_at=None)
        found = Variable.with_deleted.filter(existing, project=project).order_by("name")
        if text := chosen["q"]:
            holding = Head.objects.filter(variable=OuterRef("pk"), sealed=False, value__icontains=text)
            by_value = Q() if chosen["at"] else Q(Exists(holding))
            found = found.filter(name_contains(text) | Q(description__icontains=text) | by_value)
        if chosen["kind"] == "findings":
            return found.filter(Exists(listing.visible(self.actor).open().filter(variable=OuterRef("pk"))))
        return found.filter(*(test for (kind, _), test in _KINDS.items() if kind == chosen["kind"]))

    def _rows(
        self, project: Project, variables: Sequence[Variable], contexts: list[Context], at: datetime | None
    ) -> list[dict[str, Any]]:
        ids = [each.pk for each in variables]
        cells = cells_by_variable(self.actor, variables, contexts, at)
        flagged = listing.visible(self.actor).open().filter(variable__in=ids).order_by().values_list("variable")
        findings = {
            id: {"count": count, "severity": Severity(worst).label}
            for id, count, worst in flagged.annotate(Count("pk"), Max("severity"))
        }

        return [
            {
                "variable": variable,
                "url": "" if variable.deleted_at else link("variable", project.code, variable.name, at=at),
                "findings": findings.get(variable.pk),
                "cells": cells[variable.pk],
            }
            for variable in variables
        ]


def name_contains(text: str) -> Q:
    """Names sort by bytes, under which only ASCII has a case. This finds other scripts in any case too."""
    return Q(IContains(Collate("name", "default"), text))
