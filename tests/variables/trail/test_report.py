from dataclasses import replace
from datetime import date, timedelta

import pytest

from tests.variables.days import day
from variables import archives, audit, projects, sql
from variables.errors import Forbidden
from variables.findings.evaluation import evaluate
from variables.trail.filters import Filters
from variables.trail.reading import page
from variables.trail.report import report


def test_it_says_who_changed_the_context_and_what_drifted(api, viewer, operator, define, put, dev, prod):
    size, other = define("SIZE"), define("OTHER")
    put(size, prod, "before the period")
    since = sql.now()
    put(size, prod, "1", by=operator), put(size, prod, "2", by=operator), put(size, dev, "3")
    define("SIZE", description="rows")
    until = sql.now()
    put(size, prod, "3"), put(other, dev, "after the period")

    query = {"context": "PROD", "since": since.isoformat(), "until": until.isoformat()}
    made = api(viewer).get("/api/v1/audit/report/", query).json()
    assert [(each["actor"], each["action"], each["count"]) for each in made["contributions"]] == [
        ("operator", "value.set", 2)
    ]
    assert [row["after"] for row in made["manual"]["items"]] == ["2", "1"]
    assert [row["after"] for row in made["definitions"]["items"]] == [{"description": "rows"}]
    assert [(each["variable"], each["status"]) for each in made["drift"]["items"]] == [("SALES.SIZE", "differs")]


def test_it_lists_a_finding_for_the_periods_in_which_it_was_open(admin, define, imported, prod):
    def open_during(since, before):
        return [finding.rule for finding in report(admin, prod, since, before).findings.items]

    region = define("REGION", persistence="non-persistent")
    imported(region, prod, {day(1): "north"})
    evaluate()
    opened = sql.now()
    archives.archive(admin, region, prod, reason="cleaned")
    evaluate()
    closed, still_closed = sql.now(), sql.now()
    archives.undo(admin, region, prod, reason="too soon")

    assert open_during(opened, closed) == open_during(closed, sql.now() + timedelta(hours=1)) == ["stale-history"]
    assert open_during(closed, still_closed) == open_during(day(1), day(2)) == []


def test_it_names_the_days_that_come_from_imports_without_an_actor(admin, define, imported, prod):
    size = define("SIZE")
    imported(size, prod, {day(1): "a", day(2, 1): "b", day(2, 9): "c", day(2, 23): "d", day(9): "e", day(25): "f"})
    imported(size, prod, {day(5): "named"}, actor="SUPERVISOR")

    gaps = report(admin, prod, day(2), day(20)).gaps.items
    # 23:00 UTC is already the next day in Berlin.
    assert [(gap.first_day, gap.last_day) for gap in gaps] == [
        (date(2023, 1, 2), date(2023, 1, 3)),
        (date(2023, 1, 9), date(2023, 1, 9)),
    ]


def test_its_period_may_begin_a_length_of_time_ago(api, admin, define, put, prod):
    put(define("SIZE"), prod, "1")
    made = api(admin).get("/api/v1/audit/report/", {"context": "PROD", "since": "7 days", "until": "2100-01-01"}).json()
    assert [row["after"] for row in made["manual"]["items"] if row["action"] == "value.set"] == ["1"]


def test_whoever_reads_a_context_sees_its_guards_change(admin, operator, dev, prod):
    since = sql.now()
    for approval in (True, False):
        projects.save_context(admin, "PROD", {"approval": approval})
    projects.save_context(admin, "DEV", {"queue": "slow"})
    audit.record(admin, "source.address", "HR.dw", context=prod, after={"host": "hr"})

    for actor, project in [(operator, ""), (operator, "SALES"), (admin, "SALES")]:
        made = report(actor, prod, since, sql.now(), project=project)
        assert [row.after for row in made.manual.items] == [{"approval": False}, {"approval": True}]
    assert page(admin, Filters(project="SALES", since=since)).rows == []
    with pytest.raises(Forbidden):
        page(replace(operator, only_context=dev.pk), Filters(context="PROD"))
