import io
import json
import os
import socket
import subprocess
import sys
import threading
from itertools import islice
from types import SimpleNamespace

import pytest

from etlvars.cli import approvals, bundles, following, main, running
from etlvars.cli.options import qualified
from etlvars.cli.output import harmless
from etlvars.errors import Error
from etlvars.transport import Api
from runs import jobs
from runs.models import Pulse, Run

DEV = ("-c", "DEV")


def test_values_are_set_read_restored_and_archived(etlvars, define, dev):
    define("X", type="numeric")
    assert etlvars("get", "SALES.X", *DEV, status=1).stderr == "etlvars: Variable has no value: SALES.X\n"
    etlvars("set", "SALES.X", "-5", *DEV)
    etlvars("set", "X", "--stdin", "-p", "SALES", *DEV, input="9007199254740993\n")
    assert etlvars("get", "SALES.X", *DEV).stdout == "9007199254740993\n"
    assert "has changed" in etlvars("set", "SALES.X", "1", *DEV, "--if-version", 1, status=1).stderr
    etlvars("restore", "SALES.X", 1, *DEV, "--reason", "undo \x1b[2J")
    entries = json.loads(etlvars("history", "SALES.X", *DEV, "--json").stdout)
    assert [(each["version"], each["value"], each["route"]) for each in entries][:1] == [(3, "-5", "command")]
    assert etlvars("get", "SALES.X", *DEV, "--at", entries[1]["at"]).stdout == "9007199254740993\n"
    assert "undo \\x1b[2J" in etlvars("history", "SALES.X", *DEV).stdout
    assert "Archived 3 entries" in etlvars("archive", "SALES.X", *DEV).stdout
    assert "--archived" in etlvars("history", "SALES.X", *DEV).stdout
    assert json.loads(etlvars("list", "-p", "SALES", *DEV, "--json").stdout)[0]["value"] is None


def test_schedules_are_listed_paused_and_continued(etlvars, admin, sales, dev, prod):
    text = "steps: [log: hi]\nschedules: [{context: DEV, cron: '0 4 1 1 *'}, {context: PROD, cron: '0 5 1 1 *'}]"
    jobs.save_job_text(admin, sales, "JOB", text, reason="yearly")
    [schedule] = json.loads(etlvars("schedules", "-c", "PROD", "--json").stdout)
    assert "--reason" in etlvars("pause", schedule["id"], status=1).stderr
    assert "SALES.JOB in PROD is paused" in etlvars("pause", schedule["id"], "--reason", "upgrade").stdout
    assert ["yes" in line for line in etlvars("schedules", "-p", "SALES").stdout.splitlines()[1:]] == [False, True]
    assert "fires next at" in etlvars("continue", schedule["id"], "--reason", "done").stdout


def test_text_that_the_locale_lacks_is_spelled_out_and_never_given_as_the_value(etlvars, define, dev, monkeypatch):
    define("X", default="ë€")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert r"\xeb\u20ac" in etlvars("list", "-p", "SALES", *DEV).stdout
    assert json.loads(etlvars("list", "-p", "SALES", *DEV, "--json").stdout)[0]["value"] == "ë€"
    refused = etlvars("get", "SALES.X", *DEV, status=1)
    assert (refused.stdout, "UTF-8 locale" in refused.stderr) == ("", True)


def test_standard_input_that_is_not_text_is_refused(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"caf\xe9"), "utf-8"))
    assert main(["set", "SALES.X", "--stdin", *DEV]) == 1
    assert capsys.readouterr().err == "etlvars: Standard input is not utf-8 text.\n"


def test_operands_may_follow_options_or_be_options(etlvars, define, dev):
    define("MARK", type="numeric", watermark=True), define("X")

    def value(*arguments):
        return json.loads(etlvars(*arguments, "--reason", "testing", "--json").stdout)["value"]

    assert value("set", "SALES.MARK", *DEV, "20") == "20"
    assert value("rewind", "SALES.MARK", *DEV, "--to", "5") == "5"
    etlvars("set", "SALES.X", *DEV, "--", "-x"), etlvars("set", "SALES.X", "", *DEV)
    assert value("restore", "SALES.X", "--version", "1", *DEV) == "-x"
    assert "only once" in etlvars("restore", "SALES.X", "1", "--to", "2", *DEV, status=2).stderr
    assert "Give the value" in etlvars("rewind", "SALES.MARK", *DEV, status=2).stderr
    recent = etlvars("audit", "--since", "1h ago", "--action", "value", "--reason", "ignored", "--json")
    assert len(json.loads(recent.stdout)) == 5
    assert json.loads(etlvars("audit", "--since", "0s", "--json").stdout) == []


