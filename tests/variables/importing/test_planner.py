import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.variables.formats import odi_fixtures as odi
from tests.variables.formats.made import file_of, workbook
from variables import entries, sql
from variables.errors import Forbidden, Invalid, Refused
from variables.findings import evaluation
from variables.formats.records import DefinitionRecord, HistoryRecord, Place, ProjectRecord, UsageRecord
from variables.importing import imports, registering, spool, work
from variables.importing.planner import import_records
from variables.importing.plans import Options
from variables.models import Consumer, Context, Entry, Event, Finding, Project, Variable
from variables.records import ConsumerRecord, UseRecord
from variables.trail.filters import Filters
from variables.trail.reading import every_row

HEADER = "variable,context,value,at\n"
HISTORY = HEADER + "SALES.MARK,DEV,9,2024-03-01 10:00\nSALES.MARK,DEV,11,2024-03-02 10:00\n"
HERE = Place("export.xml", 3)
IN_DEV = {"project": "SALES", "context": "DEV"}


def stored():
    return [model.objects.count() for model in (Project, Context, Variable, Entry, Event, Consumer)]


def odi_row(key, value, name="X", **more):
    return HistoryRecord(HERE, "OS", name, "GLOBAL", value, "2024-03-01 10:00:00", str(key), origin="odi", **more)


def test_history_creates_what_is_missing_and_keeps_its_times(load, get):
    plan = load({"history.csv": HISTORY}, timezone="Europe/Berlin", protect=["DEV"])
    assert plan.contexts == [
        {"in_files": "DEV", "name": "DEV", "new": True, "timezone": "Europe/Berlin", "protected": True}
    ]
    now = get("SALES.MARK", "DEV")
    assert (now.value, now.type, now.actor, now.at) == ("11", "numeric", "unknown", datetime(2024, 3, 2, 9, tzinfo=UTC))
    event = Event.objects.get(action="import.apply")
    assert (event.actor, event.reason, event.after["history create"]) == ("admin", "Imported from history.csv", 2)


def test_a_dry_run_gives_the_same_plan_and_stores_nothing(load):
    before = stored()
    planned = load({"h.csv": HISTORY}, dry_run=True)
    assert stored() == before
    assert planned.as_json() == load({"h.csv": HISTORY}).as_json()


def test_importing_again_changes_nothing_and_a_changed_file_adds_history(load, get):
    files = {"h.csv": HISTORY, "a.env": "A=1\nDB_PASSWORD=one"}
    load(files, **IN_DEV)
    before = stored()
    assert not load({"renamed.csv": HISTORY, "a.env": files["a.env"]}, **IN_DEV).changes_anything
    assert stored() == before
    plan = load({"h.csv": HISTORY + "SALES.MARK,DEV,12,2024-03-03\n", "a.env": "A=2"}, **IN_DEV)
    assert [(item.action, item.detail) for item in plan.items] == [("create", "1 entry"), ("change", "1 → 2")]
    assert get("SALES.A", "DEV").version == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("SALES.MARK,DEV,many,2024-03-03", "SALES.MARK is of the type numeric"),
        ("SALES.MARK,DEV,12,03/04/2024", "day or the month first"),
        ("SALES.MARK,DEV,12,2999-01-01", "in the future"),
        ("SALES.MARK,DEV,12,0001-01-01", "outside the years"),
        ("SALES.A/B,DEV,12,2024-03-03", "cannot be the name"),
        ("SALES.A\0B,DEV,12,2024-03-03", "cannot be the name"),
        ("SALES.TEXT,DEV,a\0b,2024-03-03", "NUL"),
        ("SALES.MARK,,12,2024-03-03", "names no context"),
        ("MARK,DEV,12,2024-03-03", "names no project"),
    ],
)
def test_one_bad_row_imports_nothing_and_is_named(load, define, row, message):
    define("MARK", type="numeric")
    before = stored()
    with pytest.raises(Invalid, match=f"h.csv, line 4.*{message}"):
        load({"h.csv": HISTORY + row})
    assert stored() == before


def test_an_untidy_table_gives_the_clean_result(load, get):
    text = "Marks\n\nVariable;Context;Value;At\nS.X;dev;1.234;03/04/2024 10:00\n;;;\nS.X;DEV;12,5;13/04/2024 10:00\n"
    load({"h.csv": text.encode("utf-16")})
    assert list(Entry.objects.order_by("version").values_list("value", "at__month")) == [("1234", 4), ("12.5", 4)]
    assert Context.objects.count() == 1


