"""Keeping findings current, acknowledging them, and who sees them."""

from datetime import timedelta

import pytest
from django.core import serializers
from django.utils import timezone

from tests.variables.days import day
from variables import archives, projects
from variables.findings.evaluation import evaluate
from variables.models import Event, Finding
from variables.records import UseRecord


@pytest.fixture
def leftover(define, prod, imported):
    variable = define("REGION", persistence="non-persistent")
    imported(variable, prod, {day(1): "p@ss%2Fw0rd"})
    return variable


@pytest.fixture
def route(leftover, found):
    return f"/api/v1/findings/{found()[0]['id']}/acknowledgement/"


def test_nothing_runs_while_nothing_changes(leftover, django_assert_num_queries):
    assert "stale-history" in evaluate()
    with django_assert_num_queries(3):
        assert evaluate() == []


def test_moving_a_watermark_runs_no_rule(define, dev, put):
    mark = define("MARK", type="numeric", watermark=True, max_age="1 day")
    put(mark, dev, "1")
    evaluate()
    put(mark, dev, "2")
    assert evaluate() == []


def test_a_value_that_is_marked_secret_later_was_never_stored_in_a_finding(leftover, define, found, consumer):
    consumer("LOAD", UseRecord("REGION", reads=True, frozen={"default": "p@ss%2Fw0rd"}))
    assert "p@ss%2Fw0rd" in found("stale-history")[0]["message"]
    assert "p@ss" not in serializers.serialize("json", Finding.objects.all())

    define("REGION", secret=True)
    assert "p@ss" not in str(found(state="all"))


def test_an_acknowledgement_holds_until_its_expiry(route, api, operator, found, monkeypatch):
    reply = api(operator).put(route, {"reason": "cleaned on Friday", "until": "3 days"})

    assert reply.json()["acknowledgement"]["actor"] == "operator"
    assert found() == []
    assert len(found(state="acknowledged")) == 1
    assert Event.objects.get(action="finding.acknowledge").reason == "cleaned on Friday"
    later = timezone.now() + timedelta(days=4)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert [each["state"] for each in found()] == ["open"]


def test_an_acknowledgement_can_be_withdrawn(route, api, operator):
    client = api(operator)
    assert client.delete(f"{route}?reason=x").status_code == 409
    client.put(route, {"reason": "later"})
    assert client.delete(f"{route}?reason=now").json()["state"] == "open"


def test_an_acknowledgement_ends_when_the_finding_gets_worse(route, api, admin, found):
    api(admin).put(route, {"reason": "later"})
    projects.save_context(admin, "DEV")
    assert [each["severity"] for each in found()] == ["high"]


def test_an_acknowledgement_ends_when_the_finding_returns(route, api, admin, leftover, prod, found):
    api(admin).put(route, {"reason": "later"})
    archives.archive(admin, leftover, prod, reason="cleaned")
    assert api(admin).put(route, {"reason": "again"}).status_code == 409
    archives.undo(admin, leftover, prod, reason="too soon")
    assert [each["state"] for each in found()] == ["open"]


@pytest.mark.parametrize(
    "body",
    [
        {"reason": " "},
        {"reason": "x", "until": "2020-01-01"},
        {"reason": "x", "until": "400 days"},
        {"reason": "x", "until": "soon"},
    ],
)
def test_an_acknowledgement_needs_a_reason_and_a_near_expiry(route, api, operator, body):
    assert api(operator).put(route, body).status_code == 400


def test_only_those_who_may_write_the_context_acknowledge(route, api, viewer, editor, outsider):
    statuses = [api(actor).put(route, {"reason": "x"}).status_code for actor in (viewer, editor, outsider)]
    assert statuses == [403, 403, 404]


def test_findings_show_only_to_those_who_may_read_them(leftover, api, viewer, outsider, dev):
    def count(client):
        return len(client.get("/api/v1/findings/").json()["results"])

    assert (count(api(viewer)), count(api(outsider)), count(api(viewer, context=dev))) == (1, 0, 0)


def test_the_list_is_paged(api, admin, define):
    for name in "abc":
        define(name), define(name.upper())
    client = api(admin)
    first = client.get("/api/v1/findings/?limit=4").json()
    second = client.get(first["next"]).json()
    assert len({each["id"] for each in first["results"] + second["results"]}) == 6
    assert second["next"] is None
