import pytest

from runs.source_changes import create_source
from variables import archives, consumers, definitions, effects, history, keys, lookup, projects, reading, sql, values
from variables.encryption import WrongKey
from variables.errors import Conflict, Forbidden, Invalid, NotFound, Refused
from variables.masking import Masker
from variables.models import Entry, Event, Head, Project, Revision, Use
from variables.records import ConsumerRecord, UseRecord
from variables.wording import MASK

NEW_KEY = "A" * 86 + "=="


@pytest.fixture
def shared(db):
    return Project.objects.get(code="GLOBAL")


def test_names_are_looked_up_in_the_project_and_then_in_global(admin, define, shared, dev):
    define("YEAR", project=shared, default="global")
    define("db.host", default="dotted")

    def value(name):
        return reading.read(admin, "SALES", "DEV", name).value

    assert (value("YEAR"), value("db.host"), value("SALES.db.host")) == ("global", "dotted", "dotted")
    define("YEAR", default="own")
    assert (value("YEAR"), value("GLOBAL.YEAR")) == ("own", "global")
    define("GLOBAL.YEAR", default="exact")
    assert value("GLOBAL.YEAR") == "exact"


@pytest.mark.parametrize(
    ("names", "hint"),
    [(("SALS", "DEV", "YEAR"), "SALES"), (("SALES", "dev", "YEAR"), "DEV"), (("SALES", "DEV", "year"), "YEAR")],
)
def test_a_mistyped_name_gets_the_nearest(admin, define, dev, names, hint):
    define("YEAR")
    with pytest.raises(NotFound, match=f"Did you mean {hint}"):
        reading.read(admin, *names)


@pytest.mark.parametrize("name", ["", " X", "a/b", "${X}", "a:b", "..", "x" * 201, "a\nb"])
def test_names_that_could_not_be_addressed_are_refused(define, name):
    with pytest.raises(Invalid, match="cannot be the name"):
        define(name)


def test_an_earlier_read_uses_the_definition_of_its_time(define, dev, read):
    before_it_existed = sql.now()
    x = define("X", default="first")
    define("X", default="second")
    assert (read(x, dev, before_it_existed).value, read(x, dev).value) == ("first", "second")


def test_defining_again_changes_nothing(admin, sales):
    spec = {"X": {"type": "numeric", "default": "007", "watermark": "yes", "max_age": "26 hours", "secret": True}}
    assert [definitions.define(admin, sales, spec)[0].action for _ in range(2)] == ["created", "unchanged"]
    assert Revision.objects.count() == 1


def test_a_switch_to_non_persistent_keeps_history_and_never_reads_it(admin, define, dev, put, read):
    x = define("X")
    stored = put(x, dev, "stale")
    [place] = effects.preview(admin, x, {"persistence": "non-persistent"}).contexts
    assert (place.before, place.after, place.left, place.archived) == ("stale", None, 1, 0)
    x = define("X", persistence="non-persistent")
    assert (read(x, dev).origin, read(x, dev, stored.at).value) == ("none", "stale")
    assert [each.value for each in history.history(admin, x, dev)] == ["stale"]
    define("X", persistence="historize")
    assert read(x, dev).origin == "none"


def test_a_change_of_type_archives_what_does_not_convert(admin, define, dev, put, read):
    x = define("X")
    put(x, dev, "007")
    last = put(x, dev, "seven")
    [place] = effects.preview(admin, x, {"type": "numeric"}).contexts
    assert (place.after, place.archived) == ("7", 1)
    x = define("X", type="numeric")
    assert (read(x, dev).value, read(x, dev, sql.now()).value, read(x, dev, last.at).value) == ("7", "7", "seven")
    with pytest.raises(Refused, match="Change the type back"):
        archives.undo(admin, x, dev)


def test_an_archive_is_previewed_and_can_be_undone(admin, define, dev, put, read):
    x = define("X")
    put(x, dev, "a"), put(x, dev, "b")
    with pytest.raises(Conflict, match="now has 2 entries"):
        archives.archive(admin, x, dev, if_count=1)
    assert archives.archive(admin, x, dev, if_count=2) == 2
    assert (read(x, dev).value, history.history(admin, x, dev)) == (None, [])
    assert [each.archived for each in history.history(admin, x, dev, archived=True)] == [True, True]
    assert archives.undo(admin, x, dev) == 2
    assert read(x, dev).value == "b"


def test_renaming_and_deleting_lose_no_history(admin, sales, define, dev, put, read):
    x = define("X")
    stored = put(x, dev, "kept")
    consumers.register(sales, [ConsumerRecord("odi", "scenario", "LOAD", uses=(UseRecord("SALES.X", reads=True),))])
    assert "Still names SALES.X" in effects.preview(admin, x, {}, name="Y").consumers[0].effect
    y = definitions.change(admin, x, {}, name="Y")
    assert (read(y, dev).value, Use.objects.get().variable) == ("kept", None)
    definitions.delete(admin, y)
    with pytest.raises(NotFound):
        lookup.variable(admin, "SALES", "Y")
    assert read(y, dev, stored.at).value == "kept"
    y = define("Y")
    assert read(y, dev).origin == "none"
    archives.undo(admin, y, dev)
    assert read(y, dev).value == "kept"