def test_times_without_a_zone_are_in_the_contexts(load, get, prod):
    load({"h.csv": HISTORY}, mapping={"DEV": "PROD"})
    assert get("SALES.MARK", "PROD").at == datetime(2024, 3, 2, 9, tzinfo=UTC)


def test_a_context_can_be_skipped_and_a_mistyped_mapping_is_noted(load):
    plan = load({"h.csv": HISTORY + "SALES.MARK,TEST,1,2024-01-01\n"}, mapping={"DEV": "", "TSET": "QA"})
    assert list(Context.objects.values_list("name", flat=True)) == ["TEST"]
    assert plan.counts["skip", "history"] == 2
    assert "Did you mean TEST?" in plan.notes[0]["message"]


def test_a_dotted_name_is_qualified_only_by_a_known_project(load, sales):
    load({"v.csv": "name,value\ndb.host,a\nSALES.X,b\nGLOBAL.YEAR,2024\n"}, **IN_DEV)
    assert {each.qualified for each in Variable.objects.all()} == {"SALES.db.host", "SALES.X", "GLOBAL.YEAR"}


def test_talend_contexts_come_from_file_names_unless_there_is_only_one(load, get):
    files = {"contexts/Development.properties": "db=a", "contexts/Production.properties": "db=b"}
    load(files, project="SALES")
    assert [get("SALES.db", name).value for name in ("Development", "Production")] == ["a", "b"]
    load({"contexts/Default.properties": "db=c"}, **IN_DEV)
    assert get("SALES.db", "DEV").value == "c"


def test_credentials_are_secret_on_the_way_in(load, define, get):
    define("URL")
    text = "db.password=hunter2-a\nURL=postgresql://etl:hunter2-b@db/dw\nOLD=Encrypted 2be98afc86hunter2\nHOST=db"
    plan = load({"kettle.properties": text, "h.csv": HEADER + "API_TOKEN,DEV,1234,2024-01-01"}, **IN_DEV)
    assert set(Variable.objects.filter(secret=False).values_list("name", flat=True)) == {"HOST"}
    seen = json.dumps([plan.as_json(), *Entry.objects.values("value"), *Event.objects.values("after")])
    assert "hunter2" not in seen
    assert get("SALES.db.password", "DEV").clear == "hunter2-a"


def test_a_file_never_clears_secret_and_an_error_never_quotes_one(load, define):
    define("PIN", type="numeric", secret=True)
    load({"v.csv": "name,value,secret\nPIN,1,false"}, **IN_DEV)
    assert Variable.objects.get().secret
    with pytest.raises(Invalid) as refusal:
        load({"a.env": "PIN=hunter2"}, **IN_DEV)
    assert "hunter2" not in refusal.value.message


def test_values_that_disagree_are_shown_and_left_until_a_file_is_preferred(load, get):
    files = {"dev/a.env": "A=1\nB=x\nPASSWORD=one", "prod/a.env": "A=2\nB=x\nPASSWORD=two"}
    plan = load(files, **IN_DEV)
    assert [[each["value"] for each in one.alternatives] for one in plan.conflicts] == [["1", "2"], ["••••••"] * 2]
    assert (get("SALES.A", "DEV").value, get("SALES.B", "DEV").value) == (None, "x")
    load(files, prefer="prod/", **IN_DEV)
    assert get("SALES.A", "DEV").value == "2"


@pytest.mark.parametrize(("dated", "persistence"), [(True, "last-value"), (False, "historize")])
def test_definitions_that_disagree_are_shown_and_only_a_date_settles_them(admin, dated, persistence):
    records = [
        DefinitionRecord(
            Place(f"{year}.xml"), "OS", "X", {"persistence": said}, datetime(year, 1, 1) if dated else None
        )
        for year, said in [(2014, "last-value"), (2013, "non-persistent")]
    ]
    [conflict] = import_records(admin, records, Options()).conflicts
    assert (conflict.field, len(conflict.alternatives)) == ("persistence", 2)
    assert Variable.objects.get().persistence == persistence


def test_only_the_fields_that_a_file_holds_change(admin, define):
    define("X", type="numeric", default="1", watermark=True)
    records = [
        DefinitionRecord(HERE, "SALES", "X", {"default": "2,5"}),
        DefinitionRecord(HERE, "SALES", "X", {"type": "text"}, implied=True),
    ]
    [item] = import_records(admin, records, Options()).items
    assert item.detail == "default: 1 → 2.5"
    assert Variable.objects.get().watermark


