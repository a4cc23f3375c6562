"""One job: its steps, its calendar, what each context runs, its schedules and its latest runs."""

from functools import cached_property
from typing import Any

from runs import jobs, listing
from runs.models import Job
from runs.pages import calendar, deployments, diagram
from runs.pages.cadences import schedule_rows
from runs.scheduling import schedules
from variables import lookup
from variables.errors import Refused
from variables.models import Context
from variables.pages.base import Page
from variables.pages.links import link

RUNS_SHOWN = 8


class AboutJob(Page):
    section = "jobs"

    @cached_property
    def job(self) -> Job:
        return jobs.find_job(self.actor, lookup.project(self.actor, self.kwargs["project"]), self.kwargs["name"])

    @cached_property
    def writable(self) -> list[Context]:
        return [each for each in self.contexts if self.actor.can_write(self.job.project_id, each)]

    @cached_property
    def place(self) -> Context:
        """The context in the address, else the first in which the user may act. Open ones come first."""
        if name := self.request.GET.get("context"):
            return lookup.context(self.actor, name)
        if not self.contexts:
            raise Refused("There is no context yet. An admin adds one in Settings.")
        return min(self.writable or self.contexts, key=lambda each: each.protected)

    @property
    def can_save(self) -> bool:
        return jobs.can_save(self.actor, self.job)

    def address(self, route: str = "job", **query: object) -> str:
        return link(route, self.job.project.code, self.job.name, **query)


class JobTab(AboutJob):
    tab = ""

    def context(self) -> dict[str, Any]:
        return {"job": self.job, "standing": self.standing}

    @cached_property
    def standing(self) -> deployments.Standing:
        return deployments.standing(self.actor, self.job, self.contexts)

    @property
    def can_delete(self) -> bool:
        """Its releases and schedules go with it, which takes the right to have made them."""
        scheduled = {each.context for each in self.job.parsed.schedules}
        reached = [each for each in self.standing.contexts if each.release or each.context.name in scheduled]
        return self.actor.can_edit(self.job.project_id) and all(each.can_write for each in reached)

    @cached_property
    def offered(self) -> dict[str, Context | None]:
        """Where each button's dialog opens: in the context of the address if it can, else in an open one."""
        wanted = self.request.GET.get("context")
        ranked = sorted(self.standing.contexts, key=lambda each: (each.context.name != wanted, each.context.protected))
        return {
            "launch": next((each.context for each in ranked if each.can_launch), None),
            "backfill": next((each.context for each in ranked if each.can_backfill), None),
        }


class JobPage(JobTab):
    template_name = "runs/job/job.html"
    tab = "overview"

    def context(self) -> dict[str, Any]:
        job = self.job
        runs = list(listing.list_runs(self.actor, job=job)[:RUNS_SHOWN])
        shown: dict[str, Any] = {
            "nodes": diagram.nodes(job.parsed.steps, job.project.code, job.calls),
            "schedules": schedule_rows(self.actor, schedules.list_schedules(self.actor, job=job)),
            "callers": jobs.callers(self.actor, job),
            "variables": [key.split(".", 1) for key in self.standing.today.definitions] if self.standing.today else [],
            "runs": runs,
        }
        if job.parsed.day and self.contexts:
            place = runs[0].context if runs and "context" not in self.request.GET else self.place
            shown |= {
                "calendar": calendar.quarter(self.actor, job, place, self.request.GET.get("month", "")),
                "can_backfill": any(each.can_backfill for each in self.standing.contexts if each.context == place),
            }
        return super().context() | shown


class JobText(JobTab):
    template_name = "runs/job/yaml.html"
    tab = "yaml"
