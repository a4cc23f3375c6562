"""Schedules of jobs and of refreshes: the list, and adding, pausing and removing one without any YAML."""

from functools import cached_property
from typing import Any

from django import forms
from django.db.models import F

from runs import scenarios
from runs.frozen import Frozen
from runs.language import steps
from runs.models import Schedule
from runs.pages.cadences import CadenceForm, outlook, schedule_rows
from runs.pages.deployments import standing
from runs.pages.job import AboutJob
from runs.pages.jobs import JobsTab
from runs.pages.planning import PlannedAction, filled, offer_empty, value_field
from runs.parameters import checked_parameters
from runs.scheduling import schedules, timetables
from variables import lookup
from variables.errors import Forbidden
from variables.models import Variable
from variables.pages.base import ActionPage
from variables.pages.forms import FilterForm, ask_reason, mono

SUGGESTIONS = 500


class ScheduleFilter(FilterForm):
    project = forms.ChoiceField()
    context = forms.ChoiceField()


class Schedules(JobsTab):
    template_name = "runs/schedules/schedules.html"
    tab = "schedules"

    def context(self) -> dict[str, Any]:
        form, chosen = self.filters(ScheduleFilter, project=self.projects, context=self.actor.contexts())
        project = self.listed_project(chosen["project"])
        found = schedules.list_schedules(self.actor, project=project).order_by(F("next_at").asc(nulls_last=True), "pk")
        page = self.paginate(found.filter(context__name=chosen["context"]) if chosen["context"] else found)
        return {"filters": form, "page": page, "schedules": schedule_rows(self.actor, page)}


class ScheduleJob(AboutJob, PlannedAction):
    template_name = "runs/schedules/form.html"
    form_class = CadenceForm
    submit = "Add the schedule"

    @property
    def title(self) -> str:
        return f"Schedule {self.job.qualified}"

    @cached_property
    def frozen(self) -> Frozen:
        return scenarios.current(self.job)

    def initial(self) -> dict[str, Any]:
        takes_day = self.frozen.day in self.frozen.parameters.values()
        return {"context": self.place.name, "day_offset": -1 if takes_day else None}

    def prepare(self, form: CadenceForm) -> None:
        form.offer("context", self.writable)
        if day := self.job.parsed.day:
            form.fields["day_offset"] = forms.IntegerField(
                label="Day to load",
                required=False,
                help_text=f"{day}, counted from the day of the run: -1 is the day before, and 0 the same day.",
            )
        for name, key in self.frozen.parameters.items():
            definition = self.frozen.definitions[key]
            if key != self.frozen.day and not definition.secret:
                form.fields[f"with:{name}"] = value_field(name, definition.type, placeholder="the context's value")
                offer_empty(form, f"with:{name}", definition.type)

    def context(self) -> dict[str, Any]:
        self.actor.require_edit(self.job.project_id)
        return {"job": self.job}

    def plan(self, data: dict[str, Any]) -> dict[str, Any]:
        context = lookup.context(self.actor, data["context"])
        shown = outlook(data["cron"], context)
        if context.protected:
            [there] = standing(self.actor, self.job, [context]).contexts
            shown |= {"unreleased": there.release is None, "behind": there.behind or there.outdated}
        return shown

    def act(self, data: dict[str, Any]) -> None:
        given = filled(data, "with:")
        checked_parameters(self.frozen, given)
        cron = self.plan(data)["cron"]
        schedule = steps.Schedule(
            context=data["context"], cron=cron, day_offset=data.get("day_offset"), values=tuple(sorted(given.items()))
        )
        timetables.add_schedule(self.actor, self.job, schedule, data["reason"])
        self.done(f"{self.job.qualified} is scheduled in {data['context']}.")


class RefreshCadenceForm(CadenceForm):
    variable = forms.CharField(
        help_text="A variable with a refresh query. This replaces the schedule that it has in the context.",
        widget=forms.TextInput(mono(list="refreshable", placeholder="SALES.MAX_ID")),
    )


class ScheduleRefresh(PlannedAction):
    template_name = "runs/schedules/form.html"
    section = "jobs"
    form_class = RefreshCadenceForm
    title = "Schedule a refresh"
    submit = "Add the schedule"

    def initial(self) -> dict[str, Any]:
        return self.request.GET.dict()

    def prepare(self, form: CadenceForm) -> None:
        can_write = self.actor.can_write
        contexts = self.actor.contexts()
        form.offer("context", [each for each in contexts if any(can_write(one.pk, each) for one in self.projects)])

    def context(self) -> dict[str, Any]:
        editable = self.editable_projects
        if not editable:
            raise Forbidden("Scheduling needs an editor of a project.")
        found = Variable.objects.filter(project__in=editable).exclude(refresh_sql="").order_by("project", "name")
        return {"refreshable": found.values_list("project__code", "name")[:SUGGESTIONS]}

    def plan(self, data: dict[str, Any]) -> dict[str, Any]:
        return outlook(data["cron"], lookup.context(self.actor, data["context"]))

    def act(self, data: dict[str, Any]) -> None:
        variable = lookup.qualified_variable(self.actor, data["variable"])
        context = lookup.context(self.actor, data["context"])
        schedules.schedule_refresh(self.actor, variable, context, data["cron"], data["reason"])
        self.done(f"{context.name} refreshes {variable.qualified} on this schedule.")


class ScheduleAction(ActionPage):
    template_name = "runs/schedules/action.html"
    section = "jobs"
    consequence = ""

    @cached_property
    def schedule(self) -> Schedule:
        return schedules.find_schedule(self.actor, self.kwargs["id"])

    @property
    def title(self) -> str:
        return f"{self.submit} the schedule of {self.schedule.target.qualified}"

    def prepare(self, form: forms.Form) -> None:
        ask_reason(form, self.schedule.context)

    def context(self) -> dict[str, Any]:
        self.actor.require_write(self.schedule.target.project_id, self.schedule.context, None)
        return {"schedule": self.schedule, "row": schedule_rows(self.actor, [self.schedule])[0]}


class Pause(ScheduleAction):
    submit = "Pause"
    consequence = "It starts nothing until someone continues it. A run that is queued or running goes on."

    def act(self, data: dict[str, Any]) -> None:
        schedules.pause(self.actor, self.schedule, True, data["reason"])
        self.done("The schedule is paused.")


class Continue(ScheduleAction):
    submit = "Continue"
    consequence = "It fires at its next time. What it missed during the pause is not made up for."

    def act(self, data: dict[str, Any]) -> None:
        schedules.pause(self.actor, self.schedule, False, data["reason"])
        self.done("The schedule goes on.")


class Remove(ScheduleAction):
    submit = "Remove"
    danger = True
    consequence = "Nothing more starts from it. The runs that it has started are kept."

    def act(self, data: dict[str, Any]) -> None:
        if self.schedule.job:
            timetables.drop_schedule(self.actor, self.schedule.job, self.schedule, data["reason"])
        else:
            schedules.remove_schedule(self.actor, self.schedule, data["reason"])
        self.done("The schedule is removed.")
