"""The Audit page, its exports and its report."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from variables import lookup
from variables.comparing.sides import counterpart
from variables.downloads import audit_file
from variables.errors import Invalid, NotFound
from variables.pages.base import Page
from variables.pages.days import end_of, start_of
from variables.pages.forms import DayField, FilterForm, SearchField
from variables.trail import exports, reading, report
from variables.trail.actions import MENU
from variables.trail.filters import Filters


class Period(FilterForm):
    since = DayField(label="From")
    until = DayField(label="To")


class AuditFilter(Period):
    variable = SearchField("Variable name")
    project = forms.ChoiceField()
    context = forms.ChoiceField()
    action = forms.ChoiceField()
    actor = forms.CharField(max_length=200, widget=forms.TextInput({"size": 6, "placeholder": "Anyone"}))
    people = forms.BooleanField(label="People only")
    field_order = ["variable", "project", "context", "action", "actor", "since", "until"]


class ReportFilter(Period):
    context = forms.ChoiceField()
    project = forms.ChoiceField()
    against = forms.ChoiceField(label="Drift from")
    field_order = ["context", "project"]


def periods(today: date) -> list[tuple[str, date, date]]:
    quarter = date(today.year, today.month - (today.month - 1) % 3, 1)
    ended = quarter - timedelta(days=1)
    return [
        ("Last 7 days", today - timedelta(days=6), today),
        ("Last 30 days", today - timedelta(days=29), today),
        ("This quarter", quarter, today),
        ("Last quarter", date(ended.year, ended.month - 2, 1), ended),
    ]


class Audit(Page):
    template_name = "variables/trail/audit.html"
    section = "audit"

    def chosen(self) -> tuple[AuditFilter, Filters]:
        # A link may ask for any action, also one that the menu does not list.
        asked = self.request.GET.get("action") or "value"
        actions = (MENU if asked in MENU else {asked: asked} | MENU).items()
        form, data = self.filters(AuditFilter, project=self.projects, context=self.actor.contexts(), action=actions)
        since, until = data.pop("since"), data.pop("until")
        given = {key: value for key, value in data.items() if value}
        return form, Filters(**given, since=since and start_of(since), before=until and end_of(until))

    def context(self) -> dict[str, Any]:
        form, filters = self.chosen()
        try:
            page, problem = reading.page(self.actor, filters, cursor=self.request.GET.get("cursor", "")), ""
        except (Invalid, NotFound) as error:
            page, problem = reading.Page([], ""), error.message
        return {
            "filters": form,
            "chosen": form.cleaned_data,
            "page": page,
            "problem": problem,
            "protected": set(self.actor.contexts().filter(protected=True).values_list("name", flat=True)),
            "periods": [(label, str(since), str(until)) for label, since, until in periods(timezone.localdate())],
        }


class AuditExport(Audit):
    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        form, filters = self.chosen()
        # The page says when it ignores a filter. A file could not.
        for name, errors in form.errors.items():
            raise Invalid(f"{form[name].label}: {errors[0]}")
        if (format := request.GET.get("format", "csv")) not in exports.FORMATS:
            raise Invalid(f"Choose a format from {', '.join(exports.FORMATS)}.")
        return audit_file(exports.export(self.actor, filters, format))


class AuditReport(Page):
    template_name = "variables/trail/report.html"
    section = "audit"

    def context(self) -> dict[str, Any]:
        contexts = sorted(self.actor.contexts(), key=lambda context: not context.protected)
        if not contexts:
            return {}
        _, since, until = periods(timezone.localdate())[1]
        name = self.request.GET.get("context") or contexts[0].name
        others = [context for context in reversed(contexts) if context.name != name]
        place = lookup.context(self.actor, name)
        first = counterpart(self.actor, place) or ""
        defaults = {"context": name, "since": str(since), "until": str(until), "against": str(first)}
        form, data = self.filters(ReportFilter, defaults, context=contexts, project=self.projects, against=others)
        since, until = data["since"] or since, data["until"] or until
        if until < since:
            return {"filters": form}
        made = report.report(
            self.actor,
            place,
            start_of(since),
            end_of(until),
            project=data["project"] or "",
            against=next((context for context in others if context.name == data["against"]), None),
        )
        return {"filters": form, "report": made, "since": since, "until": until, "project": data["project"]}
