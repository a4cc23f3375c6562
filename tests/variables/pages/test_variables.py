import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from tests.visiting import Visitor, fields, words
from variables import definitions, lookup, projects, sql
from variables.models import Approval, Event
from variables.pages.links import link

X = "/variables/SALES/X/"


def test_as_of_reads_the_whole_project_then_with_variables_deleted_since(admin, viewer, define, put, dev):
    x, gone = define("X"), define("GONE")
    put(x, dev, "monday")
    put(gone, dev, "still here")
    then = timezone.now()
    put(x, dev, "tuesday")
    definitions.delete(admin, gone)
    visitor = Visitor(viewer)
    now, earlier = visitor.read("/variables/"), visitor.read(link("variables", at=then))
    assert [each in now for each in ("monday", "tuesday", "GONE")] == [False, True, False]
    assert [each in earlier for each in ("monday", "tuesday", "still here")] == [True, False, True]


def test_the_zone_in_the_address_decides_the_instant(viewer, dev):
    visitor = Visitor(viewer)
    visitor.cookies["zone"] = "Asia/Tokyo"
    assert "2024-01-02 03:00:00 CET" in visitor.read("/variables/?at=2024-01-02T03:00&tz=Europe/Berlin")
    assert "2024-01-02 12:00:00 JST" in visitor.read("/variables/?at=2024-01-02T03:00Z")


@pytest.mark.parametrize("at", ["2024-10-27T00:30:00Z", "2024-10-27T01:30:00Z", "2024-01-02T03:00:00.123456Z"])
def test_a_form_sends_back_the_instant_that_it_was_given(viewer, dev, at):
    visitor = Visitor(viewer)
    visitor.cookies["zone"] = "Europe/Berlin"
    url = link("export", project="SALES", at=at)
    sent = datetime.fromisoformat(fields(visitor.open(url))["at"])
    sent = sent.replace(tzinfo=sent.tzinfo or ZoneInfo("Europe/Berlin"))
    assert sent.astimezone(UTC) == datetime.fromisoformat(at)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("q=дата", ["ДАТА"]),
        ("q=replica", ["HOST"]),
        ("q=100%25", ["MARK"]),
        ("q=hunter", []),
        ("kind=watermark", ["MARK"]),
        ("kind=secret", ["KEY"]),
    ],
)
def test_search_and_filters(viewer, define, put, dev, query, found):
    define("ДАТА")
    define("MARK", type="numeric", watermark=True, description="100% loaded")
    put(define("HOST"), dev, "db-REPLICA")
    put(define("KEY", secret=True), dev, "hunter2")
    assert re.findall(r'class="name"[^>]*>([^<]+)', Visitor(viewer).open(f"/variables/?{query}").text) == found


def test_history_pages_through_every_entry_once(viewer, define, put, dev):
    x = define("X", type="numeric")
    for number in range(20):
        put(x, dev, str(number))
    visitor = Visitor(viewer)
    first = visitor.open(X)
    second = visitor.open(X + first.context["older"])
    assert [entry.version for reply in (first, second) for entry, _ in reply.context["entries"]] == [*range(20, 0, -1)]
    assert second.context["older"] == ""


def test_restoring_adds_a_version_and_text_has_a_diff(editor, define, put, read, dev):
    x = define("X", type="text")
    put(x, dev, "a\nb")
    put(x, dev, "a\nc")
    visitor = Visitor(editor)
    assert "- b + c" in visitor.read(f"{X}entry/?context=DEV&version=2")
    visitor.send(f"{X}restore/?context=DEV&version=1")
    assert (read(x, dev).value, read(x, dev).version) == ("a\nb", 3)


@pytest.mark.parametrize("text", ["  padded ", "", "\nПривет\n世界\n", "9007199254740993"])
def test_a_value_survives_its_form(editor, define, put, read, dev, text):
    x = define("X", type="text")
    put(x, dev, text)
    Visitor(editor).send(f"{X}set/?context=DEV")
    assert (read(x, dev).value, read(x, dev).version) == (text, 1)


