"""The Findings pages."""

from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Count, F, Max, Window
from django.db.models.functions import RowNumber

from variables.findings import acknowledging, listing
from variables.findings.rules import RULES
from variables.models import Finding, Head, Severity
from variables.models.findings import Findings
from variables.pages.base import ActionPage, Page
from variables.pages.forms import FilterForm, SearchField, TermsForm
from variables.pages.links import link

# So that ten thousand unused variables do not push the next rule out of sight.
SHOWN_OF_A_RULE = 8


class FindingFilter(FilterForm):
    variable = SearchField()
    project = forms.ChoiceField()
    context = forms.ChoiceField()
    severity = forms.ChoiceField()
    rule = forms.ChoiceField()
    state = forms.ChoiceField()


def _item(page: Page, finding: Finding) -> dict[str, Any]:
    shown = listing.show(page.actor, finding)
    fix_url = link(shown.fix.page, *shown.fix.args, **shown.fix.query) if shown.fix else ""
    return {"shown": shown, "finding": finding, "evidence": shown.evidence, "fix_url": fix_url}


class FindingsPage(Page):
    template_name = "variables/findings/findings.html"
    section = "findings"

    def context(self) -> dict[str, Any]:
        form, chosen = self.filters(
            FindingFilter,
            {"state": "open"},
            project=self.projects,
            context=self.actor.contexts(),
            severity=[(word, word.title()) for word in reversed(Severity.labels)],
            rule=[(rule.name, rule.title) for rule in RULES.values()],
            state=[(word, word.title()) for word in listing.STATES],
        )
        chosen["search"] = chosen.pop("variable")
        given = {key: value for key, value in chosen.items() if value}
        found = listing.current(self.actor, **given)
        totals = found.values_list("rule").annotate(Count("id"), Max("severity"))
        page = self.paginate(listing.ordered(listing.detailed(found))) if chosen["rule"] else None
        items = [_item(self, finding) for finding in (self._first_of_each(found) if page is None else page)]
        groups = [
            {"rule": RULES[rule], "total": total, "items": [item for item in items if item["finding"].rule == rule]}
            for rule, total, _ in sorted(totals, key=lambda row: (-row[2], list(RULES).index(row[0])))
        ]
        return {"filters": form, "groups": groups, "page": page, "filtered": given != {"state": "open"}}

    def _first_of_each(self, found: Findings) -> Findings:
        place = Window(RowNumber(), partition_by=F("rule"), order_by=listing.ORDER)
        first = found.annotate(place=place).filter(place__lte=SHOWN_OF_A_RULE).values_list("pk", flat=True)
        return listing.ordered(listing.detailed(Finding.objects.filter(pk__in=list(first))))


class FindingPage(Page):
    template_name = "variables/findings/finding.html"
    section = "findings"

    def context(self) -> dict[str, Any]:
        finding = listing.get(self.actor, self.kwargs["id"])
        same = listing.visible(self.actor).unresolved().filter(project=finding.project, name=finding.name)
        related = listing.ordered(listing.detailed(same.exclude(pk=finding.pk)))[:20]
        return _item(self, finding) | {
            "related": [_item(self, each) for each in related],
            "spells": finding.spells.order_by("-opened_at")[:10],
            "contexts": self.actor.contexts().filter(
                pk__in=Head.objects.filter(variable=finding.variable_id).values("context")
            ),
        }


class Acknowledge(ActionPage):
    template_name = "variables/findings/acknowledge.html"
    section = "findings"
    form_class: type[forms.Form] = TermsForm
    title = "Acknowledge the finding"
    submit = "Acknowledge"

    @cached_property
    def finding(self) -> Finding:
        return listing.get(self.actor, self.kwargs["id"])

    def context(self) -> dict[str, Any]:
        acknowledging.require_right(self.actor, self.finding)
        return _item(self, self.finding) | {"blocked": self.finding.state == "closed"}

    def act(self, data: dict[str, Any]) -> None:
        acknowledging.acknowledge(self.actor, self.finding, reason=data["reason"], until=data["until"])
        self.done(f"The finding about {self.finding.subject} is acknowledged.")


class Reopen(Acknowledge):
    form_class = ActionPage.form_class
    title = "Withdraw the acknowledgement"
    submit = "Withdraw"

    def act(self, data: dict[str, Any]) -> None:
        acknowledging.withdraw(self.actor, self.finding, reason=data["reason"])
        self.done(f"The finding about {self.finding.subject} is open again.")
