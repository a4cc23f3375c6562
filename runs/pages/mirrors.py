"""Settings: the ODI mirrors."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from runs.mirrors import passes, saving
from runs.models import Mirror, Source
from variables import lookup
from variables.importing.plans import parse_mapping
from variables.models import GLOBAL_ID, Project
from variables.pages.base import Page
from variables.pages.forms import ReasonForm, mono
from variables.pages.settings import AdminAction, AdminEdit, EditForm


class Mirrors(Page):
    template_name = "runs/mirrors/mirrors.html"
    section, tab, thing = "settings", "mirrors", "mirror"

    def context(self) -> dict[str, Any]:
        mirrors = list(saving.list_mirrors(self.actor))
        return {
            "rows": [(mirror, passes.can_request(self.actor, mirror)) for mirror in mirrors],
            "busy": any(mirror.requested_at for mirror in mirrors),
        }


class MirrorPage(Page):
    section = "settings"

    @cached_property
    def mirror(self) -> Mirror:
        return saving.find_mirror(self.actor, lookup.project(self.actor, self.kwargs["project"]), self.kwargs["name"])


class SyncMirror(MirrorPage):
    http_method_names = ["post"]

    def post(self, request: HttpRequest, project: str, name: str) -> HttpResponse:
        passes.request(self.actor, self.mirror)
        return self.back()


class MirrorForm(ReasonForm):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"placeholder": "odi_prod"}))
    source = forms.ChoiceField(
        help_text="A work or execution repository. Its variables go to the projects that ODI names."
    )
    context = forms.ChoiceField(help_text="Chooses the source's connection, and receives ODI's context GLOBAL.")
    map = forms.CharField(
        label="Other contexts",
        required=False,
        widget=forms.Textarea(mono(rows=2, placeholder="PRODUCTION=PROD")),
        help_text="One ODI_CODE=CONTEXT a line. ODI_CODE= skips it. A code that is not listed keeps its name.",
    )
    cron = forms.CharField(
        label="Schedule",
        required=False,
        widget=forms.TextInput(mono(placeholder="*/10 * * * *")),
        help_text="A cron expression in the context's zone. Without one, it is read only on request.",
    )
    definitions = forms.BooleanField(label="It owns the definitions, which are then read-only here", required=False)


class SettingUp(AdminAction):
    template_name = "runs/mirrors/form.html"

    @cached_property
    def sources(self) -> dict[str, Source]:
        found = Source.objects.filter(self.actor.readable()).select_related("project")
        return {each.qualified: each for each in found.order_by("project__code", "name")}

    def context(self) -> dict[str, Any]:
        return super().context() | {"blocked": not self.sources}

    def prepare(self, form: MirrorForm) -> None:
        form.offer("source", self.sources)
        form.offer("context", self.actor.contexts())

    def set_up(self, project: Project, name: str, data: dict[str, Any], *, new: bool = False) -> None:
        self.actor.require_admin("set up a mirror")
        settings = {key: data[key] for key in ("source", "context", "cron", "definitions", "reason")}
        mapping = parse_mapping(filter(str.strip, data["map"].splitlines()))
        saving.save_mirror(self.actor, project, name, mapping=mapping, new=new, **settings)
        passes.request(self.actor, saving.find_mirror(self.actor, project, name))
        self.done(f"Saved the mirror {project.code}.{name}. It is being read.")


class NewMirror(SettingUp):
    form_class = MirrorForm
    title = "New mirror"

    def act(self, data: dict[str, Any]) -> None:
        self.set_up(self.sources[data["source"]].project, data["name"], data, new=True)


class EditMirrorForm(MirrorForm, EditForm):
    pass


class EditMirror(MirrorPage, SettingUp, AdminEdit):
    form_class = EditMirrorForm
    title = "Edit the mirror"

    def stored(self) -> dict[str, Any]:
        lines = "\n".join(f"{code}={name}" for code, name in self.mirror.mapping.items())
        return saving.settings_of(self.mirror) | {"source": self.mirror.source.qualified, "map": lines}

    def prepare(self, form: MirrorForm) -> None:
        super().prepare(form)
        visible = (self.mirror.project_id, GLOBAL_ID)
        form.offer("source", [name for name, each in self.sources.items() if each.project_id in visible])
        del form.fields["name"]

    def save(self, data: dict[str, Any]) -> None:
        self.set_up(self.mirror.project, self.mirror.name, data)


class RemoveMirror(MirrorPage, AdminAction):
    template_name = "runs/mirrors/remove.html"
    title = "Remove the mirror"
    submit = "Remove"
    danger = True

    def context(self) -> dict[str, Any]:
        return super().context() | {"mirror": self.mirror}

    def act(self, data: dict[str, Any]) -> None:
        saving.remove_mirror(self.actor, self.mirror, data["reason"])
        self.done("Removed the mirror.")
