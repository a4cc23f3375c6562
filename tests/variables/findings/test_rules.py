from datetime import timedelta

import pytest
from django.utils import timezone

from tests.variables.days import day
from variables import definitions, entries, values
from variables.models import Project
from variables.records import UseRecord


def subjects(findings):
    return sorted((each["variable"], each["context"]) for each in findings)


def reads(name, **fields):
    return UseRecord(name, reads=True, reads_first=True, **fields)


class TestOutdatedScenario:
    @pytest.fixture(autouse=True)
    def limit(self, define, dev):
        define("YEAR")
        query = "select <%=odiRef.getInfo( 'X' )%> from t where y = #YEAR"
        define("LIMIT", type="numeric", default="1.10", refresh_source="dw", refresh_sql=query)

    @pytest.mark.parametrize(
        "frozen",
        [
            {},
            {"type": "numeric"},
            {"default": "1.1"},
            {"refresh_sql": "select <?= snpRef.getInfo('X') ?>\r\nfrom t where y = #SALES.YEAR"},
        ],
    )
    def test_another_spelling_or_a_missing_field_is_no_difference(self, consumer, found, frozen):
        consumer("LOAD", reads("LIMIT", frozen=frozen))
        assert found("outdated-scenario") == []

    @pytest.mark.parametrize(
        ("frozen", "field", "severity"),
        [
            ({"persistence": "last-value"}, "persistence", "high"),
            ({"type": "date"}, "type", "high"),
            ({"default": "2"}, "default", "medium"),
            ({"default": "none"}, "default", "medium"),
            ({"default": None}, "default", "medium"),
            ({"refresh_sql": ""}, "refresh query", "medium"),
        ],
    )
    def test_each_frozen_field_is_compared(self, consumer, found, frozen, field, severity):
        consumer("LOAD", reads("LIMIT", frozen=frozen))
        [finding] = found("outdated-scenario")
        assert finding["severity"] == severity
        assert [each["field"] for each in finding["evidence"]["differences"]] == [field]

    def test_a_replaced_import_is_low_and_our_own_past_is_nothing(self, consumer, found):
        consumer("THEIRS", reads("LIMIT", frozen={"type": "date"}), superseded=True)
        consumer("OURS", reads("LIMIT", frozen={"type": "date"}), superseded=True, tool="etlvars")
        assert [(each["consumer"], each["severity"]) for each in found("outdated-scenario")] == [("THEIRS 001", "low")]

    def test_one_scenario_in_two_contexts_is_two_consumers(self, consumer, found, prod):
        consumer("LOAD", reads("LIMIT", frozen={"type": "numeric"}), context="DEV")
        consumer("LOAD", reads("LIMIT", frozen={"type": "date"}), context="PROD")
        assert subjects(found("outdated-scenario")) == [("SALES.LIMIT", "PROD")]


class TestNoValue:
    @pytest.fixture(autouse=True)
    def host(self, define, dev, prod):
        return define("HOST")

    def test_it_follows_the_value_in_the_consumers_context(self, consumer, found, host, dev, prod, put):
        consumer("LOAD", reads("HOST"), context="PROD")
        put(host, dev, "dev-db")
        assert subjects(found("no-value")) == [("SALES.HOST", "PROD")]
        put(host, prod, "")
        assert found("no-value") == []

    def test_leftover_history_is_no_value_and_a_default_is_one(self, consumer, found, host, prod, put, define):
        consumer("LOAD", reads("HOST"), context="PROD")
        put(host, prod, "prod-db")
        define("HOST", persistence="non-persistent")
        assert len(found("no-value")) == 1
        define("HOST", default="localhost")
        assert found("no-value") == []

    @pytest.mark.parametrize("use", [{"assigns": True}, {"parameter": True}, {"parameter": None}])
    def test_a_consumer_that_may_get_it_otherwise_is_left_alone(self, consumer, found, use):
        consumer("LOAD", reads("HOST", **use), context="PROD")
        assert found("no-value") == []

    def test_a_transformation_sees_what_another_assigns(self, consumer, found):
        kettle = {"tool": "kettle", "kind": "transformation", "context": "PROD"}
        consumer("read", reads("HOST"), **kettle)
        assert len(found("no-value")) == 1
        consumer("set", UseRecord("HOST", assigns=True), **kettle)
        assert found("no-value") == []

    def test_an_export_says_nothing_of_contexts_whose_values_are_unknown(self, consumer, found, define, put, prod):
        consumer("LOAD", reads("HOST"))
        assert found("no-value") == []
        put(define("OTHER"), prod, "x")
        assert subjects(found("no-value")) == [("SALES.HOST", "PROD")]

    def test_our_unreleased_job_runs_only_in_open_contexts(self, consumer, found):
        consumer("LOAD", reads("HOST"), tool="etlvars")
        assert subjects(found("no-value")) == [("SALES.HOST", "DEV")]


def test_an_unknown_reference_closes_when_the_variable_is_defined(consumer, found, define):
    consumer("LOAD", reads("SALES.TYPO"))
    assert subjects(found("unknown-reference")) == [("SALES.TYPO", None)]
    define("TYPO")
    assert found("unknown-reference") == []


