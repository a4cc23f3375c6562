"""The cells of a workbook, read as text."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

from defusedxml.ElementTree import fromstring, iterparse

from variables.formats import patience
from variables.formats.files import MEGABYTE, File
from variables.formats.grids import MAX_COLUMNS, Rows, Unknown
from variables.formats.records import Number
from variables.formats.surveys import Survey
from variables.formats.xlsx import MAX_ROWS

MAX_UNPACKED = 500 * MEGABYTE
# A format that gives positive numbers leading zeros, perhaps after a locale, and with no condition.
_PADDED = re.compile(r"(?:\[\$-[^]]*\])?(0{2,})(?:;[^<>=]*)?")
# Excel's built-in formats for Chinese, Japanese, Korean and Thai dates, which openpyxl takes for numbers.
_ASIAN_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}


def is_zip(file: File) -> bool:
    with file.open() as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def is_workbook(file: File) -> bool:
    if file.suffix in (".xlsx", ".xlsm"):
        return True
    if not is_zip(file) or file.suffix == ".zip":
        return False
    with _explained(file), file.open() as stream, zipfile.ZipFile(stream) as archive:
        return "xl/workbook.xml" in archive.namelist()


@contextmanager
def _explained(file: File) -> Iterator[None]:
    try:
        yield
    except (MemoryError, patience.Exhausted):
        raise
    except Exception as error:  # A damaged workbook makes openpyxl raise errors of any kind.
        why = "it is damaged, has a password, or is not an .xlsx file"
        raise file.at().invalid(f"the workbook cannot be read: {why}.") from error


def unpacked_size(file: File) -> int:
    with _explained(file), file.open() as stream, zipfile.ZipFile(stream) as archive:
        return sum(member.file_size for member in archive.infolist())


def sheets(file: File) -> Iterator[tuple[str, Callable[[], Rows]]]:
    """Each sheet's title, and a function that gives its rows from the top."""
    from openpyxl.reader.excel import ExcelReader

    file.require_small()
    with file.open() as stream:
        content = io.BytesIO(stream.read())
    if unpacked_size(file) > MAX_UNPACKED:
        raise file.at().invalid(f"a workbook may unpack to at most {MAX_UNPACKED // MEGABYTE} MB.")
    # They tell what saving would lose, and come for as long as rows are read.
    # The filter is set here because pytest drops one that is set on import.
    warnings.filterwarnings("ignore", module="openpyxl")
    with _explained(file):
        # What `load_workbook` does. The reader also knows where each sheet's XML is.
        reader = ExcelReader(content, read_only=True, data_only=True)
        reader.read_strings = partial(_read_strings, reader)  # type: ignore[method-assign]
        reader.read()
        members = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        calculated = _is_calculated(reader)
    for sheet in reader.wb.worksheets:
        patience.check()
        with _explained(file), reader.archive.open(members[sheet.title]) as source:
            survey = Survey(source, calculated=calculated)
        yield sheet.title, partial(_rows, file, sheet, survey)


def _is_calculated(reader: Any) -> bool:
    """A program that cannot calculate asks the next one to. openpyxl reports that request even where there is none."""
    book = fromstring(reader.archive.read(reader.parser.workbook_part_name))
    return not any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))


def _read_strings(reader: Any) -> None:
    """In place of openpyxl's, which drops every `x005F_`, so that an escaped `_x0020_` would become a space."""
    from openpyxl.cell.text import Text
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

    if part := reader.package.find(SHARED_STRINGS):
        with reader.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    patience.check()
                    text: Any = Text.from_tree(node)
                    reader.shared_strings.append(text.content)
                    node.clear()


def _rows(file: File, sheet: Any, survey: Survey) -> Rows:
    sheet.reset_dimensions()  # Some programs record them wrongly.
    with _explained(file):
        yield from _filled_down(_cells(sheet, survey.uncalculated), survey.merged)


def _filled_down(rows: Rows, merged: list[str]) -> Rows:
    """A cell that is merged over several rows belongs to each of them."""
    from openpyxl.utils import range_boundaries

    spans: dict[Any, list[tuple[Any, Any]]] = {}
    for column, first, _, last in map(range_boundaries, merged):
        spans.setdefault(first, []).append((column, last))
    carried: dict[int, tuple[int, str]] = {}
    for number, cells in rows:
        for column, last in spans.get(number, ()):
            if column <= len(cells):
                carried[column] = last, cells[column - 1]
        carried = {column: span for column, span in carried.items() if span[0] >= number}
        if any(cells):
            for column, (_, text) in carried.items():
                cells += [""] * (column - len(cells))
                cells[column - 1] = text
        yield number, cells


def _cells(sheet: Any, uncalculated: set[str]) -> Rows:
    for number, row in enumerate(sheet.iter_rows(), start=1):
        patience.check()
        if number > MAX_ROWS:
            raise ValueError(number)
        # Styled cells can reach far to the right. One that holds something there makes the table too wide.
        further = islice((cell for cell in row[MAX_COLUMNS:] if cell.value is not None), 1)
        yield number, [_text(cell, uncalculated) for cell in (*row[:MAX_COLUMNS], *further)]


def _text(cell: Any, uncalculated: set[str]) -> str:
    value = cell.value
    if type(value) in (int, float) and cell.style_array.numFmtId in _ASIAN_DATES:
        from openpyxl.utils.datetime import from_excel

        value = from_excel(value, cell.parent.parent.epoch)
    match value:
        case _ if uncalculated and getattr(cell, "coordinate", None) in uncalculated:
            return Unknown(f"{cell.coordinate} has a formula and no result. Open the workbook and save it again.")
        case None:
            return ""
        case _ if cell.data_type == "e":
            return Unknown(f"{cell.coordinate} shows the error {value}.")
        case str():
            return re.sub(r"(?:_x[0-9A-Fa-f]{4}_)+", _unescaped, value)
        case bool():
            return str(value).lower()
        case int() if value >= 0 and (padded := _PADDED.fullmatch(cell.number_format or "")):
            return str(value).zfill(len(padded[1]))
        case float():
            # Excel shows 15 digits. What follows them is the noise of binary fractions.
            return Number(f"{Decimal(repr(value) if value.is_integer() else f'{value:.15g}').normalize():f}")
        case datetime() if value.time() == time() and not _shows_hours(cell.number_format):
            return value.date().isoformat()
    return str(value)


def _shows_hours(number_format: str) -> bool:
    """A locale such as [$-de-CH], a colour or literal text may hold the letter too."""
    return "h" in re.sub(r'\[[^]]{3,}\]|"[^"]*"', "", number_format).lower()


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("[_x]", "", escapes[0])).decode("utf-16-be", "surrogatepass")
