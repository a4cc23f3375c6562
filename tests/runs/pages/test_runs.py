import re

from runs import launching, outside
from runs.daily import backfills
from runs.models import Iteration, Run
from runs.pages import journal
from tests.runs.workbench import RECOVER, logged
from tests.visiting import dialogs, words
from variables.wording import MASK

FAILING = "steps:\n  - log: size ${SIZE}\n  - if: SIZE = 1\n    then:\n      - fail: too small\n"


def listed(response):
    return [run.pk for run in response.context["runs"]]


def made(sales, context, count=1, **fields):
    fields = {"kind": "outside", "name": "nightly", "state": "succeeded"} | fields
    return [
        run.pk for run in Run.objects.bulk_create(Run(project=sales, context=context, **fields) for _ in range(count))
    ]


def test_pages_of_runs_neither_skip_nor_repeat_while_runs_arrive(site, sales, dev):
    ids = made(sales, dev, 120)[::-1]
    first = site.get("/runs/?state=succeeded")
    made(sales, dev, 3)
    second = site.get("/runs/" + first.context["next"])
    third = site.get("/runs/" + second.context["next"])
    assert listed(first) + listed(second) + listed(third) == ids
    assert not third.context["next"]
    assert listed(site.get("/runs/" + third.context["previous"])) == listed(second)


def test_filters_narrow_the_runs(site, sales, dev, prod):
    old = made(sales, dev, created_at="2023-01-06T23:30:00Z")
    failed = made(sales, prod, state="failed", name="Загрузка")
    for query, expected in {
        "context=PROD": failed,
        "state=failed": failed,
        "q=грузка": failed,
        "day=2023-01-06": old,
        "since=2023-01-07&until=2023-01-07&tz=Europe/Berlin": old,
        "kind=job": [],
    }.items():
        assert listed(site.get(f"/runs/?{query}")) == expected, query


def test_a_failed_loop_opens_at_its_failed_day_with_the_sql(site, bench, load_day):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-17')")
    run = bench.run(RECOVER)
    page = site.read(f"/runs/{run.pk}/")
    assert "11 of 28 done 1 failed 16 waiting" in page
    assert "checked('2023-01-17')" in page
    assert "checked('2023-01-08')" in site.read(f"/runs/{run.pk}/?index=3")
    assert "left to run: 17" in site.read(f"/runs/{run.pk}/resume/")


def test_a_long_run_is_read_one_window_at_a_time(site, bench):
    run = bench.run("steps:\n  - for: N\n    from: 1\n    to: 1000\n    do:\n      - log: row ${N}\n")
    response = site.get(f"/runs/{run.pk}/?index=777")
    [(_, cells)] = response.context["grid"].loops
    assert (cells[0].iteration.index, len(cells)) == (401, journal.CELLS_SHOWN)
    assert (response.context["grid"].earlier, response.context["grid"].later) == (0, 800)
    assert "row 777" in words(response)


def test_an_inner_loop_is_reached_through_its_outer_iteration(site, bench):
    run = bench.run("steps: [{for: A, in: [x, y], do: [{for: B, in: [p, q], do: [{log: '${A}${B}'}]}]}]")
    outer = Iteration.objects.get(parent=0, index=2)
    [(_, cells)] = site.get(f"/runs/{run.pk}/?iteration={outer.number}").context["inner_grid"].loops
    assert "yq" in site.read(f"/runs/{run.pk}/?iteration={cells[1].iteration.number}")


def test_a_backfill_shows_each_day_and_links_to_its_run(site, admin, bench, load_day, dev):
    run = bench.finish(backfills.backfill(admin, load_day, dev, backfills.Request("2023-01-06", "2023-01-08")))
    day = run.days.order_by("pk")[1]
    page = site.read(f"/runs/{run.pk}/?iteration=2")
    assert "3 of 3 done" in page
    assert f"Open run {day.pk}" in page
    assert "checked('2023-01-07')" in page
    assert f"Backfill {run.pk}" in site.read(f"/runs/{day.pk}/")
    dialog = site.read(f"/runs/{run.pk}/rerun/")
    assert "for the same days: 3 in all, 2023-01-06 to 2023-01-08." in dialog
    assert all("SALES.LOAD_DATE each day of the range" in each for each in (page, dialog))
    assert ("stores no values" in dialog, "watermarks are stored" in dialog) == (True, False)


def test_a_rerun_lists_values_and_changes_and_takes_an_override(site, bench, define, put, dev):
    size = define("SIZE", type="numeric")
    put(size, dev, "1")
    run = bench.run(FAILING)
    put(size, dev, "9")
    bench.job(FAILING + "  - log: added\n")
    path = f"/runs/{run.pk}/rerun/"
    assert "9 changed" in site.read(f"/runs/{run.pk}/")
    assert "SALES.SIZE 1 9 1 original" in site.read(path)
    assert "+ - log: added" in site.read(path)
    assert "SALES.SIZE 1 9 9 current" in words(site.send(path, values="current", preview="1"))
    refused = site.send(path, values="original", **{"override:SALES.SIZE": "many"})
    assert 'value="many"' in refused.text
    assert not run.reruns.exists()
    site.send(path, values="original", **{"override:SALES.SIZE": "5"})
    assert logged(bench.finish(run.reruns.get())) == ["size 5", "added"]


