"""The dialogs that cancel and resume a run, and the one that settles a doubt."""

from typing import Any

from django import forms

from runs import control
from runs.daily import redoing
from runs.engine.effects import DONE, REDO
from runs.models import State, Step
from runs.pages.run import AboutRun
from variables.pages.base import ActionPage
from variables.pages.forms import ReasonForm, ask_reason
from variables.pages.links import link


class RunAction(AboutRun, ActionPage):
    verb = ""

    @property
    def title(self) -> str:
        return f"{self.verb} run {self.run.pk} of {self.run.name}"

    def prepare(self, form: Any) -> None:
        ask_reason(form, self.run.context)

    def context(self) -> dict[str, Any]:
        self.actor.require_write(self.run.project_id, self.run.context, None)
        return {"run": self.run}


class Cancel(RunAction):
    template_name = "runs/run/cancel.html"
    verb, submit = "Cancel", "Stop the run"
    danger = True

    def act(self, data: dict[str, Any]) -> str:
        control.cancel(self.actor, self.run, data["reason"])
        return link("run", self.run.pk)


class Resume(RunAction):
    template_name = "runs/run/resume.html"
    verb = submit = "Resume"

    @property
    def offer(self) -> str | None:
        return self.resume_refusal.details.get("offer") if self.resume_refusal else None

    def prepare(self, form: ReasonForm) -> None:
        super().prepare(form)
        if self.offer == "confirm":
            form.fields["confirm"] = forms.BooleanField(label="Resume it anyway")

    def context(self) -> dict[str, Any]:
        refusal = self.resume_refusal
        shown = {"refusal": refusal, "offer": self.offer, "blocked": bool(refusal) and self.offer != "confirm"}
        return super().context() | shown | {"left": self.run.total - self.run.succeeded}

    def act(self, data: dict[str, Any]) -> str:
        control.resume(self.actor, self.run, **data)
        return link("run", self.run.pk)


class DecisionForm(ReasonForm):
    decision = forms.ChoiceField(
        label="What did you find?",
        widget=forms.RadioSelect,
        choices=[(DONE, "It took effect. Go on after it."), (REDO, "It did not take effect. Run it again.")],
    )


class Decide(RunAction):
    template_name = "runs/run/decide.html"
    form_class = DecisionForm
    verb, submit = "Decide", "Go on"

    def prepare(self, form: ReasonForm) -> None:
        super().prepare(form)
        if redoing.is_restored(self.run):
            why = "The run comes from a restored backup, and may have gone further after that was made."
            form.fields["confirm"] = forms.BooleanField(label="Its later steps may run", help_text=why)

    def context(self) -> dict[str, Any]:
        run, shown = self.run, super().context()
        doubtful = control.in_doubt(run)
        step = Step.objects.filter(run__in=doubtful[:1], state=State.IN_DOUBT).order_by("number").last()
        return shown | {"step": step, "days": doubtful, "blocked": len(doubtful) != 1}

    def act(self, data: dict[str, Any]) -> str:
        control.decide(self.actor, self.run, **data)
        return link("run", self.run.pk)
