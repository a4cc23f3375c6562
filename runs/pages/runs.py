"""The list of runs. It is paged by id, so the hundred-thousandth opens as quickly as the first."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from runs import jobs, listing
from runs.models import Kind, Run, State
from variables.pages.base import Page
from variables.pages.days import end_of, start_of
from variables.pages.forms import DayField, FilterForm, SearchField
from variables.pages.links import same_page

SIZE = 50
KINDS = {
    Kind.JOB.value: "Job",
    Kind.REFRESH.value: "Refresh",
    Kind.BACKFILL.value: "Backfill",
    Kind.DAY.value: "Day of a backfill",
    Kind.OUTSIDE.value: "Outside program",
    Kind.MIRRORED.value: "ODI session",
}


class RunFilter(FilterForm):
    q = SearchField("Search runs")
    project = forms.ChoiceField()
    context = forms.ChoiceField()
    state = forms.ChoiceField()
    kind = forms.ChoiceField()
    since = DayField(label="From")
    until = DayField(label="To")
    job = forms.CharField(widget=forms.HiddenInput)


def position(text: str | None) -> int:
    """A number from the address. Anything else is the start."""
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) < 19 else 0


class Runs(Page):
    template_name = "runs/runs.html"
    section = "runs"

    def context(self) -> dict[str, Any]:
        contexts, day = self.contexts, self.request.GET.get("day", "")
        form, chosen = self.filters(
            RunFilter,
            {"since": day, "until": day},
            project=self.projects,
            context=contexts,
            state=State.values,
            kind=KINDS.items(),
        )
        found = listing.list_runs(
            self.actor,
            project=self.listed_project(chosen["project"]),
            context=next((each for each in contexts if each.name == chosen["context"]), None),
            job=jobs.qualified_job(self.actor, chosen["job"]) if chosen["job"] else None,
            state=chosen["state"],
            kind=chosen["kind"],
            name=chosen["q"] or "",
            since=chosen["since"] and start_of(chosen["since"]),
            until=chosen["until"] and end_of(chosen["until"]),
        )
        return {
            "filters": form,
            "chosen": chosen,
            "filtered": any(chosen.values()),
            **self._page(found.defer("inputs")),
        }

    def _page(self, found: QuerySet[Run]) -> dict[str, Any]:
        before, after = (position(self.request.GET.get(name)) for name in ("before", "after"))
        if after:
            rows = list(found.filter(pk__gt=after).order_by("pk")[: SIZE + 1])
            runs, newer, older = rows[:SIZE][::-1], len(rows) > SIZE, True
        else:
            rows = list((found.filter(pk__lt=before) if before else found)[: SIZE + 1])
            runs, newer, older = rows[:SIZE], bool(before), len(rows) > SIZE
        return {
            "runs": runs,
            "live": any(run.active for run in runs),
            "previous": same_page(self.request, after=runs[0].pk, before=None) if runs and newer else "",
            "next": same_page(self.request, before=runs[-1].pk, after=None) if runs and older else "",
        }
