import pytest

from tests.variables.formats.found import Found
from tests.variables.formats.kettle_fixtures import START, graph, sets
from variables.formats.kettle.jobs import is_tools_own
from variables.formats.records import DefinitionRecord


@pytest.mark.parametrize(("kind", "tool"), [("job", "kettle"), ("workflow", "hop")])
def test_a_job_reads_and_assigns_in_the_order_of_its_hops(kind, tool):
    nodes = [
        ("Load ${TITLE}", "SQL", "<sql>${DAY} %%db.schema%% ${Internal.Job.Name} ${user.home}</sql>"),
        ("More?", "SIMPLE_EVAL", "<valuetype>variable</valuetype><variablename>LEFT</variablename>"),
        ("First day", "SET_VARIABLES", sets("DAY") + "<description>${PROSE}</description>"),
        START,
    ]
    hops = [
        ("Start", "First day"),
        ("First day", "Load ${TITLE}"),
        ("Load ${TITLE}", "More?"),
        ("More?", "Load ${TITLE}"),
    ]
    found = Found(graph(kind, "daily", nodes, {"END": "2024-01-31"}, hops))

    assert found.consumer("daily").tool == tool
    assert found.order("daily") == ["declare END", "set DAY", "read DAY", "read db.schema", "test LEFT"]
    assert [name for name, use in found.uses("daily").items() if use.reads_first] == ["db.schema", "LEFT"]
    assert [name for name, use in found.uses("daily").items() if use.parameter] == ["END"]
    assert found.implied[None, "END"]["default"] == "2024-01-31"
    assert "loops at 'Load ${TITLE}'" in found.notes


def test_what_never_runs_is_named_and_never_read_first():
    nodes = [START, ("Used", "SQL", "<connection>dw</connection>"), ("Off", "SQL", "<sql>${OFF}</sql>")]
    connections = "".join(
        f"<connection><name>{n}</name><server>${{{n}.host}}</server></connection>" for n in ("dw", "old")
    )
    uses = Found(graph("job", "j", nodes, hops=[("Start", "Used"), ("Used", "Off", "N")], more=connections)).uses("j")

    assert {name: use.reads_first for name, use in uses.items()} == {"dw.host": True, "OFF": False, "old.host": False}


@pytest.mark.parametrize("kind", ["transformation", "pipeline"])
def test_a_query_that_feeds_one_variable_is_its_refresh_query(kind):
    query = ("Query", "TableInput", "<connection>dw</connection><sql>SELECT MAX(id) FROM t</sql>")
    one = graph(kind, "one", [query, ("Log", "WriteToLog", ""), ("Set", "SetVariable", sets("MARK"))])
    two = graph(kind, "two", [query, ("Set", "SetVariable", sets("LOW", "HIGH"))])
    changed = graph(kind, "changed", [query, ("Add", "Calculator", ""), ("Set", "SetVariable", sets("NEXT"))])
    found = Found(one, two, changed)

    assert found.stated == {(None, "MARK"): {"refresh_sql": "SELECT MAX(id) FROM t", "refresh_source": "dw"}}
    assert "It feeds LOW, HIGH" in found.notes


def test_a_query_that_feeds_two_steps_with_a_variable_each_is_no_refresh_query():
    query = ("Query", "TableInput", "<connection>dw</connection><sql>SELECT MIN(id), MAX(id) FROM t</sql>")
    nodes = [query, ("Low", "SetVariable", sets("LOW")), ("High", "SetVariable", sets("HIGH"))]
    found = Found(graph("transformation", "ends", nodes, hops=[("Query", "Low"), ("Query", "High")]))

    assert found.stated == {}
    assert "It feeds LOW, HIGH" in found.notes


def test_a_transformation_does_not_see_what_it_sets():
    nodes = [("Set", "SetVariable", sets("N")), ("Get", "GetVariable", "<variable>${N}</variable>")]
    assert Found(graph("pipeline", "p", nodes)).uses("p")["N"].reads_first


def test_a_variable_that_another_file_sets_may_be_handed_over():
    reader = graph("job", "reader", [START, ("Use", "SQL", "<sql>${MARK} ${HOST}</sql>")])
    setter = graph("transformation", "setter", [("Script", "ScriptValueMod", "<js>setVariable('MARK', 1, 'r')</js>")])
    uses = Found(reader, setter).uses("reader")

    assert (uses["MARK"].parameter, uses["HOST"].parameter) == (None, False)


def test_jobs_that_disagree_on_a_default_give_none_and_namesakes_stay_apart():
    found = Found(*(graph("job", "load", [START], {"SIZE": size}, file=f"{size}.kjb") for size in "12"))

    assert "default" not in found.implied[None, "SIZE"]
    assert [usage.consumer.name for usage in found.usages] == ["load (1.kjb)", "load (2.kjb)"]


