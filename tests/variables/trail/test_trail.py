import csv
import io
import json
import re
from datetime import timedelta

import pytest
from django.db import transaction

from tests.variables.days import day
from tests.variables.formats.made import file_of
from variables import archives, audit, definitions, entries, heads, sql
from variables.access import Actor
from variables.entries import Write
from variables.evidence import Evidence
from variables.formats import workbooks
from variables.formats.xlsx import CONTINUED, streamed_workbook
from variables.models import Act, Event, Project, Route
from variables.trail import actions, reading
from variables.trail.filters import Filters

AUDIT = "/api/v1/audit/"


@pytest.fixture
def size(define, put, imported, operator, editor, dev, prod):
    size = define("SIZE")
    imported(size, prod, {day(1): "imported", day(31, 22): "last of January"})
    put(size, dev, "by editor", by=editor)
    put(size, prod, "by operator", by=operator, reason="month end")
    entries.store(Actor.system("scheduler", Route.RUN), [Write(size.pk, prod.pk, "by run")], act=Act.RUN, run_id=7)
    return size


def rows(client, **query):
    reply = client.get(AUDIT, query)
    assert reply.status_code == 200, reply.content
    return reply.json()["results"]


def sheets(content):
    found = workbooks.sheets(file_of("audit.xlsx", content))
    return {title: [row for _, row in read()] for title, read in found}


@pytest.mark.parametrize("order", [(1, 2, 3), (1, 3, 2), (3, 2, 1)])
def test_imported_history_follows_what_came_before_it_in_time(api, admin, define, put, imported, dev, order):
    size = define("SIZE")
    put(size, dev, "today")
    imported(size, dev, {day(number): str(number) for number in order})
    changes = [(row["before"], row["after"]) for row in rows(api(admin), action="value")]
    assert changes == [(None, "today"), ("2", "3"), ("1", "2"), (None, "1")]


def test_imported_history_follows_what_was_current_behind_an_archived_entry(api, admin, define, imported, dev):
    size = define("SIZE")
    imported(size, dev, {day(1): "1", day(2): "2"})
    with transaction.atomic():
        archives.hide(admin, size, heads.lock([(size.pk, dev.pk)])[size.pk, dev.pk], [2], "wrong")
    imported(size, dev, {sql.now(): "3"})
    changes = [(row["before"], row["after"]) for row in rows(api(admin), action="value")]
    assert changes == [("1", "3"), ("1", "2"), (None, "1")]


def test_an_entry_is_its_own_record(api, viewer, size):
    [row] = rows(api(viewer), context="PROD", people=True)
    assert {key: row[key] for key in ("actor", "route", "action", "object", "before", "after", "reason")} == {
        "actor": "operator",
        "route": "page",
        "action": "value.set",
        "object": "SALES.SIZE",
        "before": "last of January",
        "after": "by operator",
        "reason": "month end",
    }


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"context": "DEV"}, ["by editor"]),
        ({"people": True, "action": "value"}, ["by operator", "by editor"]),
        ({"action": "value.run"}, ["by run"]),
        ({"actor": "unknown"}, ["last of January", "imported"]),
        ({"actor": "nobody"}, []),
        ({"variable": "SALES.SIZE", "actor": "editor"}, ["by editor"]),
        ({"variable": "SIZE", "until": "2023-01-30"}, ["imported"]),
        ({"context": "PROD", "since": "2023-01-02", "until": "2023-01-31"}, ["last of January"]),
        ({"since": "2023-01-01T00:00:00Z", "until": "2023-01-01T00:00:00Z"}, ["imported"]),
        ({"project": "GLOBAL"}, []),
    ],
)
@pytest.mark.parametrize("few", [0, 100])
def test_filters(api, viewer, size, monkeypatch, few, query, expected):
    monkeypatch.setattr(reading, "_FEW", few)
    assert [row["after"] for row in rows(api(viewer), **query)] == expected


@pytest.mark.parametrize(
    "query", [{"cursor": "x"}, {"since": "yesterday"}, {"since": "2023-02-01", "until": "2023-01-01"}]
)
def test_a_wrong_filter_is_refused(api, viewer, query):
    assert api(viewer).get(AUDIT, query).status_code == 400


@pytest.mark.parametrize("limit", [1, 2, 5])
def test_pages_lose_and_repeat_nothing_among_rows_of_one_instant(admin, define, imported, dev, prod, limit):
    for name in "AB":
        for context in (dev, prod, dev):
            imported(define(name), context, {day(1): name})
    sql.insert(Event, [audit.event(admin, "job.save", f"JOB{n}", at=day(1)) for n in range(3)])
    whole = [row.position for row in reading.page(admin, Filters(), limit=100).rows]

    paged, cursor = [], ""
    while cursor or not paged:
        found, cursor = reading.page(admin, Filters(), cursor=cursor, limit=limit)
        paged += [row.position for row in found]
    assert paged == whole == sorted(set(whole), reverse=True)
    assert sum(position.at == day(1) for position in whole) == 9


