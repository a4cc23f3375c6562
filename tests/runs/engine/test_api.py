import threading

import pytest

from runs import waiting
from runs.models import Run
from tests.runs.workbench import RECOVER
from variables.models import Event

RUNS = "/api/v1/runs/"
JOB = "/api/v1/projects/SALES/jobs/JOB/"


@pytest.fixture
def hello(bench, define):
    define("NAME", default="world")
    return bench.job('parameters: [NAME]\nsteps: [log: "hello ${NAME}"]')


def launch(client, key=None, **body):
    return client.post(RUNS, {"job": "SALES.JOB", "context": "DEV"} | body, headers={"Idempotency-Key": key or ""})


def test_a_launch_is_audited_and_read_back(bench, hello, api, editor, viewer):
    reply = launch(api(editor), parameters={"NAME": "007"}, reason="trying")
    assert (reply.status_code, reply.json()["state"]) == (201, "queued")
    path = f"{RUNS}{bench.finish(Run.objects.get()).pk}/"
    run = api(viewer).get(f"{path}?wait=5").json()
    assert (run["state"], run["error"], run["parameters"]) == ("succeeded", None, {"NAME": "007"})
    assert api(viewer).get(f"{path}steps/").json()["results"][0]["text"] == "hello 007"
    used = api(viewer).get(f"{path}values/").json()["results"][0]
    assert (used["value"], used["origin"], used["today"], used["changed"]) == ("007", "parameter", "world", True)
    event = Event.objects.get(action="run.launch")
    assert (event.actor, event.context, event.reason, event.after["run"]) == ("editor", "DEV", "trying", run["id"])


def test_an_idempotency_key_gives_one_run(hello, api, editor, operator):
    first, second = (launch(api(editor), "nightly").json()["id"] for _ in range(2))
    assert first == second
    assert launch(api(editor), "nightly", parameters={"NAME": "other"}).status_code == 409
    assert launch(api(operator), "nightly").json()["id"] != first


@pytest.mark.parametrize(
    ("body", "status", "error"),
    [
        ({"context": "DEVV"}, 404, "Did you mean DEV?"),
        ({"job": "SALES.JOBB"}, 404, "Did you mean JOB?"),
        ({"job": "JOB"}, 400, "with its project"),
        ({"parameters": {"NAM": "x"}}, 400, "Did you mean NAME?"),
        ({"parameters": {"NAME": "x" * 300}}, 400, "the limit is 255"),
        ({"variable": "SALES.NAME"}, 400, "or a `variable`"),
    ],
)
def test_a_wrong_launch_is_refused_and_says_why(hello, api, editor, body, status, error):
    reply = launch(api(editor), **body)
    assert (reply.status_code, Run.objects.count()) == (status, 0)
    assert error in reply.json()["error"]


def test_who_may_read_and_act(bench, hello, api, viewer, editor, operator, outsider, prod):
    assert api(operator).post(f"{JOB}release/", {"context": "PROD", "reason": "go"}).json()["scenario"] == 1
    assert [launch(api(each), context="PROD", reason="x").status_code for each in (viewer, editor)] == [403, 403]
    assert "give a reason" in launch(api(operator), context="PROD").json()["error"]
    path = f"{RUNS}{launch(api(operator), context='PROD', reason='x').json()['id']}/"
    for action, body in [("cancel", {}), ("resume", {}), ("rerun", {}), ("decide", {"decision": "done"})]:
        assert api(editor).post(f"{path}{action}/", body | {"reason": "x"}).status_code == 403
    for client in (api(outsider), api(operator, context=bench.context)):
        assert {client.get(path + part).status_code for part in ("", "steps/", "iterations/", "values/")} == {403}
        assert client.get(RUNS).json()["results"] == []
    assert api(operator).post(f"{path}cancel/", {"reason": "x"}).json()["state"] == "cancelled"


def test_a_period_of_runs_is_read_as_one_of_the_audit_trail_is(hello, api, editor, prod):
    id = launch(api(editor)).json()["id"]
    Run.objects.update(context=prod, created_at="2024-01-31T23:30:00Z")  # 1 February in Berlin
    day = {"context": "PROD", "since": "2024-02-01", "until": "2024-02-01"}
    assert [run["id"] for run in api(editor).get(RUNS, day).json()["results"]] == [id]


def test_an_outside_run_takes_a_key_as_a_launch_does(api, editor, dev):
    def start(key, name="nightly"):
        body = {"project": "SALES", "context": "DEV", "name": name}
        return api(editor).post("/api/v1/outside-runs/", body, headers={"Idempotency-Key": key})

    assert start("a").json()["id"] == start("a").json()["id"] != start("b").json()["id"]
    assert (start("a", "other").status_code, start("a" * 201).status_code) == (409, 400)


