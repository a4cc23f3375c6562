"""Writing CSV and workbooks in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from variables.errors import Refused, quoted

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_CELL = 32_767
MAX_ROWS = 1_048_576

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
