import pytest

from tests.variables.formats.found import Found
from tests.variables.formats.kettle_fixtures import START, graph, sets
from variables.formats.kettle import is_tools_own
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
