import pytest
from django.db import connection

from runs import outside, scrubbing
from runs.daily import backfills
from runs.engine.journal import MAX_VALUE
from runs.models import Run, Step
from tests.runs.workbench import succeeded
from variables.wording import MASK


class TestSecrets:
    SECRET = "p@ss%2Fw0rd'x"

    def exposed(self, api, admin):
        client = api(admin)
        paths = [
            f"/api/v1/runs/{run.pk}/{part}"
            for run in Run.objects.all()
            for part in ("", "steps/", "iterations/", "values/")
        ]
        replies = "".join(client.get(path).content.decode() for path in paths)
        assert "••••••" in replies
        with connection.cursor() as cursor:
            for table in ("run", "runvalue", "step", "iteration", "batch", "scenario"):
                cursor.execute(f"SELECT coalesce(string_agg(t::text, ''), '') FROM runs_{table} t")
                replies += cursor.fetchone()[0]
        return "w0rd" in replies

    JOB = """
        parameters: [KEY]
        steps:
          - {set: URL, to: "https://etl:${KEY}@example.test", type: text}
          - log: "${URL}"
          - {command: [sh, -c, 'echo "$0"', "${KEY}"]}
          - for: ROW
            query: SELECT '${KEY}' AS echoed
            source: dw
            do:
              - {sql: "SELECT '${ROW}'::int", source: dw}
    """

    @pytest.mark.parametrize("given", ["default", "stored", "parameter"])
    @pytest.mark.parametrize("marked", ["before", "after"])
    def test_show_nowhere(self, bench, define, put, dev, api, admin, caplog, given, marked):
        key = define("KEY", secret=marked == "before", default=self.SECRET if given == "default" else None)
        if given == "stored":
            put(key, dev, self.SECRET)
        run = bench.run(self.JOB, **({"KEY": self.SECRET} if given == "parameter" else {}))
        assert "invalid input syntax" in run.error
        define("KEY", secret=True)
        assert not self.exposed(api, admin)
        assert "w0rd" not in caplog.text

    @pytest.mark.parametrize(
        ("type", "value", "step", "telling"),
        [
            ("date", "1987-06-05", 'log: "born ${KEY:%d/%m/%Y}"', "05/06/1987"),
            ("timestamp", "1987-06-05T04:03:02+01:00", '{sql: "SELECT ${KEY}", source: dw}', "04:03:02"),
            ("text", "one\nw0rd", "{sql: \"SELECT E'${KEY}'\", source: dw}", "w0rd"),
            ("text", "w0rd" * 40, "{sql: 'SELECT * FROM \"${KEY}\"', source: dw}", "w0rd"),
            ("text", "w0rd" * 900, '{set: COPY, to: "x${KEY}"}', "w0rd"),
            ("text", "w0rd" * 900, "{if: KEY != 'x', then: [log: x]}", "w0rd"),
            ("boolean", "true", '{sql: "SELECT ${KEY}", source: dw}', "TRUE"),
        ],
        ids=["format", "literal", "escaped", "cut by the database", "cut by the journal", "cut in a test", "boolean"],
    )
    def test_marked_later_are_hidden_in_other_spellings(self, bench, define, put, dev, type, value, step, telling):
        put(define("KEY", type=type), dev, value)
        run = bench.run(f"steps: [{step}]")

        def record():
            return str([*run.steps.values("text", "message", "values"), *Run.objects.values("error")])

        assert telling in record()
        define("KEY", secret=True)
        assert telling not in record()

    def test_are_hidden_when_marked_during_the_run(self, bench, define, put, dev, api, admin, meanwhile):
        put(define("KEY"), dev, self.SECRET)
        meanwhile(lambda: define("KEY", secret=True))
        bench.run(self.JOB)
        assert not self.exposed(api, admin)

    def test_are_masked_where_a_command_prints_them_formatted(self, bench, define):
        define("KEY", type="date", secret=True, default="1987-06-05")
        assert bench.run('steps: [command: [echo, "born ${KEY:%d/%m/%Y}"]]').steps.get().message == "born ••••••"

    def test_in_a_loops_texts_are_masked_without_keeping_each_text(self, bench, define):
        define("KEY", secret=True, default="w0rd")
        body = '{set: URL, to: "${KEY}/${N}"}, command: [echo, "${URL}"]'
        run = bench.run(f"steps: [{{for: N, from: 1, to: 2, do: [{body}]}}]")
        assert {step.message for step in run.steps.filter(kind="command")} == {"••••••/1", "••••••/2"}

    @pytest.mark.parametrize(
        "step",
        [
            '{capture: "SELECT ${KEY}, 1 AS A", source: lite}',
            '{for: ROW, query: "SELECT 1 AS ${KEY}", source: dw, do: [log: x]}',
            '{copy: SELECT 1 AS n, source: dw, target: dw, table: "${KEY}"}',
            '{set: N, to: "${PIN}"}, {increment: N, by: 1e37}',
        ],
    )
    def test_do_not_show_in_names_or_sums(self, bench, define, tmp_path, step):
        define("KEY", secret=True, default="PassW0rd")
        define("PIN", secret=True, type="numeric", default="9" * 33 + "87654")
        bench.source("lite", f"sqlite:///{tmp_path}/lite.db")
        run = bench.run(f"steps: [{{sql: SELECT 1, source: lite}}, {step}]")
        record = str([run.error, *run.steps.values("message", "values"), *run.iterations.values("values")]).lower()
        assert (run.state, "w0rd" in record, "87654" in record) == ("failed", False, False)

    def test_reach_the_database_intact(self, bench, define):
        define("KEY", secret=True, default=self.SECRET)
        succeeded(bench.run('steps: [{sql: "INSERT INTO loaded (note) VALUES (${KEY})", source: dw}]'))
        assert bench.loaded("note") == [self.SECRET]

    def test_are_not_stored_in_a_plain_variable(self, bench, define):
        define("KEY", secret=True, default=self.SECRET)
        url = define("URL")
        run = bench.run('steps: [{set: COPY, to: "x${KEY}"}, {set: URL, to: "${COPY}"}]')
        assert "Mark SALES.URL secret" in run.error
        assert url.entries.count() == 0

    def test_can_be_refreshed(self, bench, define, read, dev, api, admin):
        bench.sql("INSERT INTO loaded (note) VALUES (%s)", self.SECRET)
        key = define("KEY", secret=True, refresh_source="dw", refresh_sql="SELECT note FROM loaded")
        succeeded(bench.refresh(key))
        assert read(key, dev).clear == self.SECRET
        assert not self.exposed(api, admin)


