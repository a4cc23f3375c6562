"""What the rules say of our own jobs."""

import pytest

from runs import jobs, releases
from variables.findings.evaluation import evaluate
from variables.models import Finding, Severity

READS = 'steps: [log: "${X}"]'


def found(rule):
    evaluate()
    return list(Finding.objects.open().filter(rule=rule))


def lacking():
    return sorted(finding.evidence["consumer_name"] for finding in found("no-value"))


@pytest.mark.parametrize(
    ("caller", "expected"),
    [
        ("{parameters: [X], steps: [call: INNER]}", []),
        ("steps: [{set: X, to: a}, call: INNER]", []),
        ("steps: [{call: INNER, with: {X: a}}]", []),
        ("steps: [call: INNER]", ["OUTER"]),
        ("steps: [{set: X, to: a}]", ["INNER"]),
    ],
)
def test_a_called_job_lacks_only_what_its_caller_does_not_give(bench, define, caller, expected):
    define("X")
    bench.job(READS, "INNER")
    bench.job(caller, "OUTER")
    assert lacking() == expected


def test_a_called_job_stands_alone_on_a_schedule_or_once_its_caller_is_gone(bench, define, admin):
    define("X")
    bench.job(READS + '\nschedules: [{context: DEV, cron: "0 * * * *"}]', "INNER")
    outer = bench.job("{parameters: [X], steps: [call: INNER]}", "OUTER")
    assert lacking() == ["INNER"]
    bench.job(READS, "INNER")
    assert lacking() == []
    jobs.delete_job(admin, outer)
    assert lacking() == ["INNER"]


def test_our_job_is_no_reader_of_leftover_history(bench, define, put, dev):
    put(define("X"), dev, "left")
    define("X", persistence="non-persistent")
    bench.job(READS)
    [finding] = found("stale-history")
    assert (finding.evidence["readers"], finding.severity) == ([], Severity.MEDIUM)


@pytest.mark.parametrize(
    ("was", "inserted", "stops"), [(False, "${X}", True), (True, "${X}", False), (True, "${X:raw}", True)]
)
def test_a_release_that_a_change_of_constant_stops_is_outdated(bench, define, admin, api, prod, was, inserted, stops):
    bench.source("dw", bench.url, prod)
    define("X", default="1", constant=was)
    job = bench.job(f'steps: [{{sql: "SELECT {inserted}", source: dw}}]')
    releases.release(admin, job, prod, reason="first")
    assert not found("outdated-scenario")
    x = define("X", constant=not was)
    listed = api(admin).get("/api/v1/findings/?rule=outdated-scenario").json()["results"]
    assert len(listed) == len(releases.outdated_releases(admin, x)) == stops
    for finding in listed:
        [difference] = finding["evidence"]["differences"]
        assert (finding["severity"], difference["defined"]) == ("high", "no" if was else "yes")