def test_a_variables_own_pages_keep_ties_that_arrived_against_their_rank(admin, define, dev, monkeypatch):
    monkeypatch.setattr(reading, "_FEW", 0)
    monkeypatch.setattr(reading, "BATCH", 2)
    size = define("SIZE")
    for rank in (5, 1, 4, 2, 3):
        write = Write(size.pk, dev.pk, str(rank), evidence=Evidence(day(1), "odi", str(rank), "", rank=rank))
        entries.store(admin, [write], act=Act.IMPORT, reason="imported")
    found = reading.every_row(admin, Filters(variable="SALES.SIZE", action="value"))
    assert [row.after for row in found] == list("32415")


def test_each_actor_sees_only_their_part(api, admin, viewer, outsider, size, dev):
    audit.record(viewer, "user.sign-in", "viewer")

    def seen(client, key):
        return {row[key] for row in rows(client)}

    assert "SALES.SIZE" not in seen(api(outsider), "object")
    assert {row["actor"] for row in rows(api(viewer)) if not row["project"]} == {"viewer"}
    assert "user.sign-in" in seen(api(admin), "action") - seen(api(outsider), "action")
    assert "PROD" not in seen(api(admin, context=dev), "context")
    assert seen(api(admin, project=Project.objects.get(code="HR")), "project") <= {"HR", "GLOBAL"}
    assert api(outsider).get(AUDIT, {"project": "SALES"}).status_code == 403
    assert api(outsider).get(AUDIT, {"variable": "SALES.SIZE"}).status_code == 404


def test_it_outlives_the_variable_and_hides_what_became_secret(api, admin, size, define):
    definitions.delete(admin, define("SIZE", secret=True))
    found = rows(api(admin), variable="SALES.SIZE", action="value")
    assert [row["after"] for row in found] == ["••••••"] * 5
    assert "by editor" not in json.dumps(found)


class TestExports:
    VALUES = ["=1+1", "007", "9007199254740993", 'a,"b"\r\nc', "Привет <&> _x0041_ \x07", " padded "]

    @pytest.fixture
    def export(self, api, viewer, define, imported, dev, monkeypatch):
        monkeypatch.setattr(reading, "BATCH", 2)
        imported(
            define("X", type="text"), dev, {day(9) - timedelta(days=n): value for n, value in enumerate(self.VALUES)}
        )

        def download(format):
            reply = api(viewer).get(f"{AUDIT}export/", {"format": format, "context": "DEV"})
            assert reply["Content-Disposition"] == f'attachment; filename="audit-DEV.{format}"'
            return b"".join(reply.streaming_content)

        return download

    def test_json(self, export):
        assert [row["after"] for row in json.loads(export("json"))] == self.VALUES

    def test_csv_keeps_a_formula_from_running(self, export):
        found = csv.DictReader(io.StringIO(export("csv").decode("utf-8-sig"), newline=""))
        assert [row["after"] for row in found] == ["'=1+1", *self.VALUES[1:]]

    def test_xlsx_keeps_every_value_as_text(self, export):
        header, *found = sheets(export("xlsx"))["Audit"]
        assert [row[header.index("after")] for row in found] == self.VALUES

    def test_a_refusal_comes_before_the_file_begins(self, api, outsider, size):
        assert api(outsider).get(f"{AUDIT}export/", {"project": "SALES"}).status_code == 403


@pytest.mark.parametrize(("count", "sizes"), [(0, [1]), (4, [3, 3]), (5, [3, 3, 2])])
def test_rows_that_a_sheet_cannot_hold_go_on_to_the_next(count, sizes):
    found = sheets(b"".join(streamed_workbook("Audit", ["n"], ([str(n)] for n in range(count)), max_rows=3)))
    assert [len(sheet) for sheet in found.values()] == sizes
    assert [row[0] for sheet in found.values() for row in sheet[1:]] == [str(n) for n in range(count)]


def test_text_that_a_cell_cannot_hold_goes_on_in_the_next_rows():
    text = "😀" * 20_000 + "end"
    _, *found = sheets(b"".join(streamed_workbook("Audit", ["at", "after"], [["now", text]])))["Audit"]
    assert [row[0] for row in found] == ["now", CONTINUED]
    assert "".join(row[1] for row in found) == text


def test_a_workbook_is_sent_before_its_last_row_is_read():
    numbers = iter(range(10**7))
    assert next(streamed_workbook("Audit", ["n"], ([str(n**5)] for n in numbers))).startswith(b"PK")
    assert next(numbers) < 50_000


def test_a_mistyped_action_is_refused_with_the_nearest(api, admin):
    for route in (AUDIT, f"{AUDIT}export/"):
        reply = api(admin).get(route, {"action": "value.sett"})
        assert (reply.status_code, "Did you mean value.set?" in reply.text) == (400, True)
    assert api(admin).get(AUDIT, {"action": "secret.reveal"}).json()["results"] == []


def test_every_action_that_the_source_names_can_be_asked_for(settings):
    files = [file for app in ("variables", "runs", "etlvars_site") for file in (settings.BASE_DIR / app).rglob("*.py")]
    call = re.compile(r'\b(?:record|event)\(\s*[\w.]+,\s*"([a-z.-]+)"')
    named = {action for file in files for action in call.findall(file.read_text())}
    assert "job.save" in named
    assert named <= actions.KNOWN
