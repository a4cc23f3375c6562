import subprocess
import sys

import psutil
import pytest

from etlvars.errors import Error
from etlvars.execution import _environment, read_output
from runs.models import Run
from variables import definitions, projects
from variables.errors import AwaitingApproval, Forbidden
from variables.models import Project

DEV = ("-c", "DEV")
EXEC = ("exec", "-p", "SALES", *DEV)


def test_exec_refuses_to_overlap_only_the_same_job(etlvars, define, dev):
    define("MARK", type="numeric", watermark=True, default="100")
    again = [sys.executable, "-m", "etlvars", *EXEC]
    assert etlvars(*EXEC, "--", "env", *again, "--", "env", "echo", "other").stdout == "other\n"
    refused = etlvars(*EXEC, "--name", "load", "--", *again, "--name", "load", "--", "echo", "twice", status=1)
    assert (refused.stdout, "overlaps this one" in refused.stderr) == ("", True)


def test_exec_passes_values_in_and_stores_them_on_success(etlvars, define, dev, put, read):
    mark = define("MARK", type="numeric", watermark=True, default="100")
    define("db.host", default="x'; echo injected"), define("DAY", type="date", default="2023-01-06")
    define("PATH", default="/elsewhere"), define("KEY", secret=True, default="hunter2")
    script = 'echo "$db_host|$1|$KEY|$${MARK}"; echo "MARK=$((MARK + 50))" >> "$ETLVARS_OUTPUT"; exit $2'
    failed = etlvars(*EXEC, "--", "sh", "-c", script, "sh", "${DAY:%Y%m%d}", "3", status=3)
    assert failed.stdout == "x'; echo injected|20230106|hunter2|100\n"
    assert "'PATH' is left out" in failed.stderr
    assert (read(mark, dev).value, Run.objects.get().error) == ("100", "sh exited with status 3.")
    assert "||" in etlvars(*EXEC, "--no-secrets", "--", "sh", "-c", script, "sh", "${DAY}", "0").stdout
    assert read(mark, dev).value == "150"


def test_an_early_year_keeps_four_digits_in_an_argument(etlvars, define, dev):
    define("SINCE", type="date", default="0001-01-01")
    assert etlvars(*EXEC, "--", "echo", "${SINCE:%Y-%m-%d}").stdout == "0001-01-01\n"


def test_no_program_runs_without_a_value_that_is_too_long_to_pass(etlvars, define, dev):
    define("KEEP", type="text", default="x" * 140_000), define("N", default="1")
    refused = etlvars(*EXEC, "--", "echo", "ran", status=1)
    assert (refused.stdout, "KEEP is over 128 KiB" in refused.stderr) == ("", True)
    assert etlvars(*EXEC, "--only", "N", "--", "echo", "ran").stdout == "ran\n"