def test_a_value_is_skipped_where_none_is_stored_but_history_is_evidence(load, define, get):
    define("MARK", type="numeric", persistence="non-persistent")
    plan = load({"a.env": "MARK=5", "h.csv": HISTORY}, **IN_DEV)
    assert [item.detail for item in plan.items if item.action == "skip"] == [
        "It is non-persistent, so it stores no value."
    ]
    assert (Entry.objects.count(), get("SALES.MARK", "DEV").value) == (2, None)


def test_each_change_is_checked_as_if_made_alone(load, define, put, editor, viewer, operator, dev, prod):
    put(define("MARK", type="numeric", watermark=True), dev, "10")
    load({"a.env": "A=1"}, by=editor, **IN_DEV)
    load({"a.env": "A=1"}, by=operator, project="SALES", context="PROD")
    for by, files, options in [
        (viewer, {"a.env": "A=2"}, IN_DEV),
        (editor, {"a.env": "A=2"}, IN_DEV | {"context": "PROD"}),
        (editor, {"h.csv": HISTORY}, {"mapping": {"DEV": "PROD"}}),
        (editor, {"v.csv": "name,value,default\nA,1,7"}, IN_DEV),
        (operator, {"a.env": "A=2"}, IN_DEV | {"context": "NEW"}),
        (operator, {"a.env": "A=2"}, IN_DEV | {"project": "GLOBAL"}),
    ]:
        with pytest.raises(Forbidden):
            load(files, by=by, **options)
    with pytest.raises(Refused, match=r"a\.env, line 1: SALES\.MARK is a watermark"):
        load({"a.env": "MARK=9"}, **IN_DEV)


def test_history_of_a_variable_that_is_gone_is_kept_and_flagged(admin):
    import_records(admin, [odi_row(1, "5", orphan_if_unknown=True, type="numeric")], Options())
    assert Variable.objects.values_list("orphan", "type").get() == (True, "numeric")
    mirror = Options(owner="OS.odi")
    import_records(admin, [DefinitionRecord(HERE, "OS", "X", {"type": "numeric"})], mirror)
    assert Variable.objects.values_list("orphan", "owner").get() == (False, "OS.odi")
    [item] = import_records(admin, [DefinitionRecord(HERE, "OS", "X", {"type": "text"})], Options()).items
    assert (item.action, item.detail) == ("skip", "The mirror OS.odi owns its definition.")
    import_records(admin, [odi_row(2, "6", orphan_if_unknown=True)], mirror)
    assert (Variable.objects.get().orphan, Entry.objects.count()) == (True, 2)


def test_rows_of_one_second_follow_their_source_keys(admin, monkeypatch):
    monkeypatch.setattr(spool, "RUN_ROWS", 3)
    import_records(admin, [odi_row(key, str(key)) for key in (10, 2, 100, 9, 11, 1, 20)], Options())
    assert [int(entry.value) for entry in Entry.objects.order_by("version")] == [1, 2, 9, 10, 11, 20, 100]


def test_a_tools_row_from_before_a_change_of_type_is_skipped(admin):
    rows = [odi_row(1, "old", type="alphanumeric"), odi_row(2, "5", type="numeric")]
    plan = import_records(admin, [*rows, DefinitionRecord(HERE, "OS", "X", {"type": "numeric"})], Options())
    assert (plan.counts["skip", "history"], Entry.objects.get().value) == (1, "5")


def test_a_guessed_project_gives_way_and_its_consumers_follow(admin, sales):
    use = UseRecord("GUESS.X", reads=True, frozen={"type": "numeric", "default": "1,5"})
    records = [
        ProjectRecord(HERE, "GUESS", "Guess", guessed=True),
        DefinitionRecord(HERE, "GUESS", "X", {}),
        UsageRecord(HERE, "GUESS", "GLOBAL", ConsumerRecord("odi", "scenario", "LOAD", "001", uses=(use,))),
    ]
    options = Options(project="SALES", mapping={"GLOBAL": "LIVE"})
    import_records(admin, records, options)
    consumer = Consumer.objects.get()
    stored_use = consumer.uses.get()
    assert (consumer.context.name, stored_use.variable.qualified, stored_use.frozen["default"]) == (
        "LIVE",
        "SALES.X",
        "1.5",
    )
    assert not import_records(admin, records, options).changes_anything


def test_the_search_for_repeats_reads_few_rows_even_in_a_table_that_was_empty(load):
    rows = "".join(f"SALES.X,DEV,{n},{1_700_000_000 + n}\n" for n in range(1000))
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'variables_entry'"
    sql.rows("ANALYZE variables_entry")
    load({"h.csv": HEADER + rows})
    [(before,)] = sql.rows(read)
    assert load({"h.csv": HEADER + rows}).counts["unchanged", "history"] == 1000
    assert sql.rows(read)[0][0] - before <= 3000