def test_deleting_a_variable_makes_its_uses_unknown(admin, consumer, found, define):
    variable = define("GONE")
    consumer("LOAD", reads("GONE"))
    definitions.delete(admin, variable)
    assert [each["rule"] for each in found()] == ["unknown-reference"]


def test_a_tools_own_variables_and_those_made_at_run_time_are_known(consumer, found, define):
    define("KETTLE_EMPTY_STRING_DIFFERS_FROM_NULL")
    consumer("read", reads("Internal.Job.Name"), reads("user.home"), reads("MADE"), tool="kettle", kind="job")
    consumer("set", UseRecord("MADE", assigns=True), tool="kettle", kind="transformation")
    assert found() == []


def test_a_variable_is_unused_only_in_a_project_that_has_consumers(consumer, found, define):
    define("USED", default="1"), define("IDLE")
    assert found("unused") == []
    consumer("LOAD", reads("USED"))
    assert subjects(found("unused")) == [("SALES.IDLE", None)]


def test_kettle_uses_what_a_value_or_a_default_names(consumer, found, define, put, prod):
    define("BASE"), define("HOST"), define("URL", default="https://%%HOST%%/")
    out = define("OUT")
    consumer("LOAD", reads("OUT"), reads("URL"))
    assert subjects(found("unused")) == [("SALES.BASE", None), ("SALES.HOST", None)]

    consumer("load", reads("OUT"), reads("URL"), tool="kettle", kind="job")
    assert subjects(found("unused")) == [("SALES.BASE", None)]
    put(out, prod, "${BASE}/out")
    assert found("unused") == []
    put(out, prod, "${HOST}/out")
    assert subjects(found("unused")) == [("SALES.BASE", None)]


def test_names_that_differ_only_by_case_collide_in_any_script(admin, define, found):
    define("Регион"), define("other")
    upper = define("РЕГИОН")
    assert subjects(found("case-collision")) == [("SALES.РЕГИОН", None), ("SALES.Регион", None)]
    definitions.change(admin, upper, {}, name="AREA")
    assert found("case-collision") == []


def test_a_project_variable_shadows_a_global_one(define, found):
    define("YEAR", project=Project.objects.get(code="GLOBAL"))
    define("MONTH")
    assert found("shadowed-global") == []
    define("YEAR")
    assert subjects(found("shadowed-global")) == [("SALES.YEAR", None)]


def test_a_mark_becomes_overdue_with_time_alone_and_checking_it_does_not_move_it(
    define, prod, put, found, imported, monkeypatch
):
    mark = define("MARK", type="numeric", watermark=True, max_age="26 hours")
    imported(mark, prod, {timezone.now() - timedelta(hours=25): "100"})
    assert found("overdue") == []

    later = timezone.now() + timedelta(hours=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    put(mark, prod, "100")
    assert [(each["severity"], each["evidence"]["value"]) for each in found("overdue")] == [("high", "100")]
    put(mark, prod, "101")
    assert found("overdue") == []


def test_a_lower_mark_is_flagged_until_it_is_settled(admin, define, dev, prod, put, read, imported, found):
    mark = define("MARK", type="numeric", watermark=True)
    imported(mark, prod, {day(1): "11", day(2): "9"})
    put(mark, dev, "100")
    entries.note_regression(mark.pk, dev.pk, "40")
    marks = {
        each["context"]: (each["evidence"]["higher"], each["evidence"]["lower"])
        for each in found("watermark-regressed")
    }
    assert marks == {"DEV": ("100", "40"), "PROD": ("11", "9")}

    values.rewind(admin, read(mark, dev), "40", reason="the table was restored")
    put(mark, prod, "12")
    assert found("watermark-regressed") == []


def test_a_credential_is_exposed_by_its_name_or_its_value_and_never_quoted(define, dev, put, found):
    put(define("DB_PASSWORD"), dev, "hunter2")
    url = define("DB_URL")
    put(url, dev, "postgresql://etl@db/dw")
    define("PASSWORD_FILE"), define("TOKEN", type="numeric")
    assert subjects(found("exposed-secret")) == [("SALES.DB_PASSWORD", None)]

    put(url, dev, "postgresql://etl:hunter2@db/dw")
    assert len(found("exposed-secret")) == 2
    assert "hunter2" not in str(found())
    define("DB_PASSWORD", secret=True), define("DB_URL", secret=True)
    assert found("exposed-secret") == []
    define("DB_URL", secret=False)
    assert subjects(found("exposed-secret")) == [("SALES.DB_URL", None)]
    put(url, dev, "postgresql://etl@db/dw")
    assert found("exposed-secret") == []


def test_history_without_a_variable_is_reported_once_and_not_as_unused(admin, sales, prod, imported, consumer, found):
    definitions.define(admin, sales, {"RENAMED": {}}, orphan=True)
    imported(sales.variables.get(), prod, {day(1): "a", day(2): None})
    consumer("LOAD")

    [finding] = found()
    assert (finding["rule"], finding["count"], finding["evidence"]["value"]) == ("orphan-history", 2, None)
