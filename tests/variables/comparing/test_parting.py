from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.variables.days import day
from variables import archives
from variables.comparing import parting
from variables.comparing.sides import Side


@pytest.fixture
def histories(admin, dev, prod):
    return lambda variable, **options: parting.histories(admin, variable, Side(dev), Side(prod), **options)


def held(only):
    return [each.value for each in only.values]


def test_it_names_the_change_after_which_they_never_agreed(api, viewer, operator, define, put, dev, prod):
    size = define("SIZE", type="numeric")
    put(size, dev, "1.10"), put(size, prod, "1.1")
    put(size, prod, "2", by=operator, reason="month end"), put(size, dev, "3"), put(size, prod, "4")

    reply = api(viewer).get("/api/v1/projects/SALES/drift/DEV/PROD/variables/SIZE/").json()
    assert [reply["parted"][key] for key in ("context", "actor", "reason")] == ["PROD", "operator", "month end"]
    assert [each["value"] for each in reply["only_left"]["newest"]] == ["3"]
    assert [each["value"] for each in reply["only_right"]["newest"]] == ["4", "2"]
    assert reply["complete"]


def test_a_context_without_entries_holds_the_default(define, imported, dev, histories):
    size = define("SIZE", default="500")
    imported(size, dev, {day(1): "500", day(2): "50"})
    assert histories(size).parted.at == day(2)


def test_an_archive_can_part_them_and_its_undoing_join_them(define, imported, editor, dev, prod, histories):
    region = define("REGION")
    imported(region, dev, {day(1): "north"}), imported(region, prod, {day(2): "north"})
    archives.archive(editor, region, dev)
    assert histories(region).parted[1:4] == ("DEV", "editor", "archive")
    archives.undo(editor, region, dev)
    assert histories(region).parted is None


def test_a_context_parts_from_its_past_at_the_next_change(admin, define, imported, prod):
    mark = define("MARK")
    imported(mark, prod, {day(1): "1", day(3): "2", day(4): "3"})
    found = parting.histories(admin, mark, Side(prod, day(2)), Side(prod))
    assert (found.parted.at, held(found.only_left), held(found.only_right)) == (day(3), [], ["3", "2"])


def test_secrets_are_compared_and_masked(define, put, dev, prod, histories):
    key = define("KEY", secret=True)
    put(key, dev, "one"), put(key, prod, "one"), put(key, dev, "two")
    found = histories(key)
    assert (found.parted.context, held(found.only_left), held(found.only_right)) == ("DEV", ["••••••"], [])


@pytest.mark.parametrize(
    ("before", "in_dev", "after", "in_prod"),
    [
        ({"type": "date"}, "2024-01-31", {"type": "timestamp"}, "2024-01-31T00:00:00"),
        ({}, "007", {"type": "numeric"}, "7"),
        ({"type": "numeric"}, "1.10", {"secret": True}, "1.1"),
    ],
)
def test_values_that_compare_as_the_same_have_not_parted(
    define, put, dev, prod, histories, before, in_dev, after, in_prod
):
    put(define("X", **before), dev, in_dev)
    put(x := define("X", **after), prod, in_prod)
    assert histories(x).parted is None


def test_a_long_history_says_how_far_it_was_read(define, imported, dev, prod, histories):
    mark = define("MARK", type="numeric")
    imported(mark, dev, {day(1): "0"})
    imported(mark, prod, {day(1) + timedelta(minutes=n): str(n) for n in range(parting.WINDOW + 50)})

    quick, whole = histories(mark), histories(mark, whole=True)
    assert (quick.complete, quick.parted, quick.apart_since) == (False, None, day(1) + timedelta(minutes=50))
    assert (whole.complete, whole.parted.at) == (True, day(1) + timedelta(minutes=1))
    assert (whole.only_left.total, whole.only_right.total) == (0, parting.WINDOW + 49)


timelines = st.dictionaries(st.integers(1, 8), st.sampled_from(["a", "b", None]), max_size=6)


@settings(max_examples=40)
@given(timelines, timelines)
def test_it_agrees_with_reading_both_contexts_day_by_day(define, imported, read, dev, prod, histories, left, right):
    with transaction.atomic():
        variable = define("X")
        imported(variable, dev, {day(number): value for number, value in left.items()})
        imported(variable, prod, {day(number): value for number, value in right.items()})
        apart_from = None
        for number in range(1, 9):
            same = read(variable, dev, day(number)).value == read(variable, prod, day(number)).value
            apart_from = None if same else apart_from or day(number)
        found = histories(variable)
        transaction.set_rollback(True)

    assert (found.parted and found.parted.at) == apart_from
    assert set(held(found.only_left)) == set(left.values()) - set(right.values()) - {None}


@pytest.mark.parametrize(
    ("in_dev", "in_prod", "blamed"),
    [
        ({"alice": "1.0"}, {"bob": "2"}, ("PROD", "bob")),
        ({"alice": "2"}, {"bob": "1"}, ("DEV", "alice")),
        ({"alice": "3", "ann": "1"}, {"bob": "2"}, ("PROD", "bob")),
        ({}, {"bob": "2", "carol": "2"}, ("PROD", "bob")),
        ({}, {"ann": "2", "ben": "1", "bob": "2"}, ("PROD", "bob")),
        ({"alice": "3"}, {"bob": "2"}, ("DEV", "alice")),
    ],
)
def test_of_moves_at_one_instant_it_names_the_one_that_changed_the_value(
    admin, define, imported, dev, prod, in_dev, in_prod, blamed
):
    x = define("X", type="numeric")
    for context, moves in ((dev, in_dev), (prod, in_prod)):
        imported(x, context, {day(1): "1"})
        for actor, value in moves.items():
            imported(x, context, {day(2): value}, actor)
    for left, right in ((dev, prod), (prod, dev)):
        assert parting.histories(admin, x, Side(left), Side(right)).parted[:3] == (day(2), *blamed)
