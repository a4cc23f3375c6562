"""What openpyxl's streaming reader does not tell of a sheet: merged cells, and formulas without a result."""

from typing import IO
from xml.parsers import expat

EXCEL_COLUMNS = 16_384


class Survey:
    def __init__(self, sheet: IO[bytes], *, calculated: bool) -> None:
        self.merged: list[str] = []  # such as B2:B5
        self.uncalculated: set[str] = set()  # such as C7
        self._calculated = calculated
        self._cell: dict[str, str] = {}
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
        elif tag == "row":
            self._cell, self._width = {}, 0
        elif tag == "extLst":  # Drop-down lists, conditional formats and sparklines have formulas too.
            self._cell = {}
        elif tag == "f" and self._cell:
            self.uncalculated.add(self._cell.get("r", ""))
        elif tag == "v" and self._cell.get("t") == "str":  # A text may be calculated and empty.
            self.uncalculated.discard(self._cell.get("r", ""))
        elif tag == "mergeCell":
            self.merged.append(attributes["ref"])

    def _text(self, text: str) -> None:
        # XlsxWriter, which pandas uses, gives every formula the result 0.
        stand_in = text == "0" and not self._calculated and self._cell.get("t", "n") == "n"
        if self._in_result and text.strip() and not stand_in:
            self.uncalculated.discard(self._cell.get("r", ""))

    def _refuse(self, *_: object) -> None:
        raise ValueError("No spreadsheet writes this.")
