"""Requests that lose a race with a removal."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError, connection, transaction

from etlvars.servers.child import wait_until
from etlvars_site.alerts import channels
from runs import inventory, jobs, launching, outside, releases, scenarios, source_changes
from runs.launchers import commands
from runs.models import Job, Run, Scenario, Schedule
from runs.scheduling import schedules
from tests.variables.formats.made import file_of
from tests.visiting import Visitor
from variables import accounts, definitions, entries, lookup, projects, reading, sql, tokens
from variables.errors import AwaitingApproval, Conflict, Forbidden, NotFound
from variables.importing import imports
from variables.importing.plans import Options
from variables.models import Approval, Consumer, Context, Event, Import, Project


@pytest.mark.django_db(transaction=True)
def test_using_what_was_just_removed_is_a_conflict(api, admin, editor, monkeypatch):
    client, create = api(admin), tokens.create

    def too_late(*arguments, **options):
        User.objects.filter(pk=editor.user_id).delete()
        return create(*arguments, **options)

    monkeypatch.setattr(tokens, "create", too_late)
    reply = client.post("/api/v1/tokens/", {"name": "late", "user": "editor"})
    assert (reply.status_code, reply.json()["code"]) == (409, "conflict")


def test_writing_to_a_context_that_was_just_removed_is_a_conflict(admin, define, dev):
    write = entries.Write(define("X").pk, dev.pk, "1")
    Context.objects.filter(pk=dev.pk).delete()
    with pytest.raises(Conflict, match="has been removed"):
        entries.store(admin, [write])


def test_launching_what_was_just_deleted_finds_nothing(admin, sales, define):
    job, variable = Job(project=sales, name="GONE"), define("X")
    definitions.delete(admin, variable)
    for freeze in (lambda: scenarios.current(job), lambda: scenarios.of_refresh(variable, variable)):
        with pytest.raises(NotFound, match="deleted meanwhile"):
            freeze()


def test_a_page_whose_variable_is_deleted_while_it_is_drawn_finds_nothing(admin, sales, dev, prod, define, monkeypatch):
    variable, read_many = define("X", default="1"), reading.read_many
    run = launching.launch(admin, jobs.save_job_text(admin, sales, "JOB", "steps:\n  - log: ${X}"), dev)
    Run.objects.update(state="failed")

    def too_late(*arguments, **options):
        if type(variable).objects.filter(pk=variable.pk).exists():
            definitions.delete(admin, variable)
        return read_many(*arguments, **options)

    monkeypatch.setattr(reading, "read_many", too_late)
    visitor, parts = Visitor(admin), ["", "set/?context=DEV", "entry/?context=DEV", "rename/"]
    visitor.raise_request_exception = False
    statuses = {}
    for url in [*(f"/variables/SALES/X/{part}" for part in parts), f"/runs/{run.pk}/rerun/"]:
        with transaction.atomic():
            statuses[url] = visitor.get(url).status_code
            transaction.set_rollback(True)
    assert statuses == dict.fromkeys(statuses, 404)


def test_defining_in_a_project_that_was_just_removed_is_a_conflict(admin, sales):
    Project.objects.filter(pk=sales.pk).delete()
    with pytest.raises(Conflict, match="deleted meanwhile"):
        definitions.create(admin, sales, "X", {})


@pytest.mark.django_db(transaction=True)
def test_a_context_is_not_removed_under_its_first_write(admin, define, dev, put):
    def remove():
        try:
            projects.delete(admin, Context.objects.get(pk=dev.pk))
        finally:
            connection.close()

    variable = define("X")
    with transaction.atomic(), ThreadPoolExecutor(1) as other:
        put(variable, dev, "1")
        assert isinstance(other.submit(remove).exception(), OperationalError)
    assert Context.objects.filter(pk=dev.pk).exists()


def test_a_schedule_is_paused_as_it_is_now_and_not_as_it_was_read(admin, define, dev):
    variable = define("X", refresh_source="dw", refresh_sql="SELECT 1")
    stale = schedules.pause(admin, schedules.schedule_refresh(admin, variable, dev, "0 3 * * *"), True)
    schedules.pause(admin, Schedule.objects.get(), False)
    schedules.pause(admin, stale, True)
    assert Schedule.objects.values_list("paused", "next_at").get() == (True, None)
    schedules.remove_schedule(admin, Schedule.objects.get())
    for act in (lambda: schedules.pause(admin, stale, False), lambda: schedules.remove_schedule(admin, stale)):
        with pytest.raises(NotFound):
            act()


def test_changing_a_user_who_was_just_deleted_finds_nothing(admin, editor):
    stale = accounts.get(admin, "editor")
    accounts.delete_user(admin, accounts.get(admin, "editor"))
    for act in (accounts.change_user, accounts.delete_user):
        with pytest.raises(NotFound):
            act(admin, stale)


def test_a_job_is_deleted_once(admin, sales):
    stale = jobs.save_job_text(admin, sales, "JOB", "steps: [log: hello]")
    jobs.delete_job(admin, stale)
    with pytest.raises(NotFound):
        jobs.delete_job(admin, stale)


def overlapping(first, second):
    """`second` starts, and has to wait, before `first` commits."""

    def elsewhere():
        try:
            second()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as other:
        with transaction.atomic():
            first()
            waiting = other.submit(elsewhere)
            blocked = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            assert wait_until(lambda: sql.rows(blocked), 30)
        waiting.result()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("held_by", ["scenario", "request", "outside run", "plan"])
def test_two_variables_that_become_secret_at_once_are_both_hidden(admin, sales, dev, define, held_by):
    own, shared = define("A", default="hunter2"), define("B", lookup.project(admin, "GLOBAL"), default="swordfish")
    job = jobs.save_job_text(admin, sales, "JOB", "steps:\n  - log: ${A} ${B}")
    if held_by == "scenario":
        scenarios.freeze(admin, job)
    elif held_by == "request":
        prod, _ = projects.save_context(admin, "PROD", {"protected": True, "approval": True})
        with pytest.raises(AwaitingApproval):
            releases.release(admin, job, prod, reason="first")
    elif held_by == "outside run":
        run = outside.start(admin, sales, dev, "load")
        outside.read(admin, run.pk, ["A", "B"])
        outside.finish(admin, run.pk, error="hunter2 and swordfish were refused")
    else:
        table = file_of("a.csv", b"variable,value\nSALES.A,hunter4\nGLOBAL.B,hunter5\n")
        imports.start(admin, [table], Options(context="DEV", dry_run=True))
    overlapping(*(lambda each=each: definitions.change(admin, each, {"secret": True}) for each in (own, shared)))
    held = [*Scenario.objects.values("content"), *Approval.objects.values("changes"), *Import.objects.values("plan")]
    assert not re.search("hunter|swordfish", str([*held, *Run.objects.values("error")]))


@pytest.mark.django_db(transaction=True)
def test_a_context_that_is_being_deleted_does_not_come_back_with_its_old_settings(admin, prod):
    overlapping(lambda: projects.delete(admin, prod), lambda: projects.save_context(admin, "PROD", {"queue": "new"}))
    assert Context.objects.get().timezone == "UTC"


@pytest.mark.django_db(transaction=True)
def test_what_runs_record_while_a_variable_becomes_secret_is_hidden_too(admin, sales, dev, define, put):
    put(key := define("KEY", default="hunter1"), dev, "hunter2")
    job = jobs.save_job_text(admin, sales, "JOB", "parameters: [KEY]\nsteps:\n  - log: ${KEY}")
    under_way = outside.start(admin, sales, dev, "load")
    outside.read(admin, under_way.pk, ["KEY"])

    def meanwhile():
        try:
            launching.launch(admin, job, dev, parameters={"KEY": "hunter3"})
            outside.finish(admin, under_way.pk, error="hunter2 was refused")
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as other, transaction.atomic():
        definitions.change(admin, key, {"secret": True})
        other.submit(meanwhile).result(30)
    assert "hunter" not in str(list(Run.objects.values("parameters", "error", "scenario__content")))


@pytest.mark.django_db(transaction=True)
def test_an_editor_cannot_delete_a_job_as_it_is_being_released(admin, editor, sales, prod):
    job = jobs.save_job_text(admin, sales, "JOB", "steps: [log: hello]")
    with pytest.raises(Forbidden):
        overlapping(lambda: releases.release(admin, job, prod, reason="first"), lambda: jobs.delete_job(editor, job))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("of", ["job", "refresh"])
def test_a_schedule_that_is_changed_as_it_is_being_paused_stays_paused(admin, sales, dev, define, of):
    variable = define("X", refresh_source="dw", refresh_sql="SELECT 1")

    def schedule(cron):
        if of == "refresh":
            schedules.schedule_refresh(admin, variable, dev, cron)
        else:
            jobs.save_job_text(admin, sales, "JOB", f"schedules: [{{context: DEV, cron: {cron}}}]\nsteps: [log: hello]")

    schedule("0 3 * * *")
    overlapping(lambda: schedules.pause(admin, Schedule.objects.get(), True), lambda: schedule("0 4 * * *"))
    assert Schedule.objects.values_list("cron", "paused").get() == ("0 4 * * *", True)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("what", ["connection", "source", "launcher", "channel", "consumer", "project", "context"])
def test_of_two_removals_at_once_the_second_finds_nothing(admin, sales, dev, prod, what):
    source_changes.save_connection(admin, sales, "dw", dev, env="DW_URL")
    commands.save_launcher(admin, dev, "kettle", ["kitchen.sh", "{job}"])
    channels.save_channel(admin, "team", url="json://alerts.invalid")
    consumer = Consumer.objects.create(project=sales, tool="kettle", kind="job", name="load")
    projects.save_project(admin, "SPARE", {})
    remove = {
        "connection": lambda: source_changes.remove_connection(admin, sales.sources.get(), dev),
        "source": lambda: source_changes.remove_source(admin, sales.sources.get()),
        "launcher": lambda: commands.remove_launcher(admin, dev, "kettle"),
        "channel": lambda: channels.delete_channel(admin, "team"),
        "consumer": lambda: inventory.remove_consumer(admin, inventory.find_consumer(admin, consumer.pk)),
        "project": lambda: projects.delete(admin, lookup.project(admin, "SPARE")),
        "context": lambda: projects.delete(admin, lookup.context(admin, "PROD")),
    }[what]
    before = Event.objects.count()
    with pytest.raises(NotFound):
        overlapping(remove, remove)
    assert Event.objects.count() == before + 1


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("what", ["connection", "launcher"])
def test_of_two_saves_at_once_the_second_is_audited_as_a_change_of_the_first(admin, sales, dev, what):
    source_changes.create_source(admin, sales, "dw")
    save = {
        "connection": lambda word: source_changes.save_connection(admin, sales, "dw", dev, env=word),
        "launcher": lambda word: commands.save_launcher(admin, dev, "kettle", [word, "{job}"]),
    }[what]
    overlapping(lambda: save("FIRST"), lambda: save("SECOND"))
    assert "FIRST" in str(Event.objects.latest("pk").before)
