"""Creating, changing, renaming and deleting a variable, with the effects shown first."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils.crypto import salted_hmac

from variables import approvals, definitions, effects, guarding
from variables.errors import Conflict
from variables.masking import masked
from variables.models import Project
from variables.pages import offers, submissions
from variables.pages.base import ActionPage
from variables.pages.definition_form import DefinitionForm
from variables.pages.field_changes import label, written
from variables.pages.forms import ReasonForm
from variables.pages.links import link
from variables.pages.variable import AboutVariable
from variables.records import FIELDS, Definition

# Changes that touch what is stored, or show what was hidden, are saved only after their preview.
_WEIGHTY = {"type", "persistence", "constant", "secret"}


class Defining(ActionPage):
    template_name = "variables/definitions/definition.html"
    section = "variables"
    form_class = DefinitionForm
    wide = True

    def initial(self) -> dict[str, Any]:
        """A link, such as a finding's fix, can fill fields in."""
        return {name: self.request.GET[name] for name in ("name", *FIELDS) if name in self.request.GET}

    def prepare(self, form: DefinitionForm) -> None:
        self.form = form
        form.fields["constant"].disabled = not self.actor.is_admin

    def pause(self, data: dict[str, Any], plan: object, shown: dict[str, Any]) -> HttpResponse | None:
        """The form again with what it would do, unless that is what the user has just seen."""
        digest = salted_hmac("definition preview", repr(plan)).hexdigest()
        if data["previewed"] == digest:
            return None
        submissions.release(self.request.POST.get("once", ""))
        self.form.data["previewed"] = digest  # type: ignore[index]
        return self.render({**self.context(), "form": self.form, **shown})


class NewVariable(Defining):
    submit = "Create variable"

    @cached_property
    def project(self) -> Project:
        return self.chosen_project()

    @property
    def title(self) -> str:
        return f"New variable in {self.project.code}"

    def form_kwargs(self) -> dict[str, Any]:
        return {"definition": Definition()}

    def context(self) -> dict[str, Any]:
        self.actor.require_edit(self.project.pk)
        return {"project": self.project}

    def act(self, data: dict[str, Any]) -> str | HttpResponse:
        name, spec = data["name"], self.form.spec()
        taken = self.project.variables.filter(name=name, deleted_at=None).exists()
        asks = not taken and definitions.needs_approval(self.actor, self.project, name, spec)
        if asks and (paused := self.pause(data, (name, spec), {"asks": True})):
            return paused
        variable = definitions.create(self.actor, self.project, name, spec, reason=data["reason"])
        self.done(f"Created {variable.qualified}.")
        return link("variable", self.project.code, variable.name)


class EditVariable(AboutVariable, Defining):
    @property
    def title(self) -> str:
        return f"Edit {self.variable.qualified}"

    def initial(self) -> dict[str, Any]:
        return super().initial() | {"if_revision": self.variable.revision, "previewed": ""}

    @property
    def limited(self) -> bool:
        return not offers.can_reach(self.actor, self.variable.project_id, self.contexts)

    def form_kwargs(self) -> dict[str, Any]:
        return {"definition": self.variable.definition}

    def prepare(self, form: DefinitionForm) -> None:
        super().prepare(form)
        del form.fields["name"]
        form.fields["if_revision"].required = True
        if self.limited:
            for name in (*guarding.guarded_fields(self.variable.definition), "blank_default"):
                form.fields[name].disabled = True

    def context(self) -> dict[str, Any]:
        self.actor.require_edit(self.variable.project_id)
        context = {"project": self.variable.project, "limited": self.limited}
        # Against the newer definition, so that what a second save would undo is in plain view.
        return context | ({"changes": self._changes()} if isinstance(self.problem, Conflict) else {})

    def _changes(self) -> list[tuple[str, Any, Any]]:
        before = self.variable.definition
        after = before.changed(self.form.spec())

        def side(definition: Definition, name: str) -> str | None:
            if name != "default":
                return written(getattr(definition, name))
            return masked(definition.default, before.secret or after.secret)

        return [(label(name), side(before, name), side(after, name)) for name in before.differences(after)]

    def act(self, data: dict[str, Any]) -> str | HttpResponse | None:
        variable, spec = self.variable, self.form.spec()
        shown = effects.preview(self.actor, variable, spec)
        touched = [each.kind for each in shown.contexts]
        asks = definitions.needs_approval(self.actor, variable.project, variable.name, spec)
        if (asks or _WEIGHTY & {*shown.fields}) and data["if_revision"] == variable.revision:
            preview = {"effects": shown, "changes": self._changes(), "asks": asks}
            if paused := self.pause(data, (spec, touched, shown.consumers, asks), preview):
                return paused
        definitions.change(self.actor, variable, spec, reason=data["reason"], if_revision=data["if_revision"])
        self.done(f"Saved the definition of {variable.qualified}." if shown.fields else "Nothing was changed.")
        return link("variable-regenerate", variable.project.code, variable.name) if shown.stops_a_release else None


class RevisionForm(ReasonForm):
    if_revision = forms.IntegerField(widget=forms.HiddenInput)


class RenameForm(RevisionForm):
    name = forms.CharField(label="New name", widget=DefinitionForm.base_fields["name"].widget)


class Reaching(AboutVariable, ActionPage):
    """A change that every context feels."""

    verb = ""

    @property
    def submit(self) -> str:
        asks = any(approvals.needed(self.actor, each) for each in self.contexts)
        return "Ask for approval" if asks else self.verb


class RenameVariable(Reaching):
    template_name = "variables/definitions/rename.html"
    form_class = RenameForm
    verb = "Rename"

    @property
    def title(self) -> str:
        return f"Rename {self.variable.qualified}"

    def initial(self) -> dict[str, Any]:
        return {"if_revision": self.variable.revision, "name": self.variable.name}

    def context(self) -> dict[str, Any]:
        # Whatever the new name, the same consumers lose the old one.
        other = "a" if self.variable.name != "a" else "b"
        return {"effects": effects.preview(self.actor, self.variable, {}, name=other)}

    def act(self, data: dict[str, Any]) -> str:
        renamed = definitions.change(self.actor, self.variable, {}, **data)
        self.done(f"It is now {renamed.qualified}, with all its history.")
        return link("variable", renamed.project.code, renamed.name)


class DeleteVariable(Reaching):
    template_name = "variables/definitions/delete.html"
    form_class = RevisionForm
    verb = "Delete variable"
    danger = True

    @property
    def title(self) -> str:
        return f"Delete {self.variable.qualified}"

    def initial(self) -> dict[str, Any]:
        return {"if_revision": self.variable.revision}

    def context(self) -> dict[str, Any]:
        return {"effects": effects.preview(self.actor, self.variable, {}, delete=True)}

    def act(self, data: dict[str, Any]) -> str:
        definitions.delete(self.actor, self.variable, **data)
        self.done(f"Deleted {self.variable.qualified}. Its history stays in the audit trail.")
        return link("variables", project=self.variable.project.code)
