from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from rest_framework.test import APIClient

from variables import lookup, projects
from variables.models import Event, Role, Token

X = "/api/v1/projects/SALES/contexts/DEV/values/X/"
PROD_X = X.replace("DEV", "PROD")


def test_a_value_is_written_and_read_with_its_origin(api, editor, define, dev):
    define("X")
    client = api(editor)
    assert client.get(X).json() == {"error": "Variable has no value: SALES.X", "code": "no-value", "details": {}}
    written = client.put(X, {"value": " spaced ", "if_version": 0}).json()
    assert client.get(X).json() == written
    assert [written[key] for key in ("value", "origin", "version", "actor")] == [" spaced ", "stored", 1, "editor"]
    stale = client.put(X, {"value": "mine", "if_version": 0})
    assert (stale.status_code, stale.json()["details"]["value"]) == (409, " spaced ")


@pytest.mark.parametrize("number", ["9007199254740993", "0.1000000000000000000000001"])
def test_a_json_number_does_not_pass_through_a_float(api, admin, define, dev, number):
    define("X", type="numeric")
    assert api(admin).put(X, f'{{"value": {number}}}', content_type="application/json").json()["value"] == number


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"value": "a", "if_verison": 1}', "Did you mean if_version"),
        ('{"value": null}', "value: This field may not be null"),
        ('{"value": {}}', "value: Not a valid string"),
        ('{"value": "\\u0000"}', "Null characters"),
        ('{"\\ud800": 1}', "no field"),
        ("[]", "must be a JSON object"),
        ("{", "not JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_bad_body_gets_its_cause(api, admin, define, dev, body, cause):
    define("X")
    reply = api(admin).put(X, body, content_type="application/json")
    assert (reply.status_code, cause in reply.json()["error"]) == (400, True), reply.content


def test_a_wrong_method_is_told_the_right_ones(api, admin):
    reply = api(admin).post(X)
    assert (reply.status_code, reply.json()["code"]) == (405, "method-not-allowed")
    assert reply.json()["error"] == "This route takes GET or PUT, not POST."


def test_a_parameter_that_the_route_lacks_is_refused(api, admin, define, dev):
    define("X", default="today")
    client = api(admin)
    assert client.get(f"{X}?as_of=2020-01-01").json()["error"].startswith("There is no parameter 'as_of'")
    assert client.put(f"{X}?if_version=7", {"value": "unguarded"}).status_code == 400
    assert client.get(X).json()["value"] == "today"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("projects/SALES/variables/", {"name": "X", "type": "y" * 100_000}),
        ("users/", {"username": "u", "roles": {"y" * 100_000: "y" * 100_000}}),
    ],
)
def test_a_huge_bad_value_is_not_sent_back(api, admin, define, path, body):
    define("Y")
    reply = api(admin).post(f"/api/v1/{path}", body, format="json")
    assert (reply.status_code, len(reply.content) < 1000) == (400, True)
    assert reply.json()["error"].endswith("is not a valid choice.")


def test_a_time_without_an_offset_is_in_the_contexts_zone(api, admin, define, prod, put):
    at = put(define("X", default="before"), prod, "after").at
    client = api(admin)
    local = at.astimezone(prod.zone).replace(tzinfo=None)
    assert client.get(PROD_X, {"at": local.isoformat()}).json()["value"] == "after"
    assert client.get(PROD_X, {"at": (local - timedelta(seconds=1)).isoformat()}).json()["value"] == "before"


def test_lists_are_paged(api, admin, define, dev, put):
    for name in ("X", "Y", "Я"):
        define(name)
    for value in "abc":
        put(define("X"), dev, value)
    client = api(admin)
    for path, key, expected in (
        (X.removesuffix("X/"), "variable", ["SALES.X", "SALES.Y", "SALES.Я"]),
        (f"{X}history/", "value", ["c", "b", "a"]),
        ("/api/v1/projects/SALES/variables/", "name", ["X", "Y", "Я"]),
    ):
        first = client.get(path, {"limit": 2}).json()
        second = client.get(first["next"]).json()
        assert ([each[key] for each in first["results"] + second["results"]], second["next"]) == (expected, None)


