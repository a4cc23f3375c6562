"""Building a job, rerunning a night's failure and recovering an outage, on real workers."""

from datetime import date, timedelta

from playwright.sync_api import expect

from runs import releases
from runs.models import Job, Run, Schedule
from tests.browser.checks import accessible
from tests.browser.walking import section
from tests.runs.workbench import LOAD_DAY
from variables import reading

INCREMENTAL = """steps:
  - refresh: MAX_ID
  - copy: SELECT id FROM orders WHERE id > ${MAXID}
    source: erp
    target: dw
    table: orders
  - refresh: MAX_ID
"""


def submit(page, link, button, **typed):
    page.get_by_role("link", name=link, exact=True).click()
    dialog = page.get_by_role("dialog")
    for label, text in typed.items():
        dialog.get_by_label(label, exact=True).fill(text)
    dialog.get_by_role("button", name=button).click()
    expect(dialog).to_be_hidden()


def write(page, text):
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def ends(page, state):
    expect(page.locator("#state")).to_have_text(state)


def test_an_incremental_load_is_built_from_an_empty_installation(page, admin, source_database):
    dialog, table = page.get_by_role("dialog"), "CREATE TABLE orders (id bigint)"
    dw, erp = source_database(table), source_database(table, "INSERT INTO orders VALUES (7), (8), (42)")
    page.goto("/")
    section(page, "Settings")
    page.get_by_role("link", name="Contexts", exact=True).click()
    submit(page, "New context", "Save", Name="DEV")
    page.get_by_role("link", name="Projects", exact=True).click()
    submit(page, "New project", "Save", Code="SALES")
    page.get_by_role("link", name="Sources").click()
    submit(page, "Add the first source", "Add the source", Name="dw", URL=dw)
    submit(page, "New source", "Add the source", Name="erp", URL=erp)
    page.get_by_role("button", name="Test dw in DEV").click()
    expect(page.get_by_role("region", name="Source dw")).to_contain_text("Connected to PostgreSQL")
    accessible(page)

    section(page, "Variables")
    page.get_by_role("link", name="New variable").first.click()
    dialog.get_by_label("Name").fill("MAX_ID")
    dialog.get_by_label("Type").select_option("numeric")
    dialog.get_by_label("Watermark").check()
    dialog.get_by_label("Source").fill("dw")
    write(page, "SELECT MAX(id) FROM orders")
    dialog.get_by_role("button", name="Try the query").click()
    expect(dialog.get_by_role("status")).to_contain_text("NULL")
    dialog.get_by_label("Default", exact=True).fill("0")
    dialog.get_by_label("On NULL or no row").select_option("default")
    dialog.get_by_role("button", name="Create variable").click()
    expect(page.get_by_role("heading", name="MAX_ID")).to_be_visible()

    section(page, "Jobs")
    page.get_by_role("link", name="Write the first job").click()
    page.get_by_label("Name").fill("NEW_ORDERS")
    write(page, INCREMENTAL)
    expect(page.locator(".CodeMirror-code > div").nth(2)).to_contain_text("Did you mean")
    accessible(page)
    write(page, INCREMENTAL.replace("MAXID", "MAX_ID"))
    page.get_by_role("button", name="Write to the run's log").click()
    expect(page.locator(".CodeMirror-code")).to_contain_text("- log: Loaded ${DAY}")
    page.keyboard.press("Control+z")
    expect(page.get_by_text("No mistakes")).to_be_visible()
    expect(page.locator(".line-message")).to_have_count(0)
    page.get_by_role("button", name="Create the job").click()

    submit(page, "Launch", "Launch in DEV")
    ends(page, "succeeded")
    expect(page.get_by_role("region", name="Steps")).to_contain_text("WHERE id > 0 3 rows")
    assert reading.read(admin, "SALES", "DEV", "MAX_ID").value == "42"
    accessible(page)

    page.get_by_role("link", name="SALES.NEW_ORDERS").click()
    page.get_by_role("link", name="Add a schedule").click()
    dialog.get_by_label("Repeat").select_option("weekdays")
    dialog.get_by_label("At", exact=True).fill("02:30")
    expect(dialog).to_contain_text("At 02:30 on Monday through Friday")
    accessible(page)
    dialog.get_by_role("button", name="Add the schedule").click()
    expect(page.get_by_role("link", name="Pause the schedule")).to_be_visible()
    assert Schedule.objects.get().cron == "30 2 * * 1-5"


