import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.variables.formats import odi_fixtures as odi
from tests.variables.formats.found import Found
from tests.variables.formats.made import file_of
from variables.errors import Invalid
from variables.formats.odi.repository import Row
from variables.formats.odi.sql import cleaning_sql, needs_odi, normalise
from variables.formats.records import ContextRecord, Place, ProjectRecord


def same_query(first, second, project):
    return normalise(first, project) == normalise(second, project)


def whole():
    return odi.design() | odi.runtime()


ROADS = {
    "tables": odi.saved,
    "semicolons and spelled nulls": lambda tables: odi.saved(tables, separator=";", null="NULL"),
    "export": lambda tables: [odi.exported(tables)],
}


@pytest.mark.parametrize("road", ROADS)
def test_every_road_gives_the_same_estate(road):
    found = Found(*ROADS[road](whole()))

    assert found.stated["SHOP", "MAX_ID"] == {
        "type": "numeric",
        "persistence": "historize",
        "default": "0",
        "refresh_sql": odi.MARK_SQL,
        "refresh_source": "DW",
    }
    assert found.stated["SHOP", "REGION"]["default"] == "north"
    assert found.stated["SHOP", "LOAD_DATE"]["default"] is None
    assert [(e.name, e.value, e.source_key) for e in found.history][:2] == [
        ("MAX_ID", "150", "10"),
        ("MAX_ID", "100", "9"),
    ]
    assert found.order("LOAD") == ["read SHOP.REGION", "refresh SHOP.MAX_ID", "read SHOP.MAX_ID", "read SHOP.LOAD_DATE"]
    uses = found.uses("LOAD")
    assert [name for name, use in uses.items() if use.reads_first] == ["SHOP.REGION", "SHOP.LOAD_DATE"]
    assert uses["SHOP.LOAD_DATE"].frozen == {"type": "timestamp", "persistence": "historize", "default": None}
    assert same_query(uses["SHOP.MAX_ID"].frozen["refresh_sql"], odi.MARK_SQL, "SHOP")
    assert "MAX_ID calls odiRef" in found.notes


def test_tables_are_known_by_their_columns_whatever_the_files_are_called():
    files = [file_of(f"result {n}.csv", each.open().read()) for n, each in enumerate(odi.saved(whole()))]
    assert Found(*files).stated == Found(*odi.saved(whole())).stated


def test_a_field_that_the_files_lack_is_not_frozen_or_stated():
    tables = whole()
    del tables["SNP_SCEN_TASK"], tables["SNP_TXT"]
    found = Found(*odi.saved(tables))

    assert "refresh_sql" not in found.uses("LOAD")["SHOP.MAX_ID"].frozen
    assert "refresh_sql" not in found.stated["SHOP", "MAX_ID"]
    assert found.uses("LOAD")["SHOP.REGION"].reads_first
    assert "The refresh query of MAX_ID" in found.notes


def test_an_execution_repository_implies_definitions_and_calls_nothing_an_orphan():
    found = Found(*odi.saved(odi.runtime()))

    assert not found.stated
    assert found.implied["SHOP", "REGION"]["persistence"] == "last-value"
    assert not any(entry.orphan_if_unknown for entry in found.history)
    assert [(usage.project, usage.context) for usage in found.usages] == [("SHOP", "GLOBAL")]


def test_long_values_come_from_either_text_table():
    tables = {
        "SNP_VAR_DATA": [
            odi.stored(1, "A.X", I_TXT_VAR_T=5),
            odi.stored(2, "A.X", I_TXT_VAR_T=6),
            odi.stored(3, "A.X"),
        ],
        "SNP_EXP_TXT": [{"I_TXT": 5, "TXT_ORD": n, "TXT": f"{n} "} for n in (10, 9)],
        "SNP_EXP_TXT_HEADER": [{"I_TXT": 6, "FULL_TXT": "whole"}],
    }
    assert [entry.value for entry in Found(*odi.saved(tables)).history] == ["9 10 ", "whole", None]

    with pytest.raises(Invalid, match=r"SNP_VAR_DATA.csv, line 2: the value is in SNP_EXP_TXT"):
        Found(*odi.saved({"SNP_VAR_DATA": tables["SNP_VAR_DATA"]}))


def test_the_word_null_is_a_value_only_where_the_file_marks_it_so():
    tables = odi.design()
    tables["SNP_VAR"][1]["DEF_V"] = "null"
    for files in (odi.saved(tables), [odi.exported(tables)]):
        assert Found(*files).stated["SHOP", "REGION"]["default"] == "null"


