"""CSV and workbooks in which text stays text, and the cells of a workbook as text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

from variables.errors import Refused, quoted
from variables.formats.files import MEGABYTE, File
from variables.formats.grids import Rows

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_CELL = 32_767
MAX_ROWS = 1_048_576
MAX_UNPACKED = 500 * MEGABYTE

_FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def guarded(text: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running the cell as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def csv_lines(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(guarded, row))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def workbook(rows: Iterable[Sequence[str]], title: str) -> bytes:
    """Every cell is a string, so that no digit is lost and no formula runs. The first row is the header."""
    import xlsxwriter  # type: ignore[import-untyped]

    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"constant_memory": True}) as book:
        sheet = book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, 15, 22)
        heading, text = (book.add_format({"num_format": "@", "bold": bold}) for bold in (True, False))
        for number, row in enumerate(rows):
            _require_fit(number, row)
            for column, cell in enumerate(row):
                if cell.startswith("<r>"):  # XlsxWriter would take it for markup of its own.
                    sheet.write_rich_string(number, column, cell[0], cell[1], cell[2:], text)
                elif cell:
                    sheet.write_string(number, column, cell, text if number else heading)
    return output.getvalue()


def _require_fit(number: int, row: Sequence[str]) -> None:
    if number >= MAX_ROWS:
        raise Refused(f"A sheet holds at most {MAX_ROWS:,} rows. Use the format csv.")
    if any(len(cell) > MAX_CELL for cell in row):
        which = quoted(" ".join(row[:2]))
        raise Refused(f"A cell holds at most {MAX_CELL:,} characters, and {which} has more. Use the format csv.")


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
    except Exception as error:  # A damaged workbook makes openpyxl raise errors of any kind.
        why = "it is damaged, has a password, or is not an .xlsx file"
        raise file.at().invalid(f"the workbook cannot be read: {why}.") from error


def sheets(file: File) -> Iterator[tuple[str, Callable[[], Rows]]]:
    """Each sheet's title, and a function that gives its rows from the top."""
    import openpyxl

    file.require_small()
    with file.open() as stream:
        content = io.BytesIO(stream.read())
    with _explained(file):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
    if unpacked > MAX_UNPACKED:
        raise file.at().invalid(f"a workbook may unpack to at most {MAX_UNPACKED // MEGABYTE} MB.")
    with _explained(file), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    for sheet in book.worksheets:
        yield sheet.title, partial(_rows, file, sheet)


def _rows(file: File, sheet: Any) -> Rows:
    sheet.reset_dimensions()  # Some programs record them wrongly.
    with _explained(file):
        for number, row in enumerate(sheet.iter_rows(), start=1):
            if number > MAX_ROWS:
                raise ValueError(number)
            yield number, [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return re.sub(r"_x([0-9A-Fa-f]{4})_", lambda escape: chr(int(escape[1], 16)), value)
        case bool():
            return str(value).lower()
        case int() if re.fullmatch("0{2,}", cell.number_format or ""):
            return str(value).zfill(len(cell.number_format))
        case float():
            # Excel shows 15 digits. What follows them is the noise of binary fractions.
            return f"{Decimal(repr(value) if value.is_integer() else f'{value:.15g}').normalize():f}"
        case datetime() if value.time() == time() and "h" not in cell.number_format.lower():
            return value.date().isoformat()
    return str(value)