DAILY = """
project: SALES
variables: {DAY: {type: date, persistence: non-persistent}}
jobs:
  LOAD: {parameters: [DAY], day: DAY, steps: [{log: loaded}], schedules: [{context: PROD, cron: "0 3 * * *"}]}
"""


def test_the_command_says_what_to_do_next(etlvars, dev, prod):
    assert "until `etlvars release`: LOAD in PROD" in etlvars("apply", "-", input=DAILY).stdout
    assert "`etlvars release`" in etlvars("run", "SALES.LOAD", "-c", "PROD", "--reason", "x", status=1).stderr
    assert "--reason" in etlvars("release", "SALES.LOAD", "-c", "PROD", status=1).stderr
    etlvars("release", "SALES.LOAD", "-c", "PROD", "--reason", "x")
    assert "release" not in etlvars("apply", "-", input=DAILY).stdout
    days = ("backfill", "SALES.LOAD", *DEV, "--from", "2023-01-06", "--to", "2023-01-07")
    assert "--all" not in etlvars(*days).stdout
    assert "succeeded before: 2. --all" in etlvars(*days).stdout


def test_a_backfills_days_are_listed_with_the_runs_that_hold_their_steps(etlvars, dev, prod):
    etlvars("apply", "-", input=DAILY)
    etlvars("backfill", "SALES.LOAD", *DEV, "--from", "2023-01-06", "--to", "2023-01-06")
    heading, day = etlvars("show", Run.objects.get(parent=None).pk, "--iterations").stdout.splitlines()[-2:]
    run = day[heading.index("RUN") :].split()[0]
    shown = etlvars("show", run, "--steps").stdout
    assert "loaded" in shown
    assert f"backfill that is run {Run.objects.get(parent=None).pk}." in shown
    assert ["2023-01-06", "parameter"] in [line.split()[1:3] for line in shown.splitlines()]


def test_a_backfill_is_told_whether_other_parameters_count(etlvars, dev, prod):
    etlvars("apply", "-", input=DAILY.replace("[DAY]", "[DAY, REGION]").replace("{DAY:", "{REGION: {}, DAY:"))
    etlvars("run", "SALES.LOAD", *DEV, "--param", "DAY=2023-01-06", "--param", "REGION=EU")
    us = ("backfill", "SALES.LOAD", *DEV, "--from", "2023-01-06", "--to", "2023-01-06", "--param", "REGION=US")
    assert "--no-match-parameters" in etlvars(*us, status=1).stderr
    assert "1 to run" in etlvars(*us, "--match-parameters", "--dry-run").stdout
    assert "0 to run" in etlvars(*us, "--no-match-parameters", "--dry-run").stdout


def test_a_release_names_each_source_that_the_context_cannot_reach(etlvars, dev, prod, tmp_path):
    file = f"""
    project: SALES
    sources: {{dw: {{PROD: "sqlite:///{tmp_path}/dw.db"}}, erp: {{}}, marks: {{}}}}
    variables: {{MARK: {{refresh: {{source: marks, sql: SELECT 1}}}}}}
    jobs:
      INNER: {{steps: [{{copy: SELECT 1 AS id, source: erp, target: dw, table: orders}}]}}
      LOAD: {{steps: [refresh: MARK, call: INNER]}}
    """
    etlvars("apply", "-", input=file)
    for name, lacking in {"LOAD": ["erp", "marks"], "MARK": ["marks"]}.items():
        warnings = etlvars("release", f"SALES.{name}", "-c", "PROD", "--reason", "x").stderr.splitlines()
        assert [line.partition(" has no connection in PROD")[0] for line in warnings] == [
            f"The source {each}" for each in lacking
        ]


def test_a_failed_run_names_its_step(etlvars, dev):
    file = """
    project: SALES
    variables: {DAY: {type: date, persistence: non-persistent}}
    jobs:
      INNER: {steps: [log: fine, {fail: no file, name: Check the file, on_failure: [fail: no mail]}]}
      LOAD: {parameters: [DAY], day: DAY, steps: [call: INNER]}
    """
    etlvars("apply", "-", input=file)
    for command in (["run"], ["backfill", "--from", "2023-01-06", "--to", "2023-01-07"]):
        assert "step 2 of SALES.INNER: Check the file" in etlvars(*command, "SALES.LOAD", *DEV, status=1).stdout


def test_a_refresh_that_went_back_gives_the_command_that_rewinds(etlvars, dev, tmp_path):
    (tmp_path / "dw.db").touch()
    file = f"""
    project: SALES
    sources: {{dw: {{DEV: "sqlite:///{tmp_path}/dw.db"}}}}
    variables: {{MARK: {{type: numeric, watermark: true, refresh: {{source: dw, sql: SELECT 5}}}}}}
    """
    etlvars("apply", "-", input=file), etlvars("set", "SALES.MARK", 9, *DEV)
    advice = etlvars("refresh", "SALES.MARK", *DEV, status=1).stderr
    for command in advice.split("`")[1::2]:
        etlvars(*command.split()[1:])
    assert etlvars("get", "SALES.MARK", *DEV).stdout == "5\n"