def test_a_definition_is_previewed_changed_and_deleted(api, operator, dev):
    client, path = api(operator), "/api/v1/projects/SALES/variables/"
    assert client.post(path, {"name": "X", "type": "numeric", "default": 5}).status_code == 201
    assert client.post(path, {"name": "X"}).status_code == 409
    assert client.post(f"{path}X/preview/", {"default": "6"}).json()["contexts"][0]["after"] == "6"
    assert client.patch(f"{path}X/", {"default": "6", "if_revision": 1}).json()["revision"] == 2
    assert [each["default"] for each in client.get(f"{path}X/revisions/").json()["results"]] == ["6", "5"]
    assert "if_revision" in client.delete(f"{path}X/?if_revison=1").text
    assert client.delete(f"{path}X/").status_code == 204
    assert client.get(X).status_code == 404


def test_a_token_is_hashed_and_stops_at_once(api, admin, editor):
    issued = api(editor).post("/api/v1/tokens/", {"name": "nightly"}).json()
    client = APIClient(headers={"Authorization": f"Bearer {issued['token']}"})
    assert issued["token"] not in str([*Token.objects.values(), *Event.objects.values()])
    assert client.get("/api/v1/projects/").status_code == 200
    Token.objects.filter(pk=issued["id"]).update(expires_at=timezone.now())
    assert client.get("/api/v1/projects/").status_code == 401
    client = api(editor)
    api(admin).patch("/api/v1/users/editor/", {"active": False})
    assert client.get("/api/v1/projects/").status_code == 401


def test_a_narrowed_token_stays_within_its_bounds(api, admin, sales, outsider, define, dev, prod):
    define("X", default="d")
    reading, in_dev = api(admin, read_only=True), api(admin, context=dev)
    elsewhere = api(admin, project=projects.save_project(admin, "HR")[0])
    assert [each.get(X).status_code for each in (reading, in_dev, elsewhere)] == [200, 200, 403]
    assert [each.put(X, {"value": "v"}).status_code for each in (reading, in_dev, elsewhere)] == [403, 200, 403]
    assert in_dev.get(PROD_X).status_code == 403
    assert in_dev.get(PROD_X).json()["error"] == "This token is for another context."
    assert elsewhere.get(X).json()["error"] == "This token is for another project."
    assert reading.put(X, {"value": "v"}).json()["error"].endswith("This token is narrowed to reading.")
    assert in_dev.patch("/api/v1/projects/SALES/variables/X/", {"default": "e"}).status_code == 403
    for client in (reading, in_dev, elsewhere):
        assert client.post("/api/v1/tokens/", {"name": "wider"}).status_code == 403
        assert client.get("/api/v1/users/").status_code == 403


def test_a_refused_attempt_is_audited(api, editor, define, prod):
    define("X")
    assert api(editor).put(PROD_X, {"value": "v", "reason": "try"}).status_code == 403
    refusal = Event.objects.get(action="refused")
    assert (refusal.actor, refusal.project, refusal.context, refusal.object) == (
        "editor",
        "SALES",
        "PROD",
        f"PUT {PROD_X}",
    )


def test_users_are_managed_and_one_admin_always_remains(api, admin, sales):
    client = api(admin)
    assert "too short" in client.post("/api/v1/users/", {"username": "auditor", "password": "short"}).json()["error"]
    made = client.post("/api/v1/users/", {"username": "auditor", "roles": {"SALES": "viewer"}})
    assert made.json()["roles"] == {"SALES": "viewer"}
    assert client.patch("/api/v1/users/auditor/", {"roles": {"SALES": None}}).json()["roles"] == {}
    assert client.delete("/api/v1/users/auditor/").status_code == 204
    assert Event.objects.filter(object="auditor").count() == 4
    assert client.patch("/api/v1/users/admin/", {"admin": False}).status_code == 409
    assert User.objects.get().is_superuser


def test_only_an_unused_context_can_be_deleted(api, admin, define, dev, put):
    client = api(admin)
    assert (
        "Did you mean Europe/Berlin" in client.put("/api/v1/contexts/QA/", {"timezone": "Europe/Berln"}).json()["error"]
    )
    assert client.put("/api/v1/contexts/QA/", {}).status_code == 201
    put(define("X"), dev, "v")
    assert [client.delete(f"/api/v1/contexts/{name}/").status_code for name in ("QA", "DEV")] == [204, 409]


