"""Follows the manual as a reader does. A new block of code must join a story here, or say why it cannot."""

import configparser
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
import yaml

from etlvars.cli import parser
from runs.models import Run, Schedule
from tests.manual import BLOCKS, PAGES, ROOT, anchors, block, links, spans
from tests.runs.mirrors.repositories import statements
from tests.variables.formats import kettle_fixtures as kettle
from tests.variables.formats import odi_fixtures as odi
from variables.models import Consumer

# A block is named by its page and some of its words.
SALES = {
    "project file": ("project-file", "project: SALES"),
    "apply": ("project-file", "etlvars apply"),
    "values": ("command", "etlvars get"),
    "runs": ("runs", "etlvars backfill"),
    "release": ("runs", "etlvars release"),
    "schedules": ("runs", "etlvars pause"),
    "curl": ("api", "curl"),
    "client": ("api", "client.get"),
    "block": ("api", "run.set"),
    "exec": ("api", "etlvars exec"),
    "drift": ("drift-and-audit", "etlvars drift"),
    "accept": ("drift-and-audit", "etlvars accept"),
    "promote": ("drift-and-audit", "etlvars promote"),
    "audit": ("drift-and-audit", "etlvars audit"),
    "findings": ("findings", "etlvars findings"),
    "import": ("import-export", "etlvars import"),
    "history": ("import-export", "variable,context"),
    "upload": ("import-export", "curl"),
}
ESTATE = {
    "import": ("coming-from", "etlvars import"),
    "project file": ("coming-from", "mirrors:"),
    "mirror": ("coming-from", "etlvars mirror"),
    "launch": ("launchers", "etlvars launcher"),
    "job": ("launchers", "launcher:kettle"),
}
DEMO = ("README", "etlvars findings")
NOT_RUN = {
    ("README", "make run"): "It installs, and starts these tests. test_up.py runs `etlvars up`.",
    ("deployment", "-m venv"): "It installs into /opt. `make wheel-check` installs elsewhere and starts the result.",
    ("deployment", "etlvars.env"): "It leaves servers running. The `stack` fixture starts the same parts.",
    ("deployment", "docker build"): "It needs a container engine.",
    ("deployment", "proxy_pass"): "It configures nginx.",
    ("deployment", "scrape_configs"): "It configures Prometheus.",
    ("deployment", "etlvars backup"): "It starts a second installation. test_up.py restores a backup.",
    ("api", "[secrets]"): "It configures Airflow.",
    ("crashes", "etlvars decide"): "It needs a crash at a commit, which tests/faults brings about.",
}
PAGES_NOT_RUN = {
    "benchmarks": "Its commands take minutes, and its results are timings.",
    "architecture": "Its commands run these tests and the linters.",
}
WAREHOUSE = [
    "CREATE TABLE facts (id int, day date, amount numeric)",
    "INSERT INTO facts SELECT n + 1, DATE '2023-01-06' + n, 10 FROM generate_series(0, 27) n",
    "CREATE TABLE daily (day date, total numeric)",
]