def test_a_rerun_form_that_the_job_outdated_starts_nothing(site, bench):
    run = bench.run("steps: [log: first]")
    stale = site.open(f"/runs/{run.pk}/rerun/")
    bench.job("steps: [log: unseen]")
    assert "+ - log: unseen" in words(site.send(stale, values="original"))
    assert not run.reruns.exists()


def test_resuming_after_a_twin_has_succeeded_needs_confirming(site, bench, load_day):
    bench.sql("INSERT INTO broken_days VALUES ('2023-01-06')")
    run = bench.run(load_day, LOAD_DATE="2023-01-06")
    bench.sql("DELETE FROM broken_days")
    bench.run(load_day, LOAD_DATE="2023-01-06")
    path = f"/runs/{run.pk}/resume/"
    assert "has since succeeded" in words(site.send(path))
    assert bench.finish(run).state == "failed"
    assert "Resumed" not in site.read(f"/runs/{run.pk}/")
    site.send(path, confirm="on")
    assert bench.finish(run).state == "succeeded"
    assert re.search(r"Resumed .{10,40} by \w+ Ended", site.read(f"/runs/{run.pk}/"))


def test_a_moved_watermark_replaces_resume_with_rerun(site, bench, mark, put, dev):
    put(mark, dev, "100")
    run = bench.run("steps:\n  - fail: at ${MAX_ID}\n")
    put(mark, dev, "150")
    response = site.get(f"/runs/{run.pk}/")
    assert dialogs(response) == {f"/runs/{run.pk}/rerun/"}
    assert "It cannot be resumed" in words(response)
    assert "Rerun instead" in site.read(f"/runs/{run.pk}/resume/")


def test_a_refresh_that_went_back_offers_the_rewind(site, bench, mark, put, dev):
    put(mark, dev, "100")
    bench.sql("INSERT INTO orders VALUES (40)")
    response = site.get(f"/runs/{bench.refresh(mark).pk}/")
    assert "/variables/SALES/MAX_ID/rewind/?context=DEV&value=40" in dialogs(response)
    assert "SELECT MAX(id) FROM orders" in words(response)
    put(mark, dev, "120")
    assert "Rewind the watermark" not in site.read(response.request["PATH_INFO"])


def test_a_queued_run_says_that_no_worker_lives_and_is_cancelled(site, bench):
    run = bench.launch("steps:\n  - log: hello\n")
    assert "No worker is alive" in site.read(f"/runs/{run.pk}/")
    site.send(f"/runs/{run.pk}/cancel/")
    assert "Cancelled by admin" in site.read(f"/runs/{run.pk}/")


def test_a_secret_shows_nowhere(site, admin, bench, define, dev):
    define("KEY", secret=True, default="p@ss%2Fw0rd")
    job = bench.job("parameters: [KEY]\nsteps:\n  - fail: with ${KEY}\n")
    run = bench.finish(launching.launch(admin, job, dev, parameters={"KEY": "w0rd-given"}))
    for path in (f"/runs/{run.pk}/", f"/runs/{run.pk}/rerun/", "/runs/", "/jobs/SALES/JOB/scenarios/"):
        assert "w0rd" not in site.get(path).text, path


def test_runs_from_elsewhere_offer_only_what_can_be_done_here(site, admin, sales, dev):
    session = {"mirror": "SALES.odi", "session": 4711, "scenario": "LOAD", "version": "001"}
    [mirrored] = made(sales, dev, kind="mirrored", state="running", details=session)
    response = site.get(f"/runs/{mirrored}/")
    assert "ODI session 4711" in words(response)
    assert not dialogs(response)
    run = outside.start(admin, sales, dev, "nightly.py")
    response = site.get(f"/runs/{run.pk}/")
    assert "A program outside" in words(response)
    assert dialogs(response) == {f"/runs/{run.pk}/cancel/"}


def test_iterations_that_have_not_begun_are_named(site, bench):
    for loop, expected in {
        "from: 2023-01-30, to: 2023-02-01": ["Jan 31", "Feb 01"],
        "from: 3, to: 1, by: -1": ["2", "1"],
        "from: 2023-01-01, to: 2023-03-01, by: 1 month": ["#2", "#3"],
        "in: [a, b]": ["#2"],
    }.items():
        run = bench.run(f"steps: [{{for: N, {loop}, do: [fail: stop]}}]")
        assert site.get(f"/runs/{run.pk}/").context["grid"].waiting == expected


def test_counts_that_lag_behind_the_rows_add_no_cells(site, bench):
    before = "{for: A, in: [a, b], do: [{for: B, in: [c, d], do: [log: x]}]}"
    for steps, expected in {
        "{for: N, from: 1, to: 5, on_error: continue, do: [fail: stop]}": [],
        f"{before}, {{for: N, from: 1, to: 3, do: [fail: stop]}}": ["2", "3"],
    }.items():
        run = bench.run(f"steps: [{steps}]")
        Run.objects.filter(pk=run.pk).update(succeeded=0, failed=1)
        assert site.get(f"/runs/{run.pk}/").context["grid"].waiting == expected


