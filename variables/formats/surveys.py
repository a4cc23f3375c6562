"""What openpyxl's streaming reader does not tell of a sheet: merged cells, and formulas without a result."""

from typing import IO
from xml.parsers import expat

from variables.formats import patience
from variables.formats.grids import MAX_COLUMNS
from variables.formats.xlsx import MAX_ROWS

EXCEL_COLUMNS = 16_384


class Survey:
    def __init__(self, sheet: IO[bytes], *, calculated: bool) -> None:
        self.merged: list[str] = []  # such as B2:B5
        self.uncalculated: set[str] = set()  # such as C7
        self._calculated = calculated
        self._cell: dict[str, str] = {}
        self._arrays: dict[int, int] = {}  # each column's last row that an array formula fills
        self._width = 0
        self._in_result = False
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.EntityDeclHandler = self._refuse
        parser.ParseFile(sheet)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        self._in_result = tag in ("v", "t")
        if tag == "c":
            self._cell, self._width = attributes, self._width + 1
            if self._width > EXCEL_COLUMNS:
                self._refuse()
            if self._arrays and "r" in attributes and self._in_array(attributes["r"]):
                self.uncalculated.add(attributes["r"])
        elif tag == "row":
            self._cell, self._width = {}, 0
        elif tag == "extLst":  # Drop-down lists, conditional formats and sparklines have formulas too.
            self._cell = {}
        elif tag == "f" and self._cell:
            self.uncalculated.add(self._cell.get("r", ""))
            if attributes.get("t") == "array" and "ref" in attributes and not self._calculated:
                self._add_array(attributes["ref"])
        elif tag == "v" and self._cell.get("t") == "str":  # A text may be calculated and empty.
            self.uncalculated.discard(self._cell.get("r", ""))
        elif tag == "mergeCell":
            self.merged.append(attributes["ref"])

    def _add_array(self, cells: str) -> None:
        """Only the first of these cells holds the formula."""
        patience.check()
        left, _, right, last = _bounds(cells)
        self._arrays |= dict.fromkeys(range(left, min(right, MAX_COLUMNS) + 1), last)

    def _in_array(self, cell: str) -> bool:
        column, row, _, _ = _bounds(cell)
        return row <= self._arrays.get(column, 0)

    def _text(self, text: str) -> None:
        # XlsxWriter, which pandas uses, gives every formula the result 0.
        stand_in = text == "0" and not self._calculated and self._cell.get("t", "n") == "n"
        if self._in_result and text.strip() and not stand_in:
            self.uncalculated.discard(self._cell.get("r", ""))

    def _refuse(self, *_: object) -> None:
        raise ValueError("No spreadsheet writes this.")


def _bounds(cells: str) -> tuple[int, int, int, int]:
    from openpyxl.utils import range_boundaries

    left, top, right, bottom = range_boundaries(cells)  # A:A names no rows, and 1:1 no columns.
    return left or 1, top or 1, right or EXCEL_COLUMNS, bottom or MAX_ROWS
