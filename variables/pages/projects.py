"""Settings: projects and contexts."""

from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Count, Exists, OuterRef, Q

from variables import lookup, projects
from variables.models import Context, Head, Project, Role
from variables.pages.base import Page
from variables.pages.settings import AdminAction, AdminEdit, EditForm


class Projects(Page):
    template_name = "variables/projects/projects.html"
    section, tab = "settings", "projects"

    def context(self) -> dict[str, Any]:
        live = Count("variables", filter=Q(variables__deleted_at=None))
        page = self.paginate(self.actor.projects().annotate(live=live, ever=Count("variables")).order_by("code"))
        return {"page": page, "rows": [(each, Role(self.actor.role(each.pk)).label) for each in page]}


class ProjectForm(EditForm):
    name = forms.CharField(
        label="Code", help_text="Such as SALES. It qualifies names, as in SALES.MAX_ID, and cannot change."
    )
    title = forms.CharField(required=False, max_length=200)
    description = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))


class SaveProject(AdminEdit):
    form_class = ProjectForm

    @cached_property
    def project(self) -> Project | None:
        return lookup.project(self.actor, self.kwargs["project"]) if self.kwargs else None

    @property
    def title(self) -> str:
        return f"Edit {self.project.code}" if self.project else "New project"

    def stored(self) -> dict[str, Any]:
        return {"title": self.project.name, "description": self.project.description} if self.project else {}

    def prepare(self, form: ProjectForm) -> None:
        if self.project:
            del form.fields["name"]

    def save(self, data: dict[str, Any]) -> None:
        code = self.project.code if self.project else data["name"]
        fields = {"name": data["title"], "description": data["description"]}
        projects.save_project(self.actor, code, fields, new=not self.project, reason=data["reason"])
        self.done(f"Saved the project {code}.")


class Contexts(Page):
    template_name = "variables/projects/contexts.html"
    section, tab = "settings", "contexts"

    def context(self) -> dict[str, Any]:
        return {"contexts": self.actor.contexts().annotate(used=Exists(Head.objects.filter(context=OuterRef("pk"))))}


class ContextForm(EditForm):
    name = forms.CharField(help_text="Such as DEV or PROD. Every project shares it, and the name cannot change.")
    timezone = forms.ChoiceField(label="Time zone", help_text="Schedules and imported times are read in it.")
    protected = forms.BooleanField(
        required=False, help_text="Only operators write and run here, with a reason, and only released jobs run."
    )
    approval = forms.BooleanField(
        label="Needs approval",
        required=False,
        help_text="A second operator approves manual writes, promotions and releases.",
    )
    queue = forms.CharField(
        label="Worker queue", required=False, help_text="Leave it blank unless its runs need their own workers."
    )


class SaveContext(AdminEdit):
    form_class = ContextForm

    @cached_property
    def place(self) -> Context | None:
        return lookup.context(self.actor, self.kwargs["context"]) if self.kwargs else None

    @property
    def title(self) -> str:
        return f"Edit {self.place.name}" if self.place else "New context"

    def stored(self) -> dict[str, Any]:
        return {name: getattr(self.place or Context(), name) for name in projects.CONTEXT_FIELDS}

    def prepare(self, form: ContextForm) -> None:
        form.offer("timezone", projects.zones())
        if self.place:
            del form.fields["name"]

    def save(self, data: dict[str, Any]) -> None:
        name = self.place.name if self.place else data["name"]
        fields = {key: data[key] for key in projects.CONTEXT_FIELDS}
        projects.save_context(self.actor, name, fields, new=not self.place, reason=data["reason"])
        self.done(f"Saved the context {name}.")


class Delete(AdminAction):
    """Of a project or a context, whichever the address names."""

    submit = "Delete"
    danger = True

    @cached_property
    def row(self) -> Any:
        [(kind, name)] = self.kwargs.items()
        return (lookup.project if kind == "project" else lookup.context)(self.actor, name)

    @property
    def title(self) -> str:
        return f"Delete {self.row}"

    def act(self, data: dict[str, Any]) -> None:
        projects.delete(self.actor, self.row, reason=data["reason"])
        self.done(f"Deleted {self.row}.")
