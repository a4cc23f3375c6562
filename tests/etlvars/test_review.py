import csv
import json

import pytest

from etlvars.cli import main
from runs import jobs
from variables import projects
from variables.models import Finding


@pytest.fixture
def run(server, capsys):
    def command(line, *more, status=0):
        capsys.readouterr()
        assert main([*line.split(), *map(str, more)]) == status, capsys.readouterr().err
        return capsys.readouterr().out

    return command


def test_a_release_pipeline_stops_on_drift_until_it_is_settled(run, define, put, read, dev, prod):
    size, level = define("SIZE"), define("LEVEL", default="info")
    put(size, dev, "50"), put(level, dev, "debug")
    drift = "drift DEV PROD -p SALES --exit-code"

    rows = json.loads(run(drift, "--json", status=1))
    assert [(row["variable"], row["status"]) for row in rows] == [("SALES.LEVEL", "differs"), ("SALES.SIZE", "missing")]
    assert "`accepted`" in run("accept DEV PROD SALES.LEVEL --reason verbose")

    [change] = json.loads(run("promote DEV PROD -p SALES --dry-run --json"))
    put(size, dev, "60")
    run("promote DEV PROD -p SALES --reason release --plan", change["plan"], status=1)
    assert read(size, prod).value is None
    assert "Promoted to PROD" in run("promote DEV PROD -p SALES --reason release --only SALES.SIZE")
    assert "1 accepted, 1 same" in run(drift)


@pytest.mark.parametrize("option", ["--only", "--variable", "--var"])
def test_a_promotion_takes_only_the_variables_that_it_names(run, define, put, read, dev, prod, option):
    variables = [define(name) for name in "ABC"]
    for variable in variables:
        put(variable, dev, "1")
    run("promote DEV PROD -p SALES --reason release", option, "A", option, "SALES.C")
    assert [read(variable, prod).value for variable in variables] == ["1", None, "1"]


def test_findings_fail_a_pipeline_unless_they_are_acknowledged(run, define):
    define("db_password")

    [finding] = json.loads(run("findings -p SALES --json --fail-on high"))
    assert finding.keys() >= {"rule", "variable", "context", "consumer", "severity", "count", "message"}
    assert "exposed-secret" in run("findings --fail-on medium", status=1)
    run("findings --fail-on HIGH")
    run("findings --fail-on MEDIUM", status=1)
    run("acknowledge", finding["id"], status=2)
    run("acknowledge", finding["id"], "--reason", "it holds none", "--until", "2 weeks")
    run("findings --state all --fail-on low")
    run("acknowledge --undo", finding["id"])
    run("findings --fail-on low", status=1)


def test_the_scheduler_opens_and_closes_findings_that_nobody_asks_for(server, define):
    define("db_password")
    assert server.wait(Finding.objects.open().first).rule == "exposed-secret"
    define("db_password", secret=True)
    server.wait(lambda: not Finding.objects.open().exists())


def test_the_audit_trail_is_listed_and_exported(run, define, put, prod):
    size = define("SIZE")
    put(size, prod, "1"), put(size, prod, "=2", reason="month end")

    newest = json.loads(run("audit -p SALES -c PROD --since 2024-01-01 --json"))[0]
    assert [newest[key] for key in ("actor", "action", "object", "before", "after", "reason")] == [
        "admin", "value.set", "SALES.SIZE", "1", "=2", "month end",
    ]  # fmt: skip
    assert len(run("audit --limit 1").splitlines()) == 2
    exported = csv.DictReader(run("audit --variable SALES.SIZE --action value --format csv").splitlines())
    assert [row["after"] for row in exported] == ["'=2", "1"]


def test_the_audit_table_spells_out_a_flag_that_is_off(run, admin, prod):
    projects.save_context(admin, "PROD", {"approval": True})
    assert run("audit -c PROD --action context.change").split()[-2:] == ["approval=no", "approval=yes"]


def test_get_says_when_an_earlier_value_is_todays(server, capsys, define, put, dev):
    put(define("NOTE", persistence="last-value"), dev, "new")
    assert main(["get", "SALES.NOTE", "-c", "DEV", "--at", "2024-01-01"]) == 0
    shown = capsys.readouterr()
    assert (shown.out, "its newest value" in shown.err) == ("new\n", True)


def test_the_audit_table_cuts_long_texts_short(run, define, put, admin, sales, dev):
    put(define("NOTE", type="text"), dev, "word " * 100)
    jobs.save_job_text(admin, sales, "LONG", "steps:\n" + "  - log: hello\n" * 50)
    shown = run("audit -p SALES")
    assert max(map(len, shown.splitlines())) < 300
    assert "--json" in shown
    assert run("audit -p SALES --json").count("hello") == 50
