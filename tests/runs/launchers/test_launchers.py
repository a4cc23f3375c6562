"""No ODI, Kettle, Hop or Talend is installed. A stand-in script notes the arguments that its launcher would get."""

import json
import sys

import pytest

from runs import control, inventory, jobs, launching, reruns
from runs.daily import backfills
from runs.engine.execution import execute
from runs.launchers import commands, links, runnable
from runs.launchers.drafts import Choices
from runs.models import Run
from tests.runs.mirrors.repositories import Mirrored, insert, session, shop, statements
from tests.runs.workbench import Workbench
from tests.variables.formats import kettle_fixtures as kettle
from tests.variables.formats import odi_fixtures as odi
from tests.variables.formats import talend_fixtures as talend
from tests.visiting import Visitor, words
from variables import definitions
from variables.errors import Forbidden, Invalid, Refused
from variables.findings.rules import outdated_scenario
from variables.importing.planner import import_files
from variables.importing.plans import Options
from variables.models import Consumer
from variables.wording import MASK

AWKWARD = "O'Brien; $(date) {job}"
PARAMETERS = {"DAY": "", "WHO": AWKWARD, "DB_PASSWORD": "hunter2"}


@pytest.fixture
def launcher(admin, settings, tmp_path):
    """launcher(context, tool, *arguments) sets one up, and gives a function that lists its calls."""
    settings.ETLVARS_COMMANDS = [sys.executable]
    script = tmp_path / "stand_in.py"
    script.write_text("import json, sys\nprint(json.dumps(sys.argv[2:]), file=open(sys.argv[1], 'a'))\n")

    def make(context, tool, *arguments):
        log = tmp_path / f"{context.name}-{tool}.log"
        commands.save_launcher(admin, context, tool, [sys.executable, "-S", str(script), str(log), *arguments])
        return lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return make


@pytest.fixture
def imported(admin, sales, dev):
    def consumer(file):
        import_files(admin, [file], Options(project="SALES", mapping={"Default": "DEV"}))
        return inventory.find_consumer(admin, Consumer.objects.latest("pk").pk)

    return consumer


@pytest.fixture
def load(imported):
    return imported(kettle.graph("job", "Load a day", [kettle.START], PARAMETERS, file="jobs/load.kjb"))


def finished(run):
    while due := Run.objects.filter(due_at__isnull=False).order_by("-pk").first():
        execute(due.pk)
    run.refresh_from_db()
    return run


def test_a_kettle_job_is_launched_and_backfilled(transactional_db, admin, dev, load, launcher):
    calls = launcher(dev, "kettle", "-file=/etl/{job}", "{parameters}", "-level=Basic")
    job = runnable.make_runnable(admin, load, Choices(day="DAY", day_format="%Y%m%d"))

    run = finished(launching.launch(admin, job, dev, parameters={"DAY_DAY": "2023-01-05"}))
    assert (job.name, run.state) == ("Load_a_day", "succeeded")
    assert calls() == [["-file=/etl/load.kjb", "-param:DAY=20230105", f"-param:WHO={AWKWARD}", "-level=Basic"]]

    filled = finished(backfills.backfill(admin, job, dev, backfills.Request("2023-01-05", "2023-01-07")))
    assert filled.state == "succeeded"
    assert [call[1] for call in calls()[1:]] == ["-param:DAY=20230106", "-param:DAY=20230107"]
    assert links.jobs_of(load.project, [load]) == {load.pk: job}


def test_a_talend_job_gets_what_it_reads(transactional_db, admin, dev, imported, launcher):
    parameters = [talend.parameter("since", "Date", "2024-01-31 18:30:00"), talend.parameter("spare", "String", "x")]
    consumer = imported(talend.job("orders_0.1.item", parameters, talend.node("tJava_1", CODE="context.since")))
    calls = launcher(dev, "talend", "{job}", "--context=Test")
    finished(launching.launch(admin, runnable.make_runnable(admin, consumer, Choices()), dev))

    assert calls() == [["orders", "--context=Test", "--context_param", "since=2024-01-31 18:30:00"]]


@pytest.mark.parametrize("kind", ["job", "workflow"])
@pytest.mark.parametrize("own", ["US", "", "postgresql://etl:hunter2@db/us"])
def test_a_job_is_not_given_the_default_of_another(admin, imported, kind, own):
    imported(kettle.graph(kind, "europe", [kettle.START], {"REGION": "EU", "SIZE": "5"}))
    america = imported(kettle.graph(kind, "america", [kettle.START], {"REGION": own, "SIZE": "5"}))

    assert runnable.make_runnable(admin, america, Choices()).parsed.parameters == ("SIZE",)
    chosen = runnable.make_runnable(admin, america, Choices(parameters=["REGION"]), name="chosen")
    assert chosen.parsed.parameters == ("REGION",)
    assert "hunter2" not in str(list(america.uses.values()))
    assert not list(outdated_scenario.find())


