import json

import pytest
from django.utils import timezone

from variables.errors import Forbidden, Invalid
from variables.exporting import export
from variables.formats.writers import WRITERS
from variables.models import Event, Project

AWKWARD = {
    "CODE": ("alphanumeric", "007"),
    "WORD": ("alphanumeric", "true"),
    "NOTHING": ("alphanumeric", "null"),
    "EMPTY": ("alphanumeric", ""),
    "QUOTED": ("alphanumeric", '"quoted"'),
    "GREETING": ("text", "Grüße €, C:\\new 'x' ${OTHER} "),
    "FORMULA": ("alphanumeric", "=1+1"),
    "RATE": ("numeric", "1.10"),
    "BIG": ("numeric", "-9007199254740993"),
    "FLAG": ("boolean", "false"),
    "DAY": ("date", "2024-03-04"),
    "MOMENT": ("timestamp", "2024-03-04T05:06:07.250000+01:00"),
}


@pytest.fixture
def awkward(define, put, dev):
    for name, (type, value) in AWKWARD.items():
        put(define(name, type=type), dev, value)
    define("SIZE", type="numeric", default="500")


@pytest.mark.parametrize("format", WRITERS)
def test_an_export_imports_back(format, awkward, admin, sales, dev, load, get):
    made = export(admin, sales, dev, format)
    files = {made.filename: made.content}
    encoding = "iso-8859-15" if format == "talend-implicit" else ""  # It is asked for, because of the euro sign.
    assert not load(files, project="SALES", context="DEV", encoding=encoding).changes_anything
    load(files, project="SALES", context="COPY", encoding=encoding)
    assert {name: get(f"SALES.{name}", "COPY").value for name in AWKWARD} == {n: v for n, (_, v) in AWKWARD.items()}


@pytest.mark.parametrize("format", ["json", "csv", "xlsx"])
def test_typed_formats_carry_types_to_a_new_project(format, awkward, admin, sales, dev, load, get):
    load({"exported": export(admin, sales, dev, format).content}, project="OTHER", context="DEV")
    readings = {name: get(f"OTHER.{name}", "DEV") for name in AWKWARD}
    assert {name: (each.type, each.value) for name, each in readings.items()} == AWKWARD


def test_an_export_at_an_earlier_instant(admin, sales, dev, define, put):
    put(variable := define("X"), dev, "old")
    then = timezone.now()
    put(variable, dev, "new")
    assert export(admin, sales, dev, "kettle", at=then).content.endswith(b"\nX=old\n")


def test_globals_are_included_and_do_not_come_back_as_copies(admin, sales, dev, define, load):
    shared = Project.objects.get(code="GLOBAL")
    for name, project, value in [("YEAR", shared, "2024"), ("ZONE", shared, "EU"), ("ZONE", sales, "US")]:
        define(name, project, default=value)
    made = export(admin, sales, dev, "env")
    assert made.content.endswith(b"\nYEAR=2024\nZONE=US\n")
    assert not load({made.filename: made.content}, project="SALES", context="DEV").changes_anything


def test_a_dry_run_does_not_confirm_a_guess_at_a_global_secret(admin, dev, operator, define, load):
    define("KEY", Project.objects.get(code="GLOBAL"), secret=True, default="hunter2")

    def plan(guess, by):
        return load({"a.env": f"KEY={guess}"}, by, project="SALES", context="DEV", dry_run=True)

    assert plan("hunter2", operator).counts == plan("hunter3", operator).counts
    assert not plan("hunter2", admin).changes_anything
    with pytest.raises(Forbidden):
        load({"a.env": "KEY=hunter2"}, operator, project="GLOBAL", context="DEV", dry_run=True)


def test_secrets_need_asking_and_the_right_to_write_them(editor, operator, sales, prod, define, put):
    put(define("KEY", secret=True), prod, "hunter2")
    define("SHARED", Project.objects.get(code="GLOBAL"), secret=True, default="hunter3")
    plain = export(operator, sales, prod, "hop")
    assert (json.loads(plain.content), plain.notes) == ({"variables": []}, ["Left out as secret: KEY, SHARED."])
    with pytest.raises(Forbidden):
        export(editor, sales, prod, "hop", secrets=True)
    assert not Event.objects.filter(action="secret.export").exists()
    full = export(operator, sales, prod, "hop", secrets=True)
    assert [each["value"] for each in json.loads(full.content)["variables"]] == ["hunter2"]
    event = Event.objects.get(action="secret.export")
    assert (event.actor, event.context, event.after["variables"]) == ("operator", "PROD", ["KEY"])


def test_the_project_file_refuses_to_be_asked_for_secrets(admin, sales, dev):
    with pytest.raises(Invalid, match="no secrets"):
        export(admin, sales, dev, "yaml", secrets=True)


def test_the_route(api, viewer, outsider, dev, define):
    define("X", default="é")
    define("UNSET")
    path = "/api/v1/projects/SALES/contexts/DEV/export/"
    reply = api(viewer).get(path, {"format": "talend"})
    assert reply.content.endswith(b"X=\\u00e9\n")
    assert reply["Content-Disposition"] == 'attachment; filename="DEV.properties"'
    assert json.loads(reply["Etlvars-Notes"]) == ["Left out, having no value: UNSET."]
    assert api(outsider).get(path, {"format": "env"}).status_code == 403
    assert api(viewer).get(path, {"format": "env", "at": "soon"}).status_code == 400


def test_a_value_that_dotenv_would_expand_is_reported(admin, sales, dev, define):
    define("DIR", default="${ROOT}/in")
    [note] = export(admin, sales, dev, "env").notes
    assert note.endswith("python-dotenv replaces: DIR.")


@pytest.mark.parametrize("format", WRITERS)
def test_an_editor_takes_back_an_export_that_holds_a_global(format, editor, sales, dev, define, put, load, get):
    put(define("YEAR", project=Project.objects.get(code="GLOBAL")), dev, "2024")
    put(size := define("SIZE"), dev, "5")
    made = export(editor, sales, dev, format)
    put(size, dev, "6")
    load({made.filename: made.content}, by=editor, project="SALES", context="DEV")
    assert get("SALES.SIZE", "DEV").value == "5"


def test_only_a_changed_value_needs_the_right_to_write_it(editor, dev, prod, define, put, load):
    put(define("YEAR", project=Project.objects.get(code="GLOBAL")), dev, "2024")
    put(define("SIZE"), prod, "5"), put(define("KEY", secret=True), prod, "hunter2")
    header = "variable,context,value\n"
    assert not load({"a.csv": f"{header}SALES.SIZE,PROD,5"}, by=editor).changes_anything
    refused = {"SALES.SIZE,PROD,6": "In PROD", "SALES.KEY,PROD,hunter2": "In PROD", "GLOBAL.YEAR,DEV,1": "In GLOBAL"}
    for row, where in refused.items():
        with pytest.raises(Forbidden, match=where):
            load({"a.csv": header + row}, by=editor)
