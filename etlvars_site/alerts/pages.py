"""Settings: the alert channels."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import path

from etlvars_site.alerts import channels
from etlvars_site.models import Channel, Topic
from variables.pages.base import Page
from variables.pages.forms import ReasonForm, mono
from variables.pages.settings import AdminAction


class ChannelForm(ReasonForm):
    name = forms.CharField(max_length=channels.MAX_NAME)
    url = forms.CharField(
        label="Apprise URL",
        help_text="Such as slack://TOKEN/#etl, mailtos://user:password@host or jsons://host/path. "
        "It is stored encrypted and never shown again.",
        widget=forms.TextInput(mono()),
    )
    topics = forms.MultipleChoiceField(label="Send when", choices=Topic.choices, widget=forms.CheckboxSelectMultiple)
    project = forms.ChoiceField(required=False)
    context = forms.ChoiceField(required=False)


class Channels(Page):
    template_name = "site/channels.html"
    section, tab, thing = "settings", "channels", "channel"

    def context(self) -> dict[str, Any]:
        protected = {context.name for context in self.contexts if context.protected}
        return {"rows": channels.list_channels(self.actor), "protected": protected}


class NewChannel(AdminAction):
    form_class = ChannelForm
    title = "New alert channel"

    def initial(self) -> dict[str, Any]:
        return {"topics": Topic.values}

    def prepare(self, form: ChannelForm) -> None:
        form.offer("project", self.projects, blank="Every project")
        form.offer("context", self.actor.contexts(), blank="Every context")

    def act(self, data: dict[str, Any]) -> None:
        channels.save_channel(self.actor, new=True, **data)
        self.done(f"Added {data['name']}. Send a test to see that it works.")


class ChangeChannel(NewChannel):
    title = "Change alert channel"

    @cached_property
    def channel(self) -> Channel:
        return channels.find_channel(self.actor, self.kwargs["name"])

    def initial(self) -> dict[str, Any]:
        return {field: getattr(self.channel, field) for field in ("name", "topics", "project", "context")}

    def prepare(self, form: ChannelForm) -> None:
        super().prepare(form)
        form.fields["name"].disabled = True
        form.fields["url"].required = False
        form.fields["url"].widget.attrs["placeholder"] = "Unchanged"

    def act(self, data: dict[str, Any]) -> None:
        channels.save_channel(self.actor, **data)
        self.done(f"Changed {data['name']}.")


class RemoveChannel(AdminAction):
    submit = "Remove"
    danger = True

    @property
    def title(self) -> str:
        return f"Remove the alert channel {self.kwargs['name']}"

    def context(self) -> dict[str, Any]:
        return {"channel": channels.find_channel(self.actor, self.kwargs["name"])}

    def act(self, data: dict[str, Any]) -> None:
        channels.delete_channel(self.actor, self.kwargs["name"], data["reason"])
        self.done(f"Removed {self.kwargs['name']}.")


class TryChannel(Page):
    section, http_method_names = "settings", ["post"]

    def post(self, request: HttpRequest, name: str) -> HttpResponse:
        channels.try_channel(self.actor, name)
        self.done(f"Sent a test message to {name}.")
        return self.back()


urlpatterns = [
    path("channels/", Channels.as_view(), name="channels"),
    path("new-channel/", NewChannel.as_view(), name="channel-new"),
    path("channels/<name>/edit/", ChangeChannel.as_view(), name="channel-edit"),
    path("channels/<name>/remove/", RemoveChannel.as_view(), name="channel-remove"),
    path("channels/<name>/test/", TryChannel.as_view(), name="channel-test"),
]
