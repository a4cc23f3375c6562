"""What holds for every page of jobs and runs."""

import pytest

from runs import releases
from runs.daily import backfills
from runs.models import Run
from runs.scheduling import schedules
from tests.runs.workbench import LOAD_DAY
from tests.visiting import Visitor, dialogs
from variables import projects

SCHEDULED = LOAD_DAY + "    schedules: [{context: DEV, cron: 0 3 * * *}, {context: PROD, cron: 0 3 * * *}]\n"
LOOP = "steps: [{for: DAY, from: 2023-01-01, to: 2023-01-%02d, do: [{call: LOAD_DAY, with: {LOAD_DATE: '${DAY}'}}]}]"
JOB = "/jobs/SALES/LOAD_DAY/"
LISTS = ["/jobs/", "/schedules/", "/runs/", "/settings/sources/?project=SALES"]
TABS = [f"{JOB}?month=2023-01&context=DEV", f"{JOB}yaml/", f"{JOB}scenarios/"]


@pytest.fixture
def grow(admin, bench, load_day, mark, define, dev, prod):
    """Adds more of everything, and gives the pages that show it."""

    def more(size):
        for index in range(size):
            name = f"N{size}_{index}"
            job = bench.job(f"{SCHEDULED}    concurrency: {size * 10 + index}\n", "LOAD_DAY")
            releases.release(admin, job, prod, reason="testing")
            bench.job(SCHEDULED, name)
            bench.source(name, bench.url, projects.save_context(admin, name)[0])
            variable = define(name, refresh_source="dw", refresh_sql="SELECT 1")
            schedules.schedule_refresh(admin, variable, dev, "0 * * * *")
            refresh = bench.refresh(variable)
        loop = bench.run(bench.job(LOOP % (size * 2), "LOOP"))
        request = backfills.Request("2023-02-01", f"2023-02-{size * 2:02}", only_missing=False)
        backfill = bench.finish(backfills.backfill(admin, job, dev, request))
        return [*LISTS, *TABS, *(f"/runs/{run.pk}/" for run in (loop, backfill, refresh))]

    return more


def test_each_page_makes_the_same_queries_however_much_there_is(operator, grow):
    client = Visitor(operator)
    few = [client.queries(path) for path in grow(2)]
    assert [client.queries(path) for path in grow(5)] == few
    assert max(few) <= 30


def test_nobody_is_offered_a_dialog_that_would_be_refused(viewer, editor, operator, grow, bench, prod):
    pages = grow(1)
    pages.append(f"/runs/{bench.run(Run.objects.get(kind='backfill').job, prod).pk}/")
    offered = {}
    for actor in (viewer, editor, operator):
        client = Visitor(actor)
        offered[actor.name] = set().union(*(dialogs(client.get(path)) for path in pages))
        assert [url for url in offered[actor.name] if client.get(url).status_code != 200] == []
    assert not offered["viewer"]
    assert offered["editor"] < offered["operator"]


def test_an_outsider_sees_nothing_of_the_project(outsider, grow):
    client, pages = Visitor(outsider), grow(1)
    for path in pages:
        response = client.get(path)
        assert response.status_code == (200 if path in LISTS[:3] else 403), path
        assert "SALES" not in response.text
        assert "LOAD_DAY" not in response.text


def test_an_empty_installation_says_what_to_do_next(site):
    for path, advice in {
        "/jobs/": "Write the first job",
        "/runs/": "Go to the jobs",
        "/schedules/": "Schedule a job from its page",
        "/settings/sources/": "Go to the contexts",
        "/jobs/new/": "No mistakes",
    }.items():
        assert advice in site.read(path)


def test_a_job_has_a_page_before_any_context_exists(site, sales):
    site.send("/jobs/new/", project="SALES", name="JOB", text="steps: [log: hello]")
    assert "There is no context yet" in site.read("/jobs/SALES/JOB/")


def test_a_mangled_address_gets_an_answer(site, bench, load_day):
    run, huge = bench.run(load_day, LOAD_DATE="2023-01-06"), "9" * 30
    for path, status in {
        f"{JOB}?month=soon": 400,
        f"{JOB}?month=9999-12": 200,
        f"{JOB}?month=0001-01": 200,
        f"{JOB}?context=PRD": 404,
        f"{JOB}scenarios/?number={huge}&against=x": 200,
        f"{JOB}scenarios/?number=7": 404,
        f"{JOB}backfill/?from=x&to=9999-12-31&variable=NOPE": 200,
        f"{JOB}backfill/?from=0001-01-01&to=9999-12-31": 200,
        f"{JOB}release/?context=DEV": 200,
        f"/runs/?before={huge}&after=²&since=0001-01-01&until=9999-12-31&day=x": 200,
        "/runs/?job=nope": 400,
        f"/runs/{huge}/": 404,
        f"/runs/{run.pk}/?iteration=5": 404,
        f"/runs/{run.pk}/?after=x&steps_after={huge}&only=x": 200,
        f"/runs/{run.pk}/decide/": 200,
        f"/schedules/{huge}/pause/": 404,
    }.items():
        assert site.get(path).status_code == status, path
