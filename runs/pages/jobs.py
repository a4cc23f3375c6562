"""Every job, with its latest runs in each context."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django import forms
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, Q
from django.db.models.functions import JSONObject

from runs import jobs
from runs.models import Job, Kind, Release, Run
from runs.pages.cadences import schedule_rows
from runs.scheduling import schedules
from variables.models import Context
from variables.pages.base import Page
from variables.pages.forms import FilterForm, SearchField

RUNS_SHOWN = 10


class JobFilter(FilterForm):
    q = SearchField("Search jobs")
    project = forms.ChoiceField()


class JobsTab(Page):
    section = "jobs"


class Jobs(JobsTab):
    template_name = "runs/jobs.html"
    tab = "jobs"

    def context(self) -> dict[str, Any]:
        form, chosen = self.filters(JobFilter, project=self.projects)
        contexts = self.contexts
        project = self.listed_project(chosen["project"])
        found = jobs.list_jobs(self.actor, project).defer("text")
        if chosen["q"]:
            found = found.filter(Q(name__icontains=chosen["q"]) | Q(data__description__icontains=chosen["q"]))
        page = self.paginate(found.annotate(**{f"runs_in_{each.pk}": _latest_runs(each) for each in contexts}))
        return {
            "filters": form,
            "chosen": chosen,
            "contexts": contexts,
            "page": page,
            "rows": self._rows(list(page), contexts),
        }

    def _rows(self, page: list[Job], contexts: list[Context]) -> list[dict[str, Any]]:
        released = set(Release.objects.filter(job__in=page).values_list("job_id", "context_id"))
        planned = defaultdict(list)
        for row in schedule_rows(self.actor, schedules.list_schedules(self.actor).filter(job__in=page)):
            planned[row.schedule.job_id].append(row)
        rows = []
        for job in page:
            runnable = [each for each in contexts if not each.protected or (job.pk, each.pk) in released]
            cells = [_cell(job, each, each in runnable) for each in contexts]
            can_launch = any(self.actor.can_write(job.project_id, each) for each in runnable)
            rows.append({"job": job, "cells": cells, "schedules": planned[job.pk], "can_launch": can_launch})
        return rows


def _latest_runs(context: Context) -> ArraySubquery:
    runs = Run.objects.filter(job=OuterRef("pk"), context=context).exclude(kind=Kind.DAY).order_by("-pk")
    return ArraySubquery(runs.values(json=JSONObject(id="pk", state="state", at="created_at"))[:RUNS_SHOWN])


def _cell(job: Job, context: Context, runnable: bool) -> dict[str, Any]:
    newest_first = getattr(job, f"runs_in_{context.pk}")
    runs = [run | {"at": datetime.fromisoformat(run["at"])} for run in reversed(newest_first)]
    return {"context": context, "runs": runs, "latest": runs[-1] if runs else None, "runnable": runnable}
