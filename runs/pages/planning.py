"""Forms whose plan follows what is typed, and the fields that several of them share."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpResponse

from variables.errors import Invalid, Problem
from variables.pages.base import ActionPage
from variables.pages.forms import ValueField, mono
from variables.types import TEXTUAL, Type

_EMPTY = "empty:"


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
    if type == Type.TEXT:  # even a secret one, since a password field drops line breaks
        widget = forms.Textarea(attrs | {"rows": 1, "class": "form-control mono growing"})
    elif secret:
        widget = forms.PasswordInput(attrs | {"autocomplete": "new-password"}, render_value=True)
    elif type == Type.DATE:
        widget = forms.TextInput(attrs | {"type": "date", "class": "form-control"})
    return ValueField(label=label, widget=widget, **options)


def offer_empty(form: forms.Form, name: str, type: str) -> None:
    """A blank field gives nothing, so a text's field gets a box with which to give the empty string."""
    if type in TEXTUAL:
        box = forms.CheckboxInput({"aria-label": f"Empty string for {form.fields[name].label}"})
        form.fields[_EMPTY + name] = forms.BooleanField(label="Empty string", required=False, widget=box)


def prefilled(name: str, text: str) -> dict[str, Any]:
    return {name: text} if text else {_EMPTY + name: True}


def with_boxes(form: forms.Form, prefix: str) -> dict[str, tuple[forms.BoundField, forms.BoundField | None]]:
    """The fields with this prefix, each beside its box for the empty string if it has one."""
    return {
        name.removeprefix(prefix): (form[name], form[_EMPTY + name] if _EMPTY + name in form.fields else None)
        for name in form.fields
        if name.startswith(prefix)
    }


def filled(data: Mapping[str, Any], prefix: str) -> dict[str, str]:
    """What was typed into the fields with this prefix. A blank field gives nothing, unless its box is ticked."""
    given = {}
    for name, text in data.items():
        key, emptied = name.removeprefix(prefix), data.get(_EMPTY + name)
        if text and emptied:
            raise Invalid(f"{key} has a value and is also marked as the empty string. Keep one of them.", field=name)
        if name.startswith(prefix) and (text or emptied):
            given[key] = text
    return given