def test_a_lower_mark_is_refused_and_a_rewind_is_offered(editor, define, put, read, dev):
    x = define("X", type="numeric", watermark=True)
    put(x, dev, "11")
    visitor = Visitor(editor)
    rewind = f"{X}rewind/?context=DEV&value=9"
    assert rewind.replace("&", "&amp;") in visitor.send(f"{X}set/?context=DEV", value="9").text
    assert "This field is required" in words(visitor.send(rewind))
    visitor.send(rewind, reason="reload")
    assert read(x, dev).value == "9"


def test_archive_and_undo(editor, define, put, read, dev):
    x = define("X", default="fallback")
    put(x, dev, "one")
    visitor = Visitor(editor)
    preview = visitor.open(f"{X}archive/?context=DEV")
    assert "one to fallback" in words(preview)
    put(x, dev, "two")
    moved = visitor.send(preview)
    assert "now has 2 entries" in words(moved)
    visitor.send(moved)
    assert read(x, dev).value == "fallback"
    assert "two archived" in visitor.read(f"{X}?context=DEV&archived=on")
    visitor.send(f"{X}unarchive/?context=DEV")
    assert read(x, dev).value == "two"


def test_a_secret_shows_only_when_revealed(editor, define, put, dev):
    x = define("X", default="hunter-default")
    put(x, dev, "hunter-old")
    put(x, dev, "hunter-new")
    define("X", secret=True)
    visitor = Visitor(editor)
    actions = ["", "chart", "entry", "set", "restore", "rewind", "reveal", "archive", "edit", "delete", "runs"]
    for action in actions:
        assert "hunter" not in visitor.open(f"{X}{action}/?context=DEV&version=1".replace("//", "/")).text, action
    assert "hunter" not in visitor.open("/variables/").text
    assert "hunter-old" in words(visitor.send(f"{X}reveal/?context=DEV&version=1"))
    assert Event.objects.filter(action="secret.reveal").count() == 1


@pytest.mark.parametrize("role", ["viewer", "editor", "operator", "admin"])
def test_no_button_is_offered_that_would_be_refused(request, role, define, put, dev, prod):
    mark = define("MARK", type="numeric", watermark=True)
    key = define("KEY", secret=True)
    define("RATE", constant=True, default="1")
    for context in (dev, prod):
        for value in "12":
            put(mark, context, value)
            put(key, context, value)
    visitor = Visitor(request.getfixturevalue(role))
    pages = [f"/variables/{each}" for each in ("", "SALES/MARK/", "SALES/KEY/", "SALES/RATE/")]
    pages += [f"/settings/{each}/" for each in ("projects", "contexts", "tokens")]
    offered = {url for page in pages for url in re.findall(r'href="([^"]+)" data-dialog', visitor.open(page).text)}
    for url in offered:
        visitor.open(url.replace("&amp;", "&"))
    writes = {url for url in offered if "/set/" in url}
    assert len(writes) == {"viewer": 0, "editor": 2}.get(role, 4)
    assert ("/variables/SALES/RATE/edit/" in offered) == (role == "admin")


def test_the_definition_form_creates_a_variable(editor, sales):
    typed = {"type": "numeric", "watermark": "on", "default": "0", "max_age": "26 hours"}
    assert Visitor(editor).send("/variables/new/?project=SALES", name="X", **typed)["Location"] == X
    x = sales.variables.get()
    assert (x.watermark, x.default, x.max_age.total_seconds()) == (True, "0", 26 * 3600)


@pytest.mark.parametrize(
    "spec",
    [
        {"default": ""},
        {"default": "a\r\nb ", "type": "text", "description": "one\ntwo"},
        {"default": "hunter2", "secret": True},
        {"type": "date", "watermark": True, "max_age": "90 minutes", "drift": "must-differ"},
    ],
)
@pytest.mark.parametrize("role", ["editor", "admin"])
def test_saving_an_untouched_definition_changes_nothing(request, role, define, prod, spec):
    x = define("X", **spec)
    assert Visitor(request.getfixturevalue(role)).send(f"{X}edit/").status_code == 302
    x.refresh_from_db()
    assert x.revision == 1