def test_a_long_history_with_ties_is_not_searched_whole_for_each_row(load):
    """At this length the as-of index is a level deeper than the index of versions, which then looks cheaper."""
    rows = [f"SALES.X,DEV,{n},{1_700_000_000 + n // 2}\n" for n in range(20)]
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'variables_entry'"
    load({"h.csv": HEADER + "".join(f"SALES.X,DEV,{n},{1_700_000_000 + n}\n" for n in range(36_000))})
    [(before,)] = sql.rows(read)
    load({"h.csv": HEADER + "".join(rows)})
    assert sql.rows(read)[0][0] - before <= 3000


def test_queries_do_not_grow_with_the_variables(load, sales, dev):
    counts = []
    for size in (2, 2, 300):
        with CaptureQueriesContext(connection) as queries:
            plan = load(
                {"v.csv": "name,value\n" + "".join(f"SALES.V{len(counts)}_{n},1\n" for n in range(size))}, **IN_DEV
            )
        counts.append(len(queries))
    assert counts[1] == counts[2]
    assert (plan.counts["create", "variable"], plan.unlisted) == (300, 200)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("dry_run", "context"), [(True, "dev"), (False, "prod")])
def test_others_write_during_a_dry_run_and_in_other_contexts_during_an_import(
    request, load, define, put, dev, prod, monkeypatch, dry_run, context
):
    mark, where = define("MARK", type="numeric"), request.getfixturevalue(context)

    def write():
        try:
            sql.rows("SET lock_timeout = '5s'")
            put(mark, where, "50")
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as other:
        monkeypatch.setattr(registering, "register", lambda *_: other.submit(write).result())
        load({"h.csv": HISTORY, "a.env": "MARK=12"}, dry_run=dry_run, **IN_DEV)
    assert list(Entry.objects.filter(context=where).values_list("value", flat=True)) == ["50"]


def test_a_dry_run_knows_its_own_earlier_rows(load, define, dev, monkeypatch):
    monkeypatch.setattr(entries, "BATCH", 2)
    define("MARK", type="numeric")
    files = {"h.csv": HISTORY + HISTORY.removeprefix(HEADER) * 2, "a.env": "MARK=11"}
    planned = load(files, dry_run=True, **IN_DEV).as_json()
    assert (planned["counts"]["history"], planned["counts"]["value"]) == (
        {"unchanged": 4, "create": 2},
        {"unchanged": 1},
    )
    assert planned == load(files, **IN_DEV).as_json()


def test_names_too_long_for_an_index_are_refused_or_cut(load, sales, dev):
    long = random.Random(0).randbytes(6000).hex()
    job = "<job><name>%s</name><entries><entry><name>a</name><sql>${%s}</sql></entry></entries></job>"
    for files in ({"a.kjb": job % (long, "A")}, {"h.csv": f"variable,value,at,actor\nA,1,2024-03-01,{long}"}):
        with pytest.raises(Invalid, match="may have at most 450 characters"):
            load(files, **IN_DEV)
    load({"a.kjb": job % ("load", long)}, **IN_DEV)
    evaluation.evaluate()
    assert Finding.objects.get(rule="unknown-reference").name == long[:450]


def test_the_database_knows_a_large_history_as_soon_as_it_is_imported(admin, sales, dev, monkeypatch):
    monkeypatch.setattr(imports, "SMALL", 0)
    monkeypatch.setattr(work, "send", work.on_worker)
    table = "variable,context,value,at\n" + "".join(f"SALES.N,DEV,{n},2024-01-{n:02}\n" for n in range(1, 10))
    imports.start(admin, [file_of("h.csv", table.encode())], Options())
    known = (
        "SELECT most_common_vals::text FROM pg_stats WHERE tablename = 'variables_entry' AND attname = 'variable_id'"
    )
    assert sql.rows(known) == [(f"{{{sales.variables.get().pk}}}",)]


def test_a_credential_inside_json_or_a_header_makes_a_secret(load, sales, dev):
    variables = {"DW": {"host": "h", "password": "hunter2"}, "HEADER": "Bearer " + "hunter2" * 4}
    harmless = {"PLAIN": {"password": "${PW}", "token_url": "https://example.org", "secret": False}}
    plan = load({"variables.json": json.dumps(variables | harmless)}, **IN_DEV)
    assert "hunter2" not in str(plan.as_json())
    assert set(Variable.objects.filter(secret=True).values_list("name", flat=True)) == variables.keys()


