"""Settings: tokens for the API."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils import timezone

from variables import accounts, lookup, tokens
from variables.errors import NotFound
from variables.models import Token
from variables.pages.base import ActionPage, Page
from variables.pages.forms import Form


class Tokens(Page):
    template_name = "variables/accounts/tokens.html"
    section, tab = "settings", "tokens"

    def context(self) -> dict[str, Any]:
        return {"page": self.paginate(tokens.visible(self.actor)), "now": timezone.now()}


class TokenForm(Form):
    name = forms.CharField(help_text="Name it after what will use it, such as nightly-pipeline.")
    user = forms.ChoiceField(label="Acts as")
    days = forms.IntegerField(label="Days until it expires", initial=90, min_value=1, max_value=tokens.MAX_DAYS)
    project = forms.ChoiceField(required=False)
    context = forms.ChoiceField(required=False)
    read_only = forms.BooleanField(label="Read-only", required=False)


class NewToken(ActionPage):
    template_name = "variables/accounts/token.html"
    section = "settings"
    form_class = TokenForm
    title = "New token"
    submit = "Create token"

    def initial(self) -> dict[str, Any]:
        return {"user": self.actor.name}

    def prepare(self, form: TokenForm) -> None:
        form.offer("project", self.projects, blank="All")
        form.offer("context", self.actor.contexts(), blank="All")
        if self.actor.is_admin:
            form.offer("user", accounts.users(self.actor).prefetch_related(None).filter(is_active=True))
        else:
            del form.fields["user"]

    def act(self, data: dict[str, Any]) -> HttpResponse:
        _, text = tokens.create(
            self.actor,
            data["name"],
            user=accounts.get(self.actor, data["user"]) if "user" in data else None,
            days=data["days"],
            project=lookup.project(self.actor, data["project"]) if data["project"] else None,
            context=lookup.context(self.actor, data["context"]) if data["context"] else None,
            read_only=data["read_only"],
        )
        return self.render({"text": text, "blocked": True})


class RevokeToken(ActionPage):
    section = "settings"
    submit = "Revoke now"
    danger = True

    @cached_property
    def token(self) -> Token:
        token = tokens.visible(self.actor).filter(pk=self.kwargs["id"]).first()
        if token is None:
            raise NotFound("You have no such token.")
        return token

    @property
    def title(self) -> str:
        return f"Revoke {self.token.name}"

    def act(self, data: dict[str, Any]) -> None:
        tokens.revoke(self.actor, self.token.pk, **data)
        self.done(f"Revoked {self.token.name}.")
