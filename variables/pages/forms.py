"""Forms and fields that the pages share."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from variables import types
from variables.access import MAX_REASON
from variables.errors import Invalid
from variables.models import Context
from variables.pages.days import end_of


class Form(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"label_suffix": "", **kwargs})

    def __getitem__(self, name: str) -> forms.BoundField:
        # Styled on the way out, so that fields which a page adds later look the same.
        bound = super().__getitem__(name)
        widget = bound.field.widget
        if isinstance(widget, forms.CheckboxInput | forms.RadioSelect):
            widget.attrs.setdefault("class", "form-check-input")
        else:
            widget.attrs.setdefault("class", "form-select" if isinstance(widget, forms.Select) else "form-control")
        return bound

    def offer(self, name: str, choices: Iterable[Any], blank: str | None = None) -> None:
        """Sets a field's choices, each a (value, label) pair or something that is both."""
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        pairs = [choice if isinstance(choice, tuple) else (str(choice), str(choice)) for choice in choices]
        field.choices = pairs if blank is None else [("", blank), *pairs]


class ReasonForm(Form):
    reason = forms.CharField(
        required=False,
        max_length=MAX_REASON,
        widget=forms.TextInput({"placeholder": "Why? It goes into the audit trail.", "autocomplete": "off"}),
    )


def ask_reason(form: forms.Form, context: Context) -> None:
    if context.protected:
        form.fields["reason"].help_text = f"{context.name} is protected, so this needs a reason."


class FilterForm(Form):
    """Filters that live in the address. Each is optional."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, auto_id="filter-%s", **kwargs)
        for field in self.fields.values():
            field.required = False


class SearchField(forms.CharField):
    def __init__(self, label: str = "Search", **kwargs: Any) -> None:
        widget = forms.SearchInput({"placeholder": label, "aria-label": label, "autocomplete": "off"})
        super().__init__(label=label, widget=widget, max_length=200, **{"required": False, **kwargs})


class InstantInput(forms.TextInput):
    input_type = "datetime-local"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        """The picker knows no zones, so it is given the time of the page's zone."""
        context = super().get_context(name, None, attrs)
        with suppress(Invalid):
            local = timezone.localtime(value if isinstance(value, datetime) else _instant(value or ""))
            if local.fold or local.microsecond:  # The picker would send back an earlier instant.
                context["widget"] |= {"type": "text", "value": local.isoformat(" ")}
            else:
                context["widget"]["value"] = local.replace(tzinfo=None).isoformat().removesuffix(":00")
        return context


def _instant(text: str) -> datetime:
    return types.parse_instant(text, timezone.get_current_timezone())


class InstantField(forms.Field):
    # Without `max`, browsers leave room for a year of six digits.
    widget = InstantInput({"step": "any", "max": "9999-12-31T23:59", "size": 32, "data-instant": True})

    def to_python(self, value: str | None) -> datetime | None:
        try:
            return _instant(value) if value else None
        except Invalid as error:
            raise forms.ValidationError(error.message) from None


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date", "max": "9999-12-31"}, format="%Y-%m-%d")


def mono(**attrs: Any) -> dict[str, Any]:
    """The attributes of an input for names, values and code."""
    return {"class": "form-control mono", "autocomplete": "off", "spellcheck": "false", **attrs}


class ValueField(forms.CharField):
    """Text as it was typed: spaces stay, and the line ends that a browser adds do not."""

    widget: Any = forms.TextInput(mono())

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"required": False, "strip": False, **kwargs})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


def as_typed(text: str) -> str:
    """What a browser sends back for a text that nobody touched."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_line_ends(typed: str, shown: str | None) -> str:
    """Gives an edited value the line ends that it had, since a browser cannot keep them."""
    if not shown:
        return typed
    if typed == as_typed(shown):
        return shown
    return typed.replace("\n", "\r\n") if shown.count("\r\n") == shown.count("\n") > 0 else typed


class CodeField(ValueField):
    def __init__(self, mode: str, **kwargs: Any) -> None:
        attrs = {"class": "form-control mono", "data-editor": mode, "rows": 16 if mode == "yaml" else 3}
        super().__init__(widget=forms.Textarea(attrs), **{"required": True, **kwargs})


class TermsForm(ReasonForm):
    """For acknowledging a finding or accepting a difference."""

    until = DayField(
        help_text="It holds through this day, for a year at most.",
        initial=lambda: timezone.localdate() + timedelta(days=30),
    )

    def clean_until(self) -> datetime:
        return end_of(self.cleaned_data["until"])
