"""Settings: users with their roles."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User

from variables import accounts
from variables.pages.base import Page
from variables.pages.settings import AdminAction, AdminEdit, EditForm


class Users(Page):
    template_name = "variables/accounts/users.html"
    section, tab = "settings", "users"

    def context(self) -> dict[str, Any]:
        return {"page": self.paginate(accounts.users(self.actor))}


class UserForm(EditForm):
    username = forms.CharField(label="User name", widget=forms.TextInput({"autocomplete": "off"}))
    password = forms.CharField(
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
        help_text="At least 10 characters. Leave it blank for a user who needs only tokens or single sign-on.",
    )
    admin = forms.BooleanField(
        required=False, help_text="Manages the settings, and can do everything in every project."
    )
    active = forms.BooleanField(required=False, help_text="Without it, sign-in and tokens stop at once.")


class SaveUser(AdminEdit):
    template_name = "variables/accounts/user.html"
    form_class = UserForm

    @cached_property
    def user(self) -> User | None:
        return accounts.get(self.actor, self.kwargs["username"]) if self.kwargs else None

    @property
    def title(self) -> str:
        return f"Edit {self.user.username}" if self.user else "New user"

    @property
    def codes(self) -> list[str]:
        return [project.code for project in self.projects if not project.is_global]

    def stored(self) -> dict[str, Any]:
        if self.user is None:
            return {}
        now = accounts.described(self.user)
        roles = {f"role-{code}": now["roles"].get(code, "") for code in self.codes}
        return {"admin": now["admin"], "active": now["active"], **roles}

    def prepare(self, form: UserForm) -> None:
        del form.fields["username" if self.user else "active"]
        if self.user:
            form.fields["password"].label = "New password"
            form.fields["password"].help_text = "Leave it blank to keep the password."
        for code in self.codes:
            form.fields[f"role-{code}"] = forms.ChoiceField(label=code, required=False)
            form.offer(f"role-{code}", accounts.ROLES, blank="no access")

    def save(self, data: dict[str, Any]) -> None:
        given = {
            "password": data["password"] or None,
            "admin": data["admin"],
            "roles": {code: data[f"role-{code}"] or None for code in self.codes},
            "reason": data["reason"],
        }
        if self.user:
            user = accounts.change_user(self.actor, self.user, active=data["active"], **given)
        else:
            user = accounts.create_user(self.actor, data["username"], **given)
        if user.pk == self.actor.user_id and data["password"]:
            self.request.user = user
            update_session_auth_hash(self.request, user)
        self.done(f"Saved the user {user.username}.")


class DeleteUser(AdminAction):
    submit = "Delete, with their roles and tokens"
    danger = True

    @property
    def title(self) -> str:
        return f"Delete {accounts.get(self.actor, self.kwargs['username']).username}"

    def act(self, data: dict[str, Any]) -> None:
        accounts.delete_user(self.actor, accounts.get(self.actor, self.kwargs["username"]), **data)
        self.done("The user is deleted. The audit trail keeps their name.")