def test_a_password_that_airflow_exported_as_a_number_is_secret(load, sales, dev, get):
    plan = load({"variables.json": '{"db_password": 918273}'}, project="SALES", context="DEV")
    assert get("SALES.db_password", "DEV").secret
    assert "918273" not in str(plan.as_json())


@pytest.mark.parametrize("decimal", ["", "comma"])
@pytest.mark.parametrize("kind", ["workbook", "json", "history"])
def test_a_cell_that_is_a_number_is_not_read_by_the_spelling_of_text(kind, decimal, load, get, define, dev):
    define("A", type="numeric"), define("B", type="numeric")
    cells = {"A": 1.234, "B": "12,5"}
    files = {
        "workbook": {"a.xlsx": workbook(*([name, "DEV", cell] for name, cell in cells.items()))},
        "json": {"a.json": json.dumps(cells)},
        "history": {"a.json": json.dumps([{"name": n, "value": v, "at": 1_700_000_000} for n, v in cells.items()])},
    }
    load(files[kind], project="SALES", context="DEV", decimal=decimal)
    assert [get(f"SALES.{name}", "DEV").value for name in cells] == ["1.234", "12.5"]


def test_a_cell_that_is_a_number_does_not_settle_how_text_is_spelled(load, define, dev):
    define("A", type="numeric"), define("B", type="numeric")
    with pytest.raises(Invalid, match="Name the decimal mark"):
        load({"a.xlsx": workbook(["A", "DEV", 1.5], ["B", "DEV", "1,234"])}, project="SALES")


def test_the_numbers_in_a_tools_xml_always_have_a_point(load, get, sales, dev):
    group = '<ContextType name="DEV"><contextParameter name="T" type="id_Double" value="1.234"/></ContextType>'
    export = odi.exported({"SNP_VAR": [odi.variable(1, "O", "N", DEF_N="1.234")]}).text()
    load({"g_0.1.item": group, "o.xml": export}, project="SALES", decimal="comma")
    assert [get(f"SALES.{name}", "DEV").value for name in "TO"] == ["1.234"] * 2


def test_the_plan_says_what_a_new_persistence_leaves_behind(load, define, put, dev, prod):
    put(define("SIZE", default="1"), prod, "5")
    plan = load({"a.csv": "variable,persistence,value\nSIZE,non-persistent,1\n"}, dry_run=True, **IN_DEV)
    assert [note["message"] for note in plan.notes] == [
        "SIZE in PROD: 1 entry left as stale history, and another value."
    ]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("changes", [[{"secret": True}, {"secret": False}], [{"type": "timestamp"}]])
def test_history_is_recognised_after_its_stored_form_has_changed(load, define, get, dev, changes, mirrored):
    rows = "variable,context,value,date\nX,DEV,2024-01-30,2024-02-01 10:00\nX,DEV,2024-01-31,2024-02-02 10:00\n"
    x = define("X", type="date")
    load({"history.csv": rows}, project="SALES", mirrored=mirrored)
    for change in changes:
        define("X", **change)
    load({"history.csv": rows}, project="SALES", mirrored=mirrored)
    assert x.entries.count() == 2
    load({"history.csv": rows.replace("01-31", "01-29")}, project="SALES", mirrored=mirrored)
    assert (x.entries.count(), get("SALES.X", "DEV").value[:10]) == (3, "2024-01-29")


def test_the_trail_of_each_context_that_was_written_to_names_the_importer(load, admin, define, dev, prod):
    def imports(context=""):
        rows = every_row(admin, Filters(context=context, action="import"))
        return [(row.actor, row.context, row.after) for row in rows]

    define("MARK", type="numeric")
    more = HISTORY + "SALES.MARK,PROD,7,2024-03-02 10:00\n"
    load({"h.csv": more}, reason="history")
    assert imports("PROD") == [("admin", "PROD", {"history create": 1})]
    assert imports("DEV") == [("admin", "DEV", {"history create": 2})]
    load({"h.csv": more + "SALES.MARK,PROD,8,2024-03-03 10:00\n"}, reason="history")
    assert [len(imports(context)) for context in ("DEV", "PROD", "")] == [1, 2, 3]
    load({"a.env": "MARK=12"}, **IN_DEV)
    assert imports()[0] == ("admin", "DEV", {"value change": 1})
    import_records(admin, [DefinitionRecord(HERE, "SALES", "NEW", {"type": "numeric"})], Options())
    assert imports()[0] == ("admin", "", {"variable create": 1})
