"""Search by name across every project that the user can read."""

from typing import Any

from django.db.models import Q

from runs import jobs
from variables.models import Variable
from variables.pages.base import Page
from variables.pages.forms import FilterForm, SearchField
from variables.pages.variables import name_contains

SHOWN = 30


class SearchFilter(FilterForm):
    q = SearchField("Name of a variable or a job")


class Search(Page):
    template_name = "site/search.html"

    def context(self) -> dict[str, Any]:
        form, chosen = self.filters(SearchFilter)
        if not (text := chosen["q"]):
            return {"filters": form}
        code, _, name = text.partition(".")
        named = name_contains(text) | (Q(project__code__iexact=code) & name_contains(name))
        readable = (Variable.objects.filter(self.actor.readable()), jobs.list_jobs(self.actor))
        variables, found_jobs = (
            list(rows.filter(named).select_related("project").order_by("name", "project__code")[:SHOWN])
            for rows in readable
        )
        return {"filters": form, "text": text, "variables": variables, "jobs": found_jobs, "most": SHOWN}
