import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from runs import query_releases
from runs.mirrors import passes, saving
from runs.mirrors.remote import Remote
from tests.runs.mirrors.repositories import Mirrored, insert, row, session, shop, statements
from tests.variables.formats import odi_fixtures as odi
from variables import archives, definitions, reading, sql
from variables.errors import Refused
from variables.findings import listing
from variables.findings.evaluation import evaluate
from variables.importing.planner import import_files
from variables.importing.plans import Options
from variables.models import Consumer, Context, Entry, Event, Finding, Variable

SOON = f"{datetime.now(UTC) + timedelta(hours=9):%F %T}"
CLEAN_DATE = "DELETE FROM SNP_VAR_DATA WHERE VAR_NAME = 'SHOP.LOAD_DATE' AND CONTEXT_CODE IN ('GLOBAL');"


def findings(rule):
    evaluate()
    return {(f.name, f.context.name): f for f in Finding.objects.open().filter(rule=rule)}


def test_the_first_pass_brings_everything_and_the_second_nothing(work, dev, read):
    assert work.sync() == {"definitions": 3, "entries": 4, "consumers": 1}
    assert read(shop("MAX_ID"), dev).value == "150"  # Two rows share a second, and I_VAL 10 follows 9.
    assert list(findings("outdated-scenario")) == [("LOAD_DATE", "DEV")]

    events = Event.objects.count()
    assert work.sync() == {}
    assert Event.objects.count() == events


@pytest.mark.parametrize("kind", ["mariadb", "sqlite", "text columns"])
def test_other_databases(kind, request, admin, sales, dev, read, tmp_path):
    tables = odi.design() | odi.runtime()
    if kind == "sqlite":
        with closing(sqlite3.connect(tmp_path / "odi.db")) as connection:
            connection.executescript(";".join(statements(tables)))
        url = f"sqlite:///{tmp_path}/odi.db"
    elif kind == "mariadb":
        url = request.getfixturevalue("mariadb")(*statements(tables))
    else:
        made = statements(tables, lambda column: "TEXT")
        url = request.getfixturevalue("source_database")("CREATE SCHEMA odi", "SET search_path = odi", *made)
    mirrored = Mirrored(admin, sales, dev, url, definitions=True)

    assert mirrored.sync() == {"definitions": 3, "entries": 4, "consumers": 1}
    assert (read(shop("MAX_ID"), dev).value, shop("MAX_ID").refresh_sql) == ("150", odi.MARK_SQL)
    assert mirrored.sync() == {}


def test_another_repository_never_stands_in_for_the_mirrored_one(work):
    work.change("CREATE SCHEMA other", "CREATE TABLE other.SNP_VAR_DATA (LIKE SNP_VAR_DATA)")
    with psycopg.connect(work.url, autocommit=True) as connection:
        connection.execute("ALTER TABLE SNP_VAR_DATA RENAME TO reloading")
    assert "no longer shows SNP_VAR_DATA in public, only in other" in work.attempt().error
    assert work.change("ALTER TABLE reloading RENAME TO SNP_VAR_DATA") == {}


def test_a_table_that_is_no_longer_shown_fails_the_pass_and_closes_no_finding(work):
    work.sync()
    with psycopg.connect(work.url, autocommit=True) as connection:
        connection.execute("DROP TABLE SNP_VAR_SCEN")
    assert "no longer shows SNP_VAR_SCEN" in work.attempt().error
    assert findings("outdated-scenario")


def test_cleaned_in_dev_and_left_in_prod(work, execution, admin, prod):
    execution.sync()
    work.sync()
    assert work.change(CLEAN_DATE) == {"archived": 1}

    (finding,) = findings("stale-history").values()
    assert (finding.context, finding.get_severity_display(), finding.count) == (prod, "high", 1)
    assert CLEAN_DATE in finding.evidence["cleaning_sql"]
    with pytest.raises(Refused, match="what ODI still holds"):
        archives.archive(admin, shop("LOAD_DATE"), prod, reason="tidying")

    assert execution.change(CLEAN_DATE) == {"archived": 1}
    assert not findings("stale-history")
    assert Entry.objects.filter(variable=shop("LOAD_DATE")).count() == 2


def test_archiving_here_does_not_hide_what_odi_holds(execution, admin, prod):
    execution.sync()
    definitions.define(admin, shop("REGION").project, {"REGION": {"persistence": "non-persistent"}}, reason="testing")
    archives.archive(admin, shop("REGION"), prod, reason="tidying")
    execution.sync()
    assert list(findings("stale-history")) == [("REGION", "PROD")]

    execution.change("DELETE FROM SNP_VAR_DATA WHERE VAR_NAME = 'SHOP.REGION'")
    assert not findings("stale-history")