class TestApproval:
    @pytest.fixture
    def second(self, api, member):
        return api(member("release-manager", Role.OPERATOR))

    @pytest.fixture
    def request_path(self, api, admin, operator, define, prod, put):
        put(define("X"), prod, "old")
        projects.save_context(admin, "PROD", {"approval": True})
        replies = [api(operator).put(PROD_X, {"value": "new", "reason": "tuning"}) for _ in range(2)]
        [(status, id)] = {(each.status_code, each.json()["details"]["approval"]) for each in replies}
        assert status == 202
        return f"/api/v1/approvals/{id}/"

    def test_another_operator_approves(self, api, operator, editor, second, request_path):
        assert second.get(request_path).json()["changes"] == [{"object": "SALES.X", "before": "old", "after": "new"}]
        assert [api(each).post(f"{request_path}approve/").status_code for each in (operator, editor)] == [403, 403]
        assert second.get(PROD_X).json()["value"] == "old"
        assert [second.post(f"{request_path}approve/").status_code for _ in range(2)] == [200, 409]
        entry = second.get(f"{PROD_X}history/").json()["results"][0]
        assert (entry["value"], entry["actor"], entry["reason"]) == (
            "new",
            "operator",
            "tuning (approved by release-manager)",
        )

    @pytest.mark.parametrize(("secret", "shown"), [(False, "500"), (True, "••••••")])
    def test_a_request_shows_the_default_that_it_would_replace(self, api, admin, operator, define, prod, secret, shown):
        define("X", default="500", secret=secret)
        projects.save_context(admin, "PROD", {"approval": True})
        client = api(operator)
        id = client.put(PROD_X, {"value": "5", "reason": "tuning"}).json()["details"]["approval"]
        assert client.get(f"/api/v1/approvals/{id}/").json()["changes"][0]["before"] == shown

    def test_a_request_lapses_when_its_target_moves(self, api, operator, second, request_path):
        other = second.put(PROD_X, {"value": "other", "reason": "first"}).json()["details"]["approval"]
        api(operator).post(f"/api/v1/approvals/{other}/approve/")
        assert second.get(request_path).json()["state"] == "lapsed"
        assert second.post(f"{request_path}approve/").status_code == 409
        assert second.get(PROD_X).json()["value"] == "other"

    def test_a_request_lapses_with_its_requesters_rights(self, api, admin, second, request_path):
        api(admin).patch("/api/v1/users/operator/", {"roles": {"SALES": "viewer"}})
        assert "lapsed" in second.post(f"{request_path}approve/").json()["error"]

    def test_archiving_a_live_value_needs_approval_too(self, api, operator, second, request_path):
        id = api(operator).post(f"{PROD_X}archive/", {"reason": "clean"}).json()["details"]["approval"]
        assert second.get(PROD_X).status_code == 200
        second.post(f"/api/v1/approvals/{id}/approve/")
        assert second.get(PROD_X).json()["code"] == "no-value"


def test_a_write_reaches_global_only_by_its_full_name(api, admin, define, dev, put, read):
    client, query = api(admin), {"refresh_source": "dw", "refresh_sql": "SELECT 1"}
    shared = define("X", lookup.project(admin, "GLOBAL"), type="numeric", watermark=True, **query)
    put(shared, dev, "5")
    refresh = {"variable": "SALES.X", "context": "DEV"}
    replies = [
        client.put(X, {"value": "6"}),
        client.post(f"{X}restore/", {"version": 1}),
        client.post(f"{X}rewind/", {"value": "4", "reason": "again"}),
        client.post(f"{X}archive/", {}),
        client.post(f"{X}unarchive/", {}),
        client.post("/api/v1/runs/", refresh),
        client.post("/api/v1/schedules/", refresh | {"cron": "0 3 * * *"}),
    ]
    assert [each.json().get("error") for each in replies] == ["SALES has no variable 'X'. Did you mean GLOBAL.X?"] * 7
    assert client.get(X).json()["value"] == "5"
    client.put(X.replace("/X/", "/GLOBAL.X/"), {"value": "6"})
    assert read(shared, dev).value == "6"
