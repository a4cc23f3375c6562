import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.visiting import Visitor, words
from variables.models import Event

PASSWORD = "a long enough password"


@pytest.fixture(autouse=True)
def user(viewer, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    user = User.objects.get(pk=viewer.user_id)
    user.set_password(PASSWORD)
    user.save()
    return user


def sign_in(client, password=PASSWORD, username="viewer", **more):
    return client.post("/sign-in/", {"username": username, "password": password, **more})


def trail():
    return list(Event.objects.filter(action__startswith="user.").order_by("id").values_list("action", "actor"))


def test_signing_in_and_out_is_audited(client):
    assert sign_in(client, next="/variables/")["Location"] == "/variables/"
    client.post("/sign-out/")
    assert client.get("/variables/").status_code == 302
    assert trail() == [("user.sign-in", "viewer"), ("user.sign-out", "viewer")]


def test_a_password_typed_as_the_name_stays_out_of_the_trail(client):
    assert "The name or the password is wrong" in words(sign_in(client, "x", username=PASSWORD))
    assert trail() == [("user.sign-in-failed", "unknown")]


def test_five_wrong_passwords_pause_that_name_only(client):
    for _ in range(5):
        sign_in(client, "wrong")
    paused = sign_in(client)
    assert (paused.status_code, "Try again in 15 minutes" in words(paused)) == (429, True)
    assert client.get("/variables/").status_code == 302
    assert sign_in(Client(), "wrong", username="admin").status_code == 200


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ("192.0.2.1:5000", "192.0.2.1"),
        ("[2001:db8::1]:5000", "2001:db8::1"),
        ("fe80::1%eth0", "fe80::1"),
        ("unknown", ""),
    ],
)
def test_an_address_is_read_as_proxies_write_it(given, address):
    assert sign_in(Client(REMOTE_ADDR=given), "wrong").status_code == 200
    assert Event.objects.get(action="user.sign-in-failed").after == {"address": address}


@pytest.mark.parametrize("username", ["nul\x00", "x" * 5000])
def test_a_name_that_cannot_exist_is_only_refused(client, username):
    assert sign_in(client, username=username).status_code == 200


def test_changing_the_password_signs_other_sessions_out(viewer, user):
    here, elsewhere = Visitor(viewer), Visitor(viewer)
    new = {"new_password1": "another long password", "new_password2": "another long password"}
    assert "entered incorrectly" in words(here.send("/password/", old_password="wrong", **new))
    here.send("/password/", old_password=PASSWORD, **new)
    assert (here.get("/variables/").status_code, elsewhere.get("/variables/").status_code) == (200, 302)
    user.refresh_from_db()
    assert user.check_password("another long password")


@pytest.mark.parametrize(
    "meanwhile", [{"is_active": False}, {"password": "reset by an admin"}, {"is_superuser": False}]
)
def test_changing_the_password_undoes_nothing_that_an_admin_did_meanwhile(viewer, user, monkeypatch, meanwhile):
    User.objects.filter(pk=user.pk).update(is_superuser=True)
    visitor, set_password = Visitor(viewer), User.set_password

    def slowly(self, password):
        User.objects.filter(pk=user.pk).update(**meanwhile)
        set_password(self, password)

    monkeypatch.setattr(User, "set_password", slowly)
    new = dict.fromkeys(["new_password1", "new_password2"], "another long password")
    visitor.send("/password/", old_password=PASSWORD, **new)
    assert User.objects.values(*meanwhile).get(pk=user.pk) == meanwhile


def test_wrong_old_passwords_count_as_wrong_passwords_at_sign_in_do(viewer, user):
    visitor = Visitor(viewer)
    new = dict.fromkeys(["new_password1", "new_password2"], "another long password")
    for _ in range(5):
        visitor.send("/password/", old_password="wrong", **new)
    assert trail() == [("user.sign-in-failed", "viewer")] * 5
    assert visitor.send("/password/", old_password=PASSWORD, **new).status_code == 429
    user.refresh_from_db()
    assert user.check_password(PASSWORD)


def test_a_strangers_large_form_is_not_read(client):
    body = "password=x&username=" + "%41" * 400_000
    assert client.post("/sign-in/", body, "application/x-www-form-urlencoded").status_code == 400
    assert trail() == []


@pytest.mark.parametrize("name", ["sessionid", "csrftoken", "messages", "zone"])
def test_a_cookie_with_an_escaped_nul_counts_for_nothing(client, name):
    cookie = {"Cookie": f'{name}="aaaaaaaaaa\\000"'}
    assert client.get("/sign-in/", headers=cookie).status_code == 200
    assert client.post("/sign-in/", {"username": "viewer", "password": PASSWORD}, headers=cookie).status_code == 302
