"""The Compare pages: a whole project, and one variable."""

from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.db.models import Exists, OuterRef

from variables import history, lookup
from variables.comparing import accepting, parting, promotion
from variables.comparing.comparison import Comparison, Row, compare, compare_one
from variables.comparing.sides import Side, later
from variables.comparing.statuses import ATTENTION, Status
from variables.errors import Invalid
from variables.findings import listing
from variables.models import Head, Project, Variable
from variables.pages.base import ActionPage, Page
from variables.pages.forms import FilterForm, InstantField, SearchField
from variables.pages.links import link

GROUPS: dict[str, list[Status]] = {
    "attention": list(ATTENTION),
    "changed": [status for status in Status if status != Status.SAME],
    "all": list(Status),
    **{status.value: [status] for status in Status},
}
HISTORY_SHOWN = 12


class SidesForm(FilterForm):
    left = forms.ChoiceField(label="Compare")
    left_at = InstantField(label="as of")
    right = forms.ChoiceField(label="with")
    right_at = InstantField(label="as of")


class CompareFilter(SidesForm):
    project = forms.ChoiceField()
    variable = SearchField()
    status = forms.ChoiceField(choices=[(name, name) for name in GROUPS], widget=forms.HiddenInput)
    field_order = ["project"]


class Addressed(NamedTuple):
    """What a page's address names."""

    project: Project
    form: SidesForm
    left: Side
    right: Side


class Comparing(Page):
    section = "compare"

    def sides(self, project: Project, form_class: type[SidesForm], /, **choices: Any) -> tuple[SidesForm, Side, Side]:
        """By default the first open context in which the project has values, against a protected one."""
        used = Exists(Head.objects.filter(context=OuterRef("pk"), variable__project=project))
        contexts = {each.name: each for each in self.actor.contexts().annotate(used=used)}
        if not contexts:
            raise Invalid("There is no context to compare yet.")
        first, *others = sorted(contexts.values(), key=lambda each: (each.protected, not each.used))
        second = min(others, key=lambda each: (not each.used, not each.protected), default=first)
        defaults = {"project": project.code, "left": first.name, "right": second.name}
        form, chosen = self.filters(form_class, defaults, left=contexts, right=contexts, **choices)
        # An action must never go ahead on other sides than those that its address names.
        left, right = (
            contexts.get(form.data[side]) or lookup.context(self.actor, form.data[side]) for side in ("left", "right")
        )
        if isinstance(self, ActionPage) and form.errors:
            raise Invalid("The address holds a time that cannot be read.")
        return form, Side(left, chosen["left_at"]), Side(right, chosen["right_at"])

    def offers(self, comparison: Comparison, row: Row) -> dict[str, Any]:
        """A row with the addresses of what the actor can do about it."""
        project, left, right = comparison.project, comparison.left, comparison.right
        place, query = (project.code, row.name), _query(left, right)
        accepts = comparison.is_present and accepting.can_accept(self.actor, project, left.context, right.context)
        promotes = self.can_promote(comparison) and promotion.promotable(self.actor, row, left)
        return {
            "row": row,
            "url": link("compare-variable", *place, **query),
            "accept": link("accept", *place, **query) if accepts and row.needs_attention else "",
            "withdraw": link("unaccept", *place, **query) if accepts and row.acceptance else "",
            "promote": link("promote", project.code, variable=row.name, **query) if promotes else "",
        }

    def can_promote(self, comparison: Comparison) -> bool:
        target = comparison.right
        return target.at is None and self.actor.can_write(comparison.project.pk, target.context)

    @cached_property
    def addressed(self) -> Addressed:
        project = lookup.project(self.actor, self.kwargs["project"])
        return Addressed(project, *self.sides(project, SidesForm))


def _query(left: Side, right: Side) -> dict[str, Any]:
    return {"left": left.context.name, "left_at": left.at, "right": right.context.name, "right_at": right.at}


class Compare(Comparing):
    template_name = "variables/compare/compare.html"

    def context(self) -> dict[str, Any]:
        project = self.chosen_project()
        if not self.actor.contexts().exists():
            return {}
        form, left, right = self.sides(project, CompareFilter, project=self.projects)
        comparison = compare(self.actor, project, left, right)
        search = form.cleaned_data.get("variable", "").casefold()
        usual = "all" if search else "changed" if left.context == right.context else "attention"
        group = form.cleaned_data.get("status") or usual
        page = self.paginate([each for each in comparison.having(GROUPS[group]) if search in each.name.casefold()])
        differing = comparison.counts[Status.DIFFERS] + comparison.counts[Status.MISSING]
        promotes = differing and self.can_promote(comparison)
        leftovers = listing.visible(self.actor).open().filter(project=project, rule="stale-history")
        return {
            "filters": form,
            "comparison": comparison,
            "group": group,
            "page": page,
            "items": [self.offers(comparison, row) for row in comparison.rows(page)],
            "promote": link("promote", project.code, **_query(left, right)) if promotes else "",
            "swap": link("compare", project=project.code, **_query(right, left)),
            "leftovers": leftovers.filter(context__in=[left.context, right.context])
            .values("variable")
            .distinct()
            .count(),
        }


class CompareVariable(Comparing):
    template_name = "variables/compare/variable.html"

    def context(self) -> dict[str, Any]:
        project, form, left, right = self.addressed
        comparison, row = compare_one(self.actor, project, left, right, self.kwargs["name"])
        variable = Variable.with_deleted.select_related("project").get(pk=row.variable_id)
        found = parting.histories(self.actor, variable, left, right, whole="whole" in self.request.GET)
        columns = [
            {
                "side": side,
                "reading": reading,
                "only": only,
                "entries": history.history(self.actor, variable, side.context, until=side.at, limit=HISTORY_SHOWN),
            }
            for side, reading, only in ((left, row.left, found.only_left), (right, row.right, found.only_right))
        ]
        findings = listing.current(self.actor, project=project.code, variable=variable.name)
        return self.offers(comparison, row) | {
            "filters": form,
            "comparison": comparison,
            "variable": variable,
            "histories": found,
            "window": parting.WINDOW,
            "columns": columns,
            "contexts": list(dict.fromkeys([left.context, right.context])),
            "until": later(left, right),
            "findings": listing.ordered(findings.filter(context__in=[left.context, right.context]))[:3],
            "back": link("compare", project=project.code, **_query(left, right)),
        }