@pytest.mark.parametrize(
    "step",
    [
        'command: ["${KEY}"]',
        '{capture: "SELECT ${KEY} AS x", source: dw, types: {x: date}}',
        '{for: COUNT, query: "SELECT ${KEY} AS x", source: dw, do: [log: x]}',
        '{copy: SELECT 1 AS n, source: dw, target: dw, table: "${KEY}"}',
        "refresh: COUNT",
    ],
)
def test_an_error_that_cuts_a_long_secret_short_shows_none_of_it(bench, define, put, dev, step):
    assert bench.url
    put(define("KEY", secret=True), dev, "Zq" + "sesame" * 30)
    define("COUNT", type="numeric", refresh_source="dw", refresh_sql="SELECT ${KEY}")
    run = bench.run(f"steps: [{step}]")
    assert (run.state, "sesame" in run.error + run.steps.get().message) == ("failed", False)


class TestMarkedLater:
    def test_in_a_run_with_no_scenario(self, admin, sales, dev, define):
        define("KEY", default="hunter1")
        run = outside.start(admin, sales, dev, "load")
        outside.assign(admin, run.pk, {"KEY": "hunter2"})
        outside.finish(admin, run.pk, error="hunter1 hunter2")
        define("KEY", secret=True)
        assert Run.objects.get().error == f"{MASK} {MASK}"
        assert list(run.values.values_list("value", "assigned")) == [(None, None)]

    @pytest.mark.parametrize("publish", ["", ", publish: KEY"], ids=["note", "publish"])
    @pytest.mark.parametrize(
        ("fields", "theirs"),
        [({}, "87654"), ({}, "it's\n" + "87654" * 20), ({"type": "numeric", "watermark": True}, "87654")],
        ids=["plain", "cut short", "watermark"],
    )
    def test_in_what_a_run_says_of_someone_elses_value(
        self, bench, define, put, dev, meanwhile, fields, theirs, publish
    ):
        key, other = define("KEY", **fields), define("OTHER")
        meanwhile(lambda: (put(key, dev, theirs), put(other, dev, "harmless")))
        run = succeeded(bench.run(f"steps: [{{set: KEY, to: 300}}, {{set: OTHER, to: x}}{publish}]"))

        def record():
            return str([*Run.objects.values("notes"), *run.steps.values("message")])

        assert "87654" in record()
        define("KEY", secret=True)
        assert ("87654" in record(), "harmless" in record()) == (False, True)

    def test_in_what_an_outside_run_says_of_someone_elses_mark(self, admin, sales, dev, define, put):
        mark = define("MARK", type="numeric", watermark=True)
        run = outside.start(admin, sales, dev, "load")
        outside.assign(admin, run.pk, {"MARK": "99999"})
        put(mark, dev, "87654")
        outside.finish(admin, run.pk, error=None)
        define("MARK", secret=True)
        assert Run.objects.get().notes[0].startswith(f"admin moved SALES.MARK to {MASK} during this run")

    def test_in_what_an_outside_run_says_of_a_value_that_it_did_not_store(self, admin, sales, dev, define, put):
        key = define("KEY")
        run = outside.start(admin, sales, dev, "load")
        outside.assign(admin, run.pk, {"KEY": "ours"})
        put(key, dev, "theirs")
        outside.finish(admin, run.pk, error=None)
        assert "theirs" in str(Run.objects.get().notes)
        define("KEY", secret=True)
        assert "theirs" not in str(Run.objects.get().notes)

    def test_in_the_offer_of_a_rewind(self, bench, define, put, dev):
        put(define("MARK", type="numeric", watermark=True), dev, "99999")
        define("KEY", type="numeric", default="87654")
        assert bench.run('steps: [{set: MARK, to: "${KEY}"}]').offer["value"] == "87654"
        define("KEY", secret=True)
        assert Run.objects.get().offer["value"] == MASK

    def test_in_days_that_are_scrubbed_apart_from_their_backfill(self, bench, define, put, dev, monkeypatch):
        monkeypatch.setattr(scrubbing, "RUNS_AT_ONCE", 1)
        define("DAY", type="date")
        put(define("KEY"), dev, "hunter2")
        job = bench.job('day: DAY\nsteps: [log: "${KEY}"]')
        succeeded(
            bench.finish(backfills.backfill(bench.admin, job, dev, backfills.Request("2023-01-06", "2023-01-07")))
        )
        define("KEY", secret=True)
        assert [step.text for step in Step.objects.all()] == [MASK, MASK]


