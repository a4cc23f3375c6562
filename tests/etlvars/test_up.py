"""One home, taken through its life by the real commands."""

import contextlib
import json
import socket
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from etlvars.servers.child import wait_until
from etlvars.servers.folder import new_data_key
from tests.harness.homes import Installation, free_port

PROJECT = """
project: SALES
contexts: {DEV: {}}
sources:
  dw: {DEV: "sqlite:///%s"}
variables:
  BATCH: {type: numeric, description: Партия}
  API_KEY: {secret: true}
  ANSWER: {type: numeric, refresh: {source: dw, sql: SELECT 42}}
jobs:
  NAP:
    steps:
      - sleep: 60 seconds
"""
VALUES = "projects/SALES/contexts/DEV/values"


def succeeds(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(result):
    assert result.returncode == 1, result
    [line] = result.stderr.splitlines()
    return line


def all_gone(processes):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return wait_until(lambda: not any(map(alive, processes)), 20)


def answers(installation):
    """What must survive: values, history, the audit trail and the secret."""
    return {
        "values": installation.api(f"{VALUES}/")["results"],
        "history": succeeds(installation.run("history", "SALES.BATCH", "-c", "DEV", "--json")),
        "secret": installation.api(f"{VALUES}/API_KEY/reveal/", "POST", {})["value"],
    }


def meant_for_other_programs(folder):
    """What a shell may hold that also serves psql, or another project in Django and Celery."""
    return {
        "PGPORT": str(free_port()),
        "PGOPTIONS": "-c search_path=warehouse",
        "PGDATESTYLE": "German",
        "PGCLIENTENCODING": "LATIN1",
        "PGCHANNELBINDING": "require",
        "PGTARGETSESSIONATTRS": "standby",
        "DJANGO_SETTINGS_MODULE": "shop.settings",
        "CELERY_BROKER_URL": f"redis+socket://{folder}/absent.sock",
        "CELERY_RESULT_BACKEND": "django-db",
    }


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    sqlite3.connect(folder / "dw.db").close()
    (folder / "sales.yaml").write_text(PROJECT % (folder / "dw.db"))
    with Installation(folder / "home", **meant_for_other_programs(folder)) as installation:
        installation.up("--workers", "1")
        succeeds(installation.run("apply", "sales.yaml"))
        for name, value in (("BATCH", "1"), ("BATCH", "2"), ("API_KEY", "open sesame")):
            installation.api(f"{VALUES}/{name}/", "PUT", {"value": value})
        yield installation


@pytest.fixture
def home(installed):
    return installed if installed.process.poll() is None else installed.up("--workers", "1")


def test_it_says_where_and_how_to_sign_in(home):
    password = (home.home / "keys" / "admin-password").read_text().strip()
    assert home.url in home.log.read_text()
    assert f"Sign in as admin with the password in {home.home}/keys/admin-password" in home.log.read_text()
    assert password not in home.log.read_text()
    assert stat.S_IMODE((home.home / "client.json").stat().st_mode) == 0o600
    assert home.healthy()


def test_only_the_web_server_listens_and_only_on_loopback(home):
    sockets = [each for process in home.processes() for each in process.net_connections("inet")]
    assert {tuple(each.laddr) for each in sockets if each.status == "LISTEN"} == {("127.0.0.1", home.port)}


def test_a_second_up_is_refused(home):
    assert f"already running in {home.home}" in refusal(home.run("up", "--port", home.port))
    assert home.api(f"{VALUES}/BATCH/")["value"] == "2"


@pytest.mark.parametrize("command", ["up", "web"])
def test_a_busy_port_is_refused(tmp_path, command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"port {port}: Address already in use" in refusal(
            Installation(tmp_path / "home").run(command, "--port", port)
        )


@pytest.mark.parametrize(("name", "url"), [("DATABASE_URL", "sqlite:///etlvars.db"), ("REDIS_URL", "localhost")])
def test_a_url_for_another_kind_of_server_is_refused(tmp_path, name, url):
    assert f"{name} must start with" in refusal(Installation(tmp_path / "home").run("up", **{name: url}))


@pytest.mark.parametrize("variable", [{"PGHOSTADDR": "127.0.0.1"}, {"PGSERVICE": "other"}])
def test_an_address_that_would_replace_every_host_is_refused(tmp_path, variable):
    (services := tmp_path / "services").write_text("[other]\nhostaddr=127.0.0.1\n")
    url = f"postgresql://localhost:{free_port()}/etlvars"
    result = Installation(tmp_path / "home").run("migrate", DATABASE_URL=url, PGSERVICEFILE=services, **variable)
    assert "every PostgreSQL connection to 127.0.0.1" in refusal(result)


def test_manage_py_finds_the_running_home(home):
    manage = Path(__file__).parents[2] / "manage.py"
    command = [sys.executable, manage, "shell", "-v0", "-c", "print(Variable.objects.count())"]
    assert subprocess.check_output(command, env=home.environment, text=True) == "3\n"


def test_a_refresh_on_a_new_queue_passes_a_job_that_fills_the_workers(home):
    home.api("contexts/DEV/", "PUT", {"queue": "development"})
    nap = home.api("runs/", "POST", {"job": "SALES.NAP", "context": "DEV"})
    assert wait_until(lambda: home.api(f"runs/{nap['id']}/")["state"] == "running", 30)
    succeeds(home.run("refresh", "SALES.ANSWER", "-c", "DEV"))
    assert home.api(f"runs/{nap['id']}/")["state"] == "running"
    home.api(f"runs/{nap['id']}/cancel/", "POST", {})


def test_children_that_die_are_started_again(home):
    killed = {part: home.leader(part) for part in ("web", "worker", "scheduler", "redis", "postgres")}
    orphans = home.processes()
    for process in killed.values():
        process.kill()
    assert all_gone(orphans)
    assert wait_until(home.healthy, 60)
    succeeds(home.run("refresh", "SALES.ANSWER", "-c", "DEV"))


def test_it_comes_back_with_its_data_after_kill_9(home):
    before, orphans = answers(home), home.processes()
    home.leader("postgres").kill()
    home.process.kill()
    home.process.wait()
    assert answers(home.up("--workers", "1")) == before
    assert all_gone(orphans)


def test_a_restored_home_answers_as_the_first_did(home, tmp_path):
    before, backup = answers(home), tmp_path / "etlvars.tar"
    succeeds(home.run("backup", backup))
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "exists already" in refusal(home.run("backup", backup))
    assert "not empty" in refusal(home.run("restore-backup", backup))
    with Installation(tmp_path / "copy") as copy:
        assert "lacks the backup's keys" in refusal(copy.run("restore-backup", backup, ETLVARS_KEYS=new_data_key()))
        succeeds(copy.run("restore-backup", backup))
        assert answers(copy.up("--workers", "1")) == before
        succeeds(copy.run("refresh", "SALES.ANSWER", "-c", "DEV"))
    (tmp_path / "cut.tar").write_bytes(backup.read_bytes()[:20_000])
    assert "not a whole etlvars backup" in refusal(copy.run("restore-backup", tmp_path / "cut.tar"))


def test_a_backup_whose_keys_were_changed_is_not_called_restored(home, tmp_path):
    succeeds(home.run("backup", backup := tmp_path / "etlvars.tar"))
    assert [each.name for each in tmp_path.iterdir()] == [backup.name]
    keys, altered = (home.home / "keys" / "data-keys").read_bytes().strip(), tmp_path / "altered.tar"
    copy = Installation(tmp_path / "copy")
    for other in (b"REDACTED", new_data_key().encode()):
        altered.write_bytes(backup.read_bytes().replace(keys + b'"', (other + b'"').ljust(len(keys) + 1)))
        assert "no longer holds the backup's keys" in refusal(copy.run("restore-backup", altered))
    succeeds(copy.run("restore-backup", backup))


INTERRUPTED = """
import signal, sys
from etlvars_site.serving import backups
backups._hold_work = lambda _: signal.default_int_handler(2, None)
backups.restore(sys.argv[1], carry_on=False)
"""


def test_a_restored_home_starts_nothing_by_itself(home, tmp_path):
    home.api("schedules/", "POST", {"variable": "SALES.ANSWER", "context": "DEV", "cron": "0 0 1 1 *"})
    nap = home.api("runs/", "POST", {"job": "SALES.NAP", "context": "DEV"})
    succeeds(home.run("backup", backup := tmp_path / "etlvars.tar"))
    home.api(f"runs/{nap['id']}/cancel/", "POST", {})
    assert "Paused" not in succeeds(Installation(tmp_path / "moved").run("restore-backup", backup, "--carry-on"))
    with Installation(tmp_path / "copy") as copy:
        cut = subprocess.run([sys.executable, "-c", INTERRUPTED, backup], env=copy.environment, capture_output=True)
        assert b"KeyboardInterrupt" in cut.stderr
        assert "was interrupted" in refusal(copy.run("up", "--port", copy.port))
        assert "Paused 1 schedule and told 1 run to stop." in succeeds(copy.run("restore-backup", backup))
        assert [each["paused"] for each in copy.up("--workers", "1").api("schedules/")["results"]] == [True]
        assert wait_until(lambda: copy.api(f"runs/{nap['id']}/")["state"] == "cancelled", 60)
        assert "--confirm" in refusal(copy.run("resume", nap["id"], "--detach"))
        succeeds(copy.run("resume", nap["id"], "--detach", "--confirm"))
        succeeds(copy.run("cancel", nap["id"]))


def test_after_rotation_the_secrets_are_there_and_the_old_key_is_refused(home):
    before, old_key = answers(home), (home.home / "keys" / "data-keys").read_text().strip()
    assert "Stop etlvars first" in refusal(home.run("rotate-key"))
    home.stop()
    succeeds(home.run("rotate-key"))
    assert "No key in ETLVARS_KEYS opens" in refusal(home.run("up", "--port", home.port, ETLVARS_KEYS=old_key))
    assert answers(home.up("--workers", "1")) == before
    assert "No key in ETLVARS_KEYS opens" in refusal(home.run("worker", ETLVARS_KEYS=old_key))
    succeeds(home.run("refresh", "SALES.ANSWER", "-c", "DEV"))


def test_sigterm_stops_everything(home):
    processes = home.processes()
    assert json.loads((home.home / "client.json").read_text())["url"] == home.url
    assert home.stop() == 0
    assert all_gone(processes)
    assert "Cannot use the database" in refusal(home.run("scheduler"))
