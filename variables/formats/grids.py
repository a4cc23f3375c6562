"""Rows under a header, from CSV or a workbook, however they are separated, titled or padded."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from variables.formats.files import MEGABYTE, File

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # Rows of titles and notes that may stand above the header.
MAX_COLUMNS = 256
MAX_CELL = 16 * MEGABYTE

Rows = Iterator[tuple[int, list[str]]]
csv.field_size_limit(MAX_CELL)


class Unknown(str):
    """In place of a cell whose value the file does not give. The text says why."""


def column_name(heading: str) -> str:
    """`Var name`, `VAR_NAME` and `var-name` are all `var_name`."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


@dataclass(frozen=True)
class Grid:
    file: File
    columns: list[str]
    header_line: int
    source: Callable[[], Rows]
    unit: str = "line"

    def rows(self, needed: Collection[int]) -> Rows:
        """Each row's line and cells, as many as there are columns. Blank rows and repeated headers go.

        A line of text may end early only after the `needed` columns.
        """
        width = len(self.columns)
        header: list[str] = []
        for line, cells in self.source():
            if line <= self.header_line:
                header = cells
            elif cells != header and "".join(cells).strip():
                yield line, cells if len(cells) == width else self._fitted(line, cells, needed)

    def _fitted(self, line: int, cells: list[str], needed: Collection[int]) -> list[str]:
        width = len(self.columns)
        if len(cells) == 1 and self.unit == "line":
            raise self.file.at(line).invalid("the line has no separator, so it is no row of the table.")
        if self.unit == "line" and (missing := [column for column in needed if column >= len(cells)]):
            raise self.file.at(line).invalid(
                f"the row ends before the column {self.columns[min(missing)]}. An empty cell needs its separator."
            )
        if "".join(cells[width:]).strip():
            raise self.file.at(line).invalid(
                f"the row has {len(cells)} cells and the header {width}. Quote cells that hold the separator."
            )
        return (cells + [""] * width)[:width]


def find_grid(
    file: File, source: Callable[[], Rows], fits: Callable[[Collection[str]], bool], unit: str = "line"
) -> Grid | None:
    for line, cells in islice(source(), HEADER_WITHIN):
        columns = [column_name(cell) for cell in cells]
        if fits(columns):
            if len(columns) > MAX_COLUMNS:
                raise file.at(line).invalid(f"a table may have at most {MAX_COLUMNS} columns.")
            return Grid(file, columns, line, source, unit)
    return None


def csv_grid(file: File, fits: Callable[[Collection[str]], bool]) -> Grid | None:
    """The separator is the one that gives a header whose column names `fits` accepts."""
    for separator in SEPARATORS:
        found = find_grid(file, partial(_opening_rows, file, separator), fits)
        if found:
            # Only the header can show that a space after the separator is not part of a value.
            header = next(cells for line, cells in found.source() if line == found.header_line)
            spaced = all(cell.startswith(" ") for cell in header[1:] if cell)
            return Grid(file, found.columns, found.header_line, partial(_csv_rows, file, separator, spaced))
    return None


def _opening_rows(file: File, separator: str) -> Rows:
    for number, line in enumerate(re.split(r"\r\n?|\n", file.opening), start=1):
        yield number, next(csv.reader([line], delimiter=separator), [])


def _csv_rows(file: File, separator: str, spaced: bool) -> Rows:
    reader = csv.reader(file.lines(), delimiter=separator, skipinitialspace=spaced, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise file.at(line).invalid(f"the row cannot be read ({error}). Check its quotes.") from None
