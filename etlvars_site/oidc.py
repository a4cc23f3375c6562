"""Sign-in through OpenID Connect. The provider says who someone is; what they may do is decided here."""

import logging
from datetime import timedelta
from functools import cache
from typing import Any

import jwt
import requests
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone
from mozilla_django_oidc.auth import OIDCAuthenticationBackend
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView

from etlvars_site.pages import signin
from variables import accounts
from variables.access import Actor
from variables.errors import Forbidden, Problem, quoted
from variables.types import storable

log = logging.getLogger(__name__)

_MISSHAPEN = (AttributeError, KeyError, TypeError, ValueError)
PROVIDER_ERRORS = (requests.RequestException, jwt.PyJWTError, SuspiciousOperation, *_MISSHAPEN)
CLOCK_SKEW = timedelta(minutes=1)
# Only a new sign-in asks the provider whether someone may still come in.
SESSION = timedelta(hours=12)
UNUSABLE = "The identity provider's answer could not be used. The server's log says why."


@cache
def discover(issuer: str) -> dict[str, Any]:
    reply = requests.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration", timeout=settings.OIDC_TIMEOUT)
    reply.raise_for_status()
    names = ("issuer", "authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
    return {name: reply.json()[name] for name in names}


class Backend(OIDCAuthenticationBackend):  # type: ignore[misc]
    # The library's own would keep a deactivated user signed in.
    get_user = ModelBackend.get_user

    @staticmethod
    def get_settings(name: str, *default: Any) -> Any:
        # Django makes a backend for every request, so the endpoints are looked up only to sign someone in.
        return "" if name.endswith("_ENDPOINT") else OIDCAuthenticationBackend.get_settings(name, *default)

    def authenticate(self, request: HttpRequest | None, **kwargs: Any) -> Any:
        if "nonce" not in kwargs:
            return None
        provider = discover(settings.OIDC_ISSUER)
        self.OIDC_OP_TOKEN_ENDPOINT = provider["token_endpoint"]
        self.OIDC_OP_USER_ENDPOINT = provider["userinfo_endpoint"]
        self.OIDC_OP_JWKS_ENDPOINT = provider["jwks_uri"]
        return super().authenticate(request, **kwargs)

    def verify_token(self, token: str, **kwargs: Any) -> dict[str, Any]:
        """The library's own checks neither whom a token is from and for, nor allows for clocks that differ."""
        algorithm, nonce = self.OIDC_RP_SIGN_ALGO, kwargs.get("nonce")
        claims: dict[str, Any] = jwt.decode(
            token,
            self.OIDC_RP_CLIENT_SECRET if algorithm.startswith("HS") else self.retrieve_matching_jwk(token).key,
            [algorithm],
            audience=self.OIDC_RP_CLIENT_ID,
            issuer=discover(settings.OIDC_ISSUER)["issuer"],
            leeway=CLOCK_SKEW,
            options={"require": ["exp"] if nonce else []},  # Signed user information has neither.
        )
        if claims.get("nonce") != nonce:
            raise jwt.InvalidTokenError("The ID token answers another request.")
        return claims

    def get_or_create_user(self, access_token: str, id_token: str, payload: dict[str, Any]) -> User:
        claims = self.get_userinfo(access_token, id_token, payload)
        if claims["sub"] != payload["sub"]:
            raise jwt.InvalidTokenError("The user information is about someone else.")
        if "email" in claims and claims["email"] != payload.get("email"):
            payload = payload | {"email_verified": False}
        return _user_for(payload | claims)


def _user_for(claims: dict[str, Any]) -> User:
    by_email = settings.OIDC_USERNAME_CLAIM == "email"
    name = claims.get(settings.OIDC_USERNAME_CLAIM)
    if not name or not isinstance(name, str):
        raise Forbidden(f"The identity provider sent no {settings.OIDC_USERNAME_CLAIM} claim.")
    if by_email and (claims.get("email_verified") not in (True, "true") or "@" not in name):
        raise Forbidden(f"The identity provider has not verified the address {quoted(name)}.")
    # Only the case of ASCII letters is ignored. The database also takes a dotless i for an i: another domain.
    alike = User.objects.filter(username__iexact=storable(name))
    user = next((each for each in alike if each.username.encode().lower() == name.encode().lower()), None)
    if user is None and settings.OIDC_CREATE_USER:
        return accounts.create_user(Actor.system(), name, password=None, reason="First sign-in")
    if user is None or not user.is_active:
        raise Forbidden(
            f"There is no active user {quoted(name)} here. Ask an admin to add one.", user=user and user.username
        )
    if user.has_usable_password() and not by_email:
        # At many providers people choose their own names, and could choose `admin`.
        raise Forbidden(f"The user {quoted(name)} signs in with a password.", user=user.username)
    return user


def _back_to_sign_in(request: HttpRequest, message: str) -> HttpResponse:
    messages.error(request, message)
    return redirect("sign-in")


class Begin(OIDCAuthenticationRequestView):  # type: ignore[misc]
    @staticmethod
    def get_settings(name: str, *default: Any) -> Any:
        return Backend.get_settings(name, *default)

    def get(self, request: HttpRequest) -> Any:
        try:
            self.OIDC_OP_AUTH_ENDPOINT = discover(settings.OIDC_ISSUER)["authorization_endpoint"]
        except PROVIDER_ERRORS as error:
            log.warning("OpenID Connect discovery failed: %r", error)
            return _back_to_sign_in(request, UNUSABLE)
        return super().get(request)


class Callback(OIDCAuthenticationCallbackView):  # type: ignore[misc]
    def get(self, request: HttpRequest) -> Any:
        if "error" in request.GET:  # The library would sign the user out, which any link could then do.
            return self.login_failure()
        try:
            return super().get(request)
        except Problem as problem:
            signin.record(request, "user.sign-in-failed", problem.details.get("user"))
            return _back_to_sign_in(request, problem.message)
        except PROVIDER_ERRORS as error:
            log.warning("OpenID Connect sign-in failed: %r", error)
            return _back_to_sign_in(request, UNUSABLE)

    def login_success(self) -> Any:
        signin.record(self.request, "user.sign-in", self.user.username)
        response = super().login_success()
        self.request.session.set_expiry(timezone.now() + SESSION)
        return response

    def login_failure(self) -> HttpResponse:
        return _back_to_sign_in(self.request, "The identity provider did not sign you in.")


urlpatterns = [
    path("begin/", Begin.as_view(), name="oidc_authentication_init"),
    path("callback/", Callback.as_view(), name="oidc_authentication_callback"),
]