def test_an_export_names_its_own_encoding():
    tables = odi.design()
    tables["SNP_VAR"][1]["DEF_V"] = "Kırşehir"
    assert Found(odi.exported(tables, "2.SnpVar", "ISO-8859-9")).stated["SHOP", "REGION"]["default"] == "Kırşehir"


def test_connections_and_passwords_are_never_read():
    tables = odi.design() | {
        "SNP_CONNECT": [{"CON_NAME": "dw", "USER_NAME": "etl", "PASS": "hunter2", "NAME": "a", "VALUE": "hunter2"}],
        "SNP_CONTEXT": [{"CONTEXT_CODE": "LIVE", "CONTEXT_NAME": "Live", "PASS": "hunter2"}],
    }
    for files in (odi.saved(tables), [odi.exported(tables)]):
        found = Found(*files)
        assert "hunter2" not in repr(found.records)
        assert [record.code for record in found.all(ContextRecord)] == ["LIVE"]


def test_a_secure_variable_is_a_secret_and_a_global_one_has_no_project():
    rows = [odi.variable(1, "KEY", store="N", VAR_TYPE="G", I_PROJECT=None)]
    fields = Found(odi.exported({"SNP_VAR": rows})).stated["GLOBAL", "KEY"]
    assert (fields["secret"], fields["persistence"]) == (True, "non-persistent")


def lone(name, guid, project):
    tables = {"SNP_VAR": [odi.variable(4, name)], "SNP_FKX_REF": [odi.reference("SNP_PROJECT.1", guid, project)]}
    return odi.exported(tables, f"VAR_{name}.xml")


def test_12c_ids_collide_and_guids_do_not():
    project = {"I_PROJECT": 1, "PROJECT_NAME": "Renamed", "PROJECT_CODE": "SHOP", "GLOBAL_ID": "g-shop"}
    found = Found(
        odi.exported({"SNP_PROJECT": [project]}), lone("A", "g-shop", "Web shop"), lone("B", "g-hr", "Pay roll")
    )

    assert set(found.stated) == {("SHOP", "A"), ("PAY_ROLL", "B")}
    assert [(r.code, r.name) for r in found.all(ProjectRecord) if r.guessed] == [("PAY_ROLL", "Pay roll")]


def test_a_scenario_gives_away_the_code_of_its_packages_project():
    tables = {
        "SNP_PACKAGE": [{"I_PACKAGE": 3, "PACK_NAME": "Nightly", "I_FOLDER": 2}],
        "SNP_STEP": [{"I_STEP": 1, "I_PACKAGE": 3, "NNO": 0, "STEP_TYPE": "V", "I_VAR": 9}],
        "SNP_SCEN": [{"SCEN_NO": 7, "SCEN_NAME": "NIGHTLY", "SCEN_VERSION": "001", "I_PACKAGE": 3}],
        "SNP_VAR_SCEN": [odi.frozen(7, "SHOP.A")],
        "SNP_FKX_REF": [
            odi.reference("SNP_FOLDER.2", "g-folder", "Shop v2.1", "Loads"),
            odi.reference("SNP_VAR.9", "g-var", "Shop v2.1", "A"),
        ],
    }
    found = Found(odi.exported(tables), lone("A", "g-shop", "Shop v2.1"))

    assert set(found.stated) == {("SHOP", "A")}
    assert found.order("Nightly") == ["refresh SHOP.A"]
    assert not found.all(ProjectRecord)


@pytest.mark.parametrize(("table", "id", "name"), [("PACKAGE", "I_PACKAGE", "PACK_NAME"), ("TRT", "I_TRT", "TRT_NAME")])
def test_namesakes_in_different_folders_are_each_a_consumer(table, id, name):
    def names(*folders):
        tree = [(2, "Sales", None), (3, "Load", 2), (4, "Load", None), (5, "Circle", 5)]
        project = {
            "SNP_PROJECT": [{"I_PROJECT": 1, "PROJECT_CODE": "SHOP", "PROJECT_NAME": "Shop"}],
            "SNP_FOLDER": [{"I_FOLDER": n, "FOLDER_NAME": f, "PAR_I_FOLDER": up, "I_PROJECT": 1} for n, f, up in tree],
        }
        lone = [odi.exported({f"SNP_{table}": [{id: n, name: "Nightly", "I_FOLDER": n}]}) for n in folders]
        return [usage.consumer.name for usage in Found(odi.exported(project), *lone).usages]

    assert names(3, 4, 5, 9) == ["Nightly (Sales/Load)", "Nightly (Load)", "Nightly (Circle)", "Nightly (folder 9)"]
    assert names(3, 3) == ["Nightly"]


