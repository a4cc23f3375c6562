import json

import pytest

from tests.variables.formats.found import read, values
from tests.variables.formats.made import file_of, workbook, zipped
from variables.errors import Invalid
from variables.formats.markup import line_of, read_xml, root_tag
from variables.formats.records import DefinitionRecord, HistoryRecord, Note, UsageRecord


def test_the_last_of_a_repeated_key_wins_and_the_other_is_reported():
    assert values("a.properties", "A=1\nA=2\n") == {"A": "2"}
    assert [(note.skipped, note.place.line) for note in read("a.properties", "A=1\nA=2\n", Note)] == [("A", 1)]


def test_talend_properties_take_the_context_from_the_name_and_dates_from_the_pattern():
    [value] = read("job/contexts/Production.properties", "DAY=dd/MM/yyyy;03/04/2024\n")
    assert (value.context, value.value) == ("Production", "2024-04-03")
    assert values("contexts/DEV.properties", "A=yyyy-MM-dd HH\\:mm\\:ss;\nB=yyyyMMdd") == {"A": None, "B": "yyyyMMdd"}


def test_a_talend_date_with_an_hour_and_no_minutes_keeps_the_hour():
    assert values("contexts/DEV.properties", "HOUR=yyyyMMddHH;2024030113") == {"HOUR": "2024-03-01T13:00:00"}


def test_an_implicit_load_file_has_no_escapes():
    assert values("context.txt", "dir;C:\\new\\table\nurl;a=1;b=2\n") == {
        "dir": "C:\\new\\table",
        "url": "a=1;b=2",
    }


def test_airflow_values_keep_their_digits():
    text = """{"ID": 9007199254740993, "RATE": 1.10, "CONF": {"a": [0.10]},
        "X": {"value": "v", "description": "d"}}"""
    assert values("variables.json", text) == {
        "ID": "9007199254740993",
        "RATE": "1.10",
        "CONF": '{"a": [0.10]}',
        "X": "v",
    }
    described = {record.name: record.fields for record in read("variables.json", text, DefinitionRecord)}
    assert described == {"ID": {"type": "numeric"}, "RATE": {"type": "numeric"}, "X": {"description": "d"}}


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_a_table_under_a_title_with_blank_rows(separator):
    text = "History, March\n\n VARIABLE ,Context,Value,At,\n,,,,\nSALES.X,DEV,7,2024-03-01,\n"
    [entry] = read("history.csv", text.replace(",", separator), HistoryRecord)
    assert (entry.name, entry.context, entry.value, entry.at, entry.place.line) == (
        "SALES.X",
        "DEV",
        "7",
        "2024-03-01",
        5,
    )


def test_a_space_after_the_separator_is_a_value_only_where_the_header_has_none():
    assert values("t.csv", 'name, value\nA, "x, y"\n') == {"A": "x, y"}
    assert values("t.csv", "name,value\nA, x\n") == {"A": " x"}


def test_json_that_gives_a_key_two_values_is_refused():
    assert values("v.json", '{"A": 1, "B": 2, "A": 1}') == {"A": "1", "B": "2"}
    with pytest.raises(Invalid, match="gives 'A' two different values"):
        values("v.json", '{"A": 1, "B": 2, "A": 3}')


def test_json_rows_are_a_table():
    row = {"Variable": "X", "context": "DEV", "value": 5, "at": "2024-03-01", "actor": "operator"}
    for name, document in [("h.json", [row]), ("h.json", {"results": [row], "next": None}), ("h.jsonl", row)]:
        [entry] = read(name, json.dumps(document), HistoryRecord)
        assert (entry.name, entry.value, entry.actor) == ("X", "5", "operator")