@pytest.mark.parametrize(("role", "default"), [("editor", "old"), ("operator", "new")])
def test_only_an_operators_form_changes_a_default_that_reaches_prod(request, role, default, define, prod):
    x = define("X", default="old")
    visitor = Visitor(request.getfixturevalue(role))
    assert ("default" in fields(visitor.open(f"{X}edit/"))) == (role == "operator")
    visitor.send(f"{X}edit/", default="new")
    x.refresh_from_db()
    assert x.default == default


def test_a_default_can_be_removed(admin, define, read, dev):
    plain, secret = define("X", default="1"), define("KEY", default="1", secret=True)
    Visitor(admin).send(f"{X}edit/", default="")
    Visitor(admin).send("/variables/SALES/KEY/edit/", blank_default="on")
    assert (read(plain, dev).value, read(secret, dev).value) == (None, None)


def test_a_switch_is_saved_only_after_its_preview(operator, define, put, read, prod):
    x = define("X")
    put(x, prod, "left over")
    visitor = Visitor(operator)
    preview = visitor.send(f"{X}edit/", persistence="non-persistent")
    assert "left over to no value 1 entry stays behind" in words(preview)
    other = visitor.send(preview, type="numeric")
    assert "1 of 1 will be archived" in words(other)
    assert read(x, prod).value == "left over"
    assert visitor.send(preview).status_code == 302
    assert read(x, prod).value is None


def test_a_stale_definition_form_shows_what_it_would_undo(editor, define):
    x = define("X")
    visitor = Visitor(editor)
    stale = visitor.open(f"{X}edit/")
    define("X", description="theirs")
    conflict = visitor.send(stale, max_age="1 day")
    assert "admin has changed the definition" in words(conflict)
    assert "Description theirs to no value" in words(conflict)
    assert fields(conflict)["max_age"] == "1 day"
    x.refresh_from_db()
    assert (x.description, x.max_age) == ("theirs", None)


def test_rename_keeps_the_history_and_delete_hides_the_variable(editor, define, put, dev):
    put(define("X"), dev, "kept")
    visitor = Visitor(editor)
    renamed = visitor.send(f"{X}rename/", name="Ünïcode name?")["Location"]
    assert "kept" in visitor.read(renamed)
    visitor.send(f"{renamed}delete/")
    assert visitor.get(renamed).status_code == 404


def test_a_definition_dialog_says_when_it_only_asks_for_approval(admin, operator, define, prod):
    define("X", default="1")
    define("YEAR", project=lookup.project(admin, "GLOBAL"))
    visitor, new = Visitor(operator), "/variables/new/?project=SALES"
    assert "Ask for approval" not in visitor.read(f"{X}rename/")
    projects.save_context(admin, "PROD", {"approval": True})
    assert visitor.send(f"{X}edit/", description="harmless").status_code == 302
    assert visitor.send(new, name="HARMLESS").status_code == 302
    asking = [
        (visitor.send(f"{X}edit/", default="2"), {}),
        (visitor.send(new, name="YEAR"), {}),
        (visitor.open(f"{X}rename/"), {"name": "Y"}),
        (visitor.open(f"{X}delete/"), {}),
    ]
    for filed, (dialog, typed) in enumerate(asking):
        assert ("Ask for approval" in words(dialog), Approval.objects.count()) == (True, filed)
        assert visitor.send(dialog, reason="wanted", **typed).status_code == 302
    assert Approval.objects.count() == len(asking)


@pytest.mark.parametrize("form", ["set", "cell"])
def test_setting_a_mirrored_value_says_that_odi_does_not_get_it(admin, sales, dev, define, form):
    define("OURS")
    definitions.define(admin, sales, {"X": {}}, owner="SALES.odi")
    said = [
        "ODI does not get" in Visitor(admin).read(f"/variables/SALES/{name}/{form}/?context=DEV")
        for name in ("X", "OURS")
    ]
    assert said == [True, False]


def test_the_table_says_that_a_variable_was_deleted_at_the_instant_that_it_shows(admin, define, dev):
    definitions.delete(admin, define("X", default="old"))
    between = sql.now()
    define("X", default="new")
    page = Visitor(admin).read(link("variables", project="SALES", at=between))
    assert "DEV deleted" in page
    assert "empty string" not in page
