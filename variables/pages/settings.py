"""What the forms of Settings share."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac

from variables.errors import Conflict
from variables.pages.base import ActionPage, Page
from variables.pages.forms import ReasonForm
from variables.pages.links import link


class Settings(Page):
    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.go(link("projects"))


class AdminAction(ActionPage):
    section = "settings"

    def context(self) -> dict[str, Any]:
        self.actor.require_admin("change the settings")
        return {}


class EditForm(ReasonForm):
    seen = forms.CharField(widget=forms.HiddenInput)


class AdminEdit(AdminAction):
    """A form for a row without a version. It remembers the fields that it showed, so a stale tab is caught."""

    def stored(self) -> dict[str, Any]:
        raise NotImplementedError

    def save(self, data: dict[str, Any]) -> None:
        raise NotImplementedError

    def initial(self) -> dict[str, Any]:
        stored = self.stored()
        return stored | {"seen": salted_hmac("settings form", repr(stored)).hexdigest()}

    def act(self, data: dict[str, Any]) -> None:
        self.actor.require_admin("change the settings")
        if data["seen"] != self.initial()["seen"]:
            newer = ", ".join(
                f"{name.removeprefix('role-')} is {'off' if value is False else 'on' if value is True else repr(value)}"
                for name, value in self.stored().items()
                if value != data.get(name)
            )
            raise Conflict(
                f"Someone changed this meanwhile. Now {newer or 'it is as you typed it'}. Save again to replace that."
            )
        self.save(data)
