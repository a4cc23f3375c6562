"""Writing a job, with its checks and its diagram following the text, and deleting one."""

from typing import Any

from django import forms

from runs import jobs
from runs.models import Source
from runs.pages import diagram
from runs.pages.job import AboutJob
from runs.pages.planning import PlannedAction
from runs.pages.step_kinds import STEP_KINDS
from variables import lookup
from variables.errors import Conflict, Forbidden, Invalid
from variables.models import GLOBAL_ID, Project
from variables.pages.base import ActionPage
from variables.pages.forms import CodeField, ReasonForm, mono
from variables.pages.links import link

NAMES_SHOWN = 40
_FIRST_TEXT = "description: What this job is for\nsteps:\n  - log: Hello\n"


class TextForm(ReasonForm):
    text = CodeField("yaml", label="The job, in YAML")


class EditForm(TextForm):
    if_revision = forms.IntegerField(widget=forms.HiddenInput)


class NewForm(TextForm):
    project = forms.ChoiceField()
    # Not required, so that the text is checked before the job has a name.
    name = forms.CharField(
        required=False,
        widget=forms.TextInput(mono(required=True)),
    )


class Editor(PlannedAction):
    template_name = "runs/job/editor.html"
    section = "jobs"

    def checked(self, project: Project, name: str, text: str) -> dict[str, Any]:
        self.actor.require_edit(project.pk)
        visible = [project.pk, GLOBAL_ID]
        shown = {
            "snippets": STEP_KINDS.items(),
            "sources": Source.objects.filter(project_id__in=visible).order_by("name")[:NAMES_SHOWN],
            "variables": project.variables.order_by("name").values_list("name", flat=True)[:NAMES_SHOWN],
            "project": project,
        }
        try:
            parsed = jobs.check_job_text(self.actor, project, name, text)
        except (Invalid, Forbidden) as error:
            alone = {"line": error.details.get("line"), "message": error.message}
            found = error.details.get("problems") or [alone]
            mistakes = [(each["line"], each["message"].removeprefix(f"Line {each['line']}: ")) for each in found]
            return shown | {"mistakes": mistakes}
        return shown | {"nodes": diagram.nodes(parsed.steps, project.code)}


class NewJob(Editor):
    form_class = NewForm
    title = "New job"
    submit = "Create the job"

    @property
    def editable(self) -> list[Project]:
        if editable := self.editable_projects:
            return editable
        raise Forbidden("Writing a job needs an editor of a project.")

    def initial(self) -> dict[str, Any]:
        chosen = self.chosen_project()
        return {"text": _FIRST_TEXT, "project": str(chosen if chosen in self.editable else self.editable[0])}

    def prepare(self, form: NewForm) -> None:
        form.offer("project", self.editable)

    def plan(self, data: dict[str, Any]) -> dict[str, Any]:
        return self.checked(lookup.project(self.actor, data["project"]), data["name"] or "NEW_JOB", data["text"])

    def act(self, data: dict[str, Any]) -> str:
        project, name = lookup.project(self.actor, data["project"]), data["name"]
        try:
            job = jobs.save_job_text(self.actor, project, name, data["text"], if_revision=0, reason=data["reason"])
        except Conflict:
            raise Invalid(f"{project.code} has a job {name} already.", field="name") from None
        self.done(f"{job.qualified} is created.")
        return link("job", project.code, job.name)


class EditJob(AboutJob, Editor):
    form_class = EditForm

    @property
    def title(self) -> str:
        return f"Edit {self.job.name}"

    def initial(self) -> dict[str, Any]:
        return {"text": self.job.text, "if_revision": self.job.revision}

    def context(self) -> dict[str, Any]:
        self.actor.require_edit(self.job.project_id)
        return {"job": self.job, "overtaken": isinstance(self.problem, Conflict)}

    def plan(self, data: dict[str, Any]) -> dict[str, Any]:
        return self.checked(self.job.project, self.job.name, data["text"])

    def act(self, data: dict[str, Any]) -> str:
        job = jobs.save_job_text(self.actor, self.job.project, self.job.name, **data)
        self.done("Nothing has changed." if job.revision == data["if_revision"] else f"{job.qualified} is saved.")
        return self.address()


class DeleteJob(AboutJob, ActionPage):
    template_name = "runs/job/delete.html"
    submit = "Delete"
    danger = True

    @property
    def title(self) -> str:
        return f"Delete {self.job.qualified}"

    def context(self) -> dict[str, Any]:
        self.actor.require_edit(self.job.project_id)
        callers = jobs.callers(self.actor, self.job)
        return {"releases": self.job.releases.select_related("context"), "callers": callers, "blocked": bool(callers)}

    def act(self, data: dict[str, Any]) -> str:
        jobs.delete_job(self.actor, self.job, data["reason"])
        self.done(f"{self.job.qualified} is deleted.")
        return link("jobs")
