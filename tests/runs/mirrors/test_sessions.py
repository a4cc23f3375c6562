import psycopg
import pytest

from runs.mirrors import saving, sessions, syncing
from runs.mirrors.remote import Remote
from runs.models import Run
from tests.runs.mirrors.repositories import Mirrored, row, session, statements
from tests.variables.formats import odi_fixtures as odi
from variables.models import Consumer, Variable


def test_sessions_become_runs_with_the_values_of_their_start(work):
    work.change(
        session(1, STARTUP_VARIABLES="SHOP.LOAD_DATE=2024-02-01 00:00:00\nSHOP.DB_PASSWORD=hunter2"),
        row(20, VAR_N=200, at="2024-03-02 02:00:00"),
        session(2, "R", "2024-03-04 02:00:00"),
        session(3, "R"),
    )
    first, second, third = Run.objects.order_by("pk")

    assert (first.kind, first.name, first.state, first.context.name) == ("mirrored", "SHOP.LOAD", "succeeded", "DEV")
    assert {each.name: (each.value, each.origin) for each in first.values.all()} == {
        "SHOP.MAX_ID": ("150", "stored"),
        "SHOP.REGION": ("south", "last-value"),
        "SHOP.LOAD_DATE": ("2024-02-01T00:00:00", "parameter"),
        "SHOP.DB_PASSWORD": (None, "parameter"),
    }
    assert "hunter2" not in str(first.parameters)
    assert (second.state, second.values.get(name="SHOP.MAX_ID").value) == ("running", "200")

    ended = "UPDATE SNP_SESSION SET SESS_STATUS = 'E' WHERE SESS_NO = 2"
    assert work.change(ended, "DELETE FROM SNP_SESSION WHERE SESS_NO IN (1, 3)") == {"sessions": 2}
    assert [run.state for run in Run.objects.order_by("pk")] == ["succeeded", "failed", "cancelled"]
    assert work.change("UPDATE SNP_SESSION SET SESS_STATUS = 'D'") == {"sessions": 1}
    assert third.values.count() == 3


def test_a_session_that_appears_after_a_higher_one_arrives_and_those_before_the_first_pass_do_not(work, monkeypatch):
    monkeypatch.setattr(sessions, "FIRST_PASS", 4)
    work.change(*map(session, (10, 20, 50, 2**63)), session(30, CONTEXT_CODE="ELSEWHERE"))
    assert work.change(session(40, "E"), session(60))["sessions"] == 2
    assert "sessions" not in work.sync()
    assert sorted(run.details["session"] for run in Run.objects.all()) == [20, 40, 50, 60]


def test_a_session_is_not_taken_for_another_repositorys_scenario_of_its_name(work, admin, sales, dev, source_database):
    tables = [each.replace("SHOP.", "HR.") for each in statements(odi.runtime())]
    other = Mirrored(admin, sales, dev, source_database(*tables), name="other")
    work.sync()
    other.sync()
    work.change(session(1))
    other.change(session(1))
    assert [run.name for run in Run.objects.order_by("pk")] == ["SHOP.LOAD", "HR.LOAD"]


@pytest.fixture
def scheduled(monkeypatch):
    """A requested pass reads the design whether or not it sees a need."""
    sync = syncing.sync
    monkeypatch.setattr(syncing, "sync", lambda mirror, thorough: sync(mirror))


def test_a_queued_session_finds_its_scenario_after_another_mirror_has_brought_that_too(work, scheduled):
    work.change(session(1), "UPDATE snp_session SET sess_status = 'Q', sess_beg = NULL")
    Consumer.objects.update(origin="SALES.other")
    work.change("UPDATE snp_session SET sess_status = 'D', sess_beg = sess_end")
    assert Run.objects.get().values.get(name="SHOP.MAX_ID").value == "150"


def test_a_session_finds_its_scenario_after_a_file_has_brought_that_too(work, scheduled):
    work.sync()
    Consumer.objects.update(origin="export.xml")
    work.change(session(1))
    assert Run.objects.get().values.get(name="SHOP.MAX_ID").value == "150"


def meanwhile(monkeypatch, happen):
    """Calls `happen` just before a pass asks for the sessions."""
    query = Remote.query

    def watched(remote, sql):
        if "snp_session" in sql:
            happen()
        return query(remote, sql)

    monkeypatch.setattr(Remote, "query", watched)


def test_a_session_that_starts_during_a_pass_has_the_values_stored_just_before_it(work, monkeypatch):
    def start():
        with psycopg.connect(work.url) as connection:
            connection.execute(row(20, VAR_N=200))
            connection.execute(session(1, "R", "2024-03-04 02:00:00"))

    meanwhile(monkeypatch, start)
    work.sync()
    assert Run.objects.get().values.get(name="SHOP.MAX_ID").value == "200"


def test_a_pass_has_stored_nothing_while_it_waits_for_the_sessions(work, monkeypatch):
    stored = []
    meanwhile(monkeypatch, lambda: stored.append(Variable.objects.count()))
    work.sync()
    assert stored == [0]


def test_a_session_has_the_last_value_of_its_start_and_not_the_one_that_it_stored(work):
    work.sync()
    work.change(
        session(1, start="2024-03-04 02:00:00"),
        "DELETE FROM SNP_VAR_DATA WHERE VAR_NAME = 'SHOP.REGION'",
        row(20, "SHOP.REGION", VAR_V="west", at="2024-03-04 02:00:05"),
        session(2, start="2024-03-05 02:00:00"),
    )
    assert [run.values.get(name="SHOP.REGION").value for run in Run.objects.order_by("pk")] == ["south", "west"]


def test_a_session_is_followed_to_its_end_however_many_fail_meanwhile(work, monkeypatch):
    monkeypatch.setattr(sessions, "WATCHED", 2)
    work.change(session(1, "R"), session(2, "E"), session(3, "E"))
    work.change("UPDATE SNP_SESSION SET SESS_STATUS = 'D'")
    assert [run.state for run in Run.objects.all()] == ["succeeded"] * 3


def test_sessions_of_an_unknown_context_are_reported_unless_the_map_skips_it(work, admin, sales):
    settings = {"source": "odi_dev", "context": "DEV", "definitions": True}
    saving.save_mirror(admin, sales, "odi_dev", mapping={"SANDBOX": ""}, **settings)
    changes = work.change(*(session(n, CONTEXT_CODE=code) for n, code in enumerate(["LIVE", "LIVE", "SANDBOX"], 1)))
    assert changes["skipped"] == [
        "the sessions in 'LIVE': There is no such context here. Name one in the mirror's map."
    ]

    saving.save_mirror(admin, sales, "odi_dev", mapping={"SANDBOX": "", "LIVE": "DEV"}, **settings)
    assert work.sync()["sessions"] == 2
