import random
from datetime import UTC, date, datetime, timedelta

import pytest
from django.utils.module_loading import import_string

from variables import archives, charts, entries, thinning
from variables.entries import Write
from variables.evidence import Evidence
from variables.models import Act, Stretch

START = datetime(2020, 1, 1, tzinfo=UTC)
END = START + timedelta(minutes=4000)


@pytest.fixture
def fill(admin, dev):
    """fill(variable, {minute: value}) imports that history, in the order given."""

    def store(variable, history):
        writes = (
            Write(variable.pk, dev.pk, value, evidence=Evidence(START + timedelta(minutes=minute), "table"))
            for minute, value in history.items()
        )
        entries.store(admin, writes, act=Act.IMPORT)

    return store


@pytest.fixture
def drawn(admin, dev):
    return lambda variable, **period: charts.chart(admin, variable, [dev], **period).series[0]


def values(series):
    return [point.value for point in series.points]


@pytest.mark.parametrize(
    ("type", "usual", "spikes"),
    [
        ("numeric", lambda minute: str(minute % 50), ["9007199254740993", "-7.50"]),
        ("date", lambda minute: str(date(2020, 1, 1 + minute % 20)), ["2031-01-01", "1999-12-31"]),
        ("alphanumeric", lambda minute: "primary", ["replica", "2020-01-01 is text"]),
    ],
)
# Up to now a slice is far longer than a stretch, so the summaries are used. Up to END they are not.
@pytest.mark.parametrize("until", [None, END])
def test_thinning_keeps_spikes_and_the_latest_value(define, fill, drawn, type, usual, spikes, until):
    x = define("X", type=type)
    history = {minute: usual(minute) for minute in range(4000)}
    fill(x, history | {1234: spikes[0], 3210: spikes[1] if type != "alphanumeric" or until else "primary"})
    series = drawn(x, until=until)
    assert series.thinned
    assert len(series.points) <= 3 * (thinning.SLICES + 1)
    assert set(spikes[: 2 if type != "alphanumeric" or until else 1]) <= set(values(series))
    assert series.points[-1].version == 4000
    assert Stretch.objects.count() == 4000 // thinning.STRETCH


def test_history_that_arrived_out_of_order_keeps_the_extremes_of_every_slice(define, fill, drawn):
    x, chance = define("X", type="numeric"), random.Random(1)
    history = {minute: str(chance.randrange(10**6)) for minute in chance.sample(range(4000), 4000)}
    fill(x, history)
    kept = set(values(drawn(x, until=END)))
    for first in range(0, 4000, 20):
        inside = [history[minute] for minute in range(first, first + 20)]
        assert {min(inside, key=int), max(inside, key=int), inside[-1]} <= kept


def test_an_archived_spike_goes_and_uncovers_the_next(admin, dev, define, fill, drawn):
    x = define("X", type="numeric")
    fill(x, dict.fromkeys(range(1000), "5") | {300: "900", 301: "800"})
    assert "900" in values(drawn(x))
    archives.archive(admin, x, dev, versions=[301])
    assert set(values(drawn(x))) == {"5", "800"}
    archives.archive(admin, x, dev)
    assert values(drawn(x)) == []


def test_a_zoomed_chart_is_whole_and_starts_with_the_value_of_then(define, fill, drawn):
    x = define("X", type="numeric")
    fill(x, {minute: str(minute) for minute in range(1000)} | {502: None})
    series = drawn(x, since=START + timedelta(minutes=500.5), until=START + timedelta(minutes=503))
    assert (values(series), series.thinned) == (["500", "501", None, "503"], False)


def test_a_last_value_variable_shows_only_its_newest(define, put, dev, drawn):
    x = define("X", persistence="last-value")
    put(x, dev, "old")
    put(x, dev, "new")
    assert values(drawn(x)) == ["new"]


def test_the_route_reads_a_time_in_the_zone_of_its_one_context(api, viewer, define, dev, prod):
    define("X")
    url = "/api/v1/projects/SALES/variables/X/chart/?since=2024-01-01T12:00"
    assert api(viewer).get(f"{url}&context=PROD").json()["since"] == "2024-01-01T12:00:00+01:00"
    assert api(viewer).get(url).json()["since"] == "2024-01-01T12:00:00+00:00"


def test_the_route_marks_the_switch_and_checks_rights(api, viewer, outsider, define, put, dev, prod):
    put(define("X", type="numeric"), prod, "9007199254740993")
    define("X", persistence="non-persistent")
    url = "/api/v1/projects/SALES/variables/X/chart/"
    chart = api(viewer).get(url).json()
    assert [[point["value"] for point in each["points"]] for each in chart["series"]] == [[], ["9007199254740993"]]
    assert [(mark["label"], mark["major"]) for mark in chart["marks"]] == [("Switched to non-persistent", True)]
    assert api(outsider).get(url).status_code == 403
    assert api(viewer, context=dev).get(url, {"context": "PROD"}).status_code == 403


def test_sparklines_leave_out_secrets_and_later_values(admin, dev, define, fill):
    x, key = define("X", type="numeric"), define("KEY", type="numeric", secret=True)
    for variable in (x, key):
        fill(variable, {0: "1", 1: "3", 2: "2"})
    assert charts.sparklines(admin, [x, key], [dev], START + timedelta(minutes=1)) == {(x.pk, dev.pk): [1, 3]}


def test_the_scheduler_summarises_long_histories_and_only_those(define, fill, monkeypatch, settings):
    monkeypatch.setattr(thinning, "LONG", 1000)
    fill(long := define("LONG", type="numeric"), {minute: str(minute) for minute in range(1000)})
    fill(define("SHORT", type="numeric"), {minute: str(minute) for minute in range(999)})
    [duty] = [import_string(path) for path in settings.PERIODIC if path.startswith("variables.thinning.")]
    for _ in range(2):
        duty()
        found = Stretch.objects.order_by("number").values_list("head__variable", "lowest", "highest")
        assert list(found) == [(long.pk, 1, 256), (long.pk, 257, 512), (long.pk, 513, 768)]
