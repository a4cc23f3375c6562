import io
import json
import re
import subprocess
import zipfile
from datetime import date, datetime

import dotenv
import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.variables.formats.made import file_of
from variables.errors import Invalid, Refused
from variables.formats import zips
from variables.formats.detection import read_files
from variables.formats.markup import line_of, read_xml, root_tag
from variables.formats.records import DefinitionRecord, HistoryRecord, Note, ValueRecord
from variables.formats.settings import Setting
from variables.formats.writers import WRITERS


def read(name, content, kind=ValueRecord, **options):
    content = content.encode() if isinstance(content, str) else content
    return [record for record in read_files([file_of(name, content)], **options) if isinstance(record, kind)]


def values(name, content, **options):
    return {record.name: record.value for record in read(name, content, **options)}


def zipped(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def written(format, items, type="text"):
    return WRITERS[format].write([Setting("SALES", name, "DEV", type, value) for name, value in items.items()])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_properties_in_any_usual_encoding(encoding):
    text = "# café\r\ndb.host = Zürich\r\nDIR=C\\:\\\\etl\\\r\n  \\\\in\r\nOUT=${DIR}/out\r\n"
    found = read("kettle.properties", text.encode(encoding))
    assert [(r.name, r.value, r.place.line) for r in found] == [
        ("db.host", "Zürich", 2),
        ("DIR", "C:\\etl\\in", 3),
        ("OUT", "${DIR}/out", 5),
    ]


def test_an_accent_after_the_first_megabyte_is_read():
    text = "# padding\n" * 120_000 + "CITY=Besançon\n"
    assert values("kettle.properties", text.encode("cp1252")) == {"CITY": "Besançon"}


@pytest.mark.parametrize("text", ["Größe", "äöü", "café", "20 °C", "„Maß“ – 5 €", "l’été"])
def test_text_on_which_the_code_pages_agree_needs_no_option(text):
    assert values("a.csv", f"name;value\nX;{text}".encode("cp1252")) == {"X": text}


@pytest.mark.parametrize("name", ["kettle.properties", "contexts/DEV.properties"])
def test_properties_are_latin_1_unless_another_code_page_is_named(name):
    assert values(name, "CITY=São João, Genève £5".encode("latin-1")) == {"CITY": "São João, Genève £5"}
    assert values(name, "CITY=Москва".encode("cp1251"), encoding="windows-1251") == {"CITY": "Москва"}


@pytest.mark.parametrize(
    ("encoding", "city"),
    [
        ("windows-1252", "Genève"),
        ("windows-1250", "Plzeň"),
        ("windows-1254", "Muğla"),
        ("windows-1257", "Rīga"),
        ("windows-1251", "Москва"),
        ("iso-8859-2", "Łódź"),
        ("cp932", "表参道"),
        ("gb18030", "北京"),
        ("windows-1253", "Αθήνα"),
    ],
)
@pytest.mark.parametrize(("name", "text"), [("a.env", "CITY=%s"), ("a.csv", "name,value\nCITY,%s")])
def test_ambiguous_text_is_refused_until_its_code_page_is_named(encoding, city, name, text):
    content = zipped({name: (text % city).encode(encoding), "b.env": "B=é", "notes.txt": city.encode(encoding)})
    with pytest.raises(Invalid, match=f"{name}: the file is not in UTF-8.*--encoding"):
        values("a.zip", content)
    assert values("a.zip", content, encoding=encoding) == {"CITY": city, "B": "é"}


def test_the_refusal_shows_both_readings_of_the_letter():
    with pytest.raises(Invalid, match="line 3 has è in windows-1252 but č in windows-1250"):
        values("a.csv", "name,value\nA,café\nB,Genève".encode("cp1252"))


def test_an_implicit_load_file_may_be_in_talends_code_page_or_in_that_of_windows():
    text = "CITY=Genève\nPRICE=5 €"
    with pytest.raises(Invalid, match="line 2 has € in iso-8859-15 but ¤ in windows-1252"):
        values("a.txt", text.encode("iso-8859-15"))
    assert values("a.txt", text.encode("iso-8859-15"), encoding="iso-8859-15")["PRICE"] == "5 €"
    assert values("a.txt", "SIZE=½".encode("cp1252"), encoding="windows-1252") == {"SIZE": "½"}
    for encoding in ("cp1252", "utf-8"):
        assert values("a.txt", "PRICE=5 € d´or".encode(encoding)) == {"PRICE": "5 € d´or"}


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


def test_single_quotes_keep_the_backslashes_of_a_share():
    assert values("a.env", r"A='\\server\share'") == {"A": r"\\server\share"}


def workbook(*rows, merged=()):
    book = openpyxl.Workbook()
    for row in [["variable", "context", "value", "remark"], *rows]:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(output := io.BytesIO())
    return output.getvalue()


def test_a_merged_cell_counts_in_each_of_its_rows():
    content = workbook(
        ["A", "PROD", 1, "#N/A"], ["B", None, 2], ["B", "DEV"], ["C", None, 3], merged=["B2:B3", "C3:C4"]
    )
    found = [(each.name, each.context, each.value) for each in read("a.xlsx", content)]
    assert found == [("A", "PROD", "1"), ("B", "PROD", "2"), ("B", "DEV", "2"), ("C", None, "3")]


def edited(content, pattern, replacement):
    """The workbook as another program would have written it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return zipped({name: re.sub(pattern, replacement, archive.read(name)) for name in archive.namelist()})


def test_a_formula_gives_its_saved_result():
    assert values("a.xlsx", edited(workbook(["A", "DEV", "=1+1"]), rb"<v ?/>|<v></v>", b"<v>2</v>")) == {"A": "2"}


@pytest.mark.parametrize("number_format", [b"31", b"57", b"71"])
def test_dates_in_the_built_in_formats_of_asian_excel_are_dates(number_format):
    content = workbook(["A", "DEV", date(2024, 3, 1)], ["B", "DEV", datetime(2024, 3, 1, 9, 30)])
    content = edited(content, rb'(?<=<xf numFmtId=")16[45]', number_format)
    assert values("a.xlsx", content) == {"A": "2024-03-01", "B": "2024-03-01 09:30:00"}


def test_the_escapes_in_excels_shared_text_are_decoded_once():
    texts = ["Order_x005F_x0020_Date", "a_x000D_", "box005F_1", "_xD83D__xDE00_"]
    content = workbook(*([f"V{n}", "DEV", 700 + n] for n in range(len(texts))))
    content = edited(content, rb't="n"><v>70(\d)', rb't="s"><v>\1')
    kind = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = edited(content, rb"(?=</Types>)", b'<Override PartName="/xl/texts.xml" ContentType="%s"/>' % kind)
    with zipfile.ZipFile(output := io.BytesIO(listed), "a") as archive:
        items = "".join(f"<si><t>{text}</t></si>" for text in texts)
        archive.writestr("xl/texts.xml", f'<sst xmlns="{openpyxl.xml.constants.SHEET_MAIN_NS}">{items}</sst>')
    assert list(values("a.xlsx", output.getvalue()).values()) == ["Order_x0020_Date", "a\r", "box005F_1", "😀"]


def test_typed_cells_of_a_workbook_become_text():
    book = openpyxl.Workbook()
    rows = [["Settings"], [], ["Name", "Value"], ["A", 0.1 + 0.2], ["B", 500.0], ["C", date(2024, 3, 1)]]
    for row in [*rows, ["D", datetime(2024, 3, 1, 9, 30)], ["E", True]]:
        book.active.append(row)
    book.save(output := io.BytesIO())
    expected = {"A": "0.3", "B": "500", "C": "2024-03-01", "D": "2024-03-01 09:30:00", "E": "true"}
    assert values("values.xlsx", output.getvalue()) == expected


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
        ("a.kjb", '<?xml version="1.0" encoding="Shift_JIS"?><job/>', "declares the encoding 'Shift_JIS'"),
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


def test_a_row_may_leave_out_its_remarks():
    assert values("t.csv", "variable,value,description,notes\nA,1\n") == {"A": "1"}


def test_zips_are_folders_within_limits(monkeypatch):
    inner = zipped({"a.env": "A=1", "__MACOSX/._a.env": "\0", "notes.md": "# Notes"})
    [value] = read("all.zip", zipped({"etl/inner.zip": inner}))
    assert value.place.file == "all.zip/etl/inner.zip/a.env"
    with pytest.raises(Invalid, match="nested at most 3"):
        read("a.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": inner})})}))
    monkeypatch.setattr(zips, "MAX_UNPACKED", 10_000)
    with pytest.raises(Invalid, match="may unpack to at most"):
        read("a.zip", zipped({"a.env": "#" * 10_001}))


def test_what_excel_and_macos_leave_beside_a_file_is_passed_over():
    folder = {"a.xlsx": workbook(["A", "DEV", 1]), "~$a.xlsx": "\x05owner", "._a.xlsx": "\0\5\x16\7"}
    assert values("a.zip", zipped(folder)) == {"A": "1"}


def test_xml_of_another_program_does_not_stop_a_folder():
    drawing = '<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY ns "n">]><svg xmlns="&ns;"/>'
    assert values("a.zip", zipped({"a.env": "A=1", "logo.svg": drawing})) == {"A": "1"}
    with pytest.raises(Invalid, match="entities"):
        read("a.zip", zipped({"a.env": "A=1", "load.kjb": drawing.replace("svg", "job")}))


def test_an_airflow_value_with_a_type_of_its_own_stays_whole():
    text = '{"type": "s3", "value": "bucket"}'
    assert values("variables.json", f'{{"TARGET": {text}}}') == {"TARGET": text}


def test_airflow_is_given_an_empty_value_bare():
    assert json.loads(written("json", {"A": ""})) == {"A": ""}


def test_a_blank_row_of_a_hop_environment_is_passed_over():
    rows = [{"name": "A", "value": "1"}, {"name": "", "value": "", "description": ""}, {"name": None, "value": None}]
    assert values("dev.json", json.dumps({"variables": rows})) == {"A": "1"}


def test_many_folders_that_end_in_a_backslash_are_not_one_long_value():
    assert len(values("a.properties", "".join(f"D{n}=C:\\\\\n" for n in range(1100)))) == 1100


def test_a_tools_own_settings_are_not_taken_for_variables():
    folder = {"metadata/rdbms/dw.json": '{"name": "dw"}', "log4j.properties": "level=INFO", "etl.properties": "A=1"}
    assert values("a.zip", zipped(folder)) == {"name": "dw", "level": "INFO", "A": "1"}
    job = {"load.hwf": "<workflow><name>load</name><actions/></workflow>"}
    assert values("a.zip", zipped(folder | job)) == {"A": "1"}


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


TEXTS = st.text(st.sampled_from("'\"\\$`#=;, \t\n\r-+@{}a1ÃéЖ€😀") | st.characters(codec="utf-8", min_codepoint=1))


@pytest.mark.parametrize("format", WRITERS)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(texts=st.lists(TEXTS, min_size=1, max_size=4))
def test_any_text_reads_back(format, texts):
    if format == "talend-implicit":
        texts = [re.sub("[\r\n]", "", text).encode("ascii", "ignore").decode() for text in texts]
    items = {f"V{number}": text for number, text in enumerate(texts)}
    assert values("exported", written(format, items)) == items


def test_a_shell_reads_the_env_export_without_running_it(tmp_path):
    items = {"A": "it's $(echo run) `echo run` \\", "B": 'two\nlines "$HOME"', "C": "~", "D": "a\\\\b"}
    (tmp_path / "a.env").write_bytes(written("env", items | {"x;echo run": "1"}))
    script = '. ./a.env; printf "%s|" "$A" "$B" "$C" "$D"'
    printed = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.split("|")[:-1] == list(items.values())


@settings(max_examples=200)
@given(text=TEXTS)
@example(text="it's $5")
def test_python_dotenv_reads_each_exported_value_that_is_not_reported(text):
    same = dotenv.dotenv_values(stream=io.StringIO(written("env", {"A": text}).decode())) == {"A": text}
    assert same or WRITERS["env"].caveat(Setting("SALES", "A", "DEV", "text", text))


def test_spreadsheets_hold_no_formulas():
    items = {"A": "=1+1", "B": "-5", "C": "@SUM(A1)", "D": "<r>x</r>", "E": "_x0041_"}
    assert [line.split(",")[3] for line in written("csv", items).decode().splitlines()[1:4]] == [
        "'=1+1",
        "-5",
        "'@SUM(A1)",
    ]
    sheet = openpyxl.load_workbook(io.BytesIO(written("xlsx", items))).active
    assert (sheet["D2"].value, sheet["D2"].data_type, sheet["D2"].number_format) == ("=1+1", "s", "@")
    assert values("a.xlsx", written("xlsx", items)) == items


def test_a_value_that_a_format_cannot_hold_is_refused():
    with pytest.raises(Refused, match="32,767"):
        written("xlsx", {"A": "x" * 32_768})
    with pytest.raises(Refused, match="32,767"):
        written("xlsx", {"A": "😀" * 16_384})  # Excel counts each as two.
    with pytest.raises(Refused, match="cannot hold A"):
        written("talend-implicit", {"A": "two\nlines"})


def test_an_implicit_load_file_is_in_the_encoding_that_talend_reads():
    assert written("talend-implicit", {"A": "Zürich €"}) == b"A=Z\xfcrich \xa4\n"
    with pytest.raises(Refused, match="lacks a character of A"):
        written("talend-implicit", {"A": "Москва"})


def test_talend_dates_are_written_as_talend_parses_them():
    assert written("talend", {"D": "2024-03-01"}, "date").endswith(b"D=yyyy-MM-dd;2024-03-01\n")
    assert written("talend-implicit", {"D": "2024-03-01"}, "date") == b"D=2024-03-01 00:00:00\n"