def test_a_talend_job_is_not_given_the_own_value_of_another(admin, imported):
    shared = talend.parameter("host", "String", "db", 'repositoryContextId="_group"')
    code = talend.node("tJava_1", CODE="context.host + context.table")
    orders, _ = (
        imported(talend.job(f"{name}_0.1.item", [shared, talend.parameter("table", "String", name)], code))
        for name in ("orders", "refunds")
    )

    assert runnable.make_runnable(admin, orders, Choices()).parsed.parameters == ("host",)


def _declaring(name, value, type="String", more=""):
    table = talend.parameter("table", type, value, more)
    return talend.job(f"{name}.item", [table], talend.node("tJava_1", CODE="context.table"))


GROUPED = 'repositoryContextId="_group"'


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("", _declaring("refunds_0.1", "refunds")),
        ("", _declaring("refunds_0.1", "7", "Integer")),
        ("", _declaring("refunds_0.1", "refunds", more=GROUPED)),
        ("", talend.group("shop_0.1.item", Default=[talend.parameter("table", "String", "shop")])),
        (GROUPED, _declaring("refunds_0.1", "refunds")),
        (GROUPED, _declaring("refunds_0.1", "stale", more=GROUPED)),
    ],
)
def test_a_later_import_leaves_a_talend_job_its_value(transactional_db, admin, dev, imported, launcher, first, later):
    job = runnable.make_runnable(admin, imported(_declaring("orders_0.1", "orders", more=first)), Choices())
    calls = launcher(dev, "talend", "{job}")
    plan = import_files(admin, [later], Options(project="SALES", mapping={"Default": "DEV"}))
    finished(launching.launch(admin, job, dev))
    imported(_declaring("orders_0.2", "orders_eu", more=first))
    finished(launching.launch(admin, job, dev))

    assert [call[-1] for call in calls()] == ["table=orders", "table=orders_eu"]
    assert [item.name for item in plan.items if item.action == "skip"] == ["SALES.table"]


def test_a_group_changes_the_value_of_the_talend_jobs_that_use_it(transactional_db, admin, dev, imported, launcher):
    job = runnable.make_runnable(admin, imported(_declaring("orders_0.1", "old", more=GROUPED)), Choices())
    calls = launcher(dev, "talend", "{job}")
    imported(talend.group("shop_0.1.item", Default=[talend.parameter("table", "String", "new")]))
    finished(launching.launch(admin, job, dev))

    assert calls()[0][-1] == "table=new"


def test_jobs_whose_files_share_a_name_are_not_taken_for_each_other(admin, sales, imported):
    both = [imported(kettle.graph("job", name, [kettle.START], file=f"{name}/main.kjb")) for name in ("hr", "shop")]
    with pytest.raises(Invalid, match=r"shop/main\.kjb"):
        runnable.make_runnable(admin, both[1], Choices())
    assert "main.kjb" not in Visitor(admin).get(f"/consumers/{both[1].pk}/runnable/").text

    job = runnable.make_runnable(admin, both[1], Choices(target="shop/main.kjb"), name="NIGHTLY")
    assert links.jobs_of(sales, both) == {both[1].pk: job}


def test_only_talend_gets_its_backslashes_doubled(dev, launcher):
    for tool, passed in [("talend", r"dir=C:\\temp\\new"), ("kettle", r"dir=C:\temp\new")]:
        launcher(dev, tool, "{job}")
        assert commands.expanded([f"launcher:{tool}", "load", r"dir=C:\temp\new"], dev)[-1] == passed


def test_a_context_without_a_launcher_fails_the_run_and_says_so(transactional_db, admin, dev, load):
    job = runnable.make_runnable(admin, load, Choices(parameters=[]))
    run = finished(launching.launch(admin, job, dev))

    assert run.state == "failed"
    assert "DEV has no launcher for Kettle" in run.error


