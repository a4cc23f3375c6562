from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.variables.days import day
from variables import archives, entries, history, sql, values
from variables.access import Actor
from variables.entries import Status, Write
from variables.errors import Conflict, Forbidden, Invalid, Refused
from variables.evidence import Evidence
from variables.models import Act, Entry, Head, Route

RUN = Actor.system("operator", Route.RUN)


def bring(actor, variable, context, *rows):
    writes = (Write(variable.pk, context.pk, value, evidence=Evidence(at, "table")) for at, value in rows)
    return entries.store(actor, writes, act=Act.IMPORT, reason="import")


def from_run(variable, context, value, seen):
    [outcome] = entries.store(RUN, [Write(variable.pk, context.pk, value, seen)], act=Act.RUN).outcomes.values()
    return outcome


def test_a_value_comes_from_the_context_and_then_the_default(define, dev, prod, put, read):
    x = define("X", default="fallback")
    put(x, dev, "")
    assert (read(x, dev).value, read(x, dev).origin) == ("", "stored")
    assert (read(x, prod).value, read(x, prod).origin) == ("fallback", "default")
    assert read(define("Y"), dev).origin == "none"


def test_an_unchanged_value_moves_only_checked_at(define, dev, put):
    x = define("X", type="numeric")
    first, second = put(x, dev, "1.10"), put(x, dev, "1.1")
    assert (second.version, second.value, second.at) == (1, "1.10", first.at)
    assert second.checked_at > first.checked_at


def test_restoring_adds_a_version(admin, define, dev, put, read):
    x = define("X")
    put(x, dev, "one"), put(x, dev, "two")
    values.restore(admin, read(x, dev), 1)
    assert [(each.version, each.value) for each in history.history(admin, x, dev)] == [
        (3, "one"),
        (2, "two"),
        (1, "one"),
    ]


def test_of_twenty_writers_with_one_version_one_wins(transactional_db, define, dev, put):
    x = define("X")
    put(x, dev, "start")

    def write(number):
        try:
            return put(x, dev, str(number), if_version=1).value
        except Conflict as conflict:
            return conflict
        finally:
            connection.close()

    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(write, range(20)))
    [winner] = [each for each in results if isinstance(each, str)]
    assert [each.details["value"] for each in results if each != winner] == [winner] * 19


def test_racing_writers_get_gapless_versions_in_time_order(transactional_db, define, dev, put):
    x = define("X")

    def write(number):
        for each in range(10):
            put(x, dev, f"{number}.{each}")
        connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert list(Entry.objects.order_by("at").values_list("version", flat=True)) == list(range(1, 81))


def test_time_does_not_run_backwards_when_the_clock_does(define, dev, put):
    put(x := define("X"), dev, "one")
    Head.objects.update(at=(ahead := sql.now() + timedelta(hours=1)))
    stored = put(x, dev, "two")
    assert (stored.value, stored.at) == ("two", ahead)


def test_a_refusal_does_not_quote_a_secret(define, dev, put):
    with pytest.raises(Invalid, match="of the type numeric") as refusal:
        put(define("PIN", type="numeric", secret=True), dev, "87654x")
    assert "87654" not in refusal.value.message


def test_a_watermark_moves_back_only_by_a_reasoned_rewind(admin, define, dev, put, read):
    mark = define("MARK", type="numeric", watermark=True)
    put(mark, dev, "9"), put(mark, dev, "11")
    with pytest.raises(Refused, match="rewind"):
        put(mark, dev, "9")
    with pytest.raises(Invalid, match="reason"):
        values.rewind(admin, read(mark, dev), "9", reason=" ")
    assert values.rewind(admin, read(mark, dev), "9", reason="reload").value == "9"


@pytest.mark.parametrize(("own", "other"), [("+01:00", ""), ("", "+01:00")])
def test_a_rewind_does_not_drop_or_add_an_offset_in_passing(admin, define, dev, put, read, own, other):
    mark = define("MARK", type="timestamp", watermark=True)
    put(mark, dev, f"2024-03-05T08:00:00.123456{own}")
    with pytest.raises(Invalid, match="rewind it to its own time in the new form"):
        put(mark, dev, f"2024-03-09T00:00:00{other}")
    with pytest.raises(Invalid, match="the next load could read it in another zone"):
        values.rewind(admin, read(mark, dev), f"2024-03-01T00:00:00{other}", reason="reload")
    for form in (own, other):  # the second changes only the form
        wanted = f"2024-03-01T00:00:00{form}"
        assert values.rewind(admin, read(mark, dev), wanted, reason="reload").value == wanted


@pytest.mark.parametrize("fields", [{"persistence": "non-persistent"}, {"constant": True}])
def test_some_variables_store_nothing(define, dev, put, fields):
    with pytest.raises(Refused, match=r"non-persistent|constant"):
        put(define("X", default="d", **fields), dev, "value")


def test_a_protected_context_needs_an_operator_and_a_reason(define, dev, prod, put, editor, operator, viewer):
    x = define("X")
    assert put(x, dev, "a", by=editor, reason="").actor == "editor"
    for actor, context in ((viewer, dev), (editor, prod)):
        with pytest.raises(Forbidden):
            put(x, context, "b", by=actor)
    with pytest.raises(Invalid, match="give a reason"):
        put(x, prod, "b", by=operator, reason="  ")
    assert put(x, prod, "b", by=operator).version == 1