def test_json_that_only_looks_like_a_wrapped_table_loses_nothing():
    rows = [{"name": "a", "value": 1}]
    assert values("v.json", json.dumps({"data": "x", "headers": rows})).keys() == {"data", "headers"}
    [note] = read("v.json", json.dumps({"data": rows, "B": 2}), Note)
    assert note.skipped == "the key 'B'"
    hop = {"config": {"variables": [{"name": "MODE", "value": "context"}]}}
    assert values("project-config.json", json.dumps(hop)) == {"MODE": "context"}


def test_json_that_only_resembles_a_hop_environment_is_read_in_full():
    row = {"name": "X", "value": "1"}
    [defined] = read("v.json", json.dumps({"variables": [row | {"secret": True}]}), DefinitionRecord)
    assert defined.fields == {"secret": "true"}
    assert len(read("v.json", json.dumps({"variables": [row | {"at": "2024-03-01"}]}), HistoryRecord)) == 1
    assert values("v.json", json.dumps({"A": 1, "TASK": {"variables": [row]}})).keys() == {"A", "TASK"}


@pytest.mark.parametrize(
    "path",
    [
        r"C:\temp",
        r"\\server\new",
        r".\temp",
        r"%APPDATA%\reports",
        r"data\files",
        r"python C:\tools\x.py",
        r"logs\temp\data",
        r"\\nas\data",
        r"C:\reports",
        r"jdbc:sqlite:C:\2024\reports",
        r"sqlite:///C:\tools\x.db",
    ],
)
def test_a_windows_path_with_an_escape_needs_single_quotes(path):
    with pytest.raises(Invalid, match=r"line 2: in double quotes"):
        values("a.env", f'B=1\nA="{path}"')
    assert values("a.env", f"A='{path}'") == {"A": path}
    folder = f"A='{path}\\'\r\nB=2\nexport C='{path}\\' # the users'\n"
    assert values("a.env", folder) == {"A": f"{path}\\", "B": "2", "C": f"{path}\\"}


@pytest.mark.parametrize(
    ("written", "value"),
    [(r"C:\data\out\\", "C:\\data\\out\\"), (r"C:\\temp", r"C:\temp"), (r"Plan:\n\tretry", "Plan:\n\tretry")],
)
def test_other_backslashes_in_double_quotes(written, value):
    assert values("a.env", f'A="{written}" # not "C:\\temp"') == {"A": value}


