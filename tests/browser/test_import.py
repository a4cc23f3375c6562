from playwright.sync_api import expect

from tests.browser.checks import accessible
from variables import reading
from variables.models import Context, Entry, UploadPart


def choose(page, files):
    page.goto("/import/")
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    page.get_by_label("Files to import").set_input_files(chosen)
    page.get_by_role("button", name="Show the plan").click()


def test_from_dropped_files_to_an_export(page, admin):
    history = "variable;context;value;at\nMARK;LIVE;12,5;03/04/2024 10:00\n"
    choose(page, {"history.csv": history, "values.csv": "name,context,value\nDB_PASSWORD,LIVE,hunter2\n"})
    expect(page.get_by_role("alert")).to_contain_text("names no project")
    page.get_by_label("Project", exact=True).fill("SALES")
    page.get_by_role("button", name="Update the plan").click()
    expect(page.get_by_role("alert")).to_contain_text("day or the month first")
    page.get_by_label("03/04/24 is").select_option("day-first")
    page.get_by_role("button", name="Update the plan").click()
    expect(page.get_by_role("button", name="Apply this plan")).to_be_enabled()

    page.get_by_label("Context LIVE goes to").fill("PROD")
    page.get_by_label("Protect", exact=True).check()
    expect(page.get_by_role("button", name="Apply this plan")).to_be_disabled()
    page.get_by_role("button", name="Update the plan").click()
    expect(page.get_by_text("UTC, protected")).to_be_visible()
    assert "hunter2" not in page.content()
    accessible(page)
    assert not Entry.objects.exists()

    page.get_by_role("button", name="Apply this plan").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    mark = reading.read(admin, "SALES", "PROD", "MARK")
    assert (mark.value, mark.at.month, Context.objects.get().protected) == ("12.5", 4, True)
    assert not UploadPart.objects.exists()

    page.goto("/variables/?project=SALES")
    page.get_by_role("link", name="Export").click()
    expect(page.get_by_text("Left out as secret: DB_PASSWORD.")).to_be_visible()
    page.get_by_label("Include secrets").check()
    expect(page.get_by_text("2 values")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_text().endswith("DB_PASSWORD=hunter2\nMARK=12.5\n")


def test_the_encoding_of_a_file_is_asked_for(page, admin):
    page.goto("/import/")
    table = "variable,context,value\nSALES.CITY,DEV,Москва".encode("cp1251")
    page.get_by_label("Files to import").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": table})
    page.get_by_role("button", name="Show the plan").click()
    expect(page.get_by_role("alert")).to_contain_text("not in UTF-8")
    page.get_by_label("Files that are not UTF-8").select_option("windows-1251")
    page.get_by_role("button", name="Update the plan").click()
    page.get_by_role("button", name="Apply this plan").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    assert reading.read(admin, "SALES", "DEV", "CITY").value == "Москва"


def test_a_large_import_shows_its_progress(page, stack):
    note = "x" * 1000
    rows = "".join(f"SALES.NOTE,DEV,{note}{n},{1_700_000_000 + n}\n" for n in range(2200))
    stack.worker.pause()
    choose(page, {"history.csv": "variable,context,value,at\n" + rows})
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    stack.worker.resume()
    page.get_by_role("button", name="Apply this plan").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    assert Entry.objects.count() == 2200
