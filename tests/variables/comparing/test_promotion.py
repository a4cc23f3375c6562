import pytest

from tests.variables.days import day
from variables import approvals, projects
from variables.comparing import promotion
from variables.comparing.sides import Side
from variables.errors import Conflict
from variables.models import Entry, Role

DRIFT = "/api/v1/projects/SALES/drift/DEV/PROD/"
PROMOTION = f"{DRIFT}promotion/"


@pytest.fixture
def size(define, put, dev, prod):
    size = define("SIZE")
    put(size, dev, "50"), put(size, prod, "500")
    return size


def promote(client, between=lambda: None, reason="release", **body):
    fingerprint = client.get(PROMOTION, body).json()["fingerprint"]
    between()
    return client.post(PROMOTION, {"fingerprint": fingerprint, "reason": reason, **body})


def test_an_empty_string_is_promoted_and_a_watermark_left_out(api, operator, define, put, read, dev, prod):
    empty, mark = define("C"), define("MARK", type="numeric", watermark=True)
    put(empty, dev, ""), put(mark, dev, "10"), put(mark, prod, "900")
    client = api(operator)

    statuses = {each["variable"]: each["status"] for each in client.get(DRIFT).json()["results"]}
    assert statuses == {"SALES.C": "missing", "SALES.MARK": "expected"}
    plan = promote(client).json()
    assert plan["changes"] == [{"variable": "SALES.C", "status": "missing", "before": None, "after": ""}]
    assert [each["variable"] for each in plan["left_out"]] == ["SALES.MARK"]
    assert (read(empty, prod).value, read(mark, prod).value) == ("", "900")
    assert list(Entry.objects.filter(act="promote").values_list("actor", "reason")) == [("operator", "release")]


@pytest.mark.parametrize("moved", ["dev", "prod"])
def test_nothing_is_promoted_if_a_side_moved_after_the_preview(request, api, operator, size, define, put, dev, moved):
    put(define("OTHER"), dev, "x")
    reply = promote(api(operator), lambda: put(size, request.getfixturevalue(moved), "7"))
    assert (reply.status_code, reply.json()["code"]) == (409, "conflict")
    assert not Entry.objects.filter(act="promote").exists()


def test_a_protected_target_needs_an_operator_and_a_reason(api, editor, operator, size):
    assert promote(api(editor)).status_code == 403
    assert promote(api(operator), reason="").status_code == 400


def test_an_accepted_difference_is_promoted_only_by_name(api, operator, size, read, prod):
    client = api(operator)
    client.put(f"{DRIFT}variables/SIZE/acceptance/", {"reason": "small in DEV"})
    assert promote(client).status_code == 409
    assert promote(client, variables=["SIZE"]).status_code == 200
    assert read(size, prod).value == "50"
    assert client.get(PROMOTION, {"variables": "SIEZ"}).status_code == 404


def test_what_cannot_be_promoted_is_left_out_with_its_reason(editor, sales, define, put, dev, prod):
    put(define("KEY", secret=True, drift="must-match"), prod, "hunter2")
    put(define("ONLY_DEV"), dev, "x")
    mark = define("MARK", type="numeric", watermark=True, drift="must-match")
    put(mark, prod, "1"), put(mark, dev, "2")

    plan = promotion.plan(editor, sales, Side(prod), dev)
    assert plan.steps == []
    assert [each.why for each in plan.left_out] == [
        "Copying a secret needs the right to write it in PROD.",
        "It would move a watermark back. Rewind it instead.",
        "It has no value in PROD.",
    ]


@pytest.mark.parametrize("persistence", ["historize", "last-value"])
def test_a_context_can_be_given_its_own_earlier_values(admin, sales, define, imported, read, prod, persistence):
    size = define("SIZE", persistence=persistence)
    imported(size, prod, {day(1): "500", day(3): "5"})
    monday = Side(prod, day(2))
    imported(define("NEWER", persistence=persistence), prod, {day(3): "x"})
    plan = promotion.plan(admin, sales, monday, prod)
    assert [(step.status, step.source.value) for step in plan.steps] == [("differs", "500")]
    assert plan.left_out == [("SALES.NEWER", "missing", "It had no value in PROD then.")]
    promotion.promote(admin, sales, monday, prod, fingerprint=plan.fingerprint, reason="roll back")
    assert read(size, prod).value == "500"


class TestWithApproval:
    @pytest.fixture
    def request_id(self, api, admin, operator, size, read, prod):
        projects.save_context(admin, "PROD", {"approval": True})
        reply = promote(api(operator))
        assert (reply.status_code, read(size, prod).value) == (202, "500")
        return reply.json()["details"]["approval"]

    def test_the_second_operator_gets_the_values_that_were_shown(self, request_id, member, size, put, read, dev, prod):
        put(size, dev, "changed since")
        approved = approvals.approve(member("second", Role.OPERATOR), request_id)
        assert approved.changes == [{"object": "SALES.SIZE", "before": "500", "after": "50"}]
        assert (read(size, prod).value, read(size, prod).actor) == ("50", "operator")

    def test_it_lapses_if_the_target_moves(self, request_id, api, admin, operator, size, read, prod):
        other = api(admin).put("/api/v1/projects/SALES/contexts/PROD/values/SIZE/", {"value": "7", "reason": "urgent"})
        approvals.approve(operator, other.json()["details"]["approval"])
        with pytest.raises(Conflict):
            approvals.approve(admin, request_id)
        assert read(size, prod).value == "7"
