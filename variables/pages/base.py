"""What every page shares: sign-in, the actor, the time zone, and problems shown where they belong."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.views import View

from variables import audit, lookup
from variables.access import Actor
from variables.errors import AwaitingApproval, Conflict, Forbidden, Invalid, Problem
from variables.models import Context, Project
from variables.pages import submissions
from variables.pages.forms import FilterForm, ReasonForm
from variables.pages.links import link
from variables.pages.paging import Row, Slice, slice_of
from variables.types import storable

Filters = TypeVar("Filters", bound=FilterForm)

_TITLES = {403: "Not allowed", 404: "Not found"}


def _zone(request: HttpRequest) -> ZoneInfo:
    """The zone in the address wins, so that a link shows a colleague the same instant."""
    for name in filter(None, (request.GET.get("tz"), request.COOKIES.get("zone"))):
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name)
    return ZoneInfo("UTC")


class Page(View):
    template_name = ""
    section = ""
    actor: Actor
    problem: Problem | None = None

    def context(self) -> dict[str, Any]:
        return {}

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        return self.render(self.context())

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not isinstance(request.user, User):
            return self.go(link("sign-in", next=self.back_url if self.htmx else request.get_full_path()))
        self.actor = Actor.of(request.user)
        with timezone.override(_zone(request)):
            response = self._answer(partial(super().dispatch, request, *args, **kwargs))
        add_never_cache_headers(response)
        return response

    def _answer(self, handle: "partial[HttpResponseBase]") -> HttpResponseBase:
        try:
            storable("".join([self.request.path, *(text for _, each in self.request.GET.lists() for text in each)]))
            if key := self.request.POST.get("once"):
                return submissions.once(key, handle, self._sent_twice)
            return handle()
        except Problem as problem:
            self.note_refusal(problem)
            return self.refuse(problem)

    def _sent_twice(self, location: str) -> HttpResponse:
        # With no location, the first arrival may be under way still, or have failed.
        doubt = "" if location else " Check that it took effect."
        messages.info(self.request, f"This form had already been sent, so nothing was done twice.{doubt}")
        return self.go(location or self.back_url)

    def note_refusal(self, problem: Problem) -> None:
        if isinstance(problem, Forbidden):
            audit.record_refusal(self.actor, f"{self.request.method} {self.request.path}", problem)

    def refuse(self, problem: Problem) -> HttpResponse:
        if isinstance(problem, AwaitingApproval):
            messages.info(self.request, problem.message)
            return self.back()
        posted = self.request.method == "POST" and "\0" not in self.request.path  # The way back may look the path up.
        if posted and problem.status not in _TITLES and not self.in_dialog:
            messages.error(self.request, problem.message)
            return self.back()
        shown = {"title": _TITLES.get(problem.status, "That cannot be done"), "message": problem.message}
        frame = {"frame": "fragment.html"} if self.htmx and not self.in_dialog else {}
        return self.render(shown | frame, "problem.html", status=problem.status)

    @property
    def htmx(self) -> bool:
        return "HX-Request" in self.request.headers

    @property
    def in_dialog(self) -> bool:
        return self.request.headers.get("HX-Target") == "dialog"

    @cached_property
    def back_url(self) -> str:
        """The page of this site from which the user came."""
        headers = self.request.headers
        for url in (self.request.POST.get("next"), headers.get("HX-Current-URL"), headers.get("Referer")):
            if url and url_has_allowed_host_and_scheme(url, self.request.get_host()):
                local = urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl()
                if url_has_allowed_host_and_scheme(local, None):
                    return local
        return link(self.section) or "/"

    def render(self, context: dict[str, Any], template: str = "", status: int = 200) -> HttpResponse:
        shared = {
            "view": self,
            "actor": self.actor,
            "frame": "dialog.html" if self.in_dialog else "base.html",
        }
        return render(self.request, template or self.template_name, shared | context, status=status)

    def go(self, url: str) -> HttpResponse:
        return HttpResponse(headers={"HX-Redirect": url}) if self.htmx else HttpResponseRedirect(url)

    def back(self) -> HttpResponse:
        return self.go(self.back_url)

    def done(self, message: str) -> None:
        messages.success(self.request, message)

    def paginate(self, rows: Sequence[Row] | QuerySet[Any, Row], size: int = 50) -> Slice[Row]:
        return slice_of(rows, self.request.GET.get("page", ""), size)

    def filters(
        self, form_class: type[Filters], defaults: dict[str, str] | None = None, **choices: Iterable[Any]
    ) -> tuple[Filters, dict[str, Any]]:
        """The filter form and its valid data. A choice without a default can also be "All"."""
        data, defaults = self.request.GET.copy(), defaults or {}
        for name, value in defaults.items():
            data[name] = data.get(name) or value
        form = form_class(data)
        for name, offered in choices.items():
            form.offer(name, offered, blank=None if name in defaults else "All")
        form.is_valid()
        return form, dict.fromkeys(form.fields) | form.cleaned_data

    @cached_property
    def projects(self) -> list[Project]:
        return sorted(self.actor.projects(), key=lambda project: project.is_global)

    @cached_property
    def contexts(self) -> list[Context]:
        return list(self.actor.contexts())

    @property
    def editable_projects(self) -> list[Project]:
        return [project for project in self.projects if self.actor.can_edit(project.pk)]

    def listed_project(self, code: str | None) -> Project | None:
        """The project that a filter names, or None for all."""
        return next((project for project in self.projects if project.code == code), None)

    def chosen_project(self) -> Project:
        """The project in the address, else the last one used, else the first. Everyone has GLOBAL."""
        by_code = {project.code: project for project in self.projects}
        remembered = self.request.session.get("project", "")
        if not (code := self.request.GET.get("project")):
            return by_code.get(remembered) or self.projects[0]
        project = by_code.get(code) or lookup.project(self.actor, code)
        if code != remembered:
            self.request.session["project"] = code
        return project


class ActionPage(Page):
    """A form under a preview of what it will do. It works as a dialog and as a page of its own."""

    template_name = "action.html"
    form_class: type[forms.Form] = ReasonForm
    # Any of these may be a property.
    title: Any = ""
    submit: Any = "Save"
    danger: Any = False
    wide: Any = False
    preview_button: Any = False

    def initial(self) -> dict[str, Any]:
        return {}

    def form_kwargs(self) -> dict[str, Any]:
        return {}

    def prepare(self, form: Any) -> None:
        """Sets choices or drops fields."""

    def preview(self, data: dict[str, Any]) -> dict[str, Any]:
        return {}

    def act(self, data: dict[str, Any]) -> str | HttpResponseBase | None:
        raise NotImplementedError

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        context = self.context()
        return self.render({"form": self._form(), **context})

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        form = self._form(data=request.POST.copy(), files=request.FILES)
        previewed = {}
        try:
            if form.is_valid() and "preview" in request.POST:
                previewed = self.preview(form.cleaned_data)
            elif form.is_valid():
                outcome = self.act(form.cleaned_data)
                return outcome if isinstance(outcome, HttpResponseBase) else self.go(outcome or self.back_url)
        except AwaitingApproval:
            raise
        except Problem as problem:
            self._show(form, problem)
        submissions.release(request.POST.get("once", ""))
        context = {"form": form, **self.context(), **previewed}
        if self.problem:
            self.note_refusal(self.problem)
        # A browser logs every 4xx as an error, and a mistyped field is none. Lacking the right is.
        return self.render(context, status=403 if isinstance(self.problem, Forbidden) else 200)

    def _form(self, **bound: Any) -> forms.Form:
        form = self.form_class(initial=self.initial(), **bound, **self.form_kwargs())
        self.prepare(form)
        return form

    def _show(self, form: forms.Form, problem: Problem) -> None:
        self.problem = problem
        visible = {bound.name: bound.field for bound in form.visible_fields()}
        name = problem.details.get("field")
        editors = [name for name, field in visible.items() if "data-editor" in field.widget.attrs]
        if isinstance(problem, Invalid) and problem.details.get("line") and editors:
            name = name if name in editors else editors[0]
            visible[name].widget.attrs["data-error-line"] = problem.details["line"]
        form.add_error(name if name in visible else None, problem.message)
        if isinstance(problem, Conflict):
            self._catch_up(form)

    def _catch_up(self, form: forms.Form) -> None:
        """The user now sees the newer state, so sending the form again is a choice and no longer stale."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        fresh = self.initial()
        for hidden in form.hidden_fields():
            if hidden.name in fresh:
                form.data[hidden.html_name] = fresh[hidden.name]  # type: ignore[index]
