from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.variables.days import day
from variables import archives, definitions, entries, sql
from variables.comparing import accepting
from variables.comparing.comparison import attention, compare
from variables.comparing.sides import Side, pairs
from variables.comparing.statuses import status
from variables.errors import Conflict, Forbidden, Refused
from variables.evidence import Evidence
from variables.models import Act, Event
from variables.records import Drift, Persistence

DRIFT = "/api/v1/projects/SALES/drift/DEV/PROD/"


@pytest.fixture
def statuses(admin, sales, dev, prod):
    def of(left=None, right=None):
        return {
            each.name: each.status for each in compare(admin, sales, left or Side(dev), right or Side(prod)).verdicts
        }

    return of


@pytest.mark.parametrize(
    ("fields", "in_dev", "in_prod", "expected"),
    [
        ({}, "a", "a", "same"),
        ({}, "a", "A", "differs"),
        ({}, "", None, "missing"),
        ({}, None, None, "same"),
        ({"default": "a"}, "a", None, "same"),
        ({"default": "a"}, "b", None, "differs"),
        ({"type": "numeric"}, "1.10", "1.1", "same"),
        ({"type": "numeric"}, "9007199254740993", "9007199254740992", "differs"),
        ({"type": "timestamp"}, "2023-01-01T12:00:00Z", "2023-01-01T13:00:00+01:00", "same"),
        ({"type": "timestamp"}, "2023-01-01T12:00:00Z", "2023-01-01T12:00:00", "differs"),
        ({"type": "numeric", "watermark": True}, "10", "900", "expected"),
        ({"refresh_source": "dw", "refresh_sql": "SELECT 1"}, "a", "b", "expected"),
        ({"secret": True}, "a", "b", "expected"),
        ({"secret": True}, "a", None, "missing"),
        ({"secret": True, "drift": "must-differ", "default": "a"}, "a", None, "identical"),
        ({"drift": "must-differ"}, "a", "b", "expected"),
    ],
)
def test_the_status_is_the_same_now_and_read_as_an_earlier_instant(
    define, put, dev, prod, statuses, fields, in_dev, in_prod, expected
):
    variable = define("X", **fields)
    for context, value in ((dev, in_dev), (prod, in_prod)):
        if value is not None:
            put(variable, context, value)
    now = sql.now()
    assert statuses() == statuses(Side(dev, now), Side(prod, now)) == {"X": expected}


values = st.none() | st.decimals(-5, 5, places=1).map(str)


@given(st.sampled_from(list(Drift)), values, values)
def test_swapping_the_sides_never_changes_a_status(drift, left, right):
    assert status(drift, "numeric", left, right) == status(drift, "numeric", right, left)


def test_leftover_history_is_not_compared(define, put, prod, statuses):
    put(define("X"), prod, "stale")
    define("X", persistence="non-persistent")
    assert statuses() == {"X": "same"}


def test_a_context_is_compared_with_its_own_past(admin, define, prod, imported, statuses):
    imported(define("SIZE"), prod, {day(1): "500", day(3): "50"})
    imported(define("HOST", drift="must-differ"), prod, {day(1): "db"})
    gone = define("GONE", default="x")
    definitions.delete(admin, gone)
    assert statuses(Side(prod, day(2)), Side(prod)) == {"GONE": "missing", "HOST": "same", "SIZE": "differs"}


def test_an_earlier_comparison_keeps_the_expectation_of_its_time(define, put, dev, prod, statuses):
    put(define("X", default="a"), dev, "b")
    then = sql.now()
    define("X", drift="may-differ")
    assert (statuses(Side(dev, then), Side(prod, then)), statuses()) == ({"X": "differs"}, {"X": "expected"})


def test_the_api_pages_filters_and_masks(api, viewer, outsider, define, put, dev, prod):
    put(define("A"), dev, "1"), define("B"), put(define("C", secret=True), dev, "hunter2")
    client = api(viewer)

    first = client.get(DRIFT, {"status": "missing", "limit": 1}).json()
    second = client.get(first["next"])
    assert [each["variable"] for each in first["results"] + second.json()["results"]] == ["SALES.A", "SALES.C"]
    assert b"hunter2" not in second.content
    assert api(outsider).get(DRIFT).status_code == api(viewer, context=dev).get(DRIFT).status_code == 403
    assert "Did you mean PROD?" in client.get("/api/v1/projects/SALES/drift/DEV/PRDO/").json()["error"]
    assert (attention(viewer, dev, prod), attention(outsider, dev, prod)) == ({"SALES": 2}, {})


