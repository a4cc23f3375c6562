import re
from uuid import uuid4

import pytest
from django.test import Client

from tests.visiting import Visitor, fields, words
from variables import definitions, lookup, projects
from variables.models import Approval, Entry, Event

SET = "/variables/SALES/X/set/?context=DEV"
SET_IN_PROD = "/variables/SALES/X/set/?context=PROD"


@pytest.fixture
def x(define, dev, prod):
    return define("X", type="numeric")


def test_a_stranger_is_sent_to_sign_in_and_back(x):
    assert Client().get("/variables/?q=X")["Location"] == "/sign-in/?next=%2Fvariables%2F%3Fq%3DX"


def test_an_expired_session_does_not_put_the_sign_in_page_into_a_dialog(x):
    reply = Client().get(SET, headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/variables/"})
    assert reply["HX-Redirect"] == "/sign-in/?next=%2Fvariables%2F"


def test_pages_forbid_inline_code_and_caching(x, viewer):
    reply = Visitor(viewer).open("/variables/")
    assert "default-src 'self'" in reply["Content-Security-Policy"]
    assert "unsafe" not in reply["Content-Security-Policy"]
    assert "no-store" in reply["Cache-Control"]


def test_a_form_without_its_csrf_token_changes_nothing(x, editor):
    reply = Visitor(editor).send(SET, value="1", csrfmiddlewaretoken=None)
    assert (reply.status_code, Entry.objects.count()) == (403, 0)
    assert "Nothing was changed" in words(reply)


def test_a_problem_keeps_what_was_typed_and_the_form_can_be_sent_again(x, editor, read, dev):
    visitor = Visitor(editor)
    form = visitor.open(SET)
    refused = visitor.send(form, value="12,5", reason="a comma")
    assert "'12,5' is not a number" in words(refused)
    assert (fields(refused)["value"], fields(refused)["reason"]) == ("12,5", "a comma")
    assert visitor.send(form, value="12.5").status_code == 302
    assert read(x, dev).value == "12.5"


def test_a_stale_tab_gets_the_newer_value_and_may_then_replace_it(x, editor, put, read, dev):
    visitor = Visitor(editor)
    stale = visitor.open(SET)
    put(x, dev, "7")
    conflict = visitor.send(stale, value="8")
    assert "The newer value is 7" in words(conflict)
    assert (read(x, dev).value, fields(conflict)["value"]) == ("7", "8")
    visitor.send(conflict)
    assert read(x, dev).value == "8"


def test_a_form_that_is_sent_twice_acts_once(editor):
    visitor = Visitor(editor)
    form = visitor.open("/settings/tokens/new/")
    visitor.send(form, name="pipeline")
    again = visitor.send(form, name="pipeline")
    assert Event.objects.filter(action="token.create").count() == 1
    assert "nothing was done twice" in visitor.read(again["Location"].replace("/settings/", "/settings/tokens/"))


def test_a_refused_write_is_audited_once(x, editor):
    visitor = Visitor(editor)
    sent = fields(visitor.open(SET)) | {"value": "1", "reason": "why not"}
    assert visitor.post(SET_IN_PROD, sent).status_code == 403
    [refusal] = Event.objects.filter(action="refused")
    assert (refusal.actor, refusal.context, Entry.objects.count()) == ("editor", "PROD", 0)


def test_a_write_that_needs_approval_becomes_a_notice(x, admin, operator):
    projects.save_context(admin, "PROD", {"approval": True})
    visitor = Visitor(operator)
    assert "Ask for approval" in visitor.read(SET_IN_PROD)
    reply = visitor.send(SET_IN_PROD, value="1", reason="release")
    assert "approv" in words(visitor.get(reply["Location"])).partition("Sign out")[2]
    assert (Approval.objects.count(), Entry.objects.count()) == (1, 0)


@pytest.mark.parametrize("elsewhere", ["https://example.org/", "//example.org", "http://testserver//example.org"])
def test_a_form_leads_back_only_to_this_site(x, editor, elsewhere):
    assert Visitor(editor).send(SET, value="1", next=elsewhere)["Location"] == "/variables/"


@pytest.mark.parametrize(
    ("url", "status", "said"),
    [
        ("/variables/SALES/Y/", 404, "SALES has no variable 'Y'"),
        ("/variables/?project=SALE", 404, "Did you mean SALES?"),
        ("/variables/?q=%00", 400, "NUL"),
        ("/variables/?at=tuesday", 200, "'tuesday' is not a time"),
        ("/variables/?page=-1&tz=../etc", 200, "UTC"),
        ("/variables/?page=99999999999999999999", 200, "X"),
        ("/variables/SALES/X/?before=99999999999", 400, "`before` in the address is wrong"),
        ("/variables/SALES/X/set/", 404, "There is no context"),
        ("/variables/SALES/X/restore/?context=DEV&version=x", 404, "no such version"),
        ("/variables/SALES/X/restore/?context=DEV", 400, "Choose the version"),
        ("/variables/SALES/X/chart/?since=2999-01-01", 400, "must end after it begins"),
        ("/nowhere/", 404, "There is nothing at this address"),
    ],
)
def test_a_wrong_address_is_explained(x, editor, url, status, said):
    reply = Visitor(editor).get(url)
    assert reply.status_code == status
    assert said in words(reply)


def test_a_damaged_key_changes_nothing(x, editor):
    visitor = Visitor(editor)
    visitor.send(SET, value="1", once=str(uuid4())[:-3])
    assert Entry.objects.count() == 0
    assert "This form is damaged" in visitor.read("/variables/")


def test_a_link_to_the_same_page_keeps_the_signs_in_a_name(define, dev, editor):
    define("A?#")
    page = Visitor(editor).open("/variables/SALES/A%3F%23/?at=2999-01-01").text
    assert re.search(r'href="/variables/SALES/A%3F%23/[^"]*">Back to now', page)


@pytest.mark.parametrize("action", ["set/?context=DEV", "edit/", "rename/", "delete/"])
def test_a_form_of_a_deleted_variable_does_not_land_on_its_namesake_in_global(x, admin, define, action):
    namesake = define("X", project=lookup.project(admin, "GLOBAL"), type="numeric")
    visitor = Visitor(admin)
    stale = visitor.open(f"/variables/SALES/X/{action}")
    definitions.delete(admin, x)
    reply = visitor.send(stale, value="1", name="Y", description="Of SALES")
    assert (reply.status_code, namesake.revisions.count(), Entry.objects.count()) == (404, 1, 0)
    assert "Did you mean GLOBAL.X?" in words(reply)


def test_a_post_to_a_path_with_a_nul_is_refused(x, editor):
    site = Visitor(editor)
    form = fields(site.open("/variables/SALES/X/set/?context=DEV"))
    assert site.post("/variables/SALES/a%00b/regenerate/", form).status_code == 400
