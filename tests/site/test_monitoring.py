import json
import logging
import os
import subprocess
import sys
import time
from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from etlvars_site.logs import JsonFormatter
from runs.models import Pulse, Run
from runs.scheduling import pulses
from tests.harness.homes import fetch
from variables import projects
from variables.models import Finding, Severity


def figures(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return {(each.name.removeprefix("etlvars_"), *sorted(each.labels.values())): each.value for each in samples}


def test_metrics_need_a_token_and_show_only_its_projects(client, api, viewer, outsider, sales, prod, define, put):
    now, run = timezone.now(), {"kind": "job", "project": sales, "context": prod}
    put(define("MAX_ID", type="numeric", watermark=True), prod, "7")
    Run.objects.create(state="queued", due_at=now - timedelta(hours=1), **run)
    for days in (0, 0, 2):
        Run.objects.create(state="failed", finished_at=now - timedelta(days=days), **run)
    Finding.objects.create(rule="no-value", project=sales, severity=Severity.HIGH, opened_at=now)

    seen = figures(api(viewer, read_only=True))
    assert seen.pop(("queue_age_seconds", "PROD")) >= 3600
    assert seen.pop(("watermark_age_seconds", "MAX_ID", "PROD", "SALES")) >= 0
    assert seen == {
        ("runs", "PROD", "SALES", "queued"): 1,
        ("failed_runs", "PROD", "SALES"): 2,
        ("open_findings", "SALES", "high", "no-value"): 1,
    }
    assert figures(api(outsider)) == {("queue_age_seconds", "PROD"): 0}
    assert client.get("/metrics").status_code == 401


def test_health_needs_a_recent_worker_and_scheduler(db, client, settings):
    def health():
        reply = client.get("/healthz", headers={"Host": "probe"})
        return reply.status_code, [part for part, alive in reply.json().items() if not alive]

    settings.SECURE_SSL_REDIRECT = True
    assert health() == (503, ["worker", "scheduler"])
    pulses.beat("scheduler")
    pulses.beat("worker", ["runs"])
    assert not pulses.alive()["worker"]
    pulses.beat("worker", ["runs", "runs.refresh"])
    assert health() == (200, [])
    Pulse.objects.filter(kind="worker").update(seen_at=timezone.now() - timedelta(minutes=5))
    assert health() == (503, ["worker"])


@pytest.mark.parametrize(
    ("served", "missing"), [(["runs"], ["queues"]), (["prod"], ["worker"]), (["runs", "prod"], [])]
)
def test_health_needs_a_worker_for_each_queue(client, admin, prod, served, missing):
    projects.save_context(admin, "PROD", {"queue": "prod"})
    pulses.beat("scheduler")
    pulses.beat("worker", [*served, *(f"{queue}.refresh" for queue in served)])
    reply = client.get("/healthz")
    assert [part for part, alive in reply.json().items() if not alive] == missing
    assert reply.status_code == (503 if missing else 200)
    assert "prod" not in reply.text


def test_health_follows_the_servers(stack):
    def health():
        status, text = fetch(f"{stack.url}/healthz")
        return status, json.loads(text)

    stack.wait(lambda: health()[0] == 200)
    for server, name in ((stack.redis, "broker"), (stack.postgres, "database")):
        server.kill()
        status, parts = health()
        assert (status, parts[name]) == (503, False)
        server.start()
        stack.wait(lambda: health()[0] == 200)


def test_health_does_not_wait_for_a_frozen_database(stack):
    stack.wait(lambda: fetch(f"{stack.url}/healthz")[0] == 200)
    stack.postgres.pause()
    for _ in range(2):  # with an open connection, and then without
        began = time.monotonic()
        status, text = fetch(f"{stack.url}/healthz")
        assert (status, json.loads(text)["database"]) == (503, False)
        assert time.monotonic() - began < 9
    stack.postgres.resume()
    stack.wait(lambda: fetch(f"{stack.url}/healthz")[0] == 200)


def test_a_log_record_is_one_line_of_json():
    try:
        raise ValueError("two\nlines")
    except ValueError:
        record = logging.LogRecord("runs", logging.ERROR, "", 0, "Run %s\nfailed", (7,), sys.exc_info())
    record.request = "not for the log"
    [line] = JsonFormatter().format(record).splitlines()
    logged = json.loads(line)
    assert (logged["level"], logged["message"]) == ("ERROR", "Run 7\nfailed")
    assert logged["exception"].endswith("ValueError: two\nlines")
    assert "not for the log" not in line


def test_djangos_deployment_checks_pass_behind_tls():
    command = [sys.executable, "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    environment = os.environ | {"ETLVARS_PUBLIC_URL": "https://etlvars.example.org"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
