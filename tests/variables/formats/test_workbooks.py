import io
import re
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from tests.variables.formats.found import read, values
from tests.variables.formats.made import workbook, zipped
from variables.errors import Invalid


def test_a_merged_cell_counts_in_each_of_its_rows():
    content = workbook(
        ["A", "PROD", 1, "#N/A"], ["B", None, 2], ["B", "DEV"], ["C", None, 3], merged=["B2:B3", "C3:C4"]
    )
    found = [(each.name, each.context, each.value) for each in read("a.xlsx", content)]
    assert found == [("A", "PROD", "1"), ("B", "PROD", "2"), ("B", "DEV", "2"), ("C", None, "3")]


def test_a_column_past_the_limit_is_refused_and_not_dropped():
    book = openpyxl.load_workbook(io.BytesIO(workbook(["A", "DEV", 1])))
    book.active.cell(1, 300, "at"), book.active.cell(2, 300, "2024-03-01")
    book.save(output := io.BytesIO())
    with pytest.raises(Invalid, match="at most 256 columns"):
        read("a.xlsx", output.getvalue())


def edited(content, pattern, replacement):
    """The workbook as another program would have written it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return zipped({name: re.sub(pattern, replacement, archive.read(name)) for name in archive.namelist()})


def with_formula(kind, result, *, calculated):
    cell = f'<c r="C2" t="{kind}"><f>D2</f>{result}</c>'.encode()
    content = edited(workbook(["A", "DEV", 1]), rb'<c r="C2".*?</c>', cell)
    return edited(content, rb'fullCalcOnLoad="1"', b"") if calculated else content


@pytest.mark.parametrize(
    ("kind", "result", "calculated", "expected"),
    [
        ("n", "<v>2</v>", False, "2"),
        ("n", "<v>0</v>", True, "0"),
        ("b", "<v>0</v>", False, "false"),
        ("str", "<v/>", True, ""),
        ("inlineStr", "<is><t>a</t></is>", True, "a"),
    ],
)
def test_a_formula_gives_its_saved_result(kind, result, calculated, expected):
    assert values("a.xlsx", with_formula(kind, result, calculated=calculated)) == {"A": expected}


@pytest.mark.parametrize(("kind", "result"), [("n", "<v>0</v>"), ("str", "")])
def test_what_a_library_writes_in_place_of_a_result_is_refused(kind, result):
    with pytest.raises(Invalid, match="C2 has a formula and no result"):
        read("a.xlsx", with_formula(kind, result, calculated=False))


def with_array(cells, result, *, calculated=False):
    """As XlsxWriter writes it: the formula in the first cell, and 0 in the others. Column D is not read."""
    content = workbook(["A", "DEV", result, 0], ["B", "DEV", 0, 0], ["C", "DEV", 0, 0])
    first = f'<c r="{cells[:2]}" t="n">'
    content = edited(content, first.encode(), f'{first}<f t="array" ref="{cells}">X1:Y2</f>'.encode())
    return edited(content, rb'fullCalcOnLoad="1"', b"") if calculated else content


def test_each_cell_of_an_array_formula_needs_a_result():
    with pytest.raises(Invalid, match="C3 has a formula and no result"):
        read("a.xlsx", with_array("C2:C3", 5))


@pytest.mark.parametrize(("cells", "unknown"), [("C:C", "C3"), ("2:2", None)])
def test_an_array_formula_may_fill_whole_columns_or_rows(cells, unknown):
    content = edited(with_array("C2:C3", 5), b'ref="C2:C3"', f'ref="{cells}"'.encode())
    if unknown:
        with pytest.raises(Invalid, match=f"{unknown} has a formula and no result"):
            read("a.xlsx", content)
    else:
        assert values("a.xlsx", content) == {"A": "5", "B": "0", "C": "0"}


@pytest.mark.parametrize(("cells", "calculated"), [("C2:C3", True), ("C2:D2", False), ("D2:D4", False), ("C2", False)])
def test_a_zero_that_is_calculated_or_beside_an_array_formula_is_read(cells, calculated):
    assert values("a.xlsx", with_array(cells, 5, calculated=calculated)) == {"A": "5", "B": "0", "C": "0"}


def test_what_openpyxl_does_not_support_passes_in_silence(recwarn):
    extension = b'<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"/></extLst>'
    assert values("a.xlsx", edited(workbook(["A", "DEV", 1]), rb"(?=</worksheet>)", extension)) == {"A": "1"}
    assert [str(each.message) for each in recwarn] == []


@pytest.mark.parametrize("number_format", [b"31", b"57", b"71"])
def test_dates_in_the_built_in_formats_of_asian_excel_are_dates(number_format):
    content = workbook(["A", "DEV", date(2024, 3, 1)], ["B", "DEV", datetime(2024, 3, 1, 9, 30)])
    content = edited(content, rb'(?<=<xf numFmtId=")16[45]', number_format)
    assert values("a.xlsx", content) == {"A": "2024-03-01", "B": "2024-03-01 09:30:00"}


@pytest.mark.parametrize(
    ("number_format", "value", "text"),
    [
        (b"[$-de-CH]dd.mm.yyyy", date(2024, 3, 1), "2024-03-01"),
        (b"[$-409]00000;-00000", date(1900, 1, 7), "00007"),
        (b"[&gt;99]0000;00", date(1900, 1, 7), "7"),
    ],
)
def test_only_the_layout_of_a_number_format_counts(number_format, value, text):
    content = edited(workbook(["A", "DEV", value]), rb'(?<=formatCode=")yyyy-mm-dd(?=")', number_format)
    assert values("a.xlsx", content) == {"A": text}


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


@pytest.mark.filterwarnings("ignore:Data Validation extension")
def test_the_formula_of_a_drop_down_list_belongs_to_no_cell():
    choices = (
        b'<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"'
        b' xmlns:x14="http://schemas.microsoft.com/office/spreadsheetml/2009/9/main">'
        b'<x14:dataValidations count="1" xmlns:xm="http://schemas.microsoft.com/office/excel/2006/main">'
        b'<x14:dataValidation type="list"><x14:formula1><xm:f>Lists!$A$1:$A$3</xm:f></x14:formula1>'
        b"<xm:sqref>B2:B9</xm:sqref></x14:dataValidation></x14:dataValidations></ext></extLst></worksheet>"
    )
    assert values("a.xlsx", edited(workbook(["A", "DEV", 1]), rb"</worksheet>", choices)) == {"A": "1"}