def test_waiting_with_no_worker_says_so(etlvars, server, dev, prod, monkeypatch, capsys):
    etlvars("apply", "-", input=DAILY)
    server.worker.kill()
    Pulse.objects.all().delete()
    etlvars("run", "SALES.LOAD", *DEV, "--detach")
    api = Api()
    updates = following._updates(api, api.get(f"runs/{Run.objects.get().pk}/"), 0)
    list(islice(updates, 2))
    assert "sees no worker" in capsys.readouterr().err
    monkeypatch.setattr(following, "_QUIET", 0)
    list(islice(updates, 2))
    assert capsys.readouterr().err == ""


def test_a_secret_is_printed_only_when_asked_for(etlvars, define, dev):
    define("KEY", secret=True, default="hunter2")
    refused = etlvars("get", "SALES.KEY", *DEV, status=1)
    assert (refused.stdout, "--reveal" in refused.stderr) == ("", True)
    assert etlvars("get", "SALES.KEY", *DEV, "--reveal").stdout == "hunter2\n"


def test_wrong_usage_is_status_2(etlvars):
    etlvars("get", "SALES.X", status=2)
    assert "PROJECT.X" in etlvars("get", "X", *DEV, status=2).stderr


@pytest.mark.parametrize("given", [("SALES.db.host", None), ("db.host", "SALES"), ("SALES.db.host", "SALES")])
def test_a_name_may_repeat_its_project(given):
    assert qualified(*given) == ("SALES", "db.host")


def test_the_homes_token_goes_to_no_other_server(tmp_path, monkeypatch, capsys):
    (tmp_path / "client.json").write_text('{"url": "http://127.0.0.1:1", "token": "local"}')
    monkeypatch.setenv("ETLVARS_HOME", str(tmp_path))
    monkeypatch.setenv("ETLVARS_URL", "http://127.0.0.1:2")
    assert main(["get", "SALES.X", *DEV]) == 1
    assert "Set ETLVARS_TOKEN" in capsys.readouterr().err


def test_an_empty_token_is_not_replaced_by_the_admins(tmp_path, monkeypatch):
    (tmp_path / "client.json").write_text('{"url": "http://127.0.0.1:1", "token": "local"}')
    monkeypatch.setenv("ETLVARS_HOME", str(tmp_path))
    with pytest.raises(Error, match="token is empty"):
        Api(token="")
    monkeypatch.setenv("ETLVARS_TOKEN", "")
    with pytest.raises(Error, match="token is empty"):
        Api()


