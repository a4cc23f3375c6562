"""A full disk is named, and nothing is stored."""

import tempfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from tests.visiting import Visitor, fields, words
from variables.models import Entry, Import


def test_a_database_without_room_says_so(api, admin, define, dev):
    define("X")
    with connection.cursor() as cursor:
        cursor.execute("""
            CREATE FUNCTION pg_temp.no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER no_room BEFORE INSERT ON variables_entry EXECUTE FUNCTION pg_temp.no_room()
        """)
    reply = api(admin).put("/api/v1/projects/SALES/contexts/DEV/values/X/", {"value": "1"})
    assert (reply.status_code, reply.json()["error"]) == (503, "The database's disk is full. An admin must make room.")
    assert not Entry.objects.exists()


@pytest.mark.parametrize("url", ["/import/", "/api/v1/imports/"])
def test_an_upload_without_room_says_so(api, admin, settings, monkeypatch, url):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    files = {"files": SimpleUploadedFile("a.env", b"A=1\n" * 50_000)}
    with open("/dev/full", "r+b", buffering=0) as full:
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda: full)
        if url == "/import/":
            visitor = Visitor(admin)
            visitor.raise_request_exception = False
            reply = visitor.post(url, fields(visitor.open(url)) | files)
        else:
            reply = api(admin).post(url, files, format="multipart")
    assert (reply.status_code, "disk is full" in words(reply)) == (503, True)
    assert not Import.objects.exists()
