"""A historized variable is switched to non-persistent, and only DEV is cleaned."""

import pytest
from django.utils import timezone

from tests.variables.days import day
from tests.visiting import Visitor
from variables import archives
from variables.models import Finding, Holding, Project
from variables.records import UseRecord

HISTORIZED = {"persistence": "historize", "type": "alphanumeric"}
REGENERATED = {**HISTORIZED, "persistence": "non-persistent"}


@pytest.fixture
def region(admin, define, dev, prod, imported, consumer):
    region = define("REGION")
    imported(region, dev, {day(1): "north", day(2): "south"})
    imported(region, prod, {day(1): "north", day(2): "east", day(3): "west"})
    consumer("PICK", UseRecord("REGION", assigns=True, frozen=HISTORIZED), context="PROD")
    consumer("LOAD", UseRecord("REGION", reads=True, reads_first=True, frozen=HISTORIZED), context="PROD")
    region = define("REGION", persistence="non-persistent")
    archives.archive(admin, region, dev)
    return region


def test_the_page_says_what_prod_holds_and_who_depends_on_it(region, viewer):
    page = Visitor(viewer).read("/findings/")

    assert "PROD still holds 3 values" in page
    assert "There are none in DEV" in page
    assert "The newest value left is 'west'" in page
    assert "read without being assigned by LOAD 001" in page
    assert "Outdated, and still treating it as persistent: LOAD 001, PICK 001" in page


def test_regenerating_and_archiving_closes_it_and_a_late_write_reopens_it(
    region, admin, prod, consumer, imported, found
):
    [stale] = found("stale-history")
    assert (stale["variable"], stale["context"], stale["count"], stale["severity"]) == (
        "SALES.REGION",
        "PROD",
        3,
        "high",
    )
    assert sorted(each["consumer"] for each in found("outdated-scenario")) == ["LOAD 001", "PICK 001"]
    assert found("history-still-written") == []

    consumer("PICK", UseRecord("REGION", assigns=True, frozen=REGENERATED), context="PROD")
    consumer("LOAD", UseRecord("REGION", reads=True, assigns=True, frozen=REGENERATED), context="PROD")
    archives.archive(admin, region, prod, reason="cleaned")
    assert found() == []

    imported(region, prod, {timezone.now(): "late"})
    [reopened] = found("stale-history")
    assert (reopened["id"], reopened["count"], reopened["evidence"]["value"]) == (stale["id"], 1, "late")
    assert reopened["opened_at"] > stale["opened_at"]
    assert Finding.objects.get(pk=stale["id"]).spells.count() == 1
    assert [each["count"] for each in found("history-still-written")] == [1]


def test_a_late_write_names_the_scenarios_that_still_store_it(region, prod, imported, found):
    imported(region, prod, {timezone.now(): "late"})

    [finding] = found("history-still-written")
    assert finding["count"] == 1
    assert finding["evidence"]["outdated"] == ["LOAD 001", "PICK 001"]


def test_undoing_the_archive_brings_the_finding_back(region, admin, dev, found):
    archives.undo(admin, region, dev)

    assert {each["context"]: each["severity"] for each in found("stale-history")} == {"DEV": "medium", "PROD": "high"}


def test_archiving_here_does_not_clean_a_mirrored_repository(region, admin, prod, found):
    odi = {"mirror": "SALES.odi", "odi_name": "SALES.REGION", "odi_context": "GLOBAL", "origin": "odi"}
    holding = Holding.objects.create(variable=region, context=prod, rows=3, total=6, newest=3, **odi)
    archives.archive(admin, region, prod, reason="cleaned")

    [finding] = found("stale-history")
    assert (finding["count"], finding["evidence"]["value"]) == (3, "west")
    assert finding["evidence"]["cleaning_sql"] == [
        "DELETE FROM SNP_VAR_DATA WHERE VAR_NAME = 'SALES.REGION' AND CONTEXT_CODE IN ('GLOBAL');"
    ]
    holding.delete()
    assert found("stale-history") == []


def test_a_global_variables_readers_are_named_only_to_their_own_projects(
    define, prod, imported, consumer, api, viewer, outsider
):
    year = define("YEAR", project=Project.objects.get(code="GLOBAL"), persistence="non-persistent")
    imported(year, prod, {day(1): "2022"})
    consumer("LOAD", UseRecord("YEAR", reads=True))

    ours, theirs = (api(actor).get("/api/v1/findings/?rule=stale-history") for actor in (viewer, outsider))
    assert ours.json()["results"][0]["evidence"]["readers"] == ["SALES.LOAD 001"]
    assert b"1 consumer elsewhere" in theirs.content
    assert b"LOAD" not in theirs.content