def test_a_program_ends_with_its_killed_exec(server, sales, dev):
    command = [sys.executable, "-m", "etlvars", *EXEC, "--", "sh", "-c", "echo $$; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        program = psutil.Process(int(process.stdout.readline()))
        process.kill()
    server.wait(lambda: not program.is_running() or program.status() == psutil.STATUS_ZOMBIE, 10)


@pytest.mark.parametrize("how", ["cancelled", "terminated"])
def test_what_a_script_started_ends_with_it(etlvars, server, sales, dev, how):
    start = "from etlvars import cli, outside; outside.HEARTBEAT = 0.1; cli.main()"
    command = [sys.executable, "-c", start, *EXEC, "--", "sh", "-c", "sleep 60 & echo $!; wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        load = psutil.Process(int(process.stdout.readline()))
        if how == "cancelled":
            etlvars("cancel", Run.objects.get().pk)
        else:
            process.terminate()
    server.wait(lambda: not load.is_running() or load.status() == psutil.STATUS_ZOMBIE, 10)


def test_a_signal_in_the_instant_of_starting_reaches_the_program(server, sales, dev):
    start = (
        "import os, signal; from etlvars import cli, execution;"
        "execution.signal_when_orphaned = lambda _: lambda: os.kill(os.getppid(), signal.SIGTERM); cli.main()"
    )
    subprocess.run([sys.executable, "-c", start, *EXEC, "--", "sleep", "5"], check=False)
    assert Run.objects.get().error == "sleep exited with status 143."


def test_exec_starts_nothing_on_a_mistyped_name(etlvars, define, dev):
    define("DAY", default="1")
    refused = etlvars(*EXEC, "--", "echo", "${DAYS}", status=1)
    assert (refused.stdout, "Did you mean DAY?" in refused.stderr, Run.objects.get().state) == ("", True, "failed")
    assert "'no-such-program' cannot be started" in etlvars(*EXEC, "--", "no-such-program", status=1).stderr


@pytest.mark.parametrize(
    "content", [b"# made today\nA= 1 #=\n\nB=1.10", b"\xef\xbb\xbfA= 1 #=\r\nB=1.10\r\n", b'{"A": " 1 #=", "B": 1.10}']
)
def test_a_programs_output_is_taken_literally(tmp_path, content):
    (tmp_path / "out").write_bytes(content)
    assert read_output(tmp_path / "out") == {"A": " 1 #=", "B": "1.10"}


def test_a_line_of_output_without_a_name_is_named(tmp_path):
    (tmp_path / "out").write_text("A=1\n150\n")
    with pytest.raises(Error, match="Line 2"):
        read_output(tmp_path / "out")


def test_exec_names_the_secrets_that_it_may_not_have(etlvars, admin, editor, token_of, dev, define, monkeypatch):
    define("KEY", project=Project.objects.get(code="GLOBAL"), secret=True, default="hunter2")
    assert etlvars(*EXEC, "--", "true").stderr == ""
    monkeypatch.setenv("ETLVARS_TOKEN", token_of(editor))
    assert "may not reveal were left out: GLOBAL.KEY." in etlvars(*EXEC, "--", "false", status=1).stderr
    assert etlvars(*EXEC, "--no-secrets", "--", "echo").stderr == ""


def test_exec_without_secrets_says_when_a_value_has_become_one(etlvars, editor, dev, define):
    mode = define("MODE", default="safe")
    program = (*EXEC, "--no-secrets", "--", "sh", "-c", "echo [$MODE]")
    assert etlvars(*program).stdout == "[safe]\n"
    definitions.change(editor, mode, {"secret": True})
    assert "now left out as secret: SALES.MODE." in etlvars(*program).stderr
    assert etlvars(*program).stderr == ""


def test_an_output_file_that_the_program_removed_is_named(tmp_path):
    with pytest.raises(Error, match=r"removed \$ETLVARS_OUTPUT"):
        read_output(tmp_path / "gone")


def test_names_that_steer_an_etl_tool_are_left_out_and_ordinary_ones_are_not():
    steering = ["LD_PRELOAD", "https_proxy", "PYTHONPATH", "JAVA_HOME", "JAVA_TOOL_OPTIONS", "BASH_ENV", "OPT"]
    steering += ["HOP_OPTIONS", "PENTAHO_JAVA", "KETTLE_PLUGIN_BASE_FOLDERS", "ODI_HOME", "ODI_ADDITIONAL_CLASSPATH"]
    ordinary = [
        "ODI_LOAD_DATE",
        "TALEND_INPUT_DIR",
        "ORACLE_DIR",
        "DATA_HOME",
        "INPUT_PATH",
        "EXPORT_DIR",
        "CSV_OPTIONS",
    ]
    assert list(_environment({name: {"value": "x"} for name in steering + ordinary}, {})) == ordinary


def test_an_editor_cannot_add_a_default_to_what_exec_passes_in_a_protected_context(
    etlvars, admin, editor, operator, sales, dev, prod
):
    etlvars(*EXEC, "--", "true")
    definitions.create(editor, sales, "EARLY", {"default": "1"})
    etlvars("exec", "-p", "SALES", "-c", "PROD", "--only", "EARLY", "--", "true")
    definitions.create(editor, sales, "LATER", {"default": "2"})
    assert etlvars("exec", "-p", "SALES", "-c", "PROD", "--", "sh", "-c", "echo $EARLY $LATER").stdout == "1 2\n"
    with pytest.raises(Forbidden, match=r"programs in PROD that take every variable, such as that of run \d"):
        definitions.create(editor, sales, "PGDATABASE", {"default": "dw_dev"})
    with pytest.raises(Forbidden, match="same name as"):
        definitions.define(editor, sales, {"last.id": {}, "last_id": {}})
    definitions.create(editor, sales, "last.id", {})
    with pytest.raises(Forbidden, match=r"same name as last\.id") as refusal:
        definitions.create(editor, sales, "last_id", {})
    assert refusal.value.details["variable"] == "last_id"
    definitions.create(operator, sales, "last_id", {})
    assert "cannot tell last.id from last_id, so $last_id is only last_id." in etlvars(*EXEC, "--", "true").stderr
    assert definitions.create(operator, sales, "PGDATABASE", {"default": "dw"}).definition.default == "dw"
    projects.save_context(admin, "PROD", {"approval": True}, reason="Four eyes")
    with pytest.raises(AwaitingApproval):
        definitions.create(operator, sales, "PGHOST", {"default": "elsewhere"}, reason="Moved")
