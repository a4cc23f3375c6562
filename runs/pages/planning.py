"""Forms whose plan follows what is typed, and the fields that several of them share."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpResponse

from variables.errors import Problem
from variables.models import Context
from variables.pages.base import ActionPage
from variables.pages.forms import ValueField, mono
from variables.types import Type


class PlannedAction(ActionPage):
    """Its template asks for the page again after each change, and swaps in only the plan."""

    def plan(self, data: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def render(self, context: dict[str, Any], template: str = "", status: int = 200) -> HttpResponse:
        if "form" in context and not context.get("blocked"):
            context = context | self._planned(context["form"])
        return super().render(context, template, status)

    def _planned(self, shown: forms.Form) -> dict[str, Any]:
        # A copy, so that a form which is only half filled in shows no errors on its fields yet.
        form = self._form(data={bound.name: bound.value() for bound in shown})
        try:
            return self.plan(form.cleaned_data) if form.is_valid() else {}
        except Problem as problem:
            return {"obstacle": problem}


def value_field(label: str, type: str, *, secret: bool = False, placeholder: str = "", **options: Any) -> forms.Field:
    attrs = mono(placeholder=placeholder)
    widget: forms.Widget = forms.TextInput(attrs)
    if secret:
        widget = forms.PasswordInput(attrs | {"autocomplete": "new-password"}, render_value=True)
    elif type == Type.DATE:
        widget = forms.TextInput(attrs | {"type": "date", "class": "form-control"})
    elif type == Type.TEXT:
        widget = forms.Textarea(attrs | {"rows": 1, "class": "form-control mono growing"})
    return ValueField(label=label, widget=widget, **options)


def filled(data: Mapping[str, Any], prefix: str) -> dict[str, str]:
    """What was typed into the fields with this prefix. A blank field gives nothing."""
    return {name.removeprefix(prefix): text for name, text in data.items() if name.startswith(prefix) and text}


def ask_reason(form: forms.Form, context: Context) -> None:
    if context.protected:
        form.fields["reason"].help_text = f"{context.name} is protected, so this needs a reason."