def test_a_stale_form_gets_a_conflict(admin, define):
    x = define("X")
    define("X", description="theirs")
    with pytest.raises(Conflict, match="admin has changed"):
        definitions.change(admin, x, {"description": "mine"}, if_revision=x.revision)


@pytest.mark.parametrize(
    "spec",
    [
        {"default": "2"},
        {"persistence": "last-value"},
        {"type": "date"},
        {"drift": "must-differ"},
        {"secret": False},
        {"watermark": False},
    ],
)
def test_what_reaches_a_protected_context_needs_an_operator(admin, editor, operator, define, spec):
    x = define("X", type="numeric", secret=True, watermark=True)
    projects.save_context(admin, "PROD", {"protected": True})
    with pytest.raises(Forbidden, match="needs an operator"):
        definitions.change(editor, x, spec)
    assert definitions.change(editor, x, {"description": "harmless"}).revision == 2
    assert definitions.change(operator, x, spec).revision == 3


@pytest.mark.parametrize("name", ["YEAR", "GLOBAL.YEAR"])
def test_an_editor_cannot_hide_a_global(editor, sales, shared, define, prod, name):
    define("YEAR", project=shared)
    with pytest.raises(Forbidden, match=r"would hide GLOBAL\.YEAR"):
        definitions.create(editor, sales, name, {})


def test_constants_and_global_are_for_admins(operator, shared, define):
    with pytest.raises(Forbidden, match="admin"):
        definitions.change(operator, define("RATE", constant=True, default="1"), {"default": "2"})
    with pytest.raises(Forbidden, match="admin"):
        definitions.create(operator, shared, "X", {})


def test_only_an_operators_query_is_released(admin, sales, editor, operator, define):
    create_source(admin, sales, "dw")
    x = definitions.change(editor, define("X"), {"refresh_source": "dw", "refresh_sql": "SELECT 1"})
    x = definitions.change(operator, x, {"description": "not the query"})
    definitions.change(operator, x, {"refresh_sql": "SELECT 2"})
    assert list(x.revisions.filter(query_released=True).values_list("refresh_sql", flat=True)) == ["SELECT 2"]


def test_marking_a_variable_secret_hides_its_past(admin, sales, define, dev, put, read):
    x = define("X", default="p@ss%2Fw0rd-default")
    first = put(x, dev, "p@ss%2Fw0rd-old")
    put(x, dev, "p@ss%2Fw0rd")
    use = UseRecord("X", frozen={"default": "p@ss%2Fw0rd-frozen"})
    consumers.register(sales, [ConsumerRecord("odi", "scenario", "LOAD", uses=(use,))])
    define("X", secret=True)
    x = define("X", description="edited")
    assert "w0rd" not in str([list(model.objects.values()) for model in (Entry, Head, Revision, Event, Use, type(x))])
    assert {read(x, dev, first.at).value, *(each.value for each in history.history(admin, x, dev))} == {MASK}
    assert values.reveal(admin, read(x, dev)) == "p@ss%2Fw0rd"
    assert values.reveal(admin, read(x, dev), version=1) == "p@ss%2Fw0rd-old"
    assert Event.objects.filter(action="secret.reveal").count() == 2
    assert x.definition.default == "p@ss%2Fw0rd-default"


def test_revealing_needs_the_right_to_write(editor, define, dev, prod, read):
    x = define("X", secret=True, default="hidden")
    assert values.reveal(editor, read(x, dev)) == "hidden"
    with pytest.raises(Forbidden):
        values.reveal(editor, read(x, prod))


def test_a_viewer_cannot_confirm_a_guess_at_a_secret_default(viewer, sales, define):
    define("X", secret=True, default="hidden")
    for guess in ("hidden", "wrong"):
        with pytest.raises(Forbidden, match="needs an editor"):
            definitions.define(viewer, sales, {"X": {"default": guess}})


def test_an_error_never_quotes_a_secret(define, dev, put):
    with pytest.raises(Invalid) as refusal:
        put(define("PIN", type="numeric", secret=True), dev, "hunter2")
    assert "hunter2" not in refusal.value.message


def test_after_rotation_the_old_key_can_go(admin, define, dev, put, read, settings):
    old = settings.ETLVARS_KEYS
    x = define("X", secret=True, default="fallback")
    first = put(x, dev, "one")
    put(x, dev, "two")
    keys.check()
    settings.ETLVARS_KEYS = (NEW_KEY, *old)
    keys.reseal_all()
    settings.ETLVARS_KEYS = (NEW_KEY,)
    assert (read(x, dev).clear, read(x, dev, first.at).clear, read(x, dev, x.created_at).clear) == (
        "two",
        "one",
        "fallback",
    )
    settings.ETLVARS_KEYS = old
    with pytest.raises(WrongKey):
        keys.check()


def test_the_masker_knows_escaped_spellings():
    assert (
        Masker(["it's 100%"])("a it's 100% b 'it''s 100%' c it%27s%20100%25\x00")
        == f"a {MASK} b '{MASK}' c {MASK}\ufffd"
    )