def test_one_bad_write_stores_nothing_and_is_named(admin, define, dev):
    a, b = define("A"), define("B", type="date")
    with pytest.raises(Invalid, match=r"line 2: SALES\.B is of the type date"):
        entries.store(admin, [Write(a.pk, dev.pk, "fine"), Write(b.pk, dev.pk, "soon", where="line 2")])
    assert not Entry.objects.exists()


def test_a_run_yields_to_whoever_stored_meanwhile(define, dev, put, read):
    x = define("X")
    put(x, dev, "theirs")
    outcome = from_run(x, dev, "mine", seen=0)
    assert (outcome.status, read(x, dev).value) == (Status.NOT_STORED, "theirs")
    assert "admin stored 'theirs'" in outcome.note


def test_of_two_marks_the_greater_stays_unless_it_was_rewound(admin, define, dev, put, read):
    mark = define("MARK", type="numeric", watermark=True)
    put(mark, dev, "100"), put(mark, dev, "150")
    assert from_run(mark, dev, "120", seen=1).status == Status.NOT_STORED
    assert from_run(mark, dev, "200", seen=1).status == Status.STORED
    values.rewind(admin, read(mark, dev), "50", reason="reload")
    assert from_run(mark, dev, "300", seen=3).status == Status.NOT_STORED
    assert from_run(mark, dev, "60", seen=4).status == Status.STORED


def test_evidence_is_kept_whatever_it_says_and_recognised_again(admin, define, dev, read):
    mark = define("MARK", type="numeric", watermark=True, default="0")
    rows = [(day(1), "5"), (day(2), "5"), (day(3), "2"), (day(4), None)]
    assert bring(admin, mark, dev, *rows).counts == {Status.STORED: 4}
    assert bring(admin, mark, dev, *rows).counts == {Status.UNCHANGED: 4}
    assert (read(mark, dev).origin, read(mark, dev, day(3)).value, read(mark, dev, day(3)).actor) == (
        "default",
        "2",
        "unknown",
    )
    assert Head.objects.values_list("regressed_from", "regressed_to").get() == ("5", "2")


def test_older_evidence_takes_a_version_and_not_the_lead(admin, define, dev, put, read):
    x = define("X")
    put(x, dev, "today")
    bring(admin, x, dev, (day(1), "long ago"))
    assert (read(x, dev).value, read(x, dev).version) == ("today", 1)
    assert put(x, dev, "next", if_version=1).version == 3


def test_evidence_from_the_future_is_refused(admin, define, dev):
    with pytest.raises(Invalid, match="in the future"):
        bring(admin, define("X"), dev, (sql.now() + timedelta(hours=1), "soon"))


def test_a_history_longer_than_a_batch_is_stored_once(admin, define, dev, read, monkeypatch):
    monkeypatch.setattr(entries, "BATCH", 3)
    x = define("X")
    rows = [(day(n), str(n)) for n in range(1, 9)]
    assert bring(admin, x, dev, *rows, *rows).counts == {Status.STORED: 8, Status.UNCHANGED: 8}
    assert (read(x, dev).value, Head.objects.get().live) == ("8", 8)


def test_last_value_shows_only_the_newest(admin, define, dev, put, read):
    x = define("X", persistence="last-value")
    first = put(x, dev, "one")
    put(x, dev, "two")
    assert (read(x, dev, first.at).value, read(x, dev, first.at).origin) == ("two", "last-value")
    assert [each.value for each in history.history(admin, x, dev)] == ["two"]
    assert Entry.objects.count() == 2


def test_a_later_archive_does_not_empty_the_past_of_a_last_value(define, dev, put, read):
    x = define("X", persistence="last-value")
    stored = put(x, dev, "one")
    define("X", type="numeric")
    assert (read(x, dev).value, read(x, dev, stored.at).value) == (None, "one")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE variables_entry SET value = 'x'",
        "DELETE FROM variables_entry",
        "UPDATE variables_event SET actor = 'x'",
        "DELETE FROM variables_event",
        "DELETE FROM variables_revision",
        "TRUNCATE variables_event",
    ],
)
def test_history_and_audit_are_append_only_even_while_sealing(define, dev, put, statement):
    put(define("X"), dev, "kept")
    sql.rows("ALTER TABLE variables_event ENABLE TRIGGER never_emptied")
    sql.allow_sealing()
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        sql.rows(statement)


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["a", "b", "c", "archive", "undo", "non-persistent", "historize"]), max_size=10))
def test_nothing_done_later_changes_an_earlier_answer(admin, define, dev, put, read, acts):
    with transaction.atomic():
        x = define("X", default="default")
        answers = []
        for act in acts:
            try:
                if act in ("archive", "undo"):
                    getattr(archives, act)(admin, x, dev)
                elif len(act) > 1:
                    x = define("X", persistence=act)
                else:
                    put(x, dev, act)
            except Refused:
                continue
            answers.append((sql.now(), read(x, dev).value))
        assert [(at, read(x, dev, at).value) for at, _ in answers] == answers
        transaction.set_rollback(True)
