"""What holds on every page: keys, themes, phone width, and forms that act once."""

from django.contrib.auth.models import User
from playwright.sync_api import expect

from tests.browser.checks import accessible
from variables import projects
from variables.models import Entry, Token


def test_a_new_installation_is_set_up_from_the_overview(browse, admin):
    user = User.objects.get(pk=admin.user_id)
    user.set_password("a long enough password")
    user.save()
    page = browse("admin", "a long enough password")
    dialog = page.get_by_role("dialog")
    for step, label, name, button in [
        ("Add a context", "Name", "DEV", "Save"),
        ("Create a project", "Code", "SALES", "Save"),
        ("Define a variable", "Name", "REGION", "Create variable"),
    ]:
        page.get_by_role("link", name=step).click()
        dialog.get_by_label(label, exact=True).fill(name)
        dialog.get_by_role("button", name=button).click()
        expect(page.get_by_role("status").first).to_contain_text(name)
    expect(page.get_by_role("region", name="DEV")).to_contain_text("no value")


def test_a_value_is_found_and_edited_by_keyboard_and_a_stale_cell_is_told(page, define, put, read, dev):
    size = define("BATCH_SIZE", type="numeric")
    define("OTHER")
    page.goto("/variables/")
    page.keyboard.press("/")
    page.keyboard.type("batch")
    expect(page.get_by_role("row", name="OTHER")).to_have_count(0)
    page.get_by_role("link", name="Set BATCH_SIZE in DEV").press("Enter")
    expect(page.get_by_label("New value")).to_be_focused()
    put(size, dev, "7")
    page.keyboard.type("8\n")
    expect(page.get_by_role("alert")).to_contain_text("The newer value is 7")
    expect(page.get_by_label("New value")).to_have_value("8")
    page.get_by_role("button", name="Set in DEV").dblclick()
    expect(page.get_by_role("cell").get_by_role("status")).to_contain_text("Saved")
    expect(page.get_by_role("link", name="Set BATCH_SIZE in DEV")).to_be_focused()
    expect(page.get_by_role("row", name="OTHER")).to_have_count(0)
    assert (read(size, dev).value, Entry.objects.count()) == ("8", 2)

    page.get_by_role("cell").get_by_text("8", exact=True).dblclick()
    page.get_by_label("New value").fill("many")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell").get_by_role("alert")).to_contain_text("many")
    accessible(page)
    page.keyboard.press("Escape")
    expect(page.get_by_label("New value")).to_have_count(0)
    assert read(size, dev).value == "8"


def test_a_double_click_makes_one_token(page):
    page.goto("/settings/tokens/")
    page.get_by_role("link", name="New token").click()
    page.get_by_label("Name", exact=True).fill("pipeline")
    page.get_by_role("button", name="Create token").dblclick()
    expect(page.get_by_text("Copy the token now")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("row", name="pipeline")).to_be_visible()
    assert Token.objects.count() == 1


def test_the_rest_of_a_double_click_or_a_held_key_confirms_nothing(page, define, put, read, dev):
    size = define("SIZE")
    page.goto("/variables/")
    page.get_by_role("link", name="Set SIZE in DEV").click()
    page.get_by_label("New value").fill("mine")
    put(size, dev, "theirs")
    page.keyboard.down("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The newer value is theirs")
    page.evaluate("window.sent = 0; addEventListener('submit', () => sent++, true)")

    page.get_by_label("New value").focus()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert page.evaluate("sent") == 0

    (button := page.get_by_role("button", name="Set in DEV")).hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("sent") == 0

    button.click()
    expect(page.get_by_role("cell").get_by_role("status")).to_contain_text("Saved")
    assert read(size, dev).value == "mine"


