"""The three jobs that etlvars is modelled on, walked in the browser."""

from datetime import date, timedelta

from playwright.sync_api import expect

from tests.browser.checks import accessible
from tests.browser.walking import section
from tests.runs.workbench import LOAD_DAY, RECOVER
from tests.variables.formats import odi_fixtures as odi
from variables import reading, sql
from variables.formats.detection import read_files
from variables.importing.planner import import_records
from variables.importing.plans import Options


def test_an_imported_variable_is_switched_and_its_stale_history_archived(page, admin, prod):
    files = odi.saved(odi.design() | {"SNP_VAR_DATA": odi.runtime()["SNP_VAR_DATA"]})
    import_records(admin, read_files(files), Options(mapping={"GLOBAL": "PROD"}, reason="from ODI"))
    before = sql.now()
    page.goto("/")
    section(page, "Variables")
    page.get_by_role("link", name="MAX_ID", exact=True).click()
    here, dialog = page.get_by_role("region", name="PROD"), page.get_by_role("dialog")
    expect(here).to_contain_text("150")

    page.get_by_role("link", name="Edit definition").click()
    dialog.get_by_label("Persistence").select_option("non-persistent")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("row", name="PROD")).to_contain_text("2 entries stay behind")
    accessible(page)
    dialog.get_by_role("button", name="Confirm the change").click()
    expect(here).to_contain_text("2 old entries are left here")
    assert reading.read(admin, "SHOP", "PROD", "MAX_ID").origin == "default"

    section(page, "Findings")
    page.get_by_role("region", name="Stale history").get_by_role("link", name="SHOP.MAX_ID").click()
    expect(page.get_by_role("main")).to_contain_text("The newest value left is '150'")
    page.get_by_role("link", name="Archive in PROD").click()
    dialog.get_by_label("Reason").fill("left over")
    dialog.get_by_role("button", name="Archive in PROD").click()
    expect(page.get_by_text("This finding closed")).to_be_visible()
    assert reading.read(admin, "SHOP", "PROD", "MAX_ID", before).value == "150"


def test_a_worker_refreshes_each_context_from_its_own_database(page, bench, dev, prod, source_database):
    dialog = page.get_by_role("dialog")
    marks = {dev: "42", prod: "9007199254740993"}
    for context, mark in marks.items():
        bench.source("dw", source_database(f"CREATE TABLE orders AS SELECT {mark}::bigint id"), context)

    page.goto("/variables/")
    page.get_by_role("link", name="New variable").click()
    dialog.get_by_label("Name").fill("MAX_ID")
    dialog.get_by_label("Type").select_option("numeric")
    dialog.get_by_label("Watermark").check()
    dialog.get_by_label("Source").fill("dw")
    dialog.locator(".CodeMirror").click()
    page.keyboard.type("SELECT MAX(id) FROM orders")
    dialog.get_by_role("button", name="Try the query").click()
    expect(dialog.get_by_role("status")).to_contain_text("It gives 42")
    accessible(page)
    dialog.get_by_role("button", name="Create variable").click()
    expect(page.get_by_role("heading", name="MAX_ID")).to_be_visible()

    for context in marks:
        section(page, "Variables")
        page.get_by_role("link", name=f"Refresh MAX_ID in {context}").click()
        dialog.get_by_label("Reason").fill("first load")
        dialog.get_by_role("button", name=f"Refresh in {context}").click()
        page.wait_for_url("**/runs/*/")
        expect(page.locator("#state")).to_contain_text("succeeded")

    section(page, "Variables")
    page.get_by_role("link", name="MAX_ID", exact=True).click()
    page.get_by_role("link", name="Compare contexts").click()
    chart = page.get_by_role("group", name="Chart of MAX_ID")
    plot = chart.locator(".u-over")
    plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 20})
    for context, mark in marks.items():
        expect(chart).to_contain_text(f"{context} {mark}")


def test_the_recovery_loop_leaves_28_days_in_order(page, bench, define):
    define("LOAD_DATE", type="date", persistence="non-persistent")
    bench.job(LOAD_DAY, "LOAD_DAY")
    bench.job(RECOVER, "RECOVER")

    page.goto("/")
    section(page, "Jobs")
    page.get_by_role("link", name="RECOVER", exact=True).click()
    page.get_by_role("link", name="Launch").first.click()
    page.get_by_role("dialog").get_by_role("button", name="Launch").click()
    expect(page.locator("#progress")).to_contain_text("28 of 28")
    assert bench.loaded() == [str(date(2023, 1, 6) + timedelta(days)) for days in range(28)]