def test_a_mirrored_session_is_rerun_with_the_values_of_its_start(
    transactional_db, admin, sales, dev, launcher, source_database
):
    tables = odi.design() | odi.runtime()
    tables["SNP_VAR"][1]["IND_STORE"] = "H"
    mirrored = Mirrored(admin, sales, dev, source_database(*statements(tables)), definitions=True)
    mirrored.change(
        session(1, STARTUP_VARIABLES="SHOP.LOAD_DATE=2024-02-01 00:00:00"),
        session(2, STARTUP_VARIABLES="SHOP.MAX_ID=5"),
        insert("SNP_VAR_DATA", odi.stored(30, "SHOP.REGION", "2024-03-05 00:00:00", VAR_V="west")),
    )
    first, second = Run.objects.order_by("pk")
    assert control.actions(admin, first) == set()
    with pytest.raises(Refused, match="runnable"):
        reruns.rerun(admin, first)

    calls = launcher(dev, "odi", "{job}", "{version}", "GLOBAL")
    scenario = inventory.find_consumer(admin, Consumer.objects.get(tool="odi").pk)
    runnable.make_runnable(admin, scenario, Choices(day="LOAD_DATE"))
    first, second = Run.objects.order_by("pk")
    assert control.actions(admin, first) == {"rerun"}
    planned = {each.name: (each.then, each.today, each.used) for each in reruns.preview(admin, first).values}
    assert planned["SHOP.REGION"] == ("south", "west", "south")

    again = finished(reruns.rerun(admin, first))
    finished(reruns.rerun(admin, first, values="current"))
    finished(reruns.rerun(admin, first, overrides={"REGION": "east"}))
    assert (again.state, again.rerun_of) == ("succeeded", first)
    assert calls() == [
        ["LOAD", "001", "GLOBAL", f"SHOP.REGION={region}", "SHOP.LOAD_DATE=2024-02-01 00:00:00"]
        for region in ("south", "west", "east")
    ]
    with pytest.raises(Refused, match="MAX_ID"):
        reruns.rerun(admin, second)


def test_the_rerun_of_a_session_previews_no_override_of_a_secret(admin, sales, dev, source_database):
    Mirrored(admin, sales, dev, source_database(*statements(odi.runtime()))).change(session(1))
    runnable.make_runnable(admin, inventory.find_consumer(admin, Consumer.objects.get(tool="odi").pk), Choices())
    definitions.change(admin, shop("REGION"), {"secret": True})
    preview = reruns.preview(admin, Run.objects.get(), overrides={"REGION": "hunter2"})
    assert [each.used for each in preview.values if each.secret] == [MASK]


def test_hop_cannot_be_given_a_comma(dev, launcher):
    launcher(dev, "hop", "--file={job}")
    assert commands.expanded(["launcher:hop", "a.hwf", "--parameters=A=1"], dev)[-2:] == [
        "--file=a.hwf",
        "--parameters=A=1",
    ]
    with pytest.raises(Invalid, match="comma"):
        commands.expanded(["launcher:hop", "a.hwf", "--parameters=A=1,B=2"], dev)


@pytest.mark.parametrize(
    ("tool", "line", "message"),
    [
        ("kettle", "kitchen.sh", "where {job} goes"),
        ("odi", "startscen.sh {job} GLOBAL", "where {version} goes"),
        ("kettle", "kitchen.sh {job} {name}", "{name} is no placeholder"),
        ("kettle", "kitchen.sh {job} -x={parameters}", "an argument of its own"),
        ("kettle", "kitchen.sh {job} -pass=hunter2", "password"),
        ("kettle", "kitchen.sh {job} /pass:hunter2", "password"),
        ("kettle", "ssh etl 'kitchen.sh -pass hunter2' {job}", "password"),
        ("kettle", """ssh etl 'Kitchen.bat "/pass:hunter2"' {job}""", "password"),
        ("kettle", "curl -H 'X-API-Key: 8f3a9c2e71' {job}", "password"),
        ("kettle", "kitchen.sh {job} -pass=no-entry-42", "password"),
        ("kettle", "kitchen.sh {job} -param:DB_PASSWORD hunter2", "password"),
        ("kettle", "kitchen.sh {job} --password hunter2", "password"),
        ("kettle", "kitchen.sh {job} -param:DB_PASSWORD=hunter2", "password"),
        ("talend", "{job}_run.sh --context_param db_password=hunter2", "password"),
        ("hop", "hop-run.sh {job} --parameters=A=1,DB_PASSWORD=hunter2", "password"),
        ("odi", "startscen.sh {job} {version} GLOBAL GLOBAL.DB_PASSWORD=hunter2", "password"),
        ("kettle", "kitchen.sh '{job}", "cannot be read"),
        ("ssis", "dtexec {job}", "no tool"),
    ],
)
def test_a_bad_launcher_is_refused(admin, dev, tool, line, message):
    with pytest.raises(Invalid, match=message):
        commands.save_launcher(admin, dev, tool, commands.split_command(line))


def test_a_command_line_reads_back():
    words = ["/opt/my tools/run.sh", "-file={job}", "it's", "", "C:\\etl"]
    assert commands.split_command(commands.command_line(words)) == words


