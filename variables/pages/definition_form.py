"""The form of a variable's definition, and how its fields become changes."""

from typing import Any

from django import forms

from variables.pages.forms import CodeField, ReasonForm, ValueField, as_typed, mono, with_line_ends
from variables.records import FIELDS, Definition, Drift, OnEmpty, Persistence
from variables.types import Type


class DefinitionForm(ReasonForm):
    name = forms.CharField(widget=forms.TextInput(mono()))
    description = ValueField(widget=forms.Textarea({"rows": 1, "class": "form-control growing"}))
    type = forms.ChoiceField(choices=[(each.value, each.value) for each in Type])
    persistence = forms.ChoiceField(
        choices=[
            (Persistence.HISTORIZE.value, "historize: keep every value"),
            (Persistence.LAST_VALUE.value, "last-value: show the newest"),
            (Persistence.NON_PERSISTENT.value, "non-persistent: store nothing"),
        ]
    )
    drift = forms.ChoiceField(
        label="Between contexts",
        required=False,
        choices=[("", "automatic"), *((each.value, each.value) for each in Drift)],
    )
    default = ValueField(widget=forms.Textarea({"rows": 1, "class": "form-control mono growing"}))
    blank_default = forms.BooleanField(required=False, label="A blank default means the empty string")
    max_age = forms.CharField(
        label="Overdue after", required=False, widget=forms.TextInput({"placeholder": "Such as 26 hours"})
    )
    watermark = forms.BooleanField(required=False, help_text="Moves only forward.")
    secret = forms.BooleanField(required=False, help_text="Encrypted, and masked everywhere.")
    constant = forms.BooleanField(required=False, help_text="Has only its default.")
    refresh_source = forms.CharField(
        label="Source", required=False, widget=forms.TextInput({"list": "sources", "autocomplete": "off"})
    )
    refresh_sql = CodeField(
        "sql", label="Refresh query", required=False, help_text="Optional. It must give one row and one column."
    )
    on_empty = forms.ChoiceField(
        label="On NULL or no row",
        choices=[
            (OnEmpty.FAIL.value, "fail"),
            (OnEmpty.DEFAULT.value, "use the default"),
            (OnEmpty.KEEP.value, "keep the value"),
        ],
    )
    if_revision = forms.IntegerField(widget=forms.HiddenInput, required=False)
    # Stands for the change whose effects have been shown.
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, definition: Definition, **kwargs: Any) -> None:
        self.shown = definition.to_json()
        self.hidden_default = definition.secret and definition.default is not None
        blank = {"blank_default": self.shown.get("default") == ""}
        super().__init__(**kwargs | {"initial": self.shown | blank | kwargs["initial"]})
        if self.hidden_default:
            self.fields["default"].widget.attrs["placeholder"] = "Secret. Leave it blank to keep it."
            self.fields["blank_default"].label = "Remove the default"

    def clean_default(self) -> str:
        return with_line_ends(self.cleaned_data["default"], self.shown.get("default"))

    def spec(self) -> dict[str, Any]:
        """The fields that were changed. A browser rewrites line ends, which alone is no change."""
        typed = {name: self.cleaned_data[name] for name in FIELDS}
        spec = {name: value for name, value in typed.items() if _comparable(value) != _comparable(self.shown.get(name))}
        if typed["default"] == "":
            ticked = self.cleaned_data["blank_default"]
            if ticked or not self.hidden_default:
                spec["default"] = "" if ticked and not self.hidden_default else None
        return spec


def _comparable(value: Any) -> Any:
    if value is None:
        return ""
    return as_typed(value) if isinstance(value, str) else value
