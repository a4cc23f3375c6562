"""No watermark takes a time from the hour that a MariaDB session's zone has twice."""

import pytest

from tests.runs.databases.zones import EASTERN
from tests.runs.workbench import sql


@pytest.mark.parametrize(("zone", "refused"), [("Eastern", True), ("+00:00", False)])
def test_no_watermark_stands_in_the_hour_that_the_sessions_zone_has_twice(bench, mariadb, define, zone, refused):
    bench.source("maria", mariadb(*EASTERN))
    query = "SELECT COALESCE(TIMESTAMP '2023-11-05 01:30:00', '2000-01-01')"
    define("MARK", type="timestamp", watermark=True, refresh_source="maria", refresh_sql=query)
    setting = sql(f"SET time_zone = '{zone}'", "maria")
    run = bench.run(f"steps: [{setting}, refresh: MARK]")
    assert ("came twice" in run.error, run.state) == (refused, "failed" if refused else "succeeded")


@pytest.mark.parametrize(("clock", "refused"), [("01:30", True), ("02:30", False)])
@pytest.mark.parametrize(
    "reading",
    [
        "{for: SEEN, query: QUERY, source: maria, do: [SET]}",
        "{capture: QUERY, source: maria}, SET",
        "refresh: SEEN, SET",
    ],
)
def test_nor_does_such_a_time_reach_a_watermark_through_another_variable(
    bench, mariadb, define, reading, clock, refused
):
    bench.source("maria", mariadb(*EASTERN))
    query = f"SELECT COALESCE(TIMESTAMP '2023-11-05 {clock}:00', '2000-01-01') AS SEEN"
    define("MARK", type="timestamp", watermark=True)
    define("SEEN", type="text", refresh_source="maria", refresh_sql=query)
    steps = reading.replace("SET", "{set: MARK, to: '${SEEN}'}").replace("QUERY", f'"{query}"')
    setting = sql("SET time_zone = 'Eastern'", "maria")
    run = bench.run(f"steps: [{setting}, {steps}]")
    assert ("came twice" in run.error, run.state) == (refused, "failed" if refused else "succeeded")


@pytest.mark.parametrize(("target", "state"), [("MARK", "failed"), ("OTHER", "succeeded")])
def test_a_time_that_is_bound_for_a_watermark_is_judged_before_the_load(bench, mariadb, define, target, state):
    bench.source("maria", mariadb(*EASTERN))
    define("MARK", type="timestamp", watermark=True)
    bench.job(f"steps: [{{set: {target}, to: '${{UPTO}}'}}]\nparameters: [{define('UPTO').name}]", "MOVE")
    capture = "{capture: \"SELECT 1 AS N, '2023-11-05 01:30:00' AS SEEN\", source: maria}"
    load, move = sql("INSERT INTO loaded (n) VALUES (1)"), "{call: MOVE, with: {UPTO: '${SEEN}'}}"
    setting = sql("SET time_zone = 'Eastern'", "maria")
    run = bench.run(f"steps: [{setting}, {capture}, {load}, {move}]")
    assert (run.state, bench.loaded("n")) == (state, ["1"] * (state == "succeeded"))
