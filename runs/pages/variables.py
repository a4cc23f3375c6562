"""The parts of a variable's pages that need runs: its refresh, its query, and the runs that read it."""

from datetime import datetime
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from runs import launching, previews, query_releases, releases, sources
from runs.models import Release, RunValue, SourceConnection
from runs.query_releases import query_text
from runs.scheduling import schedules
from variables import approvals, lookup, types
from variables.errors import Forbidden, Problem
from variables.models import Revision
from variables.pages.base import ActionPage, Page
from variables.pages.forms import ReasonForm
from variables.pages.links import link
from variables.pages.values import ActionInContext
from variables.pages.variable import AboutVariable

RUNS_SHOWN = 10


class RunsThatRead(AboutVariable):
    template_name = "runs/variables/runs.html"

    def context(self) -> dict[str, Any]:
        used = RunValue.of(self.variable, self.entry.version if self.entry else None)
        used = used.filter(self.actor.readable("run__project_id"), run__context=self.place)
        at = types.parse_instant(text) if (text := self.request.GET.get("at")) else None
        rows = self._around(used.select_related("run", "variable").defer("run__inputs", "run__checkpoint"), at)
        return {"rows": [row.masked() for row in rows], "variable": self.variable, "place": self.place, "at": at}

    def _around(self, used: QuerySet[RunValue], at: datetime | None) -> list[RunValue]:
        """The latest runs. For an earlier instant, those on both sides of it, which met the value of then."""
        if at is None:
            return list(used.order_by("-run_id")[:RUNS_SHOWN])
        later = used.filter(run__created_at__gt=at).order_by("run_id")[: RUNS_SHOWN // 2]
        return [*reversed(list(later)), *used.filter(run__created_at__lte=at).order_by("-run_id")[: RUNS_SHOWN // 2]]


class Refreshing(AboutVariable):
    """When each context refreshes the variable by itself, and which query a protected one runs."""

    template_name = "runs/variables/refreshing.html"

    def context(self) -> dict[str, Any]:
        variable = self.variable
        planned = {each.context_id: each for each in schedules.list_schedules(self.actor, variable=variable)}
        rows = [
            {
                "context": context,
                "schedule": planned.get(context.pk),
                "can_write": self.actor.can_write(variable.project_id, context),
                "unreleased": query_text(query_releases.query_in(variable, context)) != query_text(variable),
            }
            for context in self.contexts
        ]
        return {"variable": variable, "rows": rows}


class Refresh(ActionInContext):
    template_name = "runs/variables/refresh.html"
    verb = "Refresh"

    def context(self) -> dict[str, Any]:
        query = query_releases.query_in(self.variable, self.place)
        return super().context() | {"query": query, "blocked": not (query and query.refresh_sql)}

    def act(self, data: dict[str, Any]) -> str:
        return link("run", launching.refresh(self.actor, self.variable, self.place, **data).pk)


class ReleaseQuery(ActionInContext):
    template_name = "runs/variables/release.html"
    verb = "Release the query of"

    @property
    def needs_approval(self) -> bool:
        return approvals.needed(self.actor, self.place)

    @property
    def submit(self) -> str:
        return "Ask for approval" if self.needs_approval else "Release"

    def initial(self) -> dict[str, Any]:
        return {"revision": self.variable.revision}

    def prepare(self, form: ReasonForm) -> None:
        super().prepare(form)
        form.fields["revision"] = forms.IntegerField(widget=forms.HiddenInput)

    def context(self) -> dict[str, Any]:
        released: Revision | None = query_releases.released_query(self.variable, self.place)
        return super().context() | {
            "before": query_text(released) or "",
            "after": query_text(self.variable),
        }

    def act(self, data: dict[str, Any]) -> None:
        query_releases.release_query(
            self.actor, self.variable, self.place, data["reason"], if_revision=data["revision"]
        )
        self.done(f"{self.place.name} now runs this query.")


class Regenerate(AboutVariable, ActionPage):
    """Offered after a change of definition that stops released scenarios from starting."""

    template_name = "runs/variables/regenerate.html"
    title = "Regenerate the released scenarios"

    @property
    def submit(self) -> str:
        asking = {approvals.needed(self.actor, each.context) for each in self.outdated}
        if True not in asking:
            return "Regenerate"
        return "Regenerate, and ask for approval" if False in asking else "Ask for approval"

    @property
    def back_url(self) -> str:
        return link("variable", self.variable.project.code, self.variable.name)

    @cached_property
    def outdated(self) -> list[Release]:
        found = releases.outdated_releases(self.actor, self.variable)
        return [each for each in found if self.actor.can_write(each.job.project_id, each.context)]

    def context(self) -> dict[str, Any]:
        return {"releases": self.outdated, "blocked": not self.outdated}

    def act(self, data: dict[str, Any]) -> None:
        done, waiting, refusals = releases.regenerate_each(self.actor, self.outdated, data["reason"])
        for refusal in refusals:
            messages.error(self.request, refusal)
        self.done(f"Scenarios regenerated: {done}." + (f" Waiting for approval: {waiting}." if waiting else ""))


class TryQuery(Page):
    """Runs what is typed into the definition form, and saves nothing."""

    def get(self, request: HttpRequest, project: str) -> HttpResponse:
        inside = lookup.project(self.actor, project)
        contexts = [each for each in self.actor.contexts() if self.actor.can_write(inside.pk, each)]
        connected = set(SourceConnection.objects.filter(source__project=inside).values_list("context", flat=True))
        contexts.sort(key=lambda each: (each.protected, each.pk not in connected))
        context = {"contexts": contexts, "sources": sources.list_sources(self.actor, inside)}
        return self.render(context, "runs/variables/query_try.html")

    def post(self, request: HttpRequest, project: str) -> HttpResponse:
        typed = request.POST.dict()
        try:
            preview = previews.preview_query(
                self.actor,
                lookup.project(self.actor, project),
                lookup.context(self.actor, typed.get("try_in", "")),
                source=typed.get("refresh_source", "").strip(),
                sql=typed.get("refresh_sql", ""),
                type=typed["type"] if typed.get("type") in list(types.Type) else types.Type.TEXT,
                secret="secret" in typed,
                reason=typed.get("reason", ""),
            )
        except Problem as problem:
            self.note_refusal(problem)
            status = 403 if isinstance(problem, Forbidden) else 200
            return self.render({"problem": problem}, "runs/variables/query_result.html", status)
        return self.render({"preview": preview}, "runs/variables/query_result.html")
