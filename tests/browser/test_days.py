"""An operator's morning check, and the hunt for a watermark that jumped."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from runs import releases
from runs.models import Pulse, Run
from runs.scheduling import pulses
from tests.browser.checks import accessible
from tests.browser.walking import section
from tests.runs.workbench import Workbench
from variables import entries
from variables.entries import Write
from variables.evidence import Evidence
from variables.models import Act


@pytest.fixture
def run_in_prod(admin, sales, prod, stack, source_database):
    bench = Workbench(admin, sales, prod, source_database)

    def run(name, text):
        job = bench.job(text, name)
        releases.release(admin, job, prod, reason="testing")
        launched = bench.launch(job)
        return stack.wait(lambda: Run.objects.filter(pk=launched.pk).exclude(finished_at=None).first())

    return run


@pytest.fixture
def stored_at(admin, prod):
    def store(variable, value, at):
        write = Write(variable.pk, prod.pk, value, evidence=Evidence(at, "table", actor="loader"))
        entries.store(admin, [write], act=Act.IMPORT, reason="history")

    return store


def test_the_morning_check_leads_to_each_cause(browse, stack, operator, define, dev, run_in_prod, stored_at):
    long_ago = datetime.now(UTC) - timedelta(days=3)
    stored_at(define("MAX_ID", type="numeric", watermark=True, max_age="26 hours"), "100", long_ago)
    stored_at(define("REGION", persistence="non-persistent"), "west", long_ago)
    run_in_prod("NIGHTLY", "steps: [{sql: INSERT INTO missing_table VALUES (1), source: dw}]")
    page = browse("operator")

    for problem, cause in [
        ("failed SALES.NIGHTLY", '"missing_table" does not exist'),
        ("overdue SALES.MAX_ID", "has not moved in PROD for more than 26 hours"),
        ("SALES.REGION Stale history", "The newest value left is 'west'"),
    ]:
        page.goto("/")
        page.get_by_role("link", name=problem).click()
        expect(page.get_by_role("heading", name="Overview")).to_have_count(0)
        expect(page.get_by_role("main")).to_contain_text(cause)

    page.goto("/")
    page.get_by_role("link", name="Failed runs 1").click()
    expect(page.get_by_role("row", name="NIGHTLY")).to_contain_text("failed")

    page.goto("/")
    expect(page.get_by_text("Worker seen")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    stack.worker.stop()
    # Spares the test the wait until the silence is long enough.
    Pulse.objects.filter(kind="worker").update(seen_at=datetime.now(UTC) - pulses.SILENCE)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("No worker is running")


def test_a_short_day_is_traced_to_a_moved_mark_and_rewound(
    browse, operator, define, put, read, dev, prod, run_in_prod, stored_at
):
    mark = define("MAX_ID", type="numeric", watermark=True)
    monday = datetime.now(UTC) - timedelta(days=1)
    stored_at(mark, "1000", monday - timedelta(hours=1))
    put(mark, prod, "5000", reason="skipping a bad batch")
    short = run_in_prod("NEW_ORDERS", "steps: [{log: 'loading above ${MAX_ID}'}]")
    page = browse("operator")

    page.goto("/")
    section(page, "Variables")
    row = page.get_by_role("row", name="MAX_ID")
    expect(row).to_contain_text("5000")
    page.get_by_label("As of").fill(f"{monday:%Y-%m-%dT%H:%M}")
    expect(row).to_contain_text("1000")
    expect(page).to_have_url(re.compile(f"at={monday:%Y-%m-%d}.*tz=UTC"))
    accessible(page)

    page.get_by_role("link", name="Compare with now").click()
    compared = page.get_by_role("row", name="MAX_ID")
    expect(compared).to_contain_text(re.compile(r"1000.*5000", re.DOTALL))

    page.goto("/")
    page.get_by_role("link", name="SALES.MAX_ID", exact=True).click()
    expect(page.get_by_role("row", name="v2")).to_contain_text(re.compile(r"admin\s+skipping a bad batch"))
    expect(page.get_by_role("row", name=f"run {short.pk}")).to_contain_text("5000")
    page.get_by_role("row", name="v1").get_by_role("link", name="Rewind here").click()
    page.get_by_label("Reason").fill("the batch was good")
    accessible(page)
    page.get_by_role("button", name="Rewind in PROD").click()
    expect(page.get_by_role("row", name="v3")).to_contain_text("rewound")
    assert read(mark, prod).value == "1000"
