"""Users and their roles."""

import secrets
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from variables import audit, lookup, sql, tokens
from variables.access import Actor
from variables.errors import Conflict, Invalid, NotFound, Refused, quoted
from variables.models import GLOBAL_ID, Membership, Project, Role, Token
from variables.types import storable

FIRST_ADMIN = "admin"
ROLES = {role.label: role for role in Role}
# The audit trail gives these names to etlvars itself and to imported history.
_RESERVED = {"etlvars", "scheduler", "unknown", "mirror"}


def users(actor: Actor) -> QuerySet[User]:
    actor.require_admin("manage users")
    return User.objects.prefetch_related("memberships__project").order_by("username")


def get(actor: Actor, username: str) -> User:
    user = users(actor).filter(username=storable(username)).first()
    if user is None:
        raise NotFound(f"There is no user {quoted(username)}.")
    return user


def described(user: User) -> dict[str, Any]:
    roles = {each.project.code: each.get_role_display() for each in user.memberships.all()}
    return {"username": user.username, "admin": user.is_superuser, "active": user.is_active, "roles": roles}


def create_user(
    actor: Actor,
    username: str,
    *,
    password: str | None = None,
    admin: bool = False,
    roles: Mapping[str, str | None] | None = None,
    reason: str = "",
) -> User:
    """Without a password, the user works through tokens or signs in with OpenID Connect."""
    actor.require_admin("manage users")
    user = User(username=storable(username), is_superuser=admin)
    _set_password(user, password)
    try:
        # An address may have an apostrophe, which Django's rule lacks.
        User(username=username.replace("'", "-"), password=user.password).clean_fields()
        if username in (".", ".."):
            raise ValidationError("A browser would take it for a folder in the user's address.")
        if (typed := User.normalize_username(username)) != username:
            raise ValidationError(f"The sign-in form would read it as {quoted(typed)}.")
    except ValidationError as error:
        raise Invalid(f"{quoted(username)} cannot be a user name. {error.messages[0]}", field="username") from None
    with transaction.atomic():
        sql.lock("accounts")
        if username.lower() in _RESERVED or User.objects.filter(username__iexact=username).exists():
            raise Conflict(f"The user name {username} is taken.", field="username")
        user.save()
        audit.record(actor, "user.create", username, after={"admin": admin}, reason=reason)
        _set_roles(actor, user, roles, reason)
    return user


def change_user(
    actor: Actor,
    user: User,
    *,
    password: str | None = None,
    admin: bool | None = None,
    active: bool | None = None,
    roles: Mapping[str, str | None] | None = None,
    reason: str = "",
) -> User:
    """Changes what is given. In `roles`, by project code, None takes a role away."""
    actor.require_admin("manage users")
    with transaction.atomic():
        sql.lock("accounts")
        user = _afresh(user)
        before = {"admin": user.is_superuser, "active": user.is_active}
        user.is_superuser = user.is_superuser if admin is None else admin
        user.is_active = user.is_active if active is None else active
        after: dict[str, Any] = {"admin": user.is_superuser, "active": user.is_active}
        if password is not None:
            _set_password(user, password)
            after["password"] = "changed"
        if after != before:
            user.save()
            _require_an_admin_left()
            audit.record(actor, "user.change", user.username, before=before, after=after, reason=reason)
        _set_roles(actor, user, roles, reason)
    return user


def change_own_password(actor: Actor, user: User, password: str) -> None:
    """`user` is the actor as they were when they proved their old password."""
    # Hashing takes long enough for an admin to disable them, or to reset the password, meanwhile.
    unchanged = User.objects.filter(pk=actor.user_id or 0, is_active=True, password=user.password)
    _set_password(user, password)
    with transaction.atomic():
        if not unchanged.update(password=user.password):
            raise Conflict("Your account has changed meanwhile. Sign in again.")
        audit.record(actor, "user.password", actor.name)


def delete_user(actor: Actor, user: User, *, reason: str = "") -> None:
    """Removes the user with their roles and tokens. The audit trail keeps their name."""
    actor.require_admin("manage users")
    with transaction.atomic():
        sql.lock("accounts")
        user = _afresh(user)
        audit.record(actor, "user.delete", user.username, before=described(user), reason=reason)
        user.delete()
        _require_an_admin_left()


def set_role(actor: Actor, user: User, project: Project, role: str | None, *, reason: str = "") -> None:
    actor.require_admin("manage roles")
    if role is not None and role not in ROLES:
        raise Invalid(f"There is no role {quoted(role)}. Choose from {', '.join(ROLES)}.", field="role")
    if project.is_global:
        raise Invalid("GLOBAL has no roles: everyone reads it, and admins change it.", field="project")
    with transaction.atomic():
        sql.lock("accounts")
        held = Membership.objects.filter(user=user, project=project)
        before = next((each.get_role_display() for each in held), None)
        if before == role:
            return
        held.delete()
        if role:
            Membership.objects.create(user=user, project=project, role=ROLES[role])
        old, new = {"role": before}, {"role": role}
        audit.record(actor, "role.change", user.username, project=project, before=old, after=new, reason=reason)


def ensure_first_admin(password: str | None = None) -> str | None:
    """Creates the user `admin` in an installation without users, and gives its password. Otherwise None."""
    with transaction.atomic():
        sql.lock("accounts")
        if User.objects.exists():
            return None
        # The installer chose it, so the rules for passwords that are typed into pages do not apply.
        password = password or secrets.token_urlsafe(12)
        user = create_user(Actor.system(), FIRST_ADMIN, admin=True)
        user.set_password(password)
        user.save()
    return password


def local_token(current: str | None = None) -> str:
    """An admin's token for the command on this machine: `current` while it holds, or a new one in its place."""
    holder = tokens.actor_of(current, "") if current else None
    if current and holder and holder.is_admin:
        return current
    admins = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    name, user = "client.json", admins[0]
    for old in Token.objects.filter(user=user, name=name):
        tokens.revoke(Actor.system(), old.pk)
    return tokens.create(Actor.system(), name, user=user, days=365)[1]


def _afresh(user: User) -> User:
    if found := User.objects.filter(pk=user.pk).first():
        return found
    raise NotFound(f"{user.username} has been deleted meanwhile.")


def _set_roles(actor: Actor, user: User, roles: Mapping[str, str | None] | None, reason: str) -> None:
    # The form names every project, and most have no role before or after.
    unheld = Project.objects.exclude(pk=GLOBAL_ID).exclude(pk__in=user.memberships.values("project"))
    without_role = set(unheld.values_list("code", flat=True)) if roles else set()
    for code, role in (roles or {}).items():
        if role is not None or code not in without_role:
            set_role(actor, user, lookup.project(actor, code), role, reason=reason)


def _set_password(user: User, password: str | None) -> None:
    try:
        if password is not None:
            validate_password(storable(password), user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="password") from None
    user.set_password(password)


def _require_an_admin_left() -> None:
    if not User.objects.filter(is_superuser=True, is_active=True).exists():
        raise Refused("That would leave no admin. Make another user an admin first.")
