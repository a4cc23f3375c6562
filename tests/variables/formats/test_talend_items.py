import pytest

from tests.variables.formats.found import Found
from tests.variables.formats.made import file_of
from tests.variables.formats.talend_fixtures import NAMESPACES, group, job, link, node, parameter


def test_a_group_gives_typed_variables_and_each_contexts_values():
    found = Found(
        group(
            "shop_0.1.item",
            Default=[
                parameter("host", "String", '"db"', 'comment="Where"'),
                parameter("note", "String", ""),
                parameter("size", "Integer", "null"),
                parameter("since", "Date", "dd/MM/yyyy;03/04/2024"),
                parameter("key", "Password", "enc:abc"),
            ],
            PROD=[
                parameter("note", "String", '"null"'),
                parameter("size", "Integer", "9007199254740993"),
                parameter("since", "Date", "yesterday"),
            ],
        )
    )

    assert found.stated[None, "host"] == {"type": "alphanumeric", "description": "Where"}
    assert found.stated[None, "key"]["secret"]
    assert found.values == {
        ("host", "Default"): "db",
        ("note", "Default"): "",
        ("note", "PROD"): "null",
        ("size", "Default"): None,
        ("size", "PROD"): "9007199254740993",
        ("since", "Default"): "2024-04-03T00:00:00",
        ("key", "Default"): "enc:abc",
    }
    assert "since in PROD It is not of the type id_Date" in found.notes


def test_a_job_sets_a_global_in_one_subjob_and_reads_it_in_the_next():
    key = '<elementParameter><elementValue elementRef="KEY" value="&quot;maxId&quot;"/></elementParameter>'
    column = '<metadata><column name="id" type="id_Integer"/></metadata>'
    code = """// context.old
        context.count = (Integer) globalMap.get("maxId") + context.count;
        log("context.properties", globalMap.get("tDBInput_1_NB_LINE"), globalMap.get("row1.id"), context.size());"""
    found = Found(
        job(
            "load_orders_0.2.item",
            [parameter(name, "String", "x") for name in ("host", "count", "spare")],
            node("tJava_1", CODE=code),
            node("tDBInput_1", column, HOST="context.host"),
            node("tSetGlobalVar_1", key),
            node("tJava_2", CODE="context.spare", ACTIVATE="false"),
            '<connection connectorName="SUBJOB_OK" source="tDBInput_1" target="tJava_1"/>',
            '<connection connectorName="FLOW" label="row1" source="tDBInput_1" target="tSetGlobalVar_1"/>',
        )
    )
    uses = found.uses("load_orders")

    assert found.consumer("load_orders").version == "0.2"
    assert found.order("load_orders")[3:] == [
        "read host",
        "set maxId",
        "read maxId",
        "read count",
        "set count",
        "read spare",
    ]
    assert [name for name, use in uses.items() if use.reads_first] == ["host", "count"]
    assert (uses["host"].parameter, uses["maxId"].parameter) == (True, False)
    assert found.implied == {(None, "maxId"): {"persistence": "non-persistent"}}
    assert set(found.stated) == {(None, "host"), (None, "count"), (None, "spare")}


def test_a_group_wins_over_a_jobs_copy_and_a_new_version_over_an_old_one():
    found = Found(
        group("shop_0.9.item", Default=[parameter("host", "String", "older")]),
        group("shop_0.10.item", Default=[parameter("host", "String", "newest")]),
        job("load_0.1.item", [parameter("host", "String", "copied", 'repositoryContextId="_abc"')]),
    )
    assert [record.value for record in found.records if hasattr(record, "value")] == ["newest"]


def test_talends_other_files_hold_no_variables():
    found = Found(file_of("load_0.1.properties", f"<xmi:XMI {NAMESPACES}><Property label='a'/></xmi:XMI>".encode()))
    assert not found.values
    assert "holds no variables" in found.notes


def test_a_job_does_not_replace_the_group_of_the_same_name():
    found = Found(group("shop_0.1.item", PROD=[parameter("host", "String", "db")]), job("shop_0.2.item", []))
    assert found.values == {("host", "PROD"): "db"}


def test_a_quoted_value_is_what_talend_gives_the_job():
    given = {
        r'"\t"': "\t",
        r"'a\r\n'": "a\r\n",
        r'"D:\\in\\ \"x\" \u00e9\ud83d\ude00"': 'D:\\in\\ "x" é😀',
        r'"\d+ C:\users"': r"\d+ C:\users",
        r"\\host\new": r"\\host\new",
        "'": "'",
    }
    found = Found(group("g_0.1.item", DEV=[parameter(f"v{n}", "String", text) for n, text in enumerate(given)]))
    assert list(found.values.values()) == list(given.values())


def test_a_date_with_no_value_after_its_pattern_is_no_mistake():
    found = Found(group("g_0.1.item", DEV=[parameter("since", "Date", "yyyy-MM-dd HH:mm:ss;")]))
    assert (found.values, found.notes) == ({("since", "DEV"): None}, "")


