import pytest

from runs import outside
from variables import lookup
from variables.errors import Forbidden, Refused
from variables.findings.evaluation import evaluate
from variables.models import Event, Finding
from variables.wording import MASK


def test_what_an_outside_run_has_read_is_not_unused(bench, admin, sales, dev, define):
    define("READ", default="1"), define("IDLE", default="1")
    bench.job("steps: [log: a consumer]")
    outside.read(admin, outside.start(admin, sales, dev, "load").pk, ["READ"])
    evaluate()
    assert [finding.name for finding in Finding.objects.filter(rule="unused")] == ["IDLE"]


def test_a_value_outlasts_the_clearing_of_secret(admin, sales, dev, define):
    define("KEY", secret=True, default="1")
    run = outside.start(admin, sales, dev, "load")
    outside.read(admin, run.pk, ["KEY"])
    define("KEY", secret=False)
    assert outside.read(admin, run.pk, ["KEY"])["KEY"].clear == "1"


def test_an_error_shows_no_secret_of_the_start_of_now_or_of_the_runs_own(admin, sales, dev, define, put):
    put(key := define("KEY", secret=True), dev, "hunter1")
    run = outside.start(admin, sales, dev, "load")
    put(key, dev, "hunter2")
    outside.assign(admin, run.pk, {"KEY": "hunter3"})
    run = outside.finish(admin, run.pk, error="hunter1 hunter2 hunter3")
    assert run.error == f"{MASK} {MASK} {MASK}"
    assert list(run.values.values_list("value", "assigned")) == [(None, None)]


def test_a_short_secret_that_a_run_assigns_is_not_recorded(admin, sales, dev, define):
    define("PIN", type="numeric", secret=True)
    run = outside.start(admin, sales, dev, "load")
    outside.assign(admin, run.pk, {"PIN": "1234"})
    assert run.values.get().assigned is None


def test_only_its_starter_reports_on_a_run_and_only_until_it_ends(admin, editor, sales, dev, define):
    define("X")
    run = outside.start(editor, sales, dev, "load")
    with pytest.raises(Forbidden, match="Only editor reports"):
        outside.finish(admin, run.pk, error=None)
    outside.finish(editor, run.pk, error=None)
    with pytest.raises(Refused, match="has ended as succeeded"):
        outside.assign(editor, run.pk, {"X": "late"})


def test_a_secret_is_read_only_with_the_right_to_write_it_and_that_is_audited(admin, editor, sales, dev, define):
    define("KEY", secret=True, default="hunter1")
    define("SHARED", lookup.project(admin, "GLOBAL"), secret=True, default="hunter2")
    assert list(outside.read(editor, outside.start(editor, sales, dev, "load").pk, None)) == ["KEY"]
    assert Event.objects.get(action="secret.reveal").actor == "editor"


def test_a_secret_is_neither_stored_in_a_plain_variable_nor_recorded_for_one(admin, sales, dev, define):
    define("KEY", secret=True, default="correct horse")
    define("URL"), define("HEADER", persistence="non-persistent")
    run = outside.start(admin, sales, dev, "load")
    with pytest.raises(Refused, match="holds a secret"):
        outside.assign(admin, run.pk, {"URL": "?key=correct horse"})
    outside.assign(admin, run.pk, {"HEADER": "Bearer correct horse"})
    assert run.values.get().assigned == f"Bearer {MASK}"


@pytest.mark.parametrize(("error", "theirs"), [("it broke", None), (None, "theirs")])
def test_a_run_that_failed_or_was_overtaken_stores_nothing(admin, sales, dev, define, put, read, error, theirs):
    variable = define("X")
    run = outside.start(admin, sales, dev, "load")
    outside.assign(admin, run.pk, {"X": "mine"})
    if theirs:
        put(variable, dev, theirs)
    outside.finish(admin, run.pk, error=error)
    assert read(variable, dev).value == theirs
