import io
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from datetime import timedelta
from functools import partial
from uuid import uuid4

import psutil
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from tests.variables.formats import odi_fixtures as odi
from tests.variables.formats.kettle_fixtures import START, graph
from tests.variables.formats.made import workbook
from tests.visiting import Visitor, fields
from variables.errors import Refused
from variables.importing import budget, imports, uploads, work
from variables.models import Entry, Event, Import, UploadPart

PATH = "/api/v1/imports/"


def send(client, text="A=1\nPASSWORD=hunter2", name="a.env", **fields):
    body = {"files": [SimpleUploadedFile(name, text.encode())], "project": "SALES", "context": "DEV"} | fields
    return client.post(PATH, body, format="multipart")


def history(rows):
    return "variable,context,value,at\n" + "".join(f"SALES.X,DEV,{n},{1_700_000_000 + n}\n" for n in range(rows))


def test_a_small_import_is_applied_at_once(api, editor, dev, get):
    reply = send(api(editor))
    assert (reply.status_code, reply.json()["state"]) == (200, "applied")
    assert (get("SALES.A", "DEV").actor, UploadPart.objects.count()) == ("editor", 0)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "name,value,description\nA,1,a\0b\nA,1,c\n"),
        ("a.json", '[{"name": "A", "value": 1, "type": "\\ud800"}, {"name": "A", "value": 1, "type": "text"}]'),
    ],
)
def test_a_plan_can_quote_what_the_database_cannot_hold(api, editor, dev, name, text):
    assert len(send(api(editor), text, name).json()["plan"]["conflicts"]) == 1


def test_a_file_in_a_code_page_is_imported_once_that_is_named(api, editor, dev, get):
    def cyrillic(**fields):
        return send(api(editor), files=[SimpleUploadedFile("a.env", "CITY=Москва".encode("cp1251"))], **fields)

    assert [cyrillic().status_code, cyrillic(encoding="hex").status_code] == [400, 400]
    assert cyrillic(encoding="windows-1251").status_code == 200
    assert get("SALES.CITY", "DEV").value == "Москва"


@pytest.fixture
def on_disk(settings, monkeypatch, tmp_path):
    """Every upload counts as too large for memory. This gives what then reached temporary files."""
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    for name in ("TemporaryFile", "NamedTemporaryFile"):
        kept = partial(open, mode="w+b", buffering=0)
        monkeypatch.setattr(tempfile, name, lambda kept=kept, **_: kept(tmp_path / str(uuid4())))
    return lambda: b"".join(path.read_bytes() for path in tmp_path.iterdir())


def test_an_upload_reaches_the_disk_only_encrypted(api, editor, dev, get, on_disk):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        archive.writestr("a.env", "# padding\n" * 20_000 + "PASSWORD=hunter2")
    assert send(api(editor), files=[SimpleUploadedFile("a.zip", output.getvalue())]).status_code == 200
    assert get("SALES.PASSWORD", "DEV").clear == "hunter2"
    assert (len(on_disk()), b"hunter2" in on_disk()) == (len(output.getvalue()), False)


def test_what_will_be_refused_does_not_fill_the_disk(editor, on_disk, monkeypatch):
    stranger = Client(enforce_csrf_checks=True)
    form = fields(stranger.get("/sign-in/")) | {"files": SimpleUploadedFile("a.env", b"A=1")}
    assert stranger.post("/import/", form).status_code == 302
    monkeypatch.setattr(uploads, "MAX_UPLOAD", 2)
    assert (
        "An upload may have at most" in Visitor(editor).send("/import/", files=SimpleUploadedFile("a.env", b"A=1")).text
    )
    assert on_disk() == b""


def test_plan_map_and_apply(api, admin, editor, dev, get, monkeypatch):
    monkeypatch.setattr(uploads, "PART", 7)
    client = api(admin)
    files = [SimpleUploadedFile("a.env", b"PASSWORD=hunter2"), SimpleUploadedFile("h.csv", history(3).encode())]
    path = f"{PATH}{send(client, files=files, dry_run=True).json()['id']}/"
    assert b"hunter2" not in b"".join(UploadPart.objects.values_list("sealed", flat=True))
    assert api(editor).get(path).status_code == 404
    again = client.post(f"{path}plan/", {"project": "SALES", "context": "QA", "map": ["DEV=QA"]}).json()
    assert (again["revision"], Entry.objects.count()) == (2, 0)
    assert client.post(f"{path}apply/", {"if_revision": 1}).status_code == 409
    assert client.post(f"{path}apply/", {"if_revision": 2}).json()["state"] == "applied"
    assert (get("SALES.PASSWORD", "QA").clear, get("SALES.X", "QA").value) == ("hunter2", "2")
    assert not UploadPart.objects.exists()
    assert client.post(f"{path}apply/", {}).status_code == 409