def test_a_lone_10g_variable_names_no_project():
    assert set(Found(odi.exported({"SNP_VAR": [odi.variable(1, "A")]})).stated) == {(None, "A")}


def test_a_package_follows_its_links_into_procedures_and_round_loops():
    def step(number, ordinal, type, following, **more):
        row = {"I_STEP": number, "I_PACKAGE": 3, "NNO": ordinal, "STEP_TYPE": type, "OK_NEXT_STEP": following}
        return row | {"STEP_NAME": f"step {number}"} | more

    tables = odi.design() | {
        "SNP_PACKAGE": [{"I_PACKAGE": 3, "PACK_NAME": "Loop"}],
        "SNP_STEP": [
            step(50, 4, "VE", None, I_VAR=1, KO_NEXT_STEP=20),
            step(40, 3, "VS", 50, I_VAR=1, VAR_OP="+", VAR_INCR=1),
            step(30, 2, "SE", 40, I_TXT_ACTION=60),
            step(20, 1, "T", 30, I_TRT=8),
            step(10, 0, "VD", 20, I_VAR=2),
        ],
        "SNP_TRT": [
            {"I_TRT": 8, "TRT_NAME": "Copy", "TRT_TYPE": "U", "I_PROJECT": 1},
            {"I_TRT": 9, "TRT_NAME": "IKM Append", "TRT_TYPE": "KI", "I_PROJECT": 1},
        ],
        "SNP_LINE_TRT": [{"I_TRT": 8, "ORD_TRT": 0, "DEF_I_TXT": 61}],
    }
    tables["SNP_TXT"] += [
        {"I_TXT": 60, "TXT_ORD": 0, "TXT": 'OdiStartScen -SCEN_NAME=DAY "-SHOP.LOAD_DATE=2024-01-01"'},
        {"I_TXT": 61, "TXT_ORD": 0, "TXT": "SELECT '#fff', x::REGION, 'HH24:MI', #SHOP.GONE FROM #temp, t_#SHOP.REG"},
        {"I_TXT": 61, "TXT_ORD": 1, "TXT": "ION_totals"},
    ]
    found = Found(odi.exported(tables))

    assert found.order("Loop") == [
        "declare SHOP.REGION",
        "read SHOP.GONE",
        "read SHOP.REGION",
        "pass SHOP.LOAD_DATE",
        "increment SHOP.MAX_ID",
        "test SHOP.MAX_ID",
    ]
    assert found.consumer("Loop").details["loops"] == ["step 20"]
    assert [use.parameter for use in found.consumer("Loop").uses] == [True, None, None, None]
    assert [usage.consumer.name for usage in found.usages] == ["Loop", "Copy"]


def test_10g_scenario_text_is_joined_before_names_are_looked_for():
    tables = odi.runtime()
    del tables["SNP_SCEN_TASK"]
    ids = {"SCEN_NO": 7, "NNO": 0, "SCEN_TASK_NO": 1, "ORD_TYPE": "D"}
    tables["SNP_SCEN_TXT"] = [ids | {"TXT_ORD": 1, "TXT": "ION"}, ids | {"TXT_ORD": 0, "TXT": "SELECT #SHOP.REG"}]
    found = Found(odi.exported(tables))

    assert found.order("LOAD") == ["read SHOP.REGION", "refresh SHOP.MAX_ID"]
    assert found.uses("LOAD")["SHOP.MAX_ID"].frozen["refresh_sql"] == "SELECT #SHOP.REGION"


def test_versions_and_launch_parameters():
    tables = {
        "SNP_SCEN": [{"SCEN_NO": n, "SCEN_NAME": "LOAD", "SCEN_VERSION": f"1_{n}"} for n in (10, 9)],
        "SNP_VAR_SCEN": [odi.frozen(10, f"SHOP.V{n}", VAR_PARAM=flag) for n, flag in enumerate(["1", "0", None])],
    }
    found = Found(odi.exported(tables))

    assert (found.consumer("LOAD", "1_9").superseded, found.consumer("LOAD", "1_10").superseded) == (True, False)
    assert [use.parameter for use in found.consumer("LOAD", "1_10").uses] == [True, False, None]


