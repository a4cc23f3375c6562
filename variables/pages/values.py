"""What a person does to a value in one context: set, restore, rewind, reveal and archive."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpResponse

from variables import approvals, archives, history, reading, values
from variables.entries import Backwards
from variables.errors import Invalid
from variables.models import Head
from variables.pages.base import ActionPage
from variables.pages.forms import ReasonForm, ValueField, as_typed, ask_reason, with_line_ends
from variables.pages.variable import AboutVariable
from variables.types import TEXTUAL, Type
from variables.wording import counted

_EXAMPLES = {
    Type.NUMERIC: "A number, such as 1234.5.",
    Type.DATE: "A date, such as 2024-01-31.",
    Type.TIMESTAMP: "A timestamp, such as 2024-01-31T18:30:00 or 2024-01-31T18:30:00+01:00.",
    Type.BOOLEAN: "Either true or false.",
}


class ActionInContext(AboutVariable, ActionPage):
    verb = ""

    @property
    def title(self) -> str:
        return f"{self.verb} {self.variable.qualified}"

    @property
    def submit(self) -> str:
        return "Ask for approval" if self.needs_approval else f"{self.verb} in {self.place.name}"

    @property
    def needs_approval(self) -> bool:
        return False

    def prepare(self, form: Any) -> None:
        form.fields["reason"].required = self.place.protected
        ask_reason(form, self.place)

    def context(self) -> dict[str, Any]:
        self.actor.require_write(self.variable.project_id, self.place, None)
        return {"variable": self.variable, "place": self.place, "current": self.current}


class VersionForm(ReasonForm):
    if_version = forms.IntegerField(widget=forms.HiddenInput, min_value=0)


class ValueForm(VersionForm):
    value = ValueField(label="New value")

    def clean_value(self) -> str:
        return with_line_ends(self.cleaned_data["value"], self.initial["value"])


class Writing(ActionInContext):
    template_name = "variables/values/write.html"

    @property
    def needs_approval(self) -> bool:
        return approvals.needed(self.actor, self.place)

    def initial(self) -> dict[str, Any]:
        return {"if_version": self.current.version}

    def report(self, stored: reading.Reading) -> None:
        where = f"{stored.variable} in {stored.context}"
        if stored.version == self.current.version:
            self.done(f"{where} already had that value. It is marked as checked.")
        else:
            self.done(f"Stored version {stored.version} of {where}.")


class SetValue(Writing):
    form_class = ValueForm
    verb = "Set"

    def initial(self) -> dict[str, Any]:
        start = self.entry_value if self.entry else self.current.value
        return super().initial() | {"value": None if self.variable.secret else start}

    def prepare(self, form: ValueForm) -> None:
        super().prepare(form)
        field, variable = form.fields["value"], self.variable
        field.help_text = _EXAMPLES.get(Type(variable.type), "")
        # A secret's field starts blank, and sending that by mistake must not wipe the secret.
        field.required = variable.secret or variable.type not in TEXTUAL
        if variable.type == Type.TEXT or "\n" in as_typed(form.initial["value"] or self.current.clear or ""):
            field.widget = forms.Textarea(field.widget.attrs | {"rows": 8})
        elif variable.secret:
            attrs = field.widget.attrs | {"autocomplete": "new-password"}
            field.widget = forms.PasswordInput(attrs, render_value=True)

    def context(self) -> dict[str, Any]:
        return super().context() | {"offer_rewind": isinstance(self.problem, Backwards)}

    def act(self, data: dict[str, Any]) -> HttpResponse | None:
        self.report(values.set_value(self.actor, self.current, **data))
        return None


class Rewind(SetValue):
    verb = "Rewind"
    danger = True

    def initial(self) -> dict[str, Any]:
        offered = self.request.GET.get("value")
        return super().initial() | ({"value": offered} if offered and not self.variable.secret else {})

    def prepare(self, form: ValueForm) -> None:
        super().prepare(form)
        form.fields["value"].label = "Move the mark back to"
        form.fields["reason"].required = True

    def context(self) -> dict[str, Any]:
        return super().context() | {"rewinding": True}

    def act(self, data: dict[str, Any]) -> None:
        self.report(values.rewind(self.actor, self.current, **data))


class Restore(Writing):
    form_class = VersionForm
    verb = "Restore"

    @property
    def version(self) -> int:
        if self.entry is None:
            raise Invalid("Choose the version to restore in the variable's history.")
        return self.entry.version

    def context(self) -> dict[str, Any]:
        return super().context() | {"restoring": self.version, "restored": self.entry_value}

    def act(self, data: dict[str, Any]) -> None:
        self.report(values.restore(self.actor, self.current, self.version, **data))


class Reveal(ActionInContext):
    template_name = "variables/values/reveal.html"
    verb = "Reveal"

    def prepare(self, form: ReasonForm) -> None:
        """Looking changes nothing, so the reason is optional everywhere."""

    def act(self, data: dict[str, Any]) -> HttpResponse:
        version = self.entry.version if self.entry else None
        clear = values.reveal(self.actor, self.current, version=version, reason=data["reason"])
        return self.render(self.context() | {"revealed": True, "clear": clear, "blocked": True})


class CountForm(ReasonForm):
    if_count = forms.IntegerField(widget=forms.HiddenInput, min_value=0)


class _OnHistory(ActionInContext):
    form_class = CountForm

    @property
    def danger(self) -> bool:
        return self.variable.persistent

    @property
    def needs_approval(self) -> bool:
        return self.variable.persistent and approvals.needed(self.actor, self.place)

    @cached_property
    def live(self) -> int:
        return (self.variable.heads.filter(context=self.place).first() or Head(live=0)).live

    def initial(self) -> dict[str, Any]:
        return {"if_count": self.live}


class Archive(_OnHistory):
    template_name = "variables/values/archive.html"
    verb = "Archive"

    def context(self) -> dict[str, Any]:
        variable = self.variable
        return super().context() | {
            "count": self.live,
            "blocked": not self.live,
            "newest": history.history(self.actor, variable, self.place, limit=5),
            "afterwards": reading.shown_value(variable.pk, variable.default, variable.sealed, variable.secret),
        }

    def act(self, data: dict[str, Any]) -> None:
        count = archives.archive(self.actor, self.variable, self.place, **data)
        self.done(
            f"Archived {counted(count, 'entry', 'entries')} in {self.place.name}. The variable's page can undo it."
        )


class Unarchive(_OnHistory):
    template_name = "variables/values/unarchive.html"
    verb = "Unarchive"

    def context(self) -> dict[str, Any]:
        latest = archives.standing(self.variable, self.place).first()
        return super().context() | {"archive": latest, "blocked": latest is None}

    def act(self, data: dict[str, Any]) -> None:
        count = archives.undo(self.actor, self.variable, self.place, **data)
        self.done(f"Brought back {counted(count, 'entry', 'entries')} in {self.place.name}.")
