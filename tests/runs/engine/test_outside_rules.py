"""An outside run follows the rules of a run on a worker."""

import pytest

from runs import outside, reruns
from runs.daily import backfills
from tests.runs.workbench import logged
from variables.errors import Problem, Refused


@pytest.fixture
def start(admin, sales, dev):
    return lambda **options: outside.start(admin, sales, dev, "load", **options).pk


def test_a_repeat_takes_what_the_refresh_gave(bench, admin, start, dev, define, put):
    bench.source("dw", bench.url)
    put(define("D", type="numeric", refresh_source="dw", refresh_sql="SELECT 7"), dev, "6")
    first = bench.run('steps: [refresh: D, log: "${D}"]')
    define("D", refresh_sql="SELECT 8")
    assert logged(bench.finish(reruns.rerun(admin, first))) == ["7"]
    assert outside.read(admin, start(repeat=first.pk), ["D"])["D"].clear == "7"


def test_a_backfill_is_not_repeated(bench, admin, start, dev, load_day):
    run = bench.finish(backfills.backfill(admin, load_day, dev, backfills.Request("2023-01-06", "2023-01-06")))
    for each in (run, run.days.get()):
        with pytest.raises(Refused, match="belongs to a backfill"):
            start(repeat=each.pk)


def test_a_mark_cannot_go_back_within_the_run(admin, start, dev, define, put):
    put(define("MARK", type="numeric", watermark=True), dev, "1")
    outside.assign(admin, id := start(), {"MARK": "10"})
    with pytest.raises(Problem, match="is a watermark at 10"):
        outside.assign(admin, id, {"MARK": "5"})


def test_a_value_is_overtaken_only_by_another(admin, start, define):
    define("X", default="0")
    outside.assign(admin, id := start(), {"X": "1"})
    define("X", constant=True)
    assert outside.finish(admin, id, error=None).values.get().fate == "not-stored"
