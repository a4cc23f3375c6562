"""Loops with `on_error: continue`, and resuming them."""

import random

import pytest

from runs import control, journals
from runs.engine.steps import PERFORMERS
from runs.language import steps
from tests.runs.workbench import DAYS, GATE, counts, logged, succeeded
from variables.errors import Invalid


class TestOnErrorContinue:
    JOB = """
        steps:
          - for: DAY
            from: 2023-01-06
            to: 2023-01-10
            on_error: continue
            do:
              - increment: COUNT
              - {sql: "INSERT INTO loaded (note) VALUES ('before')", source: dw}
              - {call: LOAD_DAY, with: {LOAD_DATE: "${DAY}"}}
          - log: "counted ${COUNT}"
          - publish: COUNT
    """

    def test_goes_on_and_resume_runs_only_the_unfinished_steps(self, bench, define, read, dev, load_day):
        count = define("COUNT", type="numeric", default="0")
        bench.sql("INSERT INTO broken_days VALUES ('2023-01-07'), ('2023-01-09')")
        run = bench.run(self.JOB)
        assert (run.state, counts(run), logged(run)) == ("failed", (5, 3, 2), [])
        assert run.error.startswith("2 iterations failed. The first had DAY = 2023-01-07")
        assert (journals.stopped_at(run).kind, count.entries.count()) == ("sql", 0)

        bench.sql("DELETE FROM broken_days WHERE day = '2023-01-09'")
        assert counts(bench.resume(run)) == (5, 4, 1)
        bench.sql("DELETE FROM broken_days")
        run = succeeded(bench.resume(run))
        assert (counts(run), logged(run), read(count, dev).value) == ((5, 5, 0), ["counted 5"], "5")
        assert bench.sql("SELECT day FROM loaded WHERE day IS NOT NULL ORDER BY day") == DAYS[:5]
        assert bench.loaded("note").count("before") == 5
        assert set(run.iterations.values_list("state", flat=True)) == {"succeeded"}
        assert run.steps.get(kind="for").state == "succeeded"

    def test_inside_another_loop_and_before_a_later_failure(self, bench, load_day, gate):
        bench.sql("INSERT INTO broken_days VALUES ('2023-01-07')")
        run = bench.run(f"""
            steps:
              - for: ROUND
                in: [1, 2]
                do:
                  - for: DAY
                    in: [2023-01-06, 2023-01-07]
                    on_error: continue
                    do: [{{call: LOAD_DAY, with: {{LOAD_DATE: "${{DAY}}"}}}}]
              - {GATE}
              - log: end
        """)
        assert counts(run) == (2, 0, 1)
        gate()
        run = succeeded(bench.resume(run))
        assert (bench.loaded(), logged(run), counts(run)) == (DAYS[:2] * 2, ["end"], (2, 2, 0))

    @pytest.mark.parametrize(
        ("items", "failing", "last"),
        [("a, b, c", "b, c", "c"), ("a, b, a", "b", "a"), ("a, b, c", "a, b, c", "c"), ("a, b, c", "a, b", "c")],
    )
    def test_the_last_iteration_has_the_last_word(self, bench, define, read, dev, gate, items, failing, last):
        variable = define("LAST")
        body = f'[{{set: LAST, to: "${{ITEM}}"}}, {{if: "ITEM in {failing}", then: [{GATE}]}}]'
        run = bench.run(f"steps: [{{for: ITEM, in: [{items}], on_error: continue, do: {body}}}]")
        run = bench.resume(run)
        gate()
        succeeded(bench.resume(run))
        assert read(variable, dev).value == last

    def test_the_rest_of_an_outer_iteration_comes_after_an_inner_one(self, bench, define, read, dev, gate):
        variable = define("LAST")
        inner = f"{{for: M, in: [1], on_error: continue, do: [{GATE}, {{set: LAST, to: inner}}]}}"
        body = f"[{inner}, {GATE}, {{set: LAST, to: outer}}]"
        run = bench.run(f"steps: [{{for: N, in: [1], on_error: continue, do: {body}}}]")
        gate()
        succeeded(bench.resume(run))
        assert read(variable, dev).value == "outer"

    def test_a_run_that_was_cancelled_in_its_sleep_goes_back_too(self, bench, gate, monkeypatch):
        body = f"[{{if: N = 1, then: [{GATE}], else: [sleep: 1 hour]}}, log: '${{N}}']"
        run = control.cancel(
            bench.admin, bench.run(f"steps: [{{for: N, in: [1, 2, 3], on_error: continue, do: {body}}}]")
        )
        gate()
        monkeypatch.setitem(PERFORMERS, steps.Sleep, lambda *_: None)
        assert logged(succeeded(bench.resume(run))) == ["2", "1", "3"]

    def test_after_a_cancelled_resume_the_next_tries_each_failed_iteration_once(self, bench, load_day, monkeypatch):
        bench.sql("INSERT INTO broken_days VALUES ('2023-01-06'), ('2023-01-07'), ('2023-01-08')")
        inner = "{for: M, in: [1], on_error: continue, do: [sleep: 1 hour, fail: inner]}"
        body = f'[{{call: LOAD_DAY, with: {{LOAD_DATE: "${{DAY}}"}}}}, {{if: DAY = 2023-01-07, then: [{inner}]}}]'
        run = bench.run(f"steps: [{{for: DAY, from: 2023-01-06, to: 2023-01-08, on_error: continue, do: {body}}}]")
        bench.sql("DELETE FROM broken_days WHERE day = '2023-01-07'")
        run = control.cancel(bench.admin, bench.resume(run))
        bench.sql("DELETE FROM broken_days")
        monkeypatch.setitem(PERFORMERS, steps.Sleep, lambda *_: None)
        run = bench.resume(run)
        assert (sorted(bench.loaded()), run.steps.filter(kind="fail").count()) == (DAYS[:3], 1)
        monkeypatch.setitem(PERFORMERS, steps.Fail, lambda *_: None)
        assert counts(succeeded(bench.resume(run))) == (3, 3, 0)

    @pytest.mark.parametrize(
        ("failing", "after", "total"),
        [
            ("2", "log: end", "106"),
            ("1, 3", "log: end", "106"),
            ("2", "increment: TOTAL", "107"),
            ("2", "{set: TOTAL, to: 50}", "50"),
            ("2", "{set: TOTAL, to: 50}, increment: TOTAL", "51"),
        ],
    )
    @pytest.mark.parametrize("stored", [True, False])
    def test_a_sum_that_is_set_before_the_loop_gains_what_the_iteration_added(
        self, bench, define, read, dev, gate, stored, failing, after, total
    ):
        variable = define("TOTAL", type="numeric") if stored else None
        body = f'[{{if: "N in {failing}", then: [{GATE}]}}, {{increment: TOTAL, by: "${{N}}"}}]'
        loop = f"{{for: N, from: 1, to: 3, on_error: continue, do: {body}}}"
        run = bench.run(f"steps: [{{set: TOTAL, to: 100}}, {loop}, {after}]")
        gate()
        run = succeeded(bench.resume(run))
        assert (read(variable, dev).value if stored else run.values.get(name="TOTAL").assigned) == total

    def test_a_sum_that_each_outer_iteration_starts_again_is_the_last_ones(self, bench, define, read, dev, gate):
        total = define("TOTAL", type="numeric")
        body = f'[{{if: N = 1, then: [{GATE}]}}, {{increment: TOTAL, by: "${{N}}"}}]'
        inner = f"{{for: N, from: 1, to: 2, on_error: continue, do: {body}}}"
        run = bench.run(f"steps: [{{for: M, in: [1, 2], do: [{{set: TOTAL, to: 0}}, {inner}]}}]")
        gate()
        succeeded(bench.resume(run))
        assert read(total, dev).value == "3"

    def test_the_error_names_a_null(self, bench):
        run = bench.run("steps: [{for: R, query: SELECT NULL AS a, source: dw, on_error: continue, do: [fail: no]}]")
        assert "R.a = NULL" in run.error

    def test_the_greatest_mark_is_stored_at_last(self, bench, mark, read, dev, gate):
        run = bench.run(f"""
            steps:
              - for: N
                in: [1, 2]
                on_error: continue
                do: [{{if: N = 2, then: [{GATE}]}}, {{set: MAX_ID, to: "${{N}}"}}]
        """)
        gate()
        succeeded(bench.resume(run))
        assert read(mark, dev).value == "2"