def test_what_a_load_plans_step_sets_reaches_only_the_steps_below_it():
    def step(number, parent, **more):
        return {"I_LP_STEP": number, "I_LOAD_PLAN": 1, "PAR_I_LP_STEP": parent, "LP_STEP_TYPE": "SE"} | more

    tables = {
        "SNP_LOAD_PLAN": [{"I_LOAD_PLAN": 1, "LOAD_PLAN_NAME": "NIGHT"}],
        "SNP_LP_VAR": [
            {"I_LOAD_PLAN": 1, "VAR_NAME": f"SHOP.{name}", "VAR_DATATYPE": "N", "REFRESH_SQL": "SELECT 1"}
            for name in "AB"
        ],
        "SNP_LP_STEP": [step(1, None), step(2, 1), step(3, 2, VAR_NAME="SHOP.A"), step(4, 1, VAR_NAME="SHOP.B")],
        "SNP_LP_STEP_VAR": [{"I_LP_STEP": 2, "VAR_NAME": f"SHOP.{name}"} for name in "AB"],
    }
    uses = Found(odi.exported(tables)).uses("NIGHT")

    assert (uses["SHOP.A"].reads_first, uses["SHOP.B"].reads_first) == (False, True)
    assert uses["SHOP.A"].frozen == {"type": "numeric", "refresh_sql": "SELECT 1"}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"SNP_VAR": [odi.variable(1, "A", store="X")]}, "line 2: IND_STORE must be one of S, L, H, N"),
        ({"SNP_VAR_DATA": [odi.stored("x", "A.B")]}, "line 2: I_VAL must be a whole number"),
        ({"SNP_VAR_DATA": [odi.stored(1, "A.B", at=None)]}, "line 2: the row has no time"),
        ({"SNP_VAR_DATA": [{"VAR_NAME": "A.B", "VAR_V": "1"}]}, "needs a header row with at least the columns"),
    ],
)
def test_a_bad_table_is_named(tables, message):
    with pytest.raises(Invalid, match=message):
        Found(*odi.saved(tables))


PARTS = st.sampled_from(["SELECT", "a", ",", "'x  y'", "#DAY", ":DAY", '<%=odiRef.get("A")%>', "'<%=odiRef.id()%>'"])


@given(st.lists(PARTS, min_size=1, max_size=8), st.sampled_from([" ", "\r\n", "\t  "]))
def test_generating_a_scenario_does_not_change_a_query_and_editing_it_does(parts, space):
    design = " ".join(parts)
    generated = space.join(parts).replace("DAY", "SHOP.DAY").replace("<%=odi", "<?= snp").replace("%>", " ?>")

    assert same_query(design, generated, "SHOP")
    assert not same_query(design, generated + " + 1", "SHOP")
    assert same_query(design, generated.replace("x  y", "x y"), "SHOP") == ("'x  y'" not in parts)
    assert needs_odi(generated) == ("odiRef" in design)


def test_the_cleaning_statement_keeps_names_as_data():
    expected = "DELETE FROM SNP_VAR_DATA WHERE VAR_NAME = 'A.O''B' AND CONTEXT_CODE IN ('GLOBAL');"
    assert cleaning_sql("A.O'B", ["GLOBAL"]) == expected


def test_a_scenario_without_variables_joins_its_repositorys_only_project():
    tables = odi.runtime()
    tables["SNP_SCEN"].append({"SCEN_NO": 8, "SCEN_NAME": "PING", "SCEN_VERSION": "001"})
    found = Found(*odi.saved(tables), lone("B", "g-hr", "Pay roll"))
    assert {usage.project for usage in found.usages} == {"SHOP"}
    assert found.consumer("PING").uses == ()


def test_rows_that_lack_their_owner_are_not_dropped_in_silence():
    tables = odi.runtime()
    del tables["SNP_SCEN"]
    assert "SNP_VAR_SCEN Its rows belong to those of SNP_SCEN" in Found(*odi.saved(tables)).notes


@pytest.mark.parametrize("spelling", ["1998", " 01998", "1,998", "1.998", "1 998", "1998.0", "1,998.00", "1.998E+03"])
def test_an_id_that_went_through_a_spreadsheet(spelling):
    assert Row(Place("table"), {"i_var": spelling}).id("i_var") == "1998"