def test_pages_fit_a_phone_in_the_dark_with_awkward_names(browse, admin, define, put, dev, prod):
    name = "Очень_длинное_имя_仓库" * 8
    put(define(name, type="text", description="описание " * 40), prod, "line\n" * 30 + "x" * 500)
    page = browse("admin", viewport={"width": 375, "height": 740}, color_scheme="dark")
    for path in ("/", "/variables/", f"/variables/SALES/{name}/", "/settings/users/", "/search/?q=имя"):
        page.goto(path, wait_until="networkidle")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
        accessible(page)
    page.get_by_role("button", name="Menu").click()
    page.get_by_text("admin", exact=True).click()
    page.get_by_role("button", name="Light or dark").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-bs-theme", "light")


def test_filter_bars_keep_to_one_line_on_a_small_laptop(browse, admin, define, dev, prod):
    define("SIZE")
    page = browse("admin", viewport={"width": 1280, "height": 800})
    for path in ("/variables/", "/compare/", "/findings/", "/runs/", "/audit/"):
        page.goto(path)
        page.evaluate("document.fonts.ready")
        assert page.locator(".filters").bounding_box()["height"] < 40, path


def test_long_project_and_context_names_stay_in_their_place(browse, admin, define, dev, prod):
    code, name = "CUSTOMER_DATA_WAREHOUSE_" * 3, "USER_ACCEPTANCE_TESTING_" * 3
    define("SIZE", project=projects.save_project(admin, code)[0])
    projects.save_context(admin, name, {})
    page = browse("admin", viewport={"width": 1280, "height": 800})
    for path in ("/compare/", "/audit/"):
        page.goto(f"{path}?project={code}&context={name}&left={name}")
        page.evaluate("document.fonts.ready")
        tops = [each.bounding_box()["y"] for each in page.locator(".filters :is(.filter, .search)").all()]
        assert min(map(tops.count, tops)) > 1, path
        assert page.locator("#filter-project").bounding_box()["width"] > 90, path
    for path in ("/variables/", "/findings/"):
        page.goto(f"{path}?project={code}&context={name}")
        page.evaluate("document.fonts.ready")
        assert page.locator(".filters").bounding_box()["height"] < 40, path
    page.goto(f"/variables/{code}/SIZE/")
    assert page.get_by_role("region", name=name).evaluate("card => card.scrollWidth <= card.clientWidth")


def test_five_contexts_leave_room_for_a_date_and_for_every_history_tab(browse, admin, define, put, dev, prod):
    for name in ("INTEGRATION_TESTING", "PREPRODUCTION", "USER_ACCEPTANCE_TESTING"):
        projects.save_context(admin, name, {})
    day = define("DAY", type="date")
    put(day, dev, "2024-01-30"), put(day, dev, "2024-01-31")
    page = browse("admin", viewport={"width": 1280, "height": 800})
    for path, part in [("?project=SALES", ".cell:has(.sparkline) .clip"), ("SALES/DAY/", "#history .tabs")]:
        page.goto(f"/variables/{path}")
        page.evaluate("document.fonts.ready")
        assert page.locator(part).first.evaluate("each => each.scrollWidth <= each.clientWidth"), path
    assert page.get_by_role("heading", name="History").bounding_box()["height"] < 30


def test_long_names_and_many_contexts_stay_readable(browse, bench, admin, define, put, dev):
    contexts = [projects.save_context(admin, f"USER_ACCEPTANCE_TESTING_IN_THE_REGION_{n}", {})[0] for n in range(12)]
    put(define("SIZE"), dev, "5")
    bench.run(bench.job("steps: [{log: hello}]", name="LOAD_OF_THE_CUSTOMER_DIMENSION_" * 3), contexts[0])
    fits = "each => each.scrollWidth <= each.clientWidth"
    page = browse("admin", viewport={"width": 1280, "height": 800})
    page.goto("/variables/?project=SALES")
    assert page.locator(".matrix thead th").last.evaluate(fits)
    page.goto("/runs/")
    assert page.locator(".run-list .name").evaluate(fits)

    page.set_viewport_size({"width": 375, "height": 740})
    assert page.locator(".run-list .name").bounding_box()["width"] > 250
    page.goto(f"/compare/?project=SALES&left=DEV&right={contexts[0].name}")
    assert page.get_by_role("link", name="Promote to").evaluate(fits)
