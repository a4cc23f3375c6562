"""The dialog that reruns a run, with the values that it would start with."""

from functools import cached_property
from typing import Any

from django import forms

from runs import reruns
from runs.daily import backfills
from runs.inputs import CURRENT, ORIGINAL
from runs.models import Kind
from runs.pages.control import RunAction
from runs.pages.planning import PlannedAction, filled, offer_empty, value_field, with_boxes
from variables.errors import Invalid, Refused
from variables.pages.forms import ReasonForm
from variables.pages.links import link
from variables.types import Type

_OVERRIDE = "override:"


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
        return {
            "seen": self.untouched.digest,
            "values": CURRENT if self.request.GET.get("values") == CURRENT else ORIGINAL,
        }

    def prepare(self, form: RerunForm) -> None:
        super().prepare(form)
        for each in self.untouched.values if isinstance(self.untouched, reruns.Preview) else ():
            if each.overridable:
                type = Type.TEXT if each.type == Type.TEXT or "\n" in (each.used or "") else Type.ALPHANUMERIC
                field = form.fields[_OVERRIDE + each.name] = value_field(each.name, type, secret=each.secret)
                field.widget.attrs["aria-label"] = f"Override {each.name}"
                offer_empty(form, _OVERRIDE + each.name, each.type)

    def context(self) -> dict[str, Any]:
        shown = super().context()
        if isinstance(self.untouched, reruns.Preview):
            days = backfills.days_of(self.run) if self.run.kind == Kind.BACKFILL else []
            return shown | {"changes": self.untouched.diff.splitlines(), "days": days}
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