def test_a_plan_that_has_gone_stale_is_shown_again(api, editor, dev, define, put, get):
    put(variable := define("A"), dev, "0")
    client = api(editor)
    path = f"{PATH}{send(client, 'A=1', dry_run=True).json()['id']}/"
    put(variable, dev, "newer")
    assert client.post(f"{path}apply/", {}).status_code == 409
    assert get("SALES.A", "DEV").value == "newer"
    assert client.get(path).json()["plan"]["items"][0]["detail"] == "newer → 1"
    assert client.post(f"{path}apply/", {}).status_code == 200


def test_refusals(api, viewer, editor, admin, dev, prod):
    assert send(api(viewer)).status_code == 403
    assert send(api(admin, read_only=True)).status_code == 403
    assert send(api(editor), context="PROD").status_code == 403
    assert Event.objects.filter(action="refused").count() == 3
    for options, cause in [
        ({"map": "DEV"}, "FROM=TO"),
        ({"timezone": "Berlin"}, "no time zone"),
        ({"files": []}, "files"),
    ]:
        reply = send(api(editor), **options)
        assert (reply.status_code, cause in reply.json()["error"]) == (400, True)
    assert not UploadPart.objects.exists()


def test_a_zip_that_is_damaged_inside_is_refused(api, editor):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        archive.writestr("a.env", "A=1")
    damaged = SimpleUploadedFile("a.zip", output.getvalue().replace(b"A=1", b"A=2"))
    reply = send(api(editor), files=[damaged])
    assert (reply.status_code, "zip is damaged" in reply.json()["error"]) == (400, True)


def test_no_damaged_byte_of_a_zip_is_a_server_error(api, editor, dev):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("é.env", "A=1")
    whole, client = output.getvalue(), api(editor)
    damaged = [
        SimpleUploadedFile("a.zip", whole[:n] + byte + whole[n + 1 :])
        for n in range(len(whole))
        for byte in (b"\0", b"\xff")
    ]
    assert {send(client, files=[file]).status_code for file in damaged} <= {200, 202, 400}


def test_uploads_that_nobody_came_back_for_are_removed(api, editor, dev):
    id = send(api(editor), dry_run=True).json()["id"]
    Import.objects.update(updated_at=timezone.now() - timedelta(hours=2))
    work.tend()
    assert not UploadPart.objects.exists()
    assert "Upload them again" in api(editor).post(f"{PATH}{id}/apply/", {}).json()["error"]


@pytest.mark.django_db(transaction=True)
def test_a_worker_uses_the_rights_of_the_token(api, operator, dev, prod, monkeypatch):
    monkeypatch.setattr(imports, "SMALL", 0)
    monkeypatch.setattr(work, "send", lambda id: None)
    client = api(operator, context=dev)
    reply = send(client, context="PROD")
    assert reply.status_code == 202
    work.on_worker(reply.json()["id"])
    assert client.get(f"{PATH}{reply.json()['id']}/").json()["error"]["code"] == "forbidden"
    assert not UploadPart.objects.exists()


def test_what_unpacks_to_much_is_left_to_a_worker(api, editor, dev, monkeypatch):
    monkeypatch.setattr(work, "send", lambda id: None)
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * imports.SMALL)
    for name in ("a.xlsx", "a.zip"):
        assert send(api(editor), files=[SimpleUploadedFile(name, output.getvalue())]).status_code == 202


