"""A project with a real source database, and short ways to save, launch and inspect its jobs."""

from datetime import date, timedelta
from textwrap import dedent

import psycopg
from django.db import connection
from django.utils import timezone

from runs import control, jobs, launching, source_changes
from runs.engine import execution
from runs.models import Run

TABLES = (
    "CREATE TABLE loaded (id serial, day date, n numeric, note text)",
    "CREATE TABLE broken_days (day date)",
    "CREATE TABLE orders (id bigint)",
    """CREATE FUNCTION checked(wanted date) RETURNS date LANGUAGE plpgsql AS $$ BEGIN
        IF EXISTS (SELECT FROM broken_days WHERE day = wanted) THEN RAISE 'no file for %', wanted; END IF;
        RETURN wanted;
    END $$""",
)
DAYS = [str(date(2023, 1, 6) + timedelta(days=n)) for n in range(28)]
GATE = "{sql: \"SELECT checked('2000-01-01')\", source: dw}"
LOAD_DAY = """
    parameters: [LOAD_DATE]
    day: LOAD_DATE
    steps:
      - sql: INSERT INTO loaded (day) VALUES (checked('${LOAD_DATE}'))
        source: dw
"""
RECOVER = """
    steps:
      - for: DAY
        from: 2023-01-06
        to: 2023-02-02
        do:
          - call: LOAD_DAY
            with: {LOAD_DATE: "${DAY}"}
"""


class Workbench:
    def __init__(self, admin, project, context, new_database):
        self.admin, self.project, self.context = admin, project, context
        self._new_database = new_database
        self._url = None

    @property
    def url(self):
        """The source `dw`, made when it is first needed."""
        if self._url is None:
            self._url = self._new_database(*TABLES)
            self.source("dw", self._url)
        return self._url

    def source(self, name, url, context=None):
        source_changes.save_connection(self.admin, self.project, name, context or self.context, url=url)

    def sql(self, statement, *parameters):
        """The first column of what a statement gives in `dw`, as text."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return [str(row[0]) for row in cursor] if cursor.description else None

    def loaded(self, column="day"):
        return self.sql(f"SELECT {column} FROM loaded ORDER BY id")

    def job(self, text, name="JOB", project=None, by=None):
        if "dw" in text:
            assert self.url
        return jobs.save_job_text(by or self.admin, project or self.project, name, dedent(text), reason="testing")

    def launch(self, job, context=None, **parameters):
        job = self.job(job) if isinstance(job, str) else job
        return launching.launch(self.admin, job, context or self.context, parameters=parameters, reason="testing")

    def run(self, job, context=None, **parameters):
        return self.finish(self.launch(job, context, **parameters))

    def refresh(self, variable, context=None):
        return self.finish(launching.refresh(self.admin, variable, context or self.context, reason="testing"))

    def resume(self, run, **options):
        return self.finish(control.resume(self.admin, run, reason="testing", **options))

    def finish(self, run):
        """Does in this process what workers would do with every run that is due."""
        waiting = None
        while (due := self._due()) != waiting:
            waiting = due
            for id, _ in due:
                execution.execute(id)
        # The worker's limit on idling lasts until its transaction ends, which in most tests is never.
        connection.cursor().execute("RESET idle_in_transaction_session_timeout")
        return Run.objects.get(pk=run.pk)

    def _due(self):
        return list(Run.objects.filter(due_at__lte=timezone.now()).order_by("pk").values_list("pk", "attempt"))


def sql(text, source="dw"):
    return f'{{sql: "{text}", source: {source}}}'


def logged(run):
    return list(run.steps.filter(kind="log").order_by("number").values_list("text", flat=True))


def counts(run):
    return run.total, run.succeeded, run.failed


def succeeded(run):
    assert run.state == "succeeded", f"{run.state}: {run.error}"
    return run