def test_a_folder_that_cannot_be_read_stops_an_import(tmp_path, monkeypatch):
    (tmp_path / "a.env").touch(), (tmp_path / "closed").mkdir()
    scandir = os.scandir

    def as_a_stranger(path):  # Root can read any folder.
        if path.endswith("closed"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", as_a_stranger)
    with pytest.raises(PermissionError, match="closed"):
        bundles.upload(None, [str(tmp_path)], {})


def test_an_export_that_breaks_off_says_so_and_writes_no_file(tmp_path, monkeypatch, capsys):
    def break_off():
        with server.accept()[0] as client:
            client.recv(65536)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nA=1")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=break_off, daemon=True).start()
        monkeypatch.setenv("ETLVARS_URL", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("ETLVARS_TOKEN", "any")
        assert main(["export", "-p", "SALES", "-c", "DEV", "--format", "env", "-o", str(tmp_path / "a.env")]) == 1
    assert ("does not answer" in capsys.readouterr().err, list(tmp_path.iterdir())) == (True, [])


def test_the_command_starts_without_django():
    code = "import sys, etlvars.cli; etlvars.cli.parser(); etlvars.Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"django", "rich", "celery", "psycopg", "yaml"}.isdisjoint(loaded)


def test_the_shell_completes_commands(tmp_path):
    line = "etlvars re"
    completing = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    completing["_ARGCOMPLETE_STDOUT_FILENAME"] = str(tmp_path / "words")
    subprocess.run([sys.executable, "-m", "etlvars"], env=completing, check=True)
    assert {"rerun", "resume", "rewind"} <= set((tmp_path / "words").read_text().split())


def test_a_run_that_cannot_go_on_says_what_helps(etlvars, admin, sales, define, dev):
    define("X")
    jobs.save_job_text(admin, sales, "JOB", 'steps: [log: "${X}"]')
    advice = etlvars("run", "SALES.JOB", *DEV, status=1).stderr
    assert ("--values current" in advice, "--param" in advice, "etlvars resume" in advice) == (True, True, False)
    jobs.save_job_text(admin, sales, "JOB", "steps: [log: mended]")
    assert etlvars("rerun", Run.objects.get().pk, "--dry-run").stdout.endswith("\n")
    Run.objects.update(state="in-doubt")
    blocker = Run.objects.get().pk
    assert f"`etlvars decide {blocker}" in etlvars("run", "SALES.JOB", *DEV, "--detach").stdout


def test_suggested_commands_hold_the_reason_that_a_protected_context_asks_for(etlvars, admin, sales, prod):
    jobs.save_job_text(admin, sales, "JOB", "steps: [fail: Broken]")
    target = ("SALES.JOB", "-c", "PROD", "--reason", "Try")
    etlvars("release", *target)
    advice = etlvars("run", *target, status=1).stderr
    run = Run.objects.get().pk
    assert f"`etlvars rerun {run} --reason WHY`" in advice
    Run.objects.update(state="in-doubt")
    assert f"`etlvars decide {run} done --reason WHY`" in etlvars("run", *target, "--detach").stdout


def test_a_long_step_is_listed_by_its_two_ends_only_on_a_terminal(etlvars, admin, sales, define, dev, monkeypatch):
    define("X", default="the end")
    middle = "word " * 100
    jobs.save_job_text(admin, sales, "JOB", f'steps: [log: "start {middle}${{X}}"]')
    etlvars("run", "SALES.JOB", *DEV)
    show = ("show", Run.objects.get().pk, "--steps")
    assert f"start {middle}the end" in etlvars(*show).stdout
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert running._ends(f"start {middle}the end", 16) == "start w… the end"
    assert f"start {middle}the end" in etlvars(*show, "--json").stdout


def test_a_value_that_cannot_be_stored_is_asked_for_as_a_parameter(etlvars, admin, sales, define, dev):
    define("X", persistence="non-persistent")
    jobs.save_job_text(admin, sales, "JOB", 'parameters: [X]\nsteps: [log: "${X}"]')
    advice = etlvars("run", "SALES.JOB", *DEV, status=1).stderr
    assert "set it" not in advice
    etlvars(*advice.split("`")[-2].split()[1:])


def test_a_request_to_change_several_lines_is_shown_as_a_diff(monkeypatch, capsys):
    changes = [
        {"object": "SALES.JOB", "before": "steps:\n- log: a\n", "after": "steps:\n- log: b\x1b\n"},
        {"object": "SALES.NEW", "before": None, "after": "one\ntwo"},
        {"object": "SALES.END", "before": "x", "after": "x\n"},
        {"object": "SALES.X", "before": "41", "after": "42"},
    ]
    api = SimpleNamespace(pages=lambda *_, **__: [{"id": 7, "kind": "release", "changes": changes}])
    monkeypatch.setattr(approvals, "connect", lambda: api)
    assert main(["approvals"]) == 0
    shown = capsys.readouterr().out
    assert "\\n" not in shown
    assert "Request 7, SALES.JOB:\n@@ -1,3 +1,3 @@\n steps:\n-- log: a\n+- log: b\\x1b\n" in shown
    assert "+one\n+two\n" in shown
    assert "\n x\n+\n" in shown
    assert ["release", "-", "SALES.X", "41", "42"] in [line.split()[2:7] for line in shown.splitlines()]


def test_runs_are_filtered_by_job_and_time(etlvars, dev, prod):
    def names(*filters):
        return [run["name"] for run in json.loads(etlvars("runs", *filters, "--json").stdout)]

    etlvars("apply", "-", input="project: SALES\njobs: {A: {steps: [log: a]}, B: {steps: [log: b]}}")
    etlvars("run", "SALES.A", *DEV, "--detach"), etlvars("run", "SALES.B", *DEV, "--detach")
    assert names("--job", "SALES.A") == names("--job", "A", "-p", "SALES") == ["SALES.A"]
    assert names("--since", "1h") == ["SALES.B", "SALES.A"]
    assert names("--since", "0s") == names("--until", "2020-01-01") == []


def test_show_says_who_launched_a_run_when_and_why(etlvars, admin, sales, dev):
    jobs.save_job_text(admin, sales, "JOB", "steps: [log: hello]")
    etlvars("run", "SALES.JOB", *DEV, "--reason", "Late file")
    run = Run.objects.get()
    line = f"Launched by {run.actor} at {run.created_at:%F %T} UTC, with scenario 1. Reason: Late file"
    assert line in etlvars("show", run.pk).stdout.splitlines()


def test_a_message_keeps_its_tabs_and_a_cell_does_not():
    assert (harmless("a\n\tb\r", lines=True), harmless("a\tb")) == ("a\n\tb\\r", "a\\tb")