def test_lists_are_filtered_and_paged_in_a_fixed_number_of_queries(
    bench, load_day, api, viewer, django_assert_max_num_queries
):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-17')")
    failed = bench.run(RECOVER)
    later = [bench.run(load_day, LOAD_DATE="2024-01-01").pk for _ in range(3)]
    client = api(viewer)
    with django_assert_max_num_queries(3):
        page = client.get(RUNS, {"limit": 3}).json()
    assert [run["id"] for run in page["results"]] == later[::-1]
    assert [run["id"] for run in client.get(page["next"]).json()["results"]] == [failed.pk]
    [run] = client.get(RUNS, {"state": "failed", "job": "SALES.JOB", "context": "DEV"}).json()["results"]
    assert run["iterations"] == {"total": 28, "succeeded": 11, "failed": 1, "waiting": 16}
    page = client.get(f"{RUNS}{failed.pk}/iterations/", {"limit": 11}).json()
    [last] = client.get(page["next"]).json()["results"]
    assert (last["values"], last["state"]) == ({"DAY": "2023-01-17"}, "failed")
    steps = client.get(f"{RUNS}{failed.pk}/steps/", {"iteration": last["number"]}).json()["results"]
    assert [step["kind"] for step in steps] == ["call", "sql"]


def test_a_wait_answers_at_once_when_too_many_are_waiting(bench, hello, api, viewer, monkeypatch):
    path = f"{RUNS}{bench.launch(hello).pk}/"
    assert "Retry-After" not in api(viewer).get(path, {"wait": 0.01}).headers
    monkeypatch.setattr(waiting, "_seats", lambda: threading.Semaphore(0))
    reply = api(viewer).get(path, {"wait": 30})
    assert (reply.json()["state"], reply.headers["Retry-After"]) == ("queued", "1")


def test_a_backfill_is_previewed_launched_and_seen_in_the_calendar(bench, load_day, api, editor):
    client = api(editor)
    body = {"job": "SALES.LOAD_DAY", "context": "DEV", "from": "2023-01-06", "to": "2023-01-07"}
    assert client.post("/api/v1/backfills/preview/", body).json()["days"] == ["2023-01-06", "2023-01-07"]
    bench.finish(Run.objects.get(pk=client.post("/api/v1/backfills/", body).json()["id"]))
    query = {"context": "DEV", "from": "2023-01-07", "to": "2023-01-08"}
    days = client.get("/api/v1/projects/SALES/jobs/LOAD_DAY/calendar/", query).json()["results"]
    assert [day["state"] for day in days] == ["succeeded", "missing"]


def test_a_job_is_saved_frozen_compared_rerun_and_deleted(bench, hello, api, editor):
    client, run = api(editor), bench.run(hello)
    assert client.put(JOB, {"text": 'steps:\n  - log: "${NOPE}"'}).json()["details"]["line"] == 2
    assert client.put(JOB, {"text": "steps: [log: bye]", "if_revision": 1}).json()["revision"] == 2
    assert client.post(f"{JOB}scenarios/").json()["number"] == 2
    assert [each["number"] for each in client.get(f"{JOB}scenarios/").json()["results"]] == [2, 1]
    changes = client.get(f"{JOB}scenarios/2/").json()["diff"]
    assert "log: bye" in changes
    assert client.post(f"{RUNS}{run.pk}/rerun/preview/", {}).json()["diff"] == changes
    again = client.post(f"{RUNS}{run.pk}/rerun/", {"values": "current"}).json()
    assert (again["rerun_of"], again["scenario"]) == (run.pk, 2)
    bench.finish(run)
    assert client.delete(JOB).status_code == 204
    assert client.get("/api/v1/projects/SALES/jobs/").json()["results"] == []


def test_a_refresh_is_released_scheduled_and_launched(mark, api, operator, outsider, prod):
    client, where = api(operator), {"context": "PROD", "reason": "go"}
    assert client.post("/api/v1/releases/", where | {"name": "SALES.MAX_ID"}).json()["kind"] == "query"
    assert client.post(RUNS, where | {"variable": "SALES.MAX_ID"}).json()["kind"] == "refresh"
    schedule = client.post("/api/v1/schedules/", where | {"variable": "SALES.MAX_ID", "cron": "0 3 * * *"}).json()
    assert client.get("/api/v1/schedules/?project=SALES").json()["results"] == [schedule]
    assert api(outsider).get("/api/v1/schedules/").json()["results"] == []
    path = f"/api/v1/schedules/{schedule['id']}/"
    assert client.patch(path, {"paused": True, "reason": "outage"}).json()["next_at"] is None
    assert client.delete(f"{path}?reason=done").status_code == 204


def test_a_launch_can_be_previewed(hello, api, editor):
    body = {"job": "SALES.JOB", "context": "DEV", "parameters": {"NAME": "007"}}
    shown = api(editor).post(f"{RUNS}preview/", body).json()["values"]
    assert shown == [{"name": "SALES.NAME", "value": "007", "origin": "parameter", "lacking": False}]
    assert not Run.objects.exists()


def test_neither_a_preview_nor_a_refusal_shows_a_secret(bench, define, api, editor):
    define("PIN", type="numeric", secret=True, default="87654")
    bench.job('parameters: [PIN]\nsteps: [log: "${PIN}"]')
    client = api(editor)
    [shown] = client.post(f"{RUNS}preview/", {"job": "SALES.JOB", "context": "DEV"}).json()["values"]
    assert shown["value"] == "••••••"
    refused = launch(client, parameters={"PIN": "87654x"})
    assert (refused.status_code, "87654" in refused.text) == (400, False)