def test_a_pass_fetches_only_new_rows_and_each_newest(work, dev, read, monkeypatch):
    work.change(*(row(number, VAR_N=number) for number in range(200, 250)))
    fetched, rows = [], Remote.rows

    def counting(self, table, *args, **kwargs):
        for each in rows(self, table, *args, **kwargs):
            fetched.append(table)
            yield each

    monkeypatch.setattr(Remote, "rows", counting)
    assert work.change(row(250, VAR_N=9007199254740993)) == {"entries": 1}
    assert fetched.count("snp_var_data") == 3
    assert read(shop("MAX_ID"), dev).value == "9007199254740993"


def test_rows_that_are_deleted_restored_corrected_or_committed_late(work, dev, read):
    work.sync()
    mark, before = shop("MAX_ID"), datetime.now(UTC)

    assert work.change("DELETE FROM SNP_VAR_DATA WHERE I_VAL = 10") == {"archived": 1}
    assert (read(mark, dev).value, read(mark, dev, before).value) == ("100", "150")
    work.change(row(10, VAR_N=150, at=odi.TIME))
    assert read(mark, dev).value == "150"
    assert work.change("UPDATE SNP_VAR_DATA SET VAR_N = 120 WHERE I_VAL = 10") == {"entries": 1}
    assert read(mark, dev).value == "120"
    swapped = work.change("DELETE FROM SNP_VAR_DATA WHERE I_VAL = 9", row(3, VAR_N=5, at="2024-01-01 00:00:00"))
    assert swapped == {"entries": 1, "archived": 1}
    assert read(mark, dev).value == "120"


def test_a_row_that_is_corrected_and_put_back_is_followed_each_time(work, dev, read):
    work.sync()
    for value in (120, 150, 120):
        assert work.change(f"UPDATE SNP_VAR_DATA SET VAR_N = {value} WHERE I_VAL = 10") == {"entries": 1}
        assert read(shop("MAX_ID"), dev).value == str(value)
    assert work.change() == {}


def test_a_replaced_last_value_is_archived_only_once_it_would_show(work, dev, read):
    work.sync()
    replaced = work.change("DELETE FROM SNP_VAR_DATA WHERE I_VAL = 11", row(20, "SHOP.REGION", VAR_V="west"))
    assert (replaced, read(shop("REGION"), dev).value) == ({"entries": 1}, "west")

    work.change("UPDATE SNP_VAR SET IND_STORE = 'S' WHERE VAR_NAME = 'REGION'")
    assert findings("stale-history")["REGION", "DEV"].count == 1


def test_saved_tables_and_a_mirror_share_their_entries(admin, work):
    import_files(admin, odi.saved(odi.design() | odi.runtime()), Options(mapping={"GLOBAL": "DEV"}))
    changes = work.change("DELETE FROM SNP_VAR_DATA WHERE I_VAL = 9")

    assert (Entry.objects.count(), changes["archived"], Consumer.objects.filter(tool="odi").count()) == (4, 1, 1)


def test_two_repositories_in_one_context_keep_their_own_rows(work, admin, sales, dev, source_database):
    other = {"SNP_VAR_DATA": [odi.stored(number, "SHOP.MAX_ID", VAR_N=number) for number in (1, 2)]}
    work.sync()
    second = Mirrored(admin, sales, dev, source_database(*statements(other)), "second")

    assert second.sync() == {"entries": 2}
    assert second.change("DELETE FROM SNP_VAR_DATA") == {"archived": 2}
    assert archives.live_entries(shop("MAX_ID").pk, dev.pk).count() == 2


def test_owned_definitions_follow_odi_and_are_read_only_until_the_mirror_goes(work, admin):
    work.sync()
    with pytest.raises(Refused, match="odi_dev"):
        definitions.define(admin, shop("REGION").project, {"REGION": {"default": "west"}})
    work.change("UPDATE SNP_VAR SET IND_STORE = 'S' WHERE VAR_NAME = 'REGION'")
    assert ("REGION", "DEV") in findings("stale-history")

    saving.remove_mirror(admin, work.mirror)
    definitions.define(admin, shop("REGION").project, {"REGION": {"default": "west"}})
    assert Entry.objects.count() == 4


def test_rows_that_odi_still_holds_show_when_their_variable_is_stored_again(work, dev, read):
    work.sync()
    work.change("UPDATE SNP_VAR SET IND_STORE = 'H' WHERE VAR_NAME = 'LOAD_DATE'")
    assert read(shop("LOAD_DATE"), dev).value == "2024-02-29T00:00:00"

    changes = work.change("UPDATE SNP_VAR SET VAR_DATATYPE = 'N' WHERE VAR_NAME = 'REGION'")
    assert (shop("REGION").type, read(shop("REGION"), dev).value) == ("numeric", None)
    assert "do not fit its type" in changes["skipped"][0]


