from runs import source_changes
from runs.models import Job, Source, SourceConnection
from tests.visiting import Visitor, words
from variables.models import Variable

FILE = "project: SALES\nvariables:\n  X: {default: '007'}\njobs:\n  JOB:\n    steps:\n      - log: ${X}\n"
DW = "/settings/sources/SALES/dw/"


def test_a_source_is_added_tested_disconnected_and_removed(site, sales, dev, source_database):
    url = source_database().replace("etlvars@", "etlvars:hunter2@")
    site.send("/settings/sources/new/", project="SALES", name="dw", context="DEV", url=url)
    assert "Connected to PostgreSQL" in words(site.press(f"{DW}DEV/test/"))
    for path in ("/settings/sources/?project=SALES", f"{DW}DEV/connect/"):
        assert "postgresql://" in site.read(path)
        assert "hunter2" not in site.get(path).text
    site.send(f"{DW}DEV/connect/", url=f"{url}_gone")
    assert "does not exist" in words(site.press(f"{DW}DEV/test/"))
    site.send(f"{DW}DEV/disconnect/")
    assert "Not connected" in site.read("/settings/sources/?project=SALES")
    site.send(f"{DW}remove/")
    assert not Source.objects.exists()


def test_no_form_silently_replaces_a_connection(site, admin, sales, dev):
    source_changes.save_connection(admin, sales, "dw", dev, env="FIRST_URL")
    stale = site.open(f"{DW}DEV/connect/")
    source_changes.save_connection(admin, sales, "dw", dev, env="THEIR_URL")
    assert "THEIR_URL" in words(site.send(stale, env="MY_URL"))
    again = site.send("/settings/sources/new/", project="SALES", name="dw", context="DEV", env="MY_URL")
    assert "already" in words(again)
    assert SourceConnection.objects.get().env == "THEIR_URL"


def test_only_an_admin_changes_or_tests_a_source(admin, operator, sales, dev):
    source_changes.save_connection(admin, sales, "dw", dev, env="DW_URL")
    for action in ("DEV/test/", "DEV/disconnect/", "remove/"):
        assert Visitor(operator).press(DW + action).status_code == 403
    assert SourceConnection.objects.exists()


def test_only_an_admin_is_shown_where_a_source_leads(admin, operator, sales, dev):
    source_changes.save_connection(admin, sales, "dw", dev, url="postgresql://etl@db.example.com/dw")
    assert "db.example.com" in Visitor(admin).read("/settings/sources/?project=SALES")
    assert "db.example.com" not in Visitor(operator).read("/settings/sources/?project=SALES")


def test_a_project_file_is_applied_only_as_it_was_planned(site, sales):
    planned = site.send("/jobs/apply/", text=FILE, preview="1")
    assert "create variable X" in words(planned)
    seal = planned.context["seal"]
    assert "Show the plan again" in words(site.send("/jobs/apply/", text=FILE.replace("007", "8"), plan=seal))
    assert not Variable.objects.exists()
    assert site.send("/jobs/apply/", text=FILE, plan=seal).url == "/jobs/?project=SALES"
    assert (Variable.objects.get().definition.default, Job.objects.get().name) == ("007", "JOB")
    assert "Nothing to change" in words(site.send("/jobs/apply/", text=FILE, preview="1"))


def test_a_mistake_in_a_project_file_is_marked_on_its_line(site, sales):
    response = site.send("/jobs/apply/", text=FILE.replace("${X}", "${Y}"), preview="1")
    assert 'data-error-line="7"' in response.text