class Reader:
    """Types examples into a shell. `own` maps an example's address or number to a function that gives the real one."""

    def __init__(self, folder, url, token):
        self.folder, self.own, self.printed = folder, {}, ""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = os.environ | {"ETLVARS_URL": url, "ETLVARS_TOKEN": token, "PATH": path}

    def adapted(self, text):
        for example, real in self.own.items():
            if example in text:
                text = text.replace(example, str(real()))
        return text

    def save(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(self.adapted(text))

    def save_all(self, files):
        for file in files:
            (self.folder / file.name).parent.mkdir(exist_ok=True)
            with file.open() as content:
                (self.folder / file.name).write_bytes(content.read())

    def follow(self, name):
        """Runs a block, and gives what it printed."""
        example = block(*name)
        if example.language == "python":
            return self.type(shlex.join([sys.executable, "-c", example.text]))
        return "".join(self.type(line) for line in example.text.splitlines())

    def type(self, line):
        line = self.adapted(line)
        done = subprocess.run(
            ["sh", "-c", line], cwd=self.folder, env=self.environment, capture_output=True, text=True, check=False
        )
        reports = "# exit 1 if" in line and done.returncode == 1 and not done.stderr
        assert done.returncode == 0 or reports, f"{line}\n{done.stdout}{done.stderr}"
        self.printed = done.stdout
        return done.stdout


@pytest.fixture
def reader(stack, admin, token_of, tmp_path):
    return Reader(tmp_path, stack.url, token_of(admin))


def test_the_examples_of_sales_follow_on_from_one_another(reader, source_database, read):
    warehouse = source_database(*WAREHOUSE)
    reader.own = {
        "postgresql://etl@localhost/dw_dev": lambda: warehouse,
        "show 41": lambda: f"show {Run.objects.filter(parent=None).latest('pk').pk}",
        **{f"{verb} 7": lambda verb=verb: f"{verb} {Schedule.objects.first().pk}" for verb in ("pause", "continue")},
        "0377f46ae2af4439": lambda: re.search(r"--plan (\w+)", reader.printed)[1],
        "acknowledge 17": lambda: f"acknowledge {re.search(r'[0-9]+', reader.type('etlvars findings'))[0]}",
    }

    def follow(name):
        return reader.follow(SALES[name])

    def value(name, context):
        return reader.type(f"etlvars get SALES.{name} -c {context}").strip()

    reader.save("sales.yaml", block(*SALES["project file"]).text)
    assert "Applied SALES" in follow("apply")
    assert "SALES.BATCH_SIZE is 750 in DEV (version 3)" in follow("values")
    assert "27 of 27 succeeded" in follow("runs")
    with psycopg.connect(warehouse) as database:
        assert database.execute("SELECT count(*), count(DISTINCT day) FROM daily").fetchone() == (28, 28)
    assert "Released scenario" in follow("release")
    assert "fires next at" in follow("schedules")

    assert json.loads(follow("curl"))["value"] == "750"
    for name in ("client", "block", "exec"):
        follow(name)
    assert value("MAX_ID", "DEV") == str(28 + 1000 + 850)

    assert re.search(r"SALES.BATCH_SIZE +differs +850 +500", follow("drift"))
    assert "is now `accepted`" in follow("accept")
    assert follow("promote").count("Promoted to PROD.") == 2
    assert value("BATCH_SIZE", "PROD") == "500"
    assert "release 4.2" in follow("audit")
    assert (reader.folder / "q1.xlsx").read_bytes().startswith(b"PK")
    reader.save("idle.yaml", "{project: SALES, variables: {IDLE: {}}}")  # something to find
    reader.type("etlvars apply idle.yaml")
    assert "is acknowledged" in follow("findings")

    reader.save("history.csv", block(*SALES["history"]).text)
    assert json.loads(follow("upload"))["state"] == "applied"
    reader.save("kettle.properties", "LOG_LEVEL=WARN\n")
    reader.save_all(odi.saved(odi.design() | odi.runtime(), "odi-tables"))
    follow("import")
    assert "MAX_ID=1187" in (reader.folder / "kettle.properties").read_text()


def test_the_examples_for_other_tools_follow_on_from_one_another(reader, stack, source_database):
    tables = odi.design() | odi.runtime()
    stack.worker.restart(env={"ODI_DEV_URL": source_database(*statements(tables))})
    reader.own = {
        "/opt/pdi/kitchen.sh": lambda: "echo",
        "runnable 12": lambda: f"runnable {Consumer.objects.get(name='load_day').pk}",
    }
    job = kettle.graph("job", "load_day", [kettle.START], {"LOAD_DATE": ""}, file="kettle-jobs/load_day.kjb")
    reader.save_all([job, odi.exported(odi.design(), "exports/shop.xml"), *odi.saved(tables, "odi-tables")])

    assert "stale-history" in reader.follow(ESTATE["import"])
    reader.save("odi.yaml", block(*ESTATE["project file"]).text)
    reader.type("etlvars apply odi.yaml")
    assert "new entries: 4" in reader.follow(ESTATE["mirror"])
    assert "28 of 28 succeeded" in reader.follow(ESTATE["launch"])
    written = yaml.safe_load(reader.type("etlvars export -p SALES --format yaml"))["jobs"]["load_day"]
    assert yaml.safe_load(block(*ESTATE["job"]).text).items() <= written.items()


def test_the_readmes_commands_show_the_demos_stories(demo, reader):
    exporting, *lines = block(*DEMO).text.splitlines()
    assert exporting.startswith("export ETLVARS_HOME=")  # The reader's environment names the server instead.
    findings, drift, values, runs = map(reader.type, lines)
    assert "stale-history" in findings
    assert "expected" in drift
    assert re.search(r"ORDERS.MAX_ID .* stored", values)
    assert "RECOVER" in runs


def test_every_block_is_run_or_says_why_not():
    known = {block(*name) for name in (*SALES.values(), *ESTATE.values(), DEMO, *NOT_RUN)}
    assert [each for each in BLOCKS if each not in known and each.page not in PAGES_NOT_RUN] == []


def test_every_command_line_parses():
    top = parser()
    text = "\n".join(each.text for each in BLOCKS if each.language == "sh")
    text = re.sub(r"\$\(date [^)]*\)", "2024-01-31", text)
    lines = re.findall(r"(?:^(?:\w+=\S+ |\S+/)?|\$\()etlvars ([^#)&>\n]+)", text, re.MULTILINE)
    assert len(lines) > 50
    for line in lines:
        assert top.parse_args(shlex.split(line.partition(" -- ")[0])).run, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_and_options_in_the_text_exist(page):
    commands = parser()._subparsers._group_actions[0].choices
    for span in spans(page):
        if (found := re.match(r"etlvars ([a-z][\w-]*)", span)) is not None:
            options = re.findall(r"(?<= )--?[a-z][\w-]*", span.partition(" -- ")[0])
            assert set(options) <= set(commands[found[1]]._option_string_actions), span


def test_every_command_is_on_the_commands_page():
    commands = parser()._subparsers._group_actions[0].choices
    words = set(re.findall(r"[\w-]+", " ".join(spans(ROOT / "docs/command.md"))))
    assert set(commands) <= words


def test_the_proxy_passes_on_that_an_export_broke_off():
    assert "proxy_http_version 1.1;" in block("deployment", "proxy_pass").text


def test_airflows_settings_name_the_backend():
    settings = configparser.ConfigParser()
    settings.read_string(block("api", "[secrets]").text)
    module, _, name = settings["secrets"]["backend"].rpartition(".")
    assert f"class {name}(" in (ROOT / f"{module.replace('.', '/')}.py").read_text()
    assert set(json.loads(settings["secrets"]["backend_kwargs"])) == {"project", "context"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for link in links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_architecture_names_only_files_that_exist():
    paths = [span for span in spans(ROOT / "docs/architecture.md") if re.fullmatch(r"\w+/[\w/.]+", span)]
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))
