"""Settings: a project's sources, where each leads in each context, and a test of that."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from runs import source_changes, sources
from runs.databases.errors import SourceError
from runs.models import Source, SourceConnection
from variables import lookup
from variables.errors import Invalid
from variables.models import Context
from variables.pages.base import Page
from variables.pages.forms import FilterForm, ReasonForm, mono
from variables.pages.links import link
from variables.pages.settings import AdminAction, AdminEdit, EditForm


class SourceFilter(FilterForm):
    project = forms.ChoiceField()


class Sources(Page):
    template_name = "runs/sources/sources.html"
    section, tab = "settings", "sources"

    def context(self) -> dict[str, Any]:
        project = self.chosen_project()
        form, _ = self.filters(SourceFilter, {"project": project.code}, project=self.projects)
        contexts, page, rows = self.contexts, self.paginate(sources.list_sources(self.actor, project)), []
        for source in page:
            connections = {each.context_id: each for each in source.connections.all()}
            rows.append((source, [(context, connections.get(context.pk)) for context in contexts]))
        return {"filters": form, "project": project, "page": page, "rows": rows, "contexts": contexts}


def _text(placeholder: str, **options: Any) -> forms.CharField:
    attrs = mono(placeholder=placeholder)
    return forms.CharField(widget=forms.TextInput(attrs), **options)


class AddressForm(ReasonForm):
    url = _text(
        "postgresql://user:password@host/database",
        label="URL",
        required=False,
        help_text="It starts with postgresql, mariadb, mysql, sqlite, oracle or mssql, and is stored encrypted.",
    )
    env = _text(
        "DW_PROD_URL",
        label="Or an environment variable",
        required=False,
        help_text="One that holds the URL on the workers. Then etlvars stores no password.",
    )


class NewForm(AddressForm):
    project = forms.ChoiceField()
    name = _text("dw", help_text="What jobs and refresh queries call it, in every context.")
    context = forms.ChoiceField(help_text="Connect the other contexts afterwards.")
    field_order = ["project", "name", "context"]


class NewSource(AdminAction):
    form_class = NewForm
    title = "New source"
    submit = "Add the source"

    def initial(self) -> dict[str, Any]:
        return {"project": self.chosen_project().code}

    def prepare(self, form: NewForm) -> None:
        form.offer("project", self.projects)
        form.offer("context", self.actor.contexts())

    def act(self, data: dict[str, Any]) -> str:
        project, name = lookup.project(self.actor, data.pop("project")), data.pop("name")
        context = lookup.context(self.actor, data.pop("context"))
        source_changes.save_connection(self.actor, project, name, context, new=True, **data)
        self.done(f"The source {name} is added.")
        return link("sources", project=project.code)


class AboutSource(Page):
    @cached_property
    def source(self) -> Source:
        return sources.own_source(self.actor, lookup.project(self.actor, self.kwargs["project"]), self.kwargs["name"])

    @cached_property
    def place(self) -> Context:
        return lookup.context(self.actor, self.kwargs["context"])

    @cached_property
    def connection(self) -> SourceConnection | None:
        return self.source.connections.filter(context=self.place).first()


class ConnectForm(AddressForm, EditForm):
    pass


class Connect(AboutSource, AdminEdit):
    template_name = "runs/sources/connect.html"
    form_class = ConnectForm

    @property
    def title(self) -> str:
        return f"Connect {self.source.qualified} in {self.place.name}"

    def stored(self) -> dict[str, Any]:
        return {"address": self.connection.address, "env": self.connection.env} if self.connection else {}

    def save(self, data: dict[str, Any]) -> None:
        where = {name: data[name] for name in ("url", "env", "reason")}
        source_changes.save_connection(self.actor, self.source.project, self.source.name, self.place, **where)
        self.done(f"{self.source.name} is connected in {self.place.name}.")


class Disconnect(AboutSource, AdminAction):
    template_name = "runs/sources/remove.html"
    submit = "Disconnect"
    danger = True

    @property
    def title(self) -> str:
        return f"Disconnect {self.source.qualified} in {self.place.name}"

    def act(self, data: dict[str, Any]) -> None:
        source_changes.remove_connection(self.actor, self.source, self.place, data["reason"])
        self.done(f"{self.source.name} is disconnected in {self.place.name}.")


class RemoveSource(AboutSource, AdminAction):
    template_name = "runs/sources/remove.html"
    submit = "Remove"
    danger = True

    @property
    def title(self) -> str:
        return f"Remove the source {self.source.qualified}"

    def act(self, data: dict[str, Any]) -> None:
        source_changes.remove_source(self.actor, self.source, data["reason"])
        self.done(f"The source {self.source.name} is removed.")


class TryConnection(AboutSource):
    http_method_names = ["post"]

    def post(self, request: HttpRequest, **kwargs: str) -> HttpResponse:
        try:
            result = {"version": sources.try_connection(self.actor, self.source, self.place)}
        except (SourceError, Invalid) as error:
            result = {"error": error.message}
        return self.render(result, "runs/sources/result.html")
