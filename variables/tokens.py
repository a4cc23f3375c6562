"""API tokens. Each request looks its token up, so a revoked one stops at once."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from variables import audit, sql
from variables.access import Actor
from variables.errors import Forbidden, Invalid, NotFound
from variables.models import Context, Project, Token
from variables.types import storable

MAX_DAYS = 3_660

_ACTOR = """
    SELECT u.username, u.id, u.is_superuser, t.project_id, t.context_id, t.read_only,
           ARRAY(SELECT ARRAY[project_id, role] FROM variables_membership WHERE user_id = u.id AND NOT u.is_superuser)
    FROM variables_token t JOIN auth_user u ON u.id = t.user_id
    WHERE t.digest = %s AND t.expires_at > statement_timestamp() AND u.is_active
"""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def actor_of(text: str, route: str) -> Actor | None:
    for name, user_id, superuser, project, context, read_only, roles in sql.rows(_ACTOR, [_digest(text)], prepare=True):
        return Actor(name, route, user_id, superuser, dict(roles), project, context, read_only)
    return None


def create(
    actor: Actor,
    name: str,
    *,
    user: User | None = None,
    days: int = 90,
    project: Project | None = None,
    context: Context | None = None,
    read_only: bool = False,
) -> tuple[Token, str]:
    """The token and its text, which is shown once. Only an admin makes one for another `user`."""
    _require_whole(actor)
    owner = user or User.objects.get(pk=actor.user_id or 0)
    if owner.pk != actor.user_id:
        actor.require_admin("make a token for another user")
    if not 1 <= len(storable(name).strip()) <= 100:
        raise Invalid("Name the token in 1 to 100 characters, after what will use it.", field="name")
    if not 1 <= days <= MAX_DAYS:
        raise Invalid(f"A token lasts from 1 to {MAX_DAYS:,} days.", field="days")
    text = f"etlvars_{secrets.token_urlsafe(32)}"
    with transaction.atomic():
        token = Token.objects.create(
            user=owner,
            name=name.strip(),
            digest=_digest(text),
            project=project,
            context=context,
            read_only=read_only,
            expires_at=timezone.now() + timedelta(days=days),
        )
        audit.record(actor, "token.create", f"{owner.username}: {token.name}", after=described(token))
    return token, text


def visible(actor: Actor) -> QuerySet[Token]:
    """The actor's own tokens. An admin sees everyone's."""
    _require_whole(actor)
    found = Token.objects.select_related("user", "project", "context").order_by("user__username", "-id")
    return found if actor.is_admin else found.filter(user_id=actor.user_id or 0)


def revoke(actor: Actor, id: int, *, reason: str = "") -> None:
    with transaction.atomic():
        token = visible(actor).select_for_update(of=["self"]).filter(pk=id).first()
        if token is None:
            raise NotFound(f"You have no token {id}.")
        name = f"{token.user.username}: {token.name}"
        audit.record(actor, "token.revoke", name, before=described(token), reason=reason)
        token.delete()


def described(token: Token) -> dict[str, object]:
    return {
        "id": token.pk,
        "name": token.name,
        "user": token.user.username,
        "project": token.project and token.project.code,
        "context": token.context and token.context.name,
        "read_only": token.read_only,
        "expires_at": token.expires_at,
    }


def _require_whole(actor: Actor) -> None:
    if actor.narrowed:
        raise Forbidden("A narrowed token cannot manage tokens.")
