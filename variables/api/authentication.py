"""Bearer tokens, without which the API answers nothing."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from variables import tokens
from variables.access import Actor
from variables.models import Route


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        scheme, _, text = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            raise AuthenticationFailed("Send a token in the header `Authorization: Bearer TOKEN`.")
        command = request.META.get("HTTP_USER_AGENT", "").startswith("etlvars-command")
        actor = tokens.actor_of(text.strip(), Route.COMMAND if command else Route.API)
        if actor is None:
            raise AuthenticationFailed("The token is unknown, revoked or expired.")
        return None, actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class _BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasToken(BasePermission):
    """Rights are checked by the functions that the routes call."""

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Actor)
