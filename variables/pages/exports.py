"""The export form, which says what a file will leave out before it is made."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpResponseBase
from django.utils import timezone

from variables import exporting, lookup
from variables.downloads import values_file
from variables.models import Project
from variables.pages.base import ActionPage
from variables.pages.forms import InstantField, ReasonForm
from variables.pages.links import link


class ExportForm(ReasonForm):
    context = forms.ChoiceField()
    format = forms.ChoiceField(choices=list(exporting.FORMATS.items()))
    at = InstantField(label="As of", required=False, help_text="Empty means the present.")
    secrets = forms.BooleanField(label="Include secrets in the clear, which is audited", required=False)


class Export(ActionPage):
    template_name = "variables/export.html"
    section = "variables"
    form_class = ExportForm
    submit = "Download"

    @cached_property
    def project(self) -> Project:
        return self.chosen_project()

    @property
    def title(self) -> str:
        return f"Export {self.project.code}"

    @property
    def address(self) -> str:
        """It keeps the zone in which "as of" is shown."""
        return link("export", project=self.project.code, tz=timezone.get_current_timezone_name())

    def initial(self) -> dict[str, Any]:
        first = self.contexts[0].name if self.contexts else ""
        return {"context": first, "format": "kettle"} | {key: value for key, value in self.request.GET.items() if value}

    def prepare(self, form: ExportForm) -> None:
        form.offer("context", self.contexts)
        if not any(self.actor.can_write(self.project.pk, context) for context in self.contexts):
            del form.fields["secrets"], form.fields["reason"]

    def context(self) -> dict[str, Any]:
        form = self._form(data=self.initial())
        previewed = self.preview(form.cleaned_data) if self.request.method == "GET" and form.is_valid() else {}
        return {"blocked": not self.contexts, **previewed}

    def preview(self, data: dict[str, Any]) -> dict[str, Any]:
        if data["format"] == exporting.PROJECT_FILE:
            return {"notes": ["The project file has today's definitions, sources and jobs, and no stored values."]}
        context = lookup.context(self.actor, data["context"])
        secrets = data.get("secrets", False)
        if secrets and not self.actor.can_write(self.project.pk, context):
            return {"notes": [f"You may not reveal the secrets of {context.name}."]}
        chosen = exporting.select(self.actor, self.project, context, data["format"], at=data["at"], secrets=secrets)
        return {"count": len(chosen.settings), "notes": chosen.notes}

    def act(self, data: dict[str, Any]) -> HttpResponseBase:
        context = lookup.context(self.actor, data.pop("context"))
        return values_file(exporting.export(self.actor, self.project, context, **data))