def test_only_admins_set_launchers_and_make_jobs_runnable(api, admin, operator, outsider, load, sales):
    route, body = "/api/v1/contexts/DEV/launchers/kettle/", {"command": ["kitchen.sh", "-file={job}"]}
    assert [api(actor).put(route, body).status_code for actor in (operator, admin)] == [403, 200]
    assert api(operator).get("/api/v1/launchers/").json()["results"][0]["allowed"] is False
    with pytest.raises(Forbidden):
        runnable.make_runnable(operator, load, Choices())
    assert api(outsider).get(f"/api/v1/consumers/{load.pk}/").status_code == 404

    making = f"/api/v1/consumers/{load.pk}/runnable/"
    assert "Did you mean DAY?" in api(admin).post(making, {"parameters": ["DAYS"]}).json()["error"]
    assert [api(admin).post(making, {}).status_code for _ in range(2)] == [201, 409]
    (listed,) = api(operator).get("/api/v1/projects/SALES/consumers/?tool=kettle").json()["results"]
    assert listed["job"] == "SALES.Load_a_day"
    assert jobs.find_job(admin, sales, "Load_a_day").parsed.parameters == ("DAY", "WHO")
    assert [api(admin).delete(route).status_code for _ in range(2)] == [204, 404]


def test_a_retired_job_is_removed_and_its_findings_close(transactional_db, api, admin, imported):
    retired = imported(kettle.graph("job", "retired", [kettle.START, ("Load", "SQL", "<sql>${GONE}</sql>")]))
    client, findings = api(admin), "/api/v1/findings/?rule=unknown-reference"
    assert len(client.get(findings).json()["results"]) == 1

    assert client.delete(f"/api/v1/consumers/{retired.pk}/?reason=Retired").status_code == 204
    assert client.get(findings).json()["results"] == []
    (record,) = client.get("/api/v1/audit/?action=consumer.remove").json()["results"]
    assert (record["object"], record["reason"]) == ("SALES.retired", "Retired")


def test_only_what_came_from_a_file_is_removed(transactional_db, admin, sales, dev, source_database):
    Mirrored(admin, sales, dev, source_database(*statements(odi.design() | odi.runtime()))).change()
    Workbench(admin, sales, dev, source_database).job("steps: [{log: hello}]")

    assert {consumer.tool for consumer in Consumer.objects.all()} == {"odi", "etlvars"}
    for consumer in Consumer.objects.all():
        with pytest.raises(Refused, match="not imported from a file"):
            inventory.remove_consumer(admin, consumer)


def test_the_pages(admin, viewer, load, sales, django_assert_max_num_queries):
    client = Visitor(viewer)
    with django_assert_max_num_queries(15):
        listed = client.get("/consumers/?project=SALES").text
    assert "Load a day" in listed
    assert "Make runnable" not in listed
    assert "only declares" in client.get(f"/consumers/{load.pk}/").text

    client = Visitor(admin)
    client.send("/settings/launchers/new/", context="DEV", tool="kettle", command="kitchen.sh -file={job}")
    assert "kitchen.sh -file={job}" in client.get("/settings/launchers/").text
    form = {"name": "LOAD", "target": "daily/load.kjb", "parameters": ["WHO"]}
    assert "-param:WHO=${WHO}" in client.send(f"/consumers/{load.pk}/runnable/", **form, preview="1").text
    assert not sales.jobs.exists()
    client.send(f"/consumers/{load.pk}/runnable/", **form)
    assert "Its job" in client.get("/consumers/?project=SALES").text


def test_a_stale_tab_does_not_undo_another_admins_change(admin, dev):
    commands.save_launcher(admin, dev, "kettle", ["first.sh", "{job}"])
    visitor, edit = Visitor(admin), "/settings/launchers/DEV/kettle/edit/"
    stale = visitor.open(edit)
    visitor.send(edit, command="theirs.sh {job}")
    conflict = visitor.send(stale, command="mine.sh {job}")
    assert dev.launchers.get().command[0] == "theirs.sh"
    assert "Now command is 'theirs.sh {job}'" in words(conflict)
    visitor.send(conflict)
    assert dev.launchers.get().command[0] == "mine.sh"


@pytest.mark.parametrize(
    "line",
    [
        "ssh -o PasswordAuthentication=no etl kitchen.sh {job}",
        "env GOOGLE_APPLICATION_CREDENTIALS=/etc/account.json kitchen.sh {job}",
        "docker run -v /srv/credentials:/home/kettle:ro -v /secret:/run/keys kettle {job}",
    ],
)
def test_a_command_may_speak_of_passwords_without_holding_one(admin, dev, line):
    assert commands.save_launcher(admin, dev, "kettle", commands.split_command(line)).command == line.split()
