"""Signing in and out, and changing one's own password. django-axes counts the failures."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib.auth import authenticate, update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, LogoutView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from variables import accounts, audit
from variables.access import Actor
from variables.models import Route
from variables.pages.base import ActionPage
from variables.pages.forms import Form


class SignInForm(Form, AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "The name or the password is wrong."}


class SignIn(LoginView):
    template_name = "site/sign_in.html"
    form_class = SignInForm
    extra_context = {"title": "Sign in"}

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        record(self.request, "user.sign-in", form.get_user().username)
        return super().form_valid(form)

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        # An unknown name may be a password typed into the wrong field, so it is not kept.
        known = User.objects.filter(username=form.cleaned_data.get("username", "")).first()
        record(self.request, "user.sign-in-failed", known.username if known else None)
        return super().form_invalid(form)


def record(request: HttpRequest, action: str, username: str | None) -> None:
    name = username or "unknown"
    audit.record(Actor(name, Route.PAGE), action, name, after={"address": client_address(request) or ""})


def client_address(request: HttpRequest) -> str | None:
    """Some proxies add the client's port, and some write `unknown`."""
    given = request.META.get("REMOTE_ADDR", "")
    for address in (given, given.rpartition(":")[0]):
        with suppress(ValueError):
            return str(ip_address(address.strip("[]").partition("%")[0]))
    return None


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    message = f"There were too many wrong passwords for this name. Try again in {minutes} minutes."
    return render(request, "solo.html", {"title": "Sign-in is paused", "message": message}, status=429)


class SignOut(LogoutView):
    next_page = "sign-in"

    def post(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        if isinstance(request.user, User):
            audit.record(Actor.of(request.user), "user.sign-out", request.user.username)
        return super().post(request, *args, **kwargs)


class PasswordForm(Form, PasswordChangeForm):
    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(user=request.user, **options)
        self.request = request

    def clean_old_password(self) -> str:
        """A guess here is worth as much as one at sign-in, so it is counted and audited as one."""
        password: str = self.cleaned_data["old_password"]
        name = self.user.get_username()
        if (proved := authenticate(self.request, username=name, password=password)) != self.user:
            record(self.request, "user.sign-in-failed", name)
            raise ValidationError(self.error_messages["password_incorrect"])
        self.user = proved
        return password


class Password(ActionPage):
    form_class = PasswordForm
    title = submit = "Change password"

    def form_kwargs(self) -> dict[str, Any]:
        return {"request": self.request}

    def prepare(self, form: PasswordForm) -> None:
        self.form = form
        form.fields["new_password1"].help_text = "At least 10 characters, and not a common password."
        form.fields["new_password2"].label = "New password again"

    def act(self, data: dict[str, Any]) -> None:
        accounts.change_own_password(self.actor, self.form.user, data["new_password1"])
        update_session_auth_hash(self.request, self.form.user)
        self.done("Your password is changed, and your other sessions are signed out.")