def test_a_mirror_that_does_not_own_definitions_leaves_them_alone(work, admin, sales, prod, source_database):
    work.sync()
    older = odi.design() | odi.runtime()
    older["SNP_VAR"][1]["DEF_V"] = "east"
    changes = Mirrored(admin, sales, prod, source_database(*statements(older))).sync()

    assert (changes, shop("REGION").default) == ({"entries": 4, "consumers": 1}, "north")


def test_rows_of_vanished_variables_are_kept_and_flagged(work, execution):
    execution.change(row(20, "SHOP.LONG_GONE", VAR_V="x"))
    work.sync()
    work.change("DELETE FROM SNP_VAR WHERE VAR_NAME = 'REGION'", "DELETE FROM SNP_SCEN")

    assert set(findings("orphan-history")) == {("LONG_GONE", "PROD"), ("REGION", "DEV"), ("REGION", "PROD")}
    assert [each.context.name for each in Consumer.objects.filter(tool="odi")] == ["PROD"]
    work.change(insert("SNP_VAR", odi.variable(2, "REGION", store="L")))
    assert set(findings("orphan-history")) == {("LONG_GONE", "PROD")}


def test_contexts_are_mapped_skipped_or_kept(admin, sales, dev, prod, source_database):
    codes = ["GLOBAL", "LIVE", "SANDBOX", "QA"]
    tables = {"SNP_VAR_DATA": [odi.stored(n, "SHOP.X", context=code, VAR_V=code) for n, code in enumerate(codes)]}
    Mirrored(admin, sales, dev, source_database(*statements(tables)), mapping={"live": "PROD", "SANDBOX": ""}).sync()

    assert dict(Entry.objects.values_list("value", "context__name")) == {"GLOBAL": "DEV", "LIVE": "PROD", "QA": "QA"}
    assert reading.read(admin, "SHOP", "PROD", "X").at == datetime(2024, 3, 1, 8, tzinfo=UTC)


@pytest.mark.parametrize(
    ("tables", "error"),
    [
        ({"SNP_PROJECT": odi.design()["SNP_PROJECT"]}, "no table SNP_VAR_DATA"),
        (odi.runtime(), "Turn `definitions` off"),
        (odi.design() | {"SNP_VAR_DATA": [odi.stored(1, "SHOP.REGION", at=SOON, VAR_V="a")]}, "time zone"),
    ],
)
def test_a_failed_pass_says_why_and_changes_nothing(tables, error, admin, sales, dev, source_database):
    mirror = Mirrored(admin, sales, dev, source_database(*statements(tables)), definitions=True).attempt()

    assert mirror.state == "failed"
    assert error in mirror.error
    assert not Variable.objects.exists()


@pytest.mark.parametrize(
    ("statement", "reported"),
    [
        (row(20, "SHOP.A:B", VAR_V="x"), "cannot be the name of a variable"),
        (row(20, "", VAR_V="x"), "cannot be the name of a variable"),
        (row(20, context="A/B", VAR_N=1), "cannot be the name of a context"),
        (row(20, at=None, VAR_N=1), "I_VAL 20: the row has no time"),
        (row(20, at="2999-01-01", VAR_N=1), "I_VAL 20: .* is in the future"),
        (row(20, at="0001-01-01", VAR_N=1), "outside the years"),
        (row(20, VAR_N="9" * 39), "I_VAL 20: SHOP.MAX_ID is of the type numeric"),
        (row(20, VAR_N="hunter2"), r"numeric\. The hidden value is not of the type numeric\.$"),
        (row(20, "SHOP.REGION", VAR_V="a").replace("'a'", "char(97, 0, 98)"), "is not of the type"),
        ("UPDATE SNP_VAR SET IND_STORE = '?' WHERE I_VAR = 1", "IND_STORE of 'MAX_ID'"),
        ("UPDATE SNP_VAR SET DEF_N = 'none' WHERE I_VAR = 1", "the default of MAX_ID"),
        ("UPDATE SNP_TXT SET TXT = char(97, 0, 98)", "the refresh sql of MAX_ID"),
        (insert("SNP_VAR", odi.variable(9, "A$B")), "cannot be the name of a variable"),
        ("UPDATE SNP_SCEN SET SCEN_NAME = ''", "SCEN_NAME is empty"),
        ("UPDATE SNP_SCEN_STEP SET VAR_NAME = char(0)", "VAR_NAME of a row in SNP_SCEN_STEP"),
        (session(1, start="soon"), "the session 1"),
        (session(2**63), f"SESS_NO {2**63} is too large"),
        (session("one"), "SESS_NO must be a whole number"),
        (row(2**63, VAR_N=1), r"I_VAL \d+ is too large"),
    ],
    ids=lambda each: each[-30:],
)
def test_an_unusable_row_is_reported_and_the_rest_is_mirrored(statement, reported, admin, sales, dev, read, tmp_path):
    with closing(sqlite3.connect(tmp_path / "odi.db")) as connection:
        connection.executescript(";".join([*statements(odi.design() | odi.runtime(), lambda _: "TEXT"), statement]))
    mirrored = Mirrored(admin, sales, dev, f"sqlite:///{tmp_path}/odi.db", definitions=True)

    changes = mirrored.sync()
    assert re.search(reported, changes["skipped"][0])
    assert (changes["entries"], read(shop("MAX_ID"), dev).value, shop("MAX_ID").orphan) == (4, "150", False)
    assert mirrored.sync().keys() <= {"skipped"}


