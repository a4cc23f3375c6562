"""A release review, a stale-history hunt and an audit, each starting from the overview."""

import csv
from datetime import UTC, datetime, time, timedelta

from django.utils import timezone
from playwright.sync_api import expect

from tests.browser.checks import accessible
from tests.browser.walking import section
from variables import archives, consumers, entries, projects, sql
from variables.entries import Write
from variables.evidence import Evidence
from variables.models import Act, Entry, Role
from variables.pages.trail import periods
from variables.records import ConsumerRecord, UseRecord


def open_section(page, name):
    page.goto("/")
    section(page, name)


def confirm(page, button, reason):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill(reason)
    accessible(page)
    dialog.get_by_role("button", name=button).click()


def test_before_a_release_one_difference_is_accepted_and_one_promoted_with_approval(
    browse, admin, operator, member, define, put, read, dev, prod
):
    size, level = define("BATCH_SIZE", type="numeric"), define("LOG_LEVEL", default="info")
    put(size, dev, "500"), put(size, prod, "500"), put(size, dev, "5000", reason="faster loads")
    put(level, dev, "debug")
    projects.save_context(admin, "PROD", {"approval": True})
    member("release-manager", Role.OPERATOR)
    page = browse("operator")

    open_section(page, "Compare")
    expect(page.get_by_role("link", name="2 Needs attention")).to_have_attribute("aria-current", "true")
    page.get_by_role("link", name="Accept LOG_LEVEL").click()
    confirm(page, "Accept", "DEV is verbose on purpose")
    expect(page.get_by_role("link", name="1 Accepted")).to_be_visible()

    page.get_by_role("link", name="BATCH_SIZE", exact=True).click()
    expect(page.get_by_text("They parted on")).to_contain_text("changed it in DEV: “faster loads”")
    page.get_by_role("link", name="Promote to PROD").click()
    expect(page.get_by_role("dialog").get_by_role("row", name="BATCH_SIZE")).to_contain_text("500 to 5000")
    confirm(page, "Ask for approval", "release 4.2")
    expect(page.get_by_role("status")).to_contain_text("waits for a second operator")
    assert read(size, prod).value == "500"

    second = browse("release-manager")
    open_section(second, "Approvals")
    second.get_by_role("link", name="Approve", exact=True).click()
    confirm(second, "Approve", "checked")
    expect(second.get_by_text("Nothing is waiting")).to_be_visible()
    assert (read(size, prod).value, read(level, prod).value) == ("5000", "info")

    open_section(page, "Compare")
    expect(page.get_by_text("Nothing needs attention")).to_be_visible()


def test_a_job_that_fails_in_dev_and_passes_in_prod_is_traced_to_stale_history(
    browse, admin, operator, sales, define, dev, prod
):
    region = define("REGION")
    history = [
        Write(region.pk, context.pk, value, evidence=Evidence(datetime(2023, 1, day, tzinfo=UTC), "odi"))
        for context in (dev, prod)
        for day, value in ((1, "north"), (2, "west"))
    ]
    entries.store(admin, history, act=Act.IMPORT, reason="imported")
    use = UseRecord("REGION", reads=True, reads_first=True, frozen={"persistence": "historize"})
    consumers.register(sales, [ConsumerRecord("odi", "scenario", "LOAD", "001", "PROD", (use,))])
    archives.archive(admin, define("REGION", persistence="non-persistent"), dev)
    page = browse("operator")

    open_section(page, "Findings")
    stale = page.get_by_role("region", name="Stale history")
    expect(stale).to_contain_text("PROD still holds 2 values")
    accessible(page)
    stale.get_by_role("link", name="SALES.REGION").click()
    expect(page.get_by_text("The newest value left is 'west'")).to_contain_text("assigned by LOAD 001")
    page.get_by_role("link", name="Archive in PROD").click()
    expect(page.get_by_role("dialog")).to_contain_text("2 entries")
    confirm(page, "Archive", "left over from before the switch")

    expect(page.get_by_text("This finding closed")).to_be_visible()
    open_section(page, "Findings")
    expect(page.get_by_role("region", name="Outdated scenario")).to_be_visible()
    expect(stale).to_have_count(0)


def test_an_auditor_exports_last_quarters_manual_changes_in_prod(browse, viewer, sales, define, put, dev, prod):
    size = define("BATCH_SIZE")
    _, first, last = periods(timezone.now().date())[-1]
    start, end = datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC)
    past = [
        (start - timedelta(seconds=1), prod, "page", "too early"),
        (start, prod, "page", "first"),
        (start + timedelta(days=1), prod, "run", "by a run"),
        (start + timedelta(days=2), dev, "page", "in DEV"),
        (end, prod, "command", "last"),
        (end + timedelta(seconds=1), prod, "page", "too late"),
    ]
    # The write path dates a person's entry by the clock, so last quarter's are put there directly.
    common = {"project_id": sales.pk, "variable_id": size.pk, "type": "alphanumeric", "sealed": False}
    common |= {"act": "set", "actor": "operator", "reason": "", "origin": "", "source_key": ""}
    sql.insert(
        Entry,
        [
            common
            | {"version": n, "at": at, "recorded_at": at, "context_id": context.pk, "route": route, "value": value}
            for n, (at, context, route, value) in enumerate(past, start=1)
        ],
    )
    put(define("FTP_PASSWORD"), dev, "a finding and a difference")
    page = browse("viewer")

    open_section(page, "Audit")
    page.get_by_role("link", name="Last quarter").click()
    page.get_by_role("combobox", name="Context").select_option("PROD")
    page.get_by_label("People only").check()
    page.wait_for_url("**people=on**")
    expect(page.get_by_role("row")).to_have_count(3)
    accessible(page)
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="as CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        assert [row["after"] for row in csv.DictReader(file)] == ["last", "first"]

    page.get_by_role("link", name="Report").click()
    expect(page.get_by_role("heading", name="Who changed PROD")).to_be_visible()
    accessible(page)
    for name in ("Compare", "Findings"):
        open_section(page, name)
        expect(page.get_by_role("main")).to_contain_text("FTP_PASSWORD")
        expect(page.get_by_role("main").locator("[data-dialog]")).to_have_count(0)