class TestAcceptance:
    @pytest.fixture
    def size(self, define, put, dev, prod):
        size = define("SIZE", default="500")
        put(size, dev, "50")
        return size

    @pytest.fixture
    def accept(self, operator, sales, dev, prod, size):
        def act(by=operator, **options):
            until = sql.now() + timedelta(days=7)
            return accepting.accept(by, sales, dev, prod, "SIZE", reason="small in DEV", until=until, **options)

        return act

    def test_it_holds_both_ways_and_only_from_its_own_time_to_its_expiry(self, accept, statuses, dev, prod):
        earlier, later = sql.now(), sql.now() + timedelta(days=8)
        accept()
        assert statuses() == statuses(Side(prod), Side(dev)) == {"SIZE": "accepted"}
        for at in (earlier, later):
            assert statuses(Side(dev, at), Side(prod, at)) == {"SIZE": "differs"}
        assert Event.objects.get(action="drift.accept").context == "PROD"

    def test_it_lapses_when_a_value_changes_even_if_it_changes_back(self, accept, statuses, put, size, dev):
        accept()
        put(size, dev, "60")
        assert statuses() == {"SIZE": "differs"}
        put(size, dev, "50")
        assert statuses() == {"SIZE": "differs"}

    def test_it_lapses_when_the_default_changes(self, accept, statuses, define):
        accept()
        define("SIZE", default="501")
        assert statuses() == {"SIZE": "differs"}

    def test_it_survives_what_changes_no_value(self, accept, statuses, define, size, dev, imported):
        accept()
        define("SIZE", description="rows in a batch", secret=True, drift="must-match")
        imported(size, dev, {day(1): "old", sql.now(): "50"})
        assert statuses() == {"SIZE": "accepted"}

    @pytest.mark.parametrize(("rank", "expected"), [(1, "accepted"), (3, "differs")])
    def test_evidence_of_the_same_time_counts_by_its_rank(self, admin, accept, statuses, size, prod, rank, expected):
        def bring(rank, value):
            evidence = Evidence(day(1), "odi", str(rank), rank=rank)
            entries.store(
                admin, [entries.Write(size.pk, prod.pk, value, evidence=evidence)], act=Act.IMPORT, reason="x"
            )

        bring(2, "700")
        accept()
        bring(rank, "600")
        assert statuses() == {"SIZE": expected}

    def test_it_is_refused_for_values_that_the_actor_has_not_seen(self, accept, put, size, prod):
        put(size, prod, "5")
        with pytest.raises(Conflict):
            accept(if_versions=(1, 0))

    def test_it_is_refused_where_nothing_differs_or_without_the_right(self, accept, put, size, dev, editor):
        with pytest.raises(Forbidden):
            accept(by=editor)
        put(size, dev, "500")
        with pytest.raises(Refused, match="nothing to accept"):
            accept()

    def test_the_api_accepts_and_withdraws(self, api, operator, size):
        client, route = api(operator), f"{DRIFT}variables/SIZE/acceptance/"
        assert client.put(route, {"reason": "small in DEV"}).json()["acceptance"]["reason"] == "small in DEV"
        assert client.delete(f"{route}?reason=wrong").json()["status"] == "differs"
        assert client.delete(f"{route}?reason=wrong").status_code == 409


steps = st.lists(
    st.one_of(
        st.tuples(st.just("put"), st.sampled_from(["1", "1.0", "2"])),
        st.tuples(st.just("persistence"), st.sampled_from(list(Persistence))),
        st.tuples(st.just("type"), st.sampled_from(["numeric", "text"])),
        st.tuples(st.just("default"), st.sampled_from([None, "3"])),
        st.tuples(st.just("secret"), st.booleans()),
        st.tuples(st.just("archive"), st.none()),
    ),
    max_size=6,
)


@settings(max_examples=30)
@given(steps)
def test_a_side_holds_what_a_read_gives_at_every_instant(admin, sales, define, put, read, dev, steps):
    with transaction.atomic():
        # A pair has no values where they are the same, unless they must differ.
        variable, instants = define("X", drift="must-differ"), [None]
        for step, argument in steps:
            with suppress(Refused):
                if step == "put":
                    put(variable, dev, argument)
                elif step == "archive":
                    archives.archive(admin, variable, dev)
                else:
                    variable = define("X", **{step: argument})
            instants.append(sql.now())
        compared = [
            next(pairs([sales.pk], Side(dev, at), Side(dev, at), None, with_same=True))[-1][1] for at in instants
        ]
        expected = [read(variable, dev, at).clear for at in instants]
        transaction.set_rollback(True)
    assert compared == expected