def test_single_quotes_keep_the_backslashes_of_a_share():
    assert values("a.env", r"A='\\server\share'") == {"A": r"\\server\share"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "variable,value\nA,1\nB,1,5\n", "t.csv, line 3: the row has 3 cells"),
        ("t.csv", 'variable,value\nA,"1\nB,2\n', "t.csv, line 2: the row cannot be read"),
        ("t.csv", "variable,value\nA,1\n1 row selected\n", "line 3: the line has no separator"),
        ("t.csv", "variable,context,value\nA,DEV,\nB,DEV", "line 3: the row ends before the column value"),
        ("t.csv", "variable,value,context\nA,1\n", "line 2: the row ends before the column context"),
        ("t.csv", "variable,value,date,time\nA,1,2024-03-01\n", "the row ends before the column time"),
        ("SNP_VAR_DATA.csv", "VAR_NAME,CONTEXT_CODE,I_VAL,LAST_DATE,VAR_V\nS.A,DEV,1,2024-03-01", "column var_v"),
        ("a.kjb", '<?xml version="1.0" encoding="EUC-JP"?><job>€</job>', "the encoding that it declares, euc_jp"),
        ("a.kjb", '<?xml version="1.0" encoding="UTF8"?><job>é</job>', "declares the encoding 'UTF8'"),
        ("a.kjb", '<?xml version="1.0" encoding="none"?><job/>', "declares the encoding 'none'"),
        ("t.csv", "variable,value,at\nA,1,\n", "line 2: the row has no time"),
        ("t.csv", "variable,value,value\nA,1,2\n", "two columns are named value"),
        ("t.csv", "id;name;amount\nx;y;1\n", "No variables were found in t.csv. It has no header"),
        ("a.env", "A=1\n\nB='open\n", "a.env, line 3"),
        ("a.properties", "A=1\nB=C:\\users\n", "a.properties, line 2"),
        ("a.json", '{"A": 1,\n"B"}', "a.json, line 2: the JSON is not well formed"),
        ("a.json", '{"A":' * 101 + "1" + "}" * 101, "nested at most 100"),
        ("a.json", '{"variables": [{"value": 1}, {"name": "B", "value": 2}]}', "item 1: expected an object"),
        ("a.json", "[" * 100_000, "nested at most 100"),
        ("a.properties", "A=1\nB=" + "x\\\n" * 1001, "line 2: a value may go on for at most 1,000 lines"),
        ("t.csv", "variable,value" + ",x" * 255, "at most 256 columns"),
        ("a.xlsx", workbook(["A", "DEV", "=1+1"]), "row 2: C2 has a formula and no result"),
        ("a.xlsx", workbook(["A", "#REF!", 1]), "row 2: B2 shows the error #REF!"),
        ("a.xlsx", "not a workbook", "the workbook cannot be read"),
        ("a.zip", zipped({"a.env": "A=1"})[:-10], "the zip is damaged"),
        ("a.png", bytes(range(256)), "No variables were found in a.png"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named_with_the_cause(name, content, message):
    with pytest.raises(Invalid, match=message):
        read(name, content)


@pytest.mark.parametrize("encoding", ["Shift_JIS", "Windows-31J", "EUC-JP", "ISO-2022-JP", "GBK", "Big5", "EUC-KR"])
def test_xml_is_read_in_the_multi_byte_encoding_that_it_declares(encoding):
    name = "日本x表" * 1000  # Some character straddles two reads, and 表 ends in a backslash in Shift_JIS.
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<job><name>{name}</name></job>'
    file = file_of("a.kjb", text.encode(encoding.replace("Windows-31J", "cp932")))
    assert (root_tag(file), read_xml(file).findtext("name")) == ("job", name)

    declared = "<parameters><parameter><name>日本</name><default_value>表</default_value></parameter></parameters>"
    job = text.replace(name, "J").replace("</job>", f"{declared}<entries/></job>")
    [usage] = read("a.kjb", job.encode(encoding.replace("Windows-31J", "cp932")), UsageRecord)
    assert [(use.name, use.frozen) for use in usage.consumer.uses] == [("日本", {"default": "表"})]


def test_a_row_may_leave_out_its_remarks():
    assert values("t.csv", "variable,value,description,notes\nA,1\n") == {"A": "1"}


def test_an_airflow_value_with_a_type_of_its_own_stays_whole():
    text = '{"type": "s3", "value": "bucket"}'
    assert values("variables.json", f'{{"TARGET": {text}}}') == {"TARGET": text}


def test_a_blank_row_of_a_hop_environment_is_passed_over():
    rows = [{"name": "A", "value": "1"}, {"name": "", "value": "", "description": ""}, {"name": None, "value": None}]
    assert values("dev.json", json.dumps({"variables": rows})) == {"A": "1"}


def test_many_folders_that_end_in_a_backslash_are_not_one_long_value():
    assert len(values("a.properties", "".join(f"D{n}=C:\\\\\n" for n in range(1100)))) == 1100


def test_xml_has_lines_and_neither_entities_nor_endless_depth():
    turkish = file_of(
        "a", '<?xml version="1.0" encoding="ISO-8859-9"?>\n<a xmlns="n">\n<b>ş</b></a>'.encode("iso8859_9")
    )
    [child] = read_xml(turkish)
    assert (root_tag(turkish), child.tag, child.text, line_of(child)) == ("a", "b", "ş", 3)
    with pytest.raises(Invalid, match="entities"):
        read_xml(file_of("a", b'<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'))
    with pytest.raises(Invalid, match="nested at most"):
        read_xml(file_of("a", b"<a>" * 101 + b"</a>" * 101))
