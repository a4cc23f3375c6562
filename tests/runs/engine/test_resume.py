from datetime import date

import pytest

from runs import control, jobs, journals, reruns
from runs.daily import calendars
from tests.runs.workbench import DAYS, GATE, RECOVER, counts, logged, succeeded
from variables.errors import Invalid, Refused


def rerun(bench, run, **options):
    return bench.finish(reruns.rerun(bench.admin, run, **options))


def test_resume_runs_the_17_days_that_are_left(bench, load_day, dev):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-17')")
    run = bench.run(RECOVER)
    assert (run.state, counts(run), bench.loaded()) == ("failed", (28, 11, 1), DAYS[:11])
    days = calendars.calendar(bench.admin, load_day, dev, date(2023, 1, 16), date(2023, 1, 18))
    assert [day.state for day in days] == ["succeeded", "failed", "missing"]
    bench.sql("DELETE FROM broken_days")
    resumed = succeeded(bench.resume(run))
    assert (resumed.pk, counts(resumed), bench.loaded()) == (run.pk, (28, 28, 0), DAYS)
    assert list(run.steps.filter(iteration=12, kind="sql").order_by("number").values_list("state", flat=True)) == [
        "failed",
        "succeeded",
    ]


def test_resume_sees_2_rerun_original_1_and_rerun_current_9(bench, define, put, read, dev, gate):
    x = define("X", type="numeric")
    put(x, dev, "1")
    run = bench.run(f'steps: [log: "start ${{X}}", {{set: X, to: 2}}, {GATE}, log: "end ${{X}}"]')
    put(x, dev, "9")
    gate()
    assert logged(succeeded(bench.resume(run))) == ["start 1", "end 2"]
    assert logged(again := succeeded(rerun(bench, run))) == ["start 1", "end 2"]
    assert again.notes == ["SALES.X was not stored. A rerun with the original values stores only watermarks."]
    assert read(x, dev).value == "9"
    assert logged(succeeded(rerun(bench, run, values="current"))) == ["start 9", "end 2"]
    assert read(x, dev).value == "2"


def test_resume_reads_again_only_secrets_and_unassigned_last_values(bench, define, put, dev, gate):
    variables = [define("KEPT"), define("LAST", persistence="last-value"), define("KEY", secret=True)]
    for variable in variables:
        put(variable, dev, "old")
    insert = "{sql: \"INSERT INTO loaded (note) VALUES ('${KEPT} ${LAST} ${KEY}')\", source: dw}"
    run = bench.run(f"steps: [{GATE}, {insert}]")
    for variable in variables:
        put(variable, dev, "new")
    gate()
    succeeded(bench.resume(run))
    assert bench.loaded("note") == ["old new new"]


@pytest.mark.parametrize("on_error", ["stop", "continue"])
def test_resume_tests_a_guard_again(bench, define, put, dev, on_error):
    ready = define("READY", persistence="last-value", default="no")
    guard = "{if: N = 2, then: [{if: READY = no, then: [fail: not yet]}]}"
    run = bench.run(f'steps: [{{for: N, from: 1, to: 3, on_error: {on_error}, do: [{guard}, log: "${{N}}"]}}]')
    run = bench.resume(run)
    assert (run.state, journals.stopped_at(run).kind) == ("failed", "fail")
    put(ready, dev, "yes")
    assert sorted(logged(succeeded(bench.resume(run)))) == ["1", "2", "3"]


def test_a_loop_keeps_the_ends_that_it_began_with(bench, gate):
    run = bench.run(f"""
        steps:
          - {{set: END, to: 3}}
          - {{for: N, from: 1, to: "${{END}}", do: [{{set: END, to: 1}}, {GATE}, log: "${{N}}"]}}
    """)
    gate()
    assert logged(succeeded(bench.resume(run))) == ["1", "2", "3"]


def test_resume_is_refused_once_another_run_has_moved_the_watermark(bench, mark, put, dev, gate):
    put(mark, dev, "100")
    bench.sql("INSERT INTO orders VALUES (150)")
    job = bench.job(f'steps: [log: "${{MAX_ID}}", {GATE}, refresh: MAX_ID]')
    first = bench.run(job)
    gate()
    succeeded(bench.run(job))
    with pytest.raises(Refused, match="MAX_ID has moved") as refusal:
        bench.resume(first, confirm=True)
    assert refusal.value.details["offer"] == "rerun"
    assert logged(rerun(bench, first)) == ["150"]


def test_a_watermark_that_moves_while_the_resume_waits_stops_it_too(bench, mark, put, dev, gate):
    put(mark, dev, "100")
    run = bench.run(f'steps: [{GATE}, log: "${{MAX_ID}}"]')
    gate()
    control.resume(bench.admin, run)
    put(mark, dev, "150")
    run = bench.finish(run)
    assert (run.state, run.offer, logged(run)) == ("failed", {"action": "rerun"}, [])


