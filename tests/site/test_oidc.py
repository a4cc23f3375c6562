"""Sign-in against a small OpenID provider on loopback, which signs real tokens."""

import base64
import hashlib
import json
import time
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.urls import include, path, reverse

from etlvars_site import oidc, urls
from tests.site.loopback import serving
from variables import accounts
from variables.models import Event

KEY, OTHER_KEY = (rsa.generate_private_key(public_exponent=65537, key_size=2048) for _ in range(2))
ADDRESS = "operator@example.org"

urlpatterns = [*urls.urlpatterns, path("oidc/", include(oidc))]
pytestmark = [pytest.mark.django_db, pytest.mark.urls(__name__)]


class Provider:
    def __init__(self):
        self.url, self.key, self.asked = "", KEY, {}
        self.person = {"sub": "7", "email": ADDRESS, "email_verified": True}
        self.token = {}

    def __call__(self, path, headers, body):
        if path == "/.well-known/openid-configuration":
            names = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
            return 200, json.dumps({"issuer": self.url} | {name: f"{self.url}/{name}" for name in names})
        if path == "/jwks_uri":
            public = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
            return 200, json.dumps({"keys": [public | {"kid": "1", "alg": "RS256"}]})
        if path == "/token_endpoint":
            return self.exchange(headers, dict(parse_qsl(body)))
        return (200, json.dumps(self.person)) if headers["Authorization"] == "Bearer access" else (401, "{}")

    def exchange(self, headers, form):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        client = "Basic " + base64.b64encode(b"etlvars:client-secret").decode()
        if challenge.decode().rstrip("=") != self.asked["code_challenge"] or headers["Authorization"] != client:
            return 400, "{}"
        claims = {"iss": self.url, "aud": "etlvars", "sub": "7", "nonce": self.asked["nonce"], "exp": time.time() + 60}
        id_token = jwt.encode(claims | self.token, self.key, "RS256", headers={"kid": "1"})
        return 200, json.dumps({"id_token": id_token, "access_token": "access"})

    def sign_in(self, client, **callback):
        address = client.get("/oidc/begin/?next=/settings/channels/").url
        assert address.startswith(f"{self.url}/authorization_endpoint?")
        self.asked = dict(parse_qsl(urlsplit(address).query))
        return client.get(self.asked["redirect_uri"], {"code": "granted", "state": self.asked["state"], **callback})


@pytest.fixture
def provider(settings):
    provider = Provider()
    with serving(provider) as provider.url:
        settings.OIDC_ISSUER = provider.url
        settings.OIDC_RP_CLIENT_ID, settings.OIDC_RP_CLIENT_SECRET = "etlvars", "client-secret"
        settings.AUTHENTICATION_BACKENDS = [*settings.AUTHENTICATION_BACKENDS, "etlvars_site.oidc.Backend"]
        yield provider
    oidc.discover.cache_clear()


@pytest.fixture
def user():
    return User.objects.create_user(ADDRESS)


def refused_with(client, reply):
    assert not get_user(client).is_authenticated
    assert reply.url == reverse("sign-in")
    return client.get(reply.url).text


def test_a_known_user_signs_in_until_deactivated(client, provider, user):
    assert "/oidc/begin/" in client.get(reverse("sign-in")).text
    assert provider.sign_in(client).url == "/settings/channels/"
    assert get_user(client) == user
    assert client.session.get_expiry_age() <= 12 * 3600
    User.objects.update(is_active=False)
    assert not get_user(client).is_authenticated


def test_sign_ins_and_refusals_are_audited(client, provider, user):
    provider.sign_in(client)
    User.objects.update(is_active=False)
    provider.sign_in(client)
    provider.person["email"] = "stranger@example.org"
    provider.sign_in(client)
    whence = {"address": "127.0.0.1"}
    assert list(Event.objects.order_by("pk").values_list("action", "actor", "after")) == [
        ("user.sign-in", ADDRESS, whence),
        ("user.sign-in-failed", ADDRESS, whence),
        ("user.sign-in-failed", "unknown", whence),
    ]


def test_a_stranger_is_refused_unless_users_are_to_be_created(client, provider, settings):
    assert "Ask an admin to add one" in refused_with(client, provider.sign_in(client))
    settings.OIDC_CREATE_USER = True
    provider.sign_in(client)
    created = get_user(client)
    assert (created.username, created.is_superuser, created.memberships.count()) == (ADDRESS, False, 0)


def test_an_unverified_address_is_refused(client, provider, user):
    provider.person["email_verified"] = False
    assert "has not verified" in refused_with(client, provider.sign_in(client))


def test_the_token_vouches_only_for_its_own_address(client, provider, user):
    del provider.person["email_verified"]
    provider.token = {"email": "other@example.org", "email_verified": True}
    assert "has not verified" in refused_with(client, provider.sign_in(client))
    provider.token["email"] = ADDRESS
    provider.sign_in(client)
    assert get_user(client) == user


def test_an_address_is_matched_in_any_ascii_case_and_no_further(client, provider, admin):
    accounts.create_user(admin, "o'neill@mail.example.org")
    for address in ("o'neill@ma\u0131l.example.org", "o'neill@mail.example.org\0"):
        provider.person["email"] = address
        refused_with(client, provider.sign_in(client))
    provider.person["email"] = "O'Neill@MAIL.example.org"
    provider.sign_in(client)
    assert get_user(client).username == "o'neill@mail.example.org"


def test_a_providers_clock_may_be_a_little_ahead_and_its_errors_sign_nobody_out(client, provider, user):
    provider.token = {"iat": int(time.time()) + 20}
    provider.sign_in(client)
    client.get("/oidc/callback/?error=access_denied")
    assert get_user(client) == user


@pytest.mark.parametrize("reply", ["null", "[]", "{}"])
def test_a_misshapen_discovery_is_refused_and_not_remembered(client, provider, settings, reply):
    with serving(lambda *_: (200, reply)) as settings.OIDC_ISSUER:
        assert "could not be used" in refused_with(client, client.get("/oidc/begin/"))
    assert oidc.discover.cache_info().currsize == 0


def test_a_chosen_name_does_not_open_an_account_that_has_a_password(client, provider, settings):
    User.objects.create_superuser("admin", password="a long password")
    settings.OIDC_USERNAME_CLAIM, provider.person["preferred_username"] = "preferred_username", "admin"
    assert "signs in with a password" in refused_with(client, provider.sign_in(client))


@pytest.mark.parametrize(
    "flaw", [{"aud": "another"}, {"iss": "another"}, {"nonce": "old"}, {"exp": 1}, {"exp": None}, {"sub": "8"}]
)
def test_a_token_with_a_wrong_claim_is_refused(client, provider, user, flaw):
    provider.token = flaw
    assert "could not be used" in refused_with(client, provider.sign_in(client))


def test_a_token_signed_with_another_key_is_refused(client, provider, user):
    provider.key = OTHER_KEY
    assert "could not be used" in refused_with(client, provider.sign_in(client))


def test_a_callback_that_was_not_asked_for_is_refused(client, provider, user):
    assert "could not be used" in refused_with(client, provider.sign_in(client, state="another"))


def test_passwords_work_while_the_provider_is_down(client, provider, settings):
    with serving(lambda *_: (503, "")) as settings.OIDC_ISSUER:
        assert "could not be used" in refused_with(client, client.get("/oidc/begin/"))
        User.objects.create_user("admin", password="a long password")
        client.post(reverse("sign-in"), {"username": "admin", "password": "a long password"})
    assert get_user(client).username == "admin"