def test_an_import_that_needs_too_much_memory_fails_and_the_worker_goes_on(stack, api, editor, dev):
    for process in map(psutil.Process, stack.worker.pids()):
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 200 * 2**20, psutil.RLIM_INFINITY))
    greedy = send(api(editor), "[" + "{}," * 6_000_000 + "{}]", "a.json").json()["id"]
    error = stack.wait(lambda: Import.objects.get(pk=greedy).error)
    assert "MB of memory. Try it in smaller parts" in error["error"]
    modest = send(api(editor), "#" * imports.SMALL + "\nA=1").json()["id"]
    stack.wait(lambda: Import.objects.get(pk=modest).state == "applied")
    stack.worker.kill()


def test_an_import_is_given_a_limit_on_memory_and_only_while_it_runs():
    before = resource.getrlimit(resource.RLIMIT_DATA)
    with pytest.raises(Refused, match="3,072 MB"), budget.enforced():
        bytes(budget.MEMORY)
    assert resource.getrlimit(resource.RLIMIT_DATA) == before


def test_a_large_import_outlives_its_worker(stack, api, editor, dev):
    id = send(api(editor), history(80_000), "h.csv").json()["id"]
    upload = Import.objects.filter(pk=id)
    stack.wait(lambda: upload.filter(phase="storing", total=80_000).exists())
    stack.worker.kill()
    assert (upload.get().state, Entry.objects.count()) == ("applying", 0)
    stack.worker.start()
    upload.update(updated_at=timezone.now() - work.SILENCE)
    work.tend()
    work.send(id)
    stack.wait(lambda: upload.filter(state="applied").exists(), seconds=90)
    assert (Entry.objects.count(), UploadPart.objects.count()) == (80_000, 0)


def test_the_commands(stack, admin, token_of, tmp_path):
    def etlvars(*arguments):
        environment = os.environ | {"ETLVARS_URL": stack.url, "ETLVARS_TOKEN": token_of(admin)}
        command = [sys.executable, "-m", "etlvars", *arguments]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    (folder := tmp_path / "job" / "contexts").mkdir(parents=True)
    (folder / "Production.properties").write_text("db=live\ndb_password=hunter2\n")
    refused = etlvars("import", "job")
    assert refused.returncode == 1
    assert "properties, line 1: the file names no project. Choose one. The option is --project." in refused.stderr
    arguments = ["import", "job", "-p", "SALES", "--map", "Production=PROD"]
    assert "UTC, not protected" in etlvars(*arguments, "--dry-run").stdout
    assert not Import.objects.exists()
    assert etlvars(*arguments).stdout.endswith("Imported.\n")
    exported = etlvars("export", "-p", "SALES", "-c", "PROD", "--format", "talend-implicit")
    assert (exported.stdout, exported.stderr) == ("db=live\n", "Left out as secret: db_password.\n")
    etlvars("export", "-p", "SALES", "-c", "PROD", "--format", "env", "--secrets", "-o", "all.env")
    assert "hunter2" in (tmp_path / "all.env").read_text()
    assert (tmp_path / "all.env").stat().st_mode & 0o777 == 0o600
    assert "takes no --at" in etlvars("export", "-p", "SALES", "--format", "yaml", "--at", "2024-01-31").stderr


@pytest.mark.parametrize("name", ["a.kjb", "a.xml", "a.xlsx"])
def test_a_small_file_that_is_slow_to_read_goes_to_a_worker(name, api, admin, sales, dev, monkeypatch):
    files = {"a.kjb": graph("job", "load", [START], {"A": "1"}), "a.xml": odi.exported(odi.design())}
    content = files[name].open().read() if name in files else workbook(["A", "DEV", 1])
    monkeypatch.setattr(imports, "READING_SECONDS", -1)
    monkeypatch.setattr(work, "send", (sent := []).append)

    reply = send(api(admin), files=[SimpleUploadedFile(name, content)])
    assert (reply.status_code, sent) == (202, [reply.json()["id"]])
    work.carry_out(upload := Import.objects.get(), admin, uploads.kept(upload))
    assert upload.state == "applied"


def test_too_many_files_are_refused_with_the_limit_and_the_cure(editor, token_of):
    def form():
        return {"files": [SimpleUploadedFile(f"{number}.env", b"A=1") for number in range(101)]}

    by_api = Client().post("/api/v1/imports/", form(), headers={"Authorization": f"Bearer {token_of(editor)}"})
    for reply in (by_api, Visitor(editor).press("/import/", **form())):
        assert reply.status_code == 400
        assert "at most 100 files. Zip them" in reply.text
