import pytest

from tests.runs.workbench import counts, logged, succeeded


class TestLoops:
    def test_kettles_recovery_as_a_while(self, bench, load_day):
        run = bench.run("""
            steps:
              - {set: DAY, to: 2023-01-06}
              - while: DAY <= 2023-02-02
                do:
                  - {call: LOAD_DAY, with: {LOAD_DATE: "${DAY}"}}
                  - increment: DAY
        """)
        assert counts(succeeded(run)) == (28, 28, 0)
        assert (len(bench.loaded()), bench.loaded()[-1]) == (28, "2023-02-02")
        assert run.iterations.get(index=2).values == {"DAY": "2023-01-07"}

    def test_a_while_fails_at_its_cap(self, bench):
        run = bench.run("steps: [{set: N, to: 1}, {while: N > 0, max_iterations: 5, do: [increment: N]}]")
        assert "after 5 iterations" in run.error

    def test_an_error_in_a_test_fails_the_run(self, bench, define):
        define("END", type="numeric")
        run = bench.run('steps: [{set: N, to: 1}, {while: "N < ${END}", do: [increment: N]}, log: after]')
        assert (run.error, logged(run)) == ("Variable has no value: SALES.END", [])

    def test_a_step_that_jumps_over_the_end_ends_the_loop(self, bench):
        run = bench.run('steps: [{for: N, from: 1, to: 6, by: 2, do: [log: "${N}"]}]')
        assert logged(succeeded(run)) == ["1", "3", "5"]

    def test_break_leaves_only_the_innermost_loop(self, bench):
        run = bench.run("""
            steps:
              - for: A
                from: 1
                to: 9
                do:
                  - for: B
                    in: [x, y]
                    do: [log: "${A}${B}", break]
                  - {if: A = 2, then: [break]}
        """)
        assert (logged(succeeded(run)), counts(run)) == (["1x", "2x"], (2, 2, 0))
        assert list(run.iterations.order_by("number").values_list("parent", flat=True)) == [0, 1, 0, 3]

    def test_a_loop_variable_is_never_stored(self, bench, define, read, dev):
        day = define("DAY", type="date")
        succeeded(bench.run("steps: [{for: DAY, in: [2023-01-06], do: [increment: DAY]}]"))
        assert read(day, dev).value is None

    def test_a_query_loop_resumes_on_the_rows_that_it_began_with(self, bench):
        bench.sql("INSERT INTO orders SELECT generate_series(1, 450); INSERT INTO broken_days VALUES ('2023-08-01')")
        run = bench.run("""
            steps:
              - for: ROW
                query: SELECT id, DATE '2023-01-01' + id::int AS day FROM orders ORDER BY id
                source: dw
                do:
                  - {sql: "INSERT INTO loaded (n, day) VALUES (${ROW}, checked(${ROW.day}))", source: dw}
        """)
        assert counts(run) == (450, 211, 1)
        bench.sql("DELETE FROM broken_days; DELETE FROM orders")
        succeeded(bench.resume(run))
        assert bench.loaded("n") == [str(n) for n in range(1, 451)]

    def test_the_checkpoint_does_not_grow_with_the_loop(self, bench):
        job = "steps: [{for: N, from: 1, to: 9999, do: [{if: N = %d, then: [fail: here]}]}]"
        short, long = (bench.run(job % stop) for stop in (2, 2000))
        assert long.iterations.count() == 2000
        assert len(long.checkpoint) < len(short.checkpoint) + 100

    def test_a_loop_that_goes_on_after_errors_still_ends_at_its_time_limit(self, bench):
        loop = "for: N, from: 1, to: 9, on_error: continue, timeout: 1s, do: [sleep: 20 seconds]"
        run = bench.run(f"steps: [{{{loop}}}, log: after]")
        assert (run.error, counts(run), logged(run)) == ("The step ran past its time limit.", (9, 0, 1), [])


@pytest.mark.parametrize(
    ("last", "by", "state", "days"),
    [
        ("2023-01-30", "1 day", "succeeded", ["2023-01-31"]),
        ("2023-01-31", "1 day", "succeeded", []),
        ("2023-01-31", "1 month", "succeeded", []),
        ("2023-01-15", "1 month", "succeeded", []),
        ("2023-02-01", "1 day", "failed", []),
    ],
)
def test_a_catch_up_with_nothing_to_do_succeeds_and_swapped_ends_fail(bench, last, by, state, days):
    loop = f'{{for: DAY, from: "${{NEXT}}", to: 2023-01-31, by: {by}, do: [log: "${{DAY}}"]}}'
    run = bench.run(f"steps: [{{set: NEXT, to: {last}}}, {{increment: NEXT, by: {by}}}, {loop}]")
    assert (run.state, logged(run)) == (state, days)