@pytest.mark.parametrize("number", [2**63, 10**25])
def test_an_oversized_id_hides_no_later_row(number, work, dev, read):
    wider = ["ALTER TABLE SNP_VAR_DATA ALTER I_VAL TYPE numeric", "ALTER TABLE SNP_SESSION ALTER SESS_NO TYPE numeric"]
    work.change(*wider, session(1))
    skipped = work.change(row(number, VAR_N=1), session(number))["skipped"]
    assert len(skipped) == 2
    assert work.change(row(20, VAR_N=200), session(2)) == {"entries": 1, "sessions": 1, "skipped": skipped}
    assert read(shop("MAX_ID"), dev).value == "200"


def test_a_row_whose_text_was_missing_arrives_once_the_text_can_be_read(execution):
    long = row(20, "SHOP.REGION", I_TXT_VAR_T=5)
    changes = execution.change("ALTER TABLE SNP_VAR_DATA ADD I_TXT_VAR_T int", long, row(21, "SHOP.REGION", VAR_V="b"))
    assert "SNP_EXP_TXT" in changes["skipped"][0]
    assert execution.sync() == {"skipped": changes["skipped"]}

    granted = "CREATE TABLE SNP_EXP_TXT AS SELECT 5 AS i_txt, 0 AS txt_ord, 'long' AS txt"
    assert (execution.change(granted), execution.sync()) == ({"entries": 1}, {})


def test_another_spelling_of_a_name_archives_nothing(work):
    work.sync()
    assert work.change(row(30, "shop.MAX_ID", VAR_N=999)) == {"entries": 1}


def test_a_row_that_commits_late_takes_its_place(work, dev, read):
    Context.objects.filter(pk=dev.pk).update(timezone="Europe/Berlin")
    work.change(row(32, VAR_N=3, at="2024-10-27 02:10:00"))
    work.change(row(31, VAR_N=2, at="2024-10-27 02:10:00"))
    assert read(shop("MAX_ID"), dev).value == "3"
    work.change(row(30, VAR_N=1, at="2024-10-27 02:50:00"))
    newest = archives.live_entries(shop("MAX_ID").pk, dev.pk)[:4]
    assert [(each.value, f"{each.at:%H:%M}") for each in newest][:3] == [("3", "01:10"), ("2", "01:10"), ("1", "00:50")]
    assert (newest[3].value, work.sync()) == ("150", {})


def test_a_pass_that_loses_the_database_says_so_and_is_made_again(transactional_db, work, monkeypatch, caplog):
    mirror = passes.request(work.admin, work.mirror)
    with monkeypatch.context() as patch:
        patch.setattr(Remote, "rows", lambda *_, **__: sql.rows("SELECT pg_terminate_backend(pg_backend_pid())"))
        passes.carry_out(mirror.pk)
    [record] = [each for each in caplog.records if each.name == passes.__name__]
    assert ("lost the database" in record.message, record.exc_info) == (True, None)
    passes.carry_out(mirror.pk)
    assert work.mirror.summary["entries"] == 4


def test_a_mirror_releases_no_query_to_a_protected_context(work, prod):
    work.sync()
    assert shop("MAX_ID").refresh_sql == odi.MARK_SQL
    assert query_releases.query_in(shop("MAX_ID"), prod) is None


def test_an_outdated_scenario_is_regenerated_in_odi_while_a_mirror_follows_it(work, admin):
    def shown():
        return listing.show(admin, findings("outdated-scenario")["LOAD_DATE", "DEV"])

    work.sync()
    assert ("Regenerate LOAD 001 in ODI" in shown().message, shown().fix) == (True, None)
    saving.remove_mirror(admin, work.mirror)
    assert ("in ODI" in shown().message, shown().fix.label) == (False, "Import it again")
