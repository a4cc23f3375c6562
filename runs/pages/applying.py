"""Applying a project file from the browser. Only the plan that was read is applied."""

from typing import Any

from django.utils.crypto import salted_hmac

from runs.projectfile.applying import Applied, apply
from variables.errors import Conflict, Forbidden
from variables.pages.base import ActionPage
from variables.pages.forms import CodeField, ReasonForm
from variables.pages.links import link
from variables.wording import counted

CHANGES_SHOWN = 200


class ApplyForm(ReasonForm):
    text = CodeField("yaml", label="The project file")


class Apply(ActionPage):
    template_name = "runs/apply.html"
    section = "jobs"
    form_class = ApplyForm
    title = "Apply a project file"

    def context(self) -> dict[str, Any]:
        if not self.editable_projects:
            raise Forbidden("Applying a project file needs an editor of the project.")
        return {}

    def preview(self, data: dict[str, Any]) -> dict[str, Any]:
        plan = apply(self.actor, data["text"], dry_run=True, reason=data["reason"])
        shown = {"changes": plan.changes[:CHANGES_SHOWN], "more": max(len(plan.changes) - CHANGES_SHOWN, 0)}
        return {"plan": plan, "seal": _seal(data["text"], plan), **shown}

    def act(self, data: dict[str, Any]) -> str:
        def as_planned(applied: Applied) -> None:
            if _seal(data["text"], applied) != self.request.POST.get("plan"):
                raise Conflict("The file or the project has changed since the plan was made. Show the plan again.")

        applied = apply(self.actor, data["text"], reason=data["reason"], confirm=as_planned)
        self.done(f"Applied {counted(len(applied.changes), 'change')} to {applied.project}.")
        has_jobs = any(change.kind == "job" for change in applied.changes)
        return link("jobs" if has_jobs else "variables", project=applied.project)


def _seal(text: str, plan: Applied) -> str:
    return salted_hmac("project file", repr((text, plan.essence)), algorithm="sha256").hexdigest()
