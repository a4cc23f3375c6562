"""The Import page: drop files, map contexts, read the plan, apply."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from variables import projects
from variables.errors import Invalid
from variables.formats.files import CODE_PAGES
from variables.formats.zips import BUNDLE
from variables.importing import imports, uploads
from variables.importing.plans import Options
from variables.models import Import
from variables.pages.base import ActionPage, Page
from variables.pages.forms import Form, ReasonForm
from variables.pages.links import link
from variables.types import storable
from variables.wording import abridged

KINDS = {"project": "Projects", "context": "Contexts", "variable": "Variables", "value": "Values"}
KINDS |= {"history": "History entries", "consumer": "Consumers", "file": "Files and parts of files"}
ACTIONS = ("create", "change", "unchanged", "skip", "conflict")


def _name(label: str, suggestions: str, help: str = "", placeholder: str = "") -> forms.CharField:
    attributes = {"list": suggestions, "autocomplete": "off", "placeholder": placeholder}
    return forms.CharField(
        label=label, required=False, max_length=200, help_text=help, widget=forms.TextInput(attributes)
    )


class UploadForm(Form):
    project = _name("Project", "known-projects", "For files that name none. It may be a new one.")
    context = _name("Context", "known-contexts", "For values whose file names none, such as kettle.properties.")


class OptionsForm(UploadForm):
    timezone = _name("Time zone", "known-zones", "Of new contexts, and of times that have none.", "The context's")
    prefer = _name("Prefer the file", "rival-files", "Part of the path of the file that wins a conflict.")
    dates = forms.ChoiceField(
        label="03/04/24 is",
        required=False,
        choices=[
            ("", "As the file's other dates show"),
            ("day-first", "3 April"),
            ("month-first", "March 4"),
            ("year-first", "24 April 2003"),
        ],
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[("", "As the file's other numbers show"), ("point", "Point: 1,234.5"), ("comma", "Comma: 1.234,5")],
    )
    encoding = forms.ChoiceField(
        label="Files that are not UTF-8 are",
        required=False,
        choices=[
            ("", "Not known: ask where it matters"),
            *((name, f"{script} ({name})") for name, script in CODE_PAGES.items()),
        ],
    )


def _described(upload: Import) -> str:
    names = [file["name"] for file in upload.files]
    if names == [BUNDLE]:
        return "Files from the command"
    return abridged(names, 3)


def _suggestions(page: Page) -> dict[str, Any]:
    return {"known_projects": page.projects, "known_contexts": page.actor.contexts()}


class Upload(ActionPage):
    template_name = "variables/imports/upload.html"
    section = "import"
    form_class = UploadForm

    def context(self) -> dict[str, Any]:
        recent = [(upload, _described(upload)) for upload in imports.own(self.actor).defer("plan")[:8]]
        return {"allowed": imports.may_import(self.actor), "recent": recent, **_suggestions(self)}

    def act(self, data: dict[str, Any]) -> str:
        files = [uploads.received(f.name or "", f.size or 0, f) for f in self.request.FILES.getlist("files")]
        return link("import-plan", imports.start(self.actor, files, Options(**data, dry_run=True)).pk)


class PlanPage(Page):
    template_name = "variables/imports/plan.html"
    section = "import"

    @cached_property
    def upload(self) -> Import:
        return imports.get(self.actor, self.kwargs["id"])

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if self.htmx and not self.upload.working:
            return HttpResponse(headers={"HX-Refresh": "true"})
        return super().get(request, *args, **kwargs)

    def context(self) -> dict[str, Any]:
        upload = self.upload
        shown = {"upload": upload, "files": _described(upload)}
        if upload.working:
            return shown
        plan = upload.plan if upload.state != Import.State.FAILED else None
        options = Options(**upload.options)
        return (
            shown
            | _suggestions(self)
            | _sections(plan)
            | {
                "plan": plan,
                "form": OptionsForm(initial=upload.options),
                "reason": ReasonForm(initial={"reason": options.reason}),
                "editable": upload.has_upload and upload.state != Import.State.APPLIED,
                "mappings": _mappings(plan, options, upload.error),
                "zones": projects.zones(),
            }
        )

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        id, sent = self.upload.pk, request.POST
        if "discard" in sent:
            imports.discard(self.actor, id)
            self.done("The files have been removed.")
            return self.go(link("import"))
        if "revision" in sent:
            revision = int(shown) if (shown := sent.get("revision", "")[:9]).isdecimal() else -1
            imports.apply(self.actor, id, reason=sent.get("reason", ""), if_revision=revision)
        else:
            imports.plan_again(self.actor, id, self._options())
        return self.go(link("import-plan", id))

    def _options(self) -> Options:
        sent, form = self.request.POST, OptionsForm(self.request.POST)
        if not form.is_valid():
            raise Invalid(" ".join(str(error) for errors in form.errors.values() for error in errors))
        names, targets, skipped, protected = (
            list(map(storable, sent.getlist(field))) for field in ("from", "to", "skip", "protect")
        )
        mapping = {
            name: "" if name in skipped else target.strip()
            for name, target in zip(names, targets, strict=False)
            if name in skipped or target.strip() not in ("", name)
        }
        protect = [mapping.get(name, name) for name in protected]
        if "" in protected:
            protect.append(form.cleaned_data["context"])
        chosen: dict[str, Any] = form.cleaned_data | {"mapping": mapping, "protect": list(filter(None, protect))}
        return replace(Options(**self.upload.options), **chosen)


def _mappings(plan: dict[str, Any] | None, options: Options, error: dict[str, Any] | None) -> list[dict[str, Any]]:
    """After a failure there is no plan, and what the user had mapped must stay."""
    if plan:
        return list(plan["contexts"])
    named = {name: name for name in (error or {}).get("contexts", ())}
    return [{"in_files": name, "name": target} for name, target in (named | dict(options.mapping)).items()]


def _sections(plan: dict[str, Any] | None) -> dict[str, Any]:
    if plan is None:
        return {}
    counts = plan["counts"]
    return {
        "counts": [
            (title, [counts[kind].get(action, 0) for action in ACTIONS])
            for kind, title in KINDS.items()
            if kind in counts
        ],
        "changes": [item for item in plan["items"] if item["action"] != "skip"],
        "skipped": [item for item in plan["items"] if item["action"] == "skip"],
        "rivals": sorted({each["place"].split(", ")[0] for one in plan["conflicts"] for each in one["alternatives"]}),
    }