def test_a_launch_and_a_rerun_can_give_the_empty_string(site, bench, define):
    define("SUFFIX", default="_old"), define("SIZE", type="numeric", default="1")
    bench.job("parameters: [SUFFIX, SIZE]\nsteps:\n  - log: t${SUFFIX}.\n")
    launch, box = "/jobs/SALES/JOB/launch/", {"empty:parameter:SALES.SUFFIX": "on"}
    assert site.read(launch).count("Empty string") == 1
    assert "Keep one of them" in words(site.send(launch, **box, **{"parameter:SALES.SUFFIX": "x"}))

    def log_after(path, **typed):
        assert site.send(path, **typed).status_code == 302
        return logged(bench.finish(Run.objects.latest("pk")))

    assert log_after(launch, **box) == ["t."]
    assert log_after(launch) == ["t_old."]
    rerun = f"/runs/{Run.objects.latest('pk').pk}/rerun/"
    assert log_after(rerun, values="original", **{"empty:override:SALES.SUFFIX": "on"}) == ["t."]


def test_a_resumed_run_shows_each_value_that_it_used(site, bench, api, admin, define, put, dev):
    size = define("SIZE", persistence="last-value")
    put(size, dev, "tiny")
    run = bench.run('steps: [log: "${SIZE}", {if: SIZE = tiny, then: [{sql: "SELECT ${SIZE}::int", source: dw}]}]')
    put(size, dev, "90210")
    assert bench.resume(run).state == "succeeded"

    def used():
        [row] = api(admin).get(f"/api/v1/runs/{run.pk}/values/").json()["results"]
        return [(each["value"], each["version"]) for each in (row, *row["resumed"])]

    assert used() == [("tiny", 1), ("90210", 2)]
    assert re.search("SALES.SIZE tiny stored .* after a resume 90210", site.read(f"/runs/{run.pk}/"))
    for version in 1, 2:
        assert f"run {run.pk}" in site.read(f"/variables/SALES/SIZE/runs/?context=DEV&version={version}")
    define("SIZE", secret=True)
    assert used() == [(MASK, 1), (MASK, 2)]
    assert "90210" not in str([*run.values.values(), *run.steps.values()])


def test_a_version_lists_the_runs_that_read_it(site, bench, api, admin, define, put, dev):
    put(define("N", type="numeric"), dev, "5")
    job = bench.job("parameters: [N]\nsteps: [increment: N]")
    first, second = bench.run(job), bench.run(job)
    bench.finish(launching.launch(admin, job, dev, parameters={"N": "1"}))

    def readers(version):
        return [row.run for row in site.open(f"/variables/SALES/N/runs/?context=DEV&version={version}").context["rows"]]

    assert [readers(version) for version in (1, 2, 3)] == [[first], [second], []]
    [row] = api(admin).get(f"/api/v1/runs/{first.pk}/values/").json()["results"]
    assert (row["value"], row["version"]) == ("5", 1)
    bench.run("steps: [log: unrelated]")
    for narrower, count in ("", 3), ("&context=DEV&version=1", 1):
        found = api(admin).get(f"/api/v1/runs/?used=SALES.N{narrower}").json()["results"]
        assert (len(found), found[-1]["id"]) == (count, first.pk)


def test_a_queued_run_names_the_run_in_doubt_that_blocks_it(site, bench):
    job = bench.job("steps: [log: hello]")
    first, second = bench.launch(job), bench.launch(job)
    assert "is in doubt" not in words(site.get(f"/runs/{second.pk}/"))
    Run.objects.filter(pk=first.pk).update(state="in-doubt")
    assert f"Run {first.pk} is in doubt" in words(site.get(f"/runs/{second.pk}/"))


def test_a_run_that_lacked_a_value_offers_todays_values(site, bench, define):
    define("X"), define("KEY", secret=True)
    run = bench.run('steps: [log: "${X}"]')
    assert f"/runs/{run.pk}/rerun/?values=current" in site.get(f"/runs/{run.pk}/").text
    assert site.get(f"/runs/{run.pk}/rerun/?values=current").context["form"]["values"].value() == "current"
    # A resume reads a secret again.
    assert bench.run('steps: [{set: Y, to: "${KEY}"}]').offer is None


def test_a_variable_may_be_called_items(site, bench, define):
    define("items", default="none")
    schedule = "schedules: [{context: DEV, cron: 0 3 * * *, with: {items: nightly}}]"
    run = bench.run(f"parameters: [items]\n{schedule}\nsteps: [{{set: items, to: two}}]", items="one")
    assert "items = nightly" in site.read("/schedules/")
    assert "items = one" in site.read("/runs/")
    assert "items = two" in site.read(f"/runs/{run.pk}/")
    loop = bench.run("steps: [{for: items, in: [three], do: [{log: hello}]}]")
    assert "items = three" in site.read(f"/runs/{loop.pk}/")