def test_hops_repeat_tests_a_variable_that_may_be_unset():
    found = Found(graph("workflow", "w", [START, ("Again", "Repeat", "<variable_name>DONE</variable_name>")]))

    assert (found.uses("w")["DONE"].reads, found.uses("w")["DONE"].parameter) == (True, None)
    assert found.consumer("w").details["loops"] == ["Again"]


def test_the_tools_own_names():
    assert all(map(is_tools_own, ["Internal.Job.Name", "KETTLE_HOME", "HOP_X", "PROJECT_HOME", "java.io.tmpdir"]))
    assert not any(map(is_tools_own, ["user.id", "file.path", "PROJECT_HOME_2", "SHOP_NAME"]))


def test_what_a_job_passes_to_a_callee_that_reads_it_is_a_variable():
    passed = "".join(f"<parameter><name>{name}</name><value>1</value></parameter>" for name in ("BATCH", "SPARE"))
    caller = graph("job", "caller", [START, ("Call", "TRANS", f"<parameters>{passed}</parameters>")])
    callee = graph("transformation", "callee", [("Read", "TableInput", "<sql>${BATCH} ${TYPO}</sql>")])

    assert [record.name for record in Found(caller, callee).all(DefinitionRecord)] == ["BATCH"]


@pytest.mark.parametrize(
    "passing",
    [
        "<parameters><variablemapping><variable>DAY</variable></variablemapping></parameters>",
        "<mappings><parameters><variablemapping><variable>DAY</variable></variablemapping></parameters></mappings>",
    ],
)
def test_a_step_that_runs_another_file_hands_it_variables(passing):
    reader = graph("job", "reader", [START, ("Use", "SQL", "<sql>${DAY}</sql>")])
    found = Found(reader, graph("transformation", "each_day", [("Run", "JobExecutor", passing)]))
    assert found.uses("reader")["DAY"].parameter is None


def feeding_one_variable(sql, more=""):
    query = ("Query", "TableInput", f"<connection>dw</connection><sql>{sql}</sql>{more}")
    return Found(graph("transformation", "t", [query, ("Set", "SetVariable", sets("MARK"))]))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT MAX(id) AS mark, COUNT(*) AS n FROM t",
        "select * from marks",
        "SELECT TOP 1 m.* /* all */ FROM marks m",
        "WITH m AS (SELECT 1 AS a FROM t) SELECT EXTRACT(DAY FROM d), a FROM m",
        "SELECT t.from_id, ${from} FROM t",
        "SELECT ${db.from}, t.from, 2",
        "SELECT 1 -- it's from here\n, 2",
        "EXEC next_batch",
    ],
)
def test_a_query_that_may_give_several_columns_is_no_refresh_query(sql):
    found = feeding_one_variable(sql)
    assert found.stated == {}
    assert "one column" in found.notes
    assert found.uses("t")["MARK"].assigns


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT COALESCE(MAX(id), 0) * COUNT(*) FROM a, b ORDER BY 1, 2;",
        "WITH a AS (SELECT *, 1 FROM t), b AS (SELECT 2) SELECT x FROM a, b",
        "-- select a, b\nselect 'a, (b' || \"c,d\" || [e,f] || `g,h` /* , i */ from t",
        "SELECT CURRENT_DATE",
    ],
)
def test_commas_outside_the_list_of_columns_do_not_count(sql):
    assert feeding_one_variable(sql, "<limit>0</limit>").stated[None, "MARK"]["refresh_sql"] == sql


def test_a_query_that_its_step_cuts_to_one_row_is_no_refresh_query():
    found = feeding_one_variable("SELECT id FROM t ORDER BY id DESC", "<limit>1</limit>")
    assert found.stated == {}
    assert "limits the rows" in found.notes


def test_an_entry_that_is_drawn_twice_makes_no_loop():
    log = "<logmessage>${DAY}</logmessage>"
    nodes = [START, ("Log", "WRITE_TO_LOG", f"{log}<nr>0</nr>"), ("Log", "WRITE_TO_LOG", f"{log}<nr>1</nr>")]
    hops = (
        "<hops><hop><from>Log</from><from_nr>0</from_nr><to>Set</to><to_nr>0</to_nr></hop>"
        "<hop><from>Set</from><from_nr>0</from_nr><to>Log</to><to_nr>1</to_nr></hop></hops>"
    )
    nodes.append(("Set", "SET_VARIABLES", sets("DAY")))
    found = Found(graph("job", "j", nodes, hops=[("Start", "Log")], more=hops))

    assert found.consumer("j").details["loops"] == []
    assert found.order("j") == ["read DAY", "set DAY", "read DAY"]