def test_a_run_that_failed_at_night_is_rerun_with_its_original_values(
    browse, stack, operator, bench, define, put, prod
):
    day = define("LOAD_DATE", type="date")
    releases.release(operator, job := bench.job(LOAD_DAY, "LOAD_DAY"), prod, reason="first")
    bench.source("dw", bench.url, prod)
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-17')")
    put(day, prod, "2023-01-17")
    run = bench.launch(job, prod)
    stack.wait(lambda: Run.objects.filter(pk=run.pk, state="failed").exists())
    put(day, prod, "2023-01-18")
    bench.sql("DELETE FROM broken_days")
    page = browse("operator")
    dialog = page.get_by_role("dialog")

    page.goto("/")
    page.get_by_role("link", name="no file for 2023-01-17").click()
    cells = page.get_by_role("region", name="Values").get_by_role("row", name="LOAD_DATE").get_by_role("cell")
    expect(cells).to_contain_text(["SALES.LOAD_DATE", "2023-01-17", "2023-01-18 changed"])
    accessible(page)
    page.get_by_role("link", name="Rerun").click()
    dialog.get_by_label("Today's values").check()
    expect(dialog.locator(".used")).to_have_text("2023-01-18 current")
    dialog.get_by_label("Override SALES.LOAD_DATE").press_sequentially("2020-02-02", delay=60)
    expect(dialog.locator(".used")).to_have_text("2020-02-02 override")
    expect(dialog.get_by_label("Override SALES.LOAD_DATE")).to_be_focused()
    dialog.get_by_label("Override SALES.LOAD_DATE").clear()
    dialog.get_by_label("The original values").check()
    expect(dialog.locator(".used")).to_have_text("2023-01-17 original")
    dialog.get_by_label("Reason").fill("the file has arrived")
    accessible(page)
    dialog.get_by_role("button", name="Rerun").click()
    ends(page, "succeeded")
    assert bench.loaded() == ["2023-01-17"]
    assert reading.read(operator, "SALES", "PROD", "LOAD_DATE").value == "2023-01-18"


def test_28_days_are_recovered_from_the_calendar_past_a_failure(page, stack, bench, define):
    define("LOAD_DATE", type="date", persistence="non-persistent")
    job, dialog = bench.job(LOAD_DAY, "LOAD_DAY"), page.get_by_role("dialog")
    for day in ("2023-01-05", "2023-02-03"):
        bench.launch(job, LOAD_DATE=day)
    stack.wait(lambda: Run.objects.filter(state="succeeded").count() == 2)
    bench.sql("DELETE FROM loaded; INSERT INTO broken_days VALUES ('2023-01-17')")

    page.goto("/")
    section(page, "Jobs")
    page.get_by_role("link", name="LOAD_DAY", exact=True).click()
    page.wait_for_load_state()  # Until its scripts have run, a change of month sends nothing.
    page.get_by_label("First month").fill("2023-01")
    page.get_by_role("link", name="20 January 2023: missing").click()
    expect(dialog).to_contain_text("28 days will run")
    accessible(page)
    dialog.get_by_role("button", name="Backfill in DEV").click()
    ends(page, "failed")
    expect(page.get_by_role("region", name="Iterations")).to_contain_text("11 of 28 done 1 failed 16 waiting")
    expect(page.get_by_text("checked('2023-01-17')").first).to_be_visible()
    accessible(page)

    bench.sql("DELETE FROM broken_days")
    submit(page, "Resume", "Resume")
    ends(page, "succeeded")
    expect(page.locator("#progress")).to_have_text("28 of 28 done")
    assert bench.loaded() == [str(date(2023, 1, 6) + timedelta(days)) for days in range(28)]
    page.goto("/jobs/SALES/LOAD_DAY/?month=2023-01")
    expect(page.locator("#calendar")).to_contain_text("30 done 0 failed")


def test_a_person_settles_a_step_whose_worker_died(page, stack, bench):
    stack.worker.restart(env={"ETLVARS_CRASH": "SALES.JOB:after-intent:1:KILL", "ETLVARS_LEASE_SECONDS": "2"})
    run = bench.launch("steps:\n  - sql: INSERT INTO loaded (n) VALUES (1)\n    source: dw\n    autocommit: true\n")
    page.goto(f"/runs/{run.pk}/")
    ends(page, "in-doubt")
    page.get_by_role("link", name="Decide").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("INSERT INTO loaded (n) VALUES (1)")
    dialog.get_by_label("It did not take effect").check()
    dialog.get_by_role("button", name="Go on").click()
    ends(page, "succeeded")
    assert bench.loaded("n") == ["1"]


def test_a_project_file_is_uploaded_planned_and_applied_on_a_phone(browse, admin, dev):
    text = "project: СКЛАД\njobs:\n  每日库存加载:\n    steps:\n      - sleep: 1 hour\n"
    page = browse("admin", viewport={"width": 390, "height": 800}, color_scheme="dark")
    page.goto("/jobs/apply/")
    expect(page.locator(".CodeMirror")).to_be_visible()
    page.get_by_label("Choose a file").set_input_files(
        {"name": "a.yaml", "mimeType": "text/yaml", "buffer": text.encode()}
    )
    expect(page.locator(".CodeMirror")).to_contain_text("СКЛАД")
    page.get_by_role("button", name="Show the plan").click()
    expect(page.get_by_role("heading", name="Plan for СКЛАД")).to_be_visible()
    assert not Job.objects.exists()
    page.get_by_role("button", name="Apply 2 changes").click()
    submit(page, "Launch СКЛАД.每日库存加载", "Launch in DEV")
    ends(page, "running")
    submit(page, "Cancel", "Stop the run")
    ends(page, "cancelled")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_backfill_of_a_job_with_other_parameters_is_sent_as_the_form_opens(page, stack, bench, define):
    define("LOAD_DATE", type="date", persistence="non-persistent")
    define("REGION", default="EU")
    bench.job(LOAD_DAY.replace("[LOAD_DATE]", "[LOAD_DATE, REGION]"), "LOAD_DAY")
    page.goto("/jobs/SALES/LOAD_DAY/backfill/?context=DEV&from=2023-01-06&to=2023-01-07")
    expect(page.get_by_label("Earlier runs that count")).to_have_value("")
    page.get_by_role("button", name="Backfill in DEV").click()
    ends(page, "succeeded")
