"""The dialogs that cancel, resume and rerun a run, and the one that settles a doubt."""

from functools import cached_property
from typing import Any

from django import forms

from runs import control, reruns
from runs.inputs import CURRENT, ORIGINAL
from runs.models import State, Step
from runs.pages.planning import PlannedAction, filled, offer_empty, value_field, with_boxes
from runs.pages.run import AboutRun
from variables.errors import Invalid, Refused
from variables.pages.base import ActionPage
from variables.pages.forms import ReasonForm, ask_reason
from variables.pages.links import link
from variables.types import Type

_OVERRIDE = "override:"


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
        choices=[("done", "It took effect. Go on after it."), ("redo", "It did not take effect. Run it again.")],
    )


class Decide(RunAction):
    template_name = "runs/run/decide.html"
    form_class = DecisionForm
    verb, submit = "Decide", "Go on"

    def context(self) -> dict[str, Any]:
        run, shown = self.run, super().context()
        doubtful = control.in_doubt(run)
        step = Step.objects.filter(run__in=doubtful[:1], state=State.IN_DOUBT).order_by("number").last()
        return shown | {"step": step, "days": doubtful, "blocked": run.state != State.IN_DOUBT or len(doubtful) != 1}

    def act(self, data: dict[str, Any]) -> str:
        control.decide(self.actor, self.run, **data)
        return link("run", self.run.pk)


class RerunForm(ReasonForm):
    # Stands for the changes to the job that were shown.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)
    values = forms.ChoiceField(
        label="Start with",
        widget=forms.RadioSelect,
        initial=ORIGINAL,
        choices=[(ORIGINAL, "The original values"), (CURRENT, "Today's values")],
    )


class Rerun(RunAction, PlannedAction):
    template_name = "runs/run/rerun.html"
    form_class = RerunForm
    verb = submit = "Rerun"
    wide = True

    @cached_property
    def untouched(self) -> reruns.Preview | Refused | Invalid:
        try:
            return reruns.preview(self.actor, self.run)
        except (Refused, Invalid) as refusal:
            return refusal

    def initial(self) -> dict[str, Any]:
        if not isinstance(self.untouched, reruns.Preview):
            return {}
        return {"seen": self.untouched.digest}

    def prepare(self, form: RerunForm) -> None:
        super().prepare(form)
        for each in self.untouched.values if isinstance(self.untouched, reruns.Preview) else ():
            if each.overridable:
                type = Type.TEXT if "\n" in (each.used or "") else Type.ALPHANUMERIC
                field = form.fields[_OVERRIDE + each.name] = value_field(each.name, type, secret=each.secret)
                field.widget.attrs["aria-label"] = f"Override {each.name}"
                offer_empty(form, _OVERRIDE + each.name, each.type)

    def context(self) -> dict[str, Any]:
        shown = super().context()
        if isinstance(self.untouched, reruns.Preview):
            return shown | {"changes": self.untouched.diff.splitlines()}
        remedy = self.remedy({"action": self.untouched.details.get("offer")})
        return shown | {"refusal": self.untouched, "remedy": remedy, "blocked": True}

    def plan(self, data: dict[str, Any]) -> dict[str, Any]:
        shown: dict[str, Any] = {"original": data["values"] == ORIGINAL}
        try:
            preview = reruns.preview(self.actor, self.run, values=data["values"], overrides=filled(data, _OVERRIDE))
        except Invalid as error:
            # The table holds the inputs, so it stays while one of them is wrong.
            preview, shown["obstacle"] = reruns.preview(self.actor, self.run, values=data["values"]), error
        fields = with_boxes(self._form(data=data), _OVERRIDE)
        return shown | {"rows": [(each, *fields.get(each.name, (None, None))) for each in preview.values]}

    def act(self, data: dict[str, Any]) -> str:
        chosen = {name: data[name] for name in ("values", "reason", "seen")}
        run = reruns.rerun(self.actor, self.run, overrides=filled(data, _OVERRIDE), **chosen)
        return link("run", run.pk)