def test_a_key_that_starts_like_many_components_does_not_hang_the_reader():
    key = "_tA" * 300_000
    found = Found(job("load_0.1.item", [], node("tJava_1", CODE=f'globalMap.put("{key}", 1);')))
    assert [name == key for name in found.uses("load")] == [True]


PUT, GET = 'globalMap.put("mark", 1);', 'globalMap.get("mark")'


def job_of(*parts):
    return Found(job("load_0.1.item", [], *parts))


@pytest.mark.parametrize(
    ("code", "order"),
    [
        *((f"context.n {sign}= context.by;", ["read n", "read by", "set n"]) for sign in [*"+-*/%&|^", "<<", ">>>"]),
        *((code, ["read n", "set n"]) for code in ["context.n++;", "context.n --;", "++context.n;", "-- context.n;"]),
        *((f"if (context.n {sign} -1) {{}}", ["read n"]) for sign in ["==", "!=", "<=", ">=", "-", "+"]),
    ],
)
def test_a_compound_assignment_reads_and_assigns(code, order):
    assert job_of(node("tJava_1", CODE=code)).order("load") == order


def test_a_condition_is_tested_once_the_rows_have_flowed():
    found = job_of(
        *(node("tDBInput_1"), node("tJavaRow_1", CODE=PUT), node("tJava_1")),
        link("tDBInput_1", "RUN_IF", "tJava_1", f"{GET} != null && context.full"),
        link("tDBInput_1", "FLOW", "tJavaRow_1"),
    )
    assert found.order("load") == ["set mark", "test mark", "test full"]
    assert [name for name, use in found.uses("load").items() if use.reads_first] == ["full"]


@pytest.mark.parametrize(
    ("trigger", "certain"),
    [("RUN_IF", False), ("SUBJOB_ERROR", False), ("COMPONENT_ERROR", False), ("COMPONENT_OK", True)],
)
@pytest.mark.parametrize("reader_follows", ["tJava_1", "tJava_3"])
def test_what_a_branch_assigns_is_certain_only_within_it(trigger, certain, reader_follows):
    found = job_of(
        *(node("tJava_1"), node("tJava_2"), node("tJava_3", CODE=PUT), node("tJava_4", CODE=GET)),
        link(reader_follows, "SUBJOB_OK", "tJava_4"),
        link("tJava_1", trigger, "tJava_2"),
        link("tJava_2", "SUBJOB_OK", "tJava_3"),
    )
    assert found.order("load") == ["set mark", "read mark"]
    assert found.uses("load")["mark"].reads_first != (certain or reader_follows == "tJava_3")


def test_a_lookup_runs_with_its_subjob():
    found = job_of(
        *(node("tDBInput_2", QUERY=GET), node("tDBInput_1"), node("tMap_1"), node("tJava_1", CODE=PUT)),
        link("tDBInput_1", "FLOW", "tMap_1"),
        link("tDBInput_2", "FLOW", "tMap_1"),
        link("tJava_1", "SUBJOB_OK", "tDBInput_1"),
    )
    assert not found.uses("load")["mark"].reads_first


def test_a_global_variable_may_be_made_from_the_one_above_it():
    cells = [("KEY", '"mark"'), ("VALUE", "1"), ("KEY", '"next"'), ("VALUE", GET)]
    table = "".join(f"<elementValue elementRef='{column}' value='{code}'/>" for column, code in cells)
    assert job_of(node("tSetGlobalVar_1", table)).order("load") == ["set mark", "read mark", "set next"]


def test_links_in_a_circle_or_to_nowhere_lose_no_component():
    found = job_of(
        *(node(f"tJava_{n}", CODE=f"context.v{n}") for n in (1, 2, 3)),
        *(link("tJava_1", "FLOW", "tJava_2"), link("tJava_2", "FLOW", "tJava_1"), link("tJava_2", "FLOW", "gone")),
        *(link("tJava_2", "RUN_IF", "tJava_3"), link("tJava_3", "RUN_IF", "tJava_1"), link("gone", "RUN_IF", "too")),
    )
    assert set(found.uses("load")) == {"v1", "v2", "v3"}


@pytest.mark.parametrize(
    ("code", "certain"),
    [
        ("if (full) context.day = 1;", False),
        ("if (full) { log(); context.day = 1; }", False),
        ("if (full) log(); else context.day = 1;", False),
        ('if (full) { log("{"); } context.day = 1;', True),
        ("if (full) log(); context.day = 1;", True),
    ],
)
def test_an_assignment_in_a_branch_of_java_may_not_happen(code, certain):
    use = job_of(node("tJava_1", CODE=f"{code} log(context.day);")).uses("load")["day"]
    assert (use.assigns, use.reads_first) == (True, not certain)