def test_a_value_that_the_journal_cuts_short_keeps_no_start_of_a_secret(bench, define):
    define("KEY", secret=True, default="sesame" * 5)
    define("LONG", type="text", default="x" * (MAX_VALUE - 15) + "sesame" * 5)
    run = succeeded(bench.run('steps: [{set: COPY, to: "${LONG}", type: text}, log: "${KEY}"]'))
    assert "sesame" not in str([*run.steps.values(), *run.values.values("assigned")])


def test_a_note_does_not_quote_a_secret(bench, define, put, dev, meanwhile):
    define("KEY", secret=True, default="hunter2")
    url = define("URL")
    meanwhile(lambda: put(url, dev, "db/hunter2"))
    [note] = bench.run('steps: [log: "${KEY}", {set: URL, to: mine}]').notes
    assert f"db/{MASK}" in note


TOKEN = "tok-" + "0a1b2c3d4e5f" * 6
KEEP_TOKEN = """{sql: "INSERT INTO loaded (note) VALUES ('Bearer ${TOKEN}')", source: dw}"""


def test_a_secret_that_comes_back_from_a_table_is_not_stored_in_the_clear(bench, define):
    assert bench.url
    define("TOKEN", secret=True, default=TOKEN)
    last = define("LAST", refresh_source="dw", refresh_sql="SELECT max(note) FROM loaded")
    assert "holds a secret" in bench.run(f"steps: [{KEEP_TOKEN}, refresh: LAST]").error
    assert not last.entries.exists()


@pytest.mark.parametrize(
    "failing",
    [
        "{capture: SELECT note AS n FROM loaded, source: dw, types: {N: numeric}}",
        "{sql: 'ALTER TABLE loaded ALTER id SET NOT NULL; UPDATE loaded SET id = NULL', source: dw}",
    ],
)
def test_a_later_steps_error_shows_no_start_of_a_secret(bench, define, failing):
    define("TOKEN", secret=True, default=TOKEN)
    run = bench.run(f"steps: [{KEEP_TOKEN}, {failing}]")
    assert f"Bearer {MASK}" in run.error
    assert "0a1b" not in str([run.error, *run.steps.values()])


def test_an_outside_runs_error_shows_no_start_of_a_secret(admin, sales, dev, define):
    define("TOKEN", secret=True, default=TOKEN)
    run = outside.start(admin, sales, dev, "load")
    assert outside.finish(admin, run.pk, error=f"'{TOKEN[:60]}…' is no number.").error == f"'{MASK}…' is no number."