def test_a_loop_in_a_handler_leaves_nothing_to_resume(bench, define, read, dev, gate):
    count = define("COUNT", type="numeric", default="0")
    loop = f"{{for: N, in: [1], on_error: continue, do: [{GATE}, increment: COUNT]}}"
    failing = f"{{if: COUNT > 0, then: [{GATE}], on_failure: [{loop}]}}"
    run = bench.run(f"steps: [increment: COUNT, {failing}, publish: COUNT]")
    assert "Then `on_failure` failed: 1 iteration failed." in run.error
    gate()
    run = succeeded(bench.resume(run))
    assert (read(count, dev).value, run.steps.get(kind="publish").state) == ("1", "succeeded")


def test_no_mark_is_published_past_a_failed_iteration(bench, mark, read, dev, gate):
    body = f'[{{if: N = 2, then: [{GATE}]}}, {{set: MAX_ID, to: "${{N}}"}}, publish: MAX_ID]'
    loop = f"{{for: N, from: 1, to: 3, on_error: continue, do: {body}}}"
    run = bench.run(f"steps: [{{for: M, in: [1], do: [{loop}], on_failure: [publish: MAX_ID]}}]")
    assert (run.state, read(mark, dev).value) == ("failed", "1")
    gate()
    succeeded(bench.resume(run))
    assert read(mark, dev).value == "3"


