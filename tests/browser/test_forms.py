"""What is typed, and what is left alone, outlasts the browser's line ends, its Back button and a new sign-in."""

import re

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from runs.models import Job
from variables import definitions


@pytest.mark.parametrize(
    ("type", "stored", "typed", "wanted"),
    [
        ("alphanumeric", "\r", None, "\r"),
        ("text", "\na\r\nb\nc\r", None, "\na\r\nb\nc\r"),
        ("text", "a\r\nb\r\n", "a\nc\n", "a\r\nc\r\n"),
        ("text", "a\nb", "a\nc", "a\nc"),
    ],
)
def test_a_form_keeps_the_line_ends_of_a_value(page, define, put, read, dev, type, stored, typed, wanted):
    variable = define("HEADER", type=type, default=stored)
    put(variable, dev, stored)
    for path, label, button in [("set/?context=DEV", "New value", "Set in DEV"), ("edit/", "Default", "Save")]:
        page.goto(f"/variables/SALES/HEADER/{path}")
        if typed:
            page.get_by_label(label, exact=True).fill(typed)
        page.get_by_role("button", name=button).click()
        expect(page.locator(".toasts .tone-green")).to_be_visible()
    variable.refresh_from_db()
    assert (read(variable, dev).value, variable.default) == (wanted, wanted)


def test_a_revealed_secret_is_copied_with_its_line_ends(browse, admin, define, put, dev):
    put(define("KEY", type="text", secret=True), dev, 'a"\r\nb')
    page = browse("admin", permissions=["clipboard-read", "clipboard-write"])
    page.goto("/variables/SALES/KEY/reveal/?context=DEV")
    page.get_by_role("button", name="Reveal in DEV").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == 'a"\r\nb'


def test_back_does_not_put_old_text_under_the_newest_revision(page, admin, define, dev):
    region = define("REGION")
    page.goto("/variables/SALES/REGION/edit/")
    page.get_by_label("Description").fill("mine")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".toasts")).to_contain_text("Saved")
    definitions.change(admin, region, {"description": "theirs"})
    page.go_back(wait_until="networkidle")
    assert page.get_by_label("Description").input_value() == "theirs"


def add_line(page, line):
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text(line)


def test_a_job_that_could_not_be_saved_is_not_left_without_a_question(page, bench):
    bench.job("steps:\n  - log: one\n")
    page.goto("/jobs/SALES/JOB/edit/")
    add_line(page, "  - lgo: two\n")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Nothing was saved")).to_be_visible()
    page.locator(".CodeMirror").click()
    page.on("dialog", lambda question: question.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Cancel").click(no_wait_after=True)


def test_open_forms_outlast_the_end_of_a_sign_in(browse, admin, bench, define, read, dev):
    user = User.objects.get(pk=admin.user_id)
    user.set_password("a long enough password")
    user.save()
    region = define("REGION")
    bench.job("steps:\n  - log: one\n")
    table = browse("admin")
    table.goto("/variables/?project=SALES")
    table.get_by_role("link", name="Set REGION in DEV").click()
    table.get_by_label("New value").fill("north")
    editor = table.context.new_page()
    editor.goto("/jobs/SALES/JOB/edit/")
    add_line(editor, "  - log: two\n")
    expect(editor.locator("#plan .canvas")).to_contain_text("two")

    in_dialog, alone = table.context.new_page(), table.context.new_page()
    in_dialog.goto("/variables/?project=SALES")
    in_dialog.get_by_role("link", name="New variable").click()
    in_dialog.get_by_label("Name", exact=True).fill("FRESH")
    alone.goto("/settings/projects/new/")
    alone.get_by_label("Code").fill("HR")

    table.context.clear_cookies(name="sessionid")
    for page, button in [(editor, "Save"), (table, "Set in DEV"), (in_dialog, "Create variable"), (alone, "Save")]:
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.get_by_role("alert").filter(has_text="signed out")).to_be_in_viewport(ratio=1)
    other = table.context.new_page()
    other.goto("/")
    other.get_by_label("Username").fill("admin")
    other.get_by_label("Password").fill("a long enough password")
    other.get_by_role("button", name="Sign in").click()
    expect(other.get_by_role("navigation", name="Sections")).to_be_attached()

    editor.get_by_role("button", name="Save", exact=True).dblclick()
    expect(editor.locator(".toasts")).to_contain_text("is saved")
    table.get_by_role("button", name="Set in DEV").click()
    expect(table.get_by_role("cell").get_by_role("status")).to_contain_text("Saved")
    assert (Job.objects.get().text, read(region, dev).value) == ("steps:\n  - log: one\n  - log: two\n", "north")
    for page, button, done in [(in_dialog, "Create variable", "Created SALES.FRESH"), (alone, "Save", "project HR")]:
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator(".toasts")).to_contain_text(done)


def switch_zone(page, zone):
    page.locator("details.menu:has([data-zone-toggle]) summary").click()
    page.get_by_role("button", name=f"Times in {zone}").click()
    expect(page.locator("body")).to_have_attribute("data-zone", zone)


def test_switching_the_zone_keeps_the_instant_in_the_address(browse, admin, define, dev):
    define("REGION")
    page = browse("admin", timezone_id="Asia/Tokyo")
    for query, in_tokyo in {
        "at=2024-01-31T10:00&tz=UTC": "2024-01-31T19:00",
        "at=2024-01-31T10:00Z&tz=Europe/Berlin": "2024-01-31T19:00",
        "at=2024-01-31&tz=America/St_Johns": "2024-01-31T12:30",
        "at=2024-10-27T02:30&tz=Europe/Berlin": "2024-10-27T09:30",  # the hour repeats
        "at=2024-10-27T03:00&tz=Europe/Berlin": "2024-10-27T11:00",
        "at=2024-03-31T02:30&tz=Europe/Berlin": "2024-03-31T10:30",  # the hour is skipped
        "at=2024-03-31T03:00&tz=Europe/Berlin": "2024-03-31T10:00",
    }.items():
        page.goto(f"/variables/?project=SALES&{query}")
        switch_zone(page, "Asia/Tokyo")
        expect(page.get_by_label("As of")).to_have_value(in_tokyo)

    page.get_by_label("As of").fill("2024-06-01T09:00")
    expect(page).to_have_url(re.compile("at=2024-06-01"))
    switch_zone(page, "UTC")
    expect(page.get_by_label("As of")).to_have_value("2024-06-01T00:00")

    page.goto("/compare/?left=DEV&right=DEV&left_at=2024-01-31T10:00&right_at=2024-02-01T10:00")
    switch_zone(page, "Asia/Tokyo")
    expect(page.locator("[name=left_at]")).to_have_value("2024-01-31T19:00")
    expect(page.locator("[name=right_at]")).to_have_value("2024-02-01T19:00")


@pytest.mark.parametrize("secret", [False, True])
def test_lines_pasted_for_a_text_stay_lines_in_a_launch_and_a_rerun(page, bench, define, put, dev, secret):
    put(define("FILTER", type="text", secret=secret), dev, "one line")
    run = bench.run("{parameters: [FILTER], steps: [{log: 'with ${FILTER}'}]}")
    for path in ("/jobs/SALES/JOB/launch/?context=DEV", f"/runs/{run.pk}/rerun/"):
        page.goto(path)
        field = page.locator("[name$='FILTER']:not([type=checkbox])")
        field.focus()
        page.keyboard.insert_text("a -- note\nand b")
        assert field.input_value() == "a -- note\nand b", path