def test_resume_needs_confirming_while_a_rerun_is_on_its_way(bench, gate):
    failed = bench.run(f"steps: [{GATE}]")
    later = reruns.rerun(bench.admin, failed)
    with pytest.raises(Refused, match=f"Run {later.pk} has since been launched"):
        bench.resume(failed)


def test_resume_needs_confirming_after_the_same_run_has_succeeded(bench, load_day):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-06')")
    failed = bench.run(load_day, LOAD_DATE="2023-01-06")
    bench.sql("DELETE FROM broken_days")
    succeeded(bench.run(load_day, LOAD_DATE="2023-01-07"))
    control.check_resume(bench.admin, failed)
    later = succeeded(bench.run(load_day, LOAD_DATE="2023-01-06"))
    with pytest.raises(Refused, match=f"Run {later.pk} has since succeeded"):
        bench.resume(failed)
    succeeded(bench.resume(failed, confirm=True))
    with pytest.raises(Refused, match="is succeeded"):
        bench.resume(failed)


class TestRerun:
    @pytest.fixture
    def first(self, bench, define, mark, put, dev):
        bench.sql("INSERT INTO orders VALUES (9007199254740993)")
        define("COUNT", type="numeric", refresh_source="dw", refresh_sql="SELECT count(*) FROM orders")
        define("REGION", default="north")
        job = """
            parameters: [REGION]
            steps:
              - refresh: COUNT
              - refresh: MAX_ID
              - {capture: SELECT count(*) AS seen FROM orders, source: dw}
              - log: "${REGION} ${COUNT} ${MAX_ID} ${SEEN}"
        """
        run = succeeded(bench.run(job, REGION="south"))
        bench.sql("INSERT INTO orders VALUES (9007199254740995)")
        return run

    def test_original_repeats_refreshes_but_not_watermarks_or_captures(
        self, bench, first, read, mark, dev, define, put
    ):
        put(define("COUNT"), dev, "77")
        again = succeeded(rerun(bench, first))
        assert (logged(again), again.rerun_of_id) == (["south 1 9007199254740995 2"], first.pk)
        assert (read(mark, dev).value, read(define("COUNT"), dev).value) == ("9007199254740995", "77")
        assert logged(first) == ["south 1 9007199254740993 1"]
        assert logged(rerun(bench, again)) == logged(again)

    def test_a_rerun_that_never_started_hands_on_what_it_was_given(self, bench, define, put, dev, first):
        define("OTHER", default="x")
        put(extra := define("EXTRA"), dev, "then")
        bench.job(first.job.text + '  - log: "${EXTRA} ${OTHER}"\n')
        second = rerun(bench, first)
        put(extra, dev, "today")
        cancelled = control.cancel(bench.admin, reruns.rerun(bench.admin, second, overrides={"OTHER": "y"}))
        assert logged(rerun(bench, cancelled)) == ["south 1 9007199254740995 2", "then y"]

    def test_an_override_stands_in_for_a_refresh_that_the_earlier_run_did_not_make(self, bench, first):
        bench.job(first.job.text + '  - refresh: COUNT\n  - log: "${COUNT}"\n')
        assert logged(rerun(bench, first, overrides={"COUNT": "5"}))[-1] == "5"

    def test_current_repeats_only_the_parameters(self, bench, first):
        assert logged(rerun(bench, first, values="current")) == ["south 2 9007199254740995 2"]

    def test_the_preview_lists_what_the_rerun_then_uses(self, bench, first):
        bench.job(first.job.text + "  - log: added\n")
        overrides = {"COUNT": "5", "SALES.REGION": "west"}
        preview = reruns.preview(bench.admin, first, overrides=overrides)
        assert [(each.name, each.then, each.used, each.overridable) for each in preview.values] == [
            ("SALES.COUNT", None, "5", True),
            ("SALES.MAX_ID", None, "9007199254740993", False),
            ("SALES.REGION", "south", "west", True),
        ]
        assert [line.lstrip("+ ") for line in preview.diff.splitlines() if line[0] in "+-"] == ["- log: added"]
        assert logged(rerun(bench, first, overrides=overrides)) == ["west 5 9007199254740995 2", "added"]

    @pytest.mark.parametrize(
        ("overrides", "error"),
        [({"MAX_ID": "1"}, "cannot be overridden"), ({"CONT": "1"}, "mean COUNT"), ({"COUNT": "x"}, "not a number")],
    )
    def test_a_wrong_override_is_refused(self, bench, first, overrides, error):
        with pytest.raises(Invalid, match=error):
            reruns.rerun(bench.admin, first, overrides=overrides)


def test_an_unfinished_run_is_not_rerun_nor_a_deleted_job_resumed(bench):
    job = bench.job("steps: [fail: always]")
    run = bench.launch(job)
    with pytest.raises(Refused, match="is still queued"):
        reruns.rerun(bench.admin, run)
    run = bench.finish(run)
    jobs.delete_job(bench.admin, job)
    with pytest.raises(Refused, match="has been deleted"):
        bench.resume(run)