def test_a_mark_that_is_refreshed_after_the_loop_counts_the_resumed_rows(bench, mark, read, dev, gate):
    body = f'[{{if: N = 3, then: [{GATE}]}}, {{sql: "INSERT INTO orders VALUES (${{N}})", source: dw}}]'
    run = bench.run(f"steps: [{{for: N, from: 1, to: 3, on_error: continue, do: {body}}}, refresh: MAX_ID]")
    gate()
    succeeded(bench.resume(run))
    assert read(mark, dev).value == "3"


def test_a_break_is_remembered(bench, gate):
    body = f"[{{if: N = 1, then: [{GATE}]}}, log: '${{N}}', {{if: N = 2, then: [break]}}]"
    run = bench.run(f"steps: [{{for: N, from: 1, to: 9, on_error: continue, do: {body}}}]")
    gate()
    run = succeeded(bench.resume(run))
    assert (logged(run), counts(run)) == (["2", "1"], (2, 2, 0))


@pytest.mark.parametrize(("autocommit", "state", "tries"), [("false", "succeeded", "3"), ("true", "failed", "2")])
def test_retries_take_up_what_is_safe_to_repeat(bench, settings, autocommit, state, tries):
    settings.RETRY_SECONDS = 0
    bench.sql("CREATE SEQUENCE tries")
    step = f"{{sql: \"SELECT 1 / (nextval('tries') - 1)\", source: dw, autocommit: {autocommit}}}"
    run = bench.run(f"steps: [{{for: N, in: [1, 2], on_error: continue, retries: 2, do: [{step}]}}]")
    assert (run.state, bench.sql("SELECT last_value FROM tries")) == (state, [tries])


def random_steps(chance, place, depth):
    """Work that is the same in any order of its iterations, and a loop's result that a later step copies."""
    note = "'" + " ".join(place) + "'"
    gate = f"SELECT checked(DATE '2000-01-01' + abs(hashtext({note}) % 7))"
    kinds = [
        f'{{sql: ["{gate}", "INSERT INTO loaded (note) VALUES ({note})"], source: dw}}',
        f"{{increment: TOTAL, by: {chance.randint(1, 99)}}}",
        "increment: OWN",
        f'{{set: LAST, to: "{note}"}}',
    ]
    found = [kinds[0], *chance.sample(kinds[1:], chance.randint(0, 3))]
    if depth:
        inner = random_steps(chance, [*place, f"${{N{depth}}}"], depth - 1)
        on_error = chance.choice(["continue", "continue", "stop"])
        found.append(f"{{for: N{depth}, from: 1, to: 3, on_error: {on_error}, do: [{inner}]}}")
    chance.shuffle(found)
    return ", ".join(found)


