"""ODI keeps secrets in the clear. A mirror copies none into a run or a report."""

from runs.mirrors import sessions
from runs.models import Run, RunValue
from tests.runs.mirrors.repositories import row, session, shop
from variables import definitions
from variables.wording import MASK


def recorded():
    return str([*Run.objects.values(), *RunValue.objects.values()])


def test_a_session_records_neither_a_stored_secret_nor_one_that_it_was_given(execution, admin):
    execution.change(row(20, "SHOP.REGION", VAR_V="hunter2"))
    definitions.change(admin, shop("REGION"), {"secret": True}, reason="testing")
    execution.change(session(1, start="2024-03-04 02:00:00"), session(2, STARTUP_VARIABLES="SHOP.REGION=hunter3"))
    assert "hunter" not in recorded()
    assert [run.parameters for run in Run.objects.order_by("pk")] == [{}, {"REGION": MASK}]


def test_a_pass_does_not_put_back_a_parameter_that_became_secret_meanwhile(execution, admin, monkeypatch):
    execution.change(session(1, "R", STARTUP_VARIABLES="SHOP.REGION=hunter2"))
    progress = sessions._progress

    def marking(*arguments):
        definitions.change(admin, shop("REGION"), {"secret": True}, reason="testing")
        return progress(*arguments)

    monkeypatch.setattr(sessions, "_progress", marking)
    execution.change("UPDATE SNP_SESSION SET SESS_STATUS = 'D'")
    assert (Run.objects.get().state, "hunter" in recorded()) == ("succeeded", False)


def test_a_default_that_does_not_fit_is_reported_without_its_text(work):
    changes = work.change("ALTER TABLE SNP_VAR ALTER DEF_N TYPE text", "UPDATE SNP_VAR SET DEF_N = 'hunter2'")
    assert changes["skipped"] == ["the default of MAX_ID: The hidden value is not of the type numeric."]