@pytest.mark.parametrize("seed", range(8))
def test_failures_and_resumes_end_as_a_run_without_them_does(bench, define, put, read, dev, seed):
    chance = random.Random(seed)
    total, last, final = define("TOTAL", type="numeric"), define("LAST"), define("FINAL", default="")
    body = random_steps(chance, ["at"], chance.randint(1, 3))
    copy = '{set: FINAL, to: "${TOTAL} ${OWN} ${LAST}"}'
    bench.job(f"steps: [{{set: OWN, to: 0, type: numeric}}, {body}, {copy}]", "CALLED")
    job = bench.job("steps: [call: CALLED]")

    def outcome(broken):
        bench.sql("DELETE FROM loaded")
        put(total, dev, "0"), put(last, dev, "none"), put(final, dev, "none")
        bench.sql("INSERT INTO broken_days SELECT DATE '2000-01-01' + unnest(%s::int[])", broken)
        run = bench.run(job)
        while run.state == "failed":
            assert read(final, dev).value == "none"
            bench.sql("DELETE FROM broken_days WHERE day = DATE '2000-01-01' + %s", broken.pop())
            run = bench.resume(run, confirm=True)
        assert set(succeeded(run).iterations.values_list("state", flat=True)) == {"succeeded"}
        return [read(each, dev).value for each in (total, last, final)], sorted(bench.loaded("note")), counts(run)

    assert outcome([]) == outcome(chance.sample(range(7), 5))


class TestAWatermarkThatTheLoopMoves:
    LOAD = '{sql: "INSERT INTO loaded (n) SELECT id FROM orders WHERE id > ${MAX_ID}", source: dw}'

    def loop(self, body):
        return f"steps: [{{for: N, in: [1, 2], on_error: continue, do: [{body}]}}]"

    @pytest.mark.parametrize(
        "body",
        [
            f"{LOAD}, refresh: MAX_ID",
            f"refresh: MAX_ID, {LOAD}",
            "call: LOAD",
            '{set: LOW, to: "${MAX_ID}"}, increment: MAX_ID',
            "{if: N != 1, then: [call: LOAD]}",
            "{if: N = 1, then: [log: first], else: [call: LOAD]}",
            "{if: N = 1, then: [call: LOAD]}, {if: N = 2, then: [call: LOAD]}",
            "{for: M, in: [1], do: [{if: M = 1, then: [call: LOAD]}]}",
        ],
    )
    def test_cannot_tell_its_iterations_what_to_load(self, bench, mark, body):
        bench.job(f"steps: [{self.LOAD}, refresh: MAX_ID]", "LOAD")
        with pytest.raises(Invalid, match=r"use and move the watermark SALES\.MAX_ID"):
            bench.job(self.loop(body))
        assert bench.job(self.loop(body).replace("continue", "stop"))

    @pytest.mark.parametrize(
        "body",
        [
            LOAD,
            '{if: "N > ${MAX_ID}", then: [{set: MAX_ID, to: "${N}"}]}, publish: MAX_ID, log: "${MAX_ID}"',
            "{if: N = 1, then: [call: LOAD], else: [log: other]}",
            "{if: N = 1, then: [log: other], else: [{if: N = 2, then: [call: LOAD]}]}",
        ],
    )
    def test_is_allowed_where_no_iteration_builds_on_another(self, bench, mark, put, dev, body):
        put(mark, dev, "0")
        bench.sql("INSERT INTO orders VALUES (1)")
        bench.job(f"steps: [{self.LOAD}, refresh: MAX_ID]", "LOAD")
        succeeded(bench.run(self.loop(body)))


def test_a_value_that_only_failed_iterations_assigned_is_not_read_again(bench, define, put, read, dev, gate):
    count = define("COUNT", type="numeric", persistence="last-value")
    put(count, dev, "5")
    run = bench.run(f"steps: [{{for: N, in: [1, 2], on_error: continue, do: [increment: COUNT, {GATE}]}}]")
    put(count, dev, "9")
    gate()
    row = succeeded(bench.resume(run)).values.get(name="SALES.COUNT")
    assert (row.assigned, row.fate, read(count, dev).value) == ("7", "overtaken", "9")
