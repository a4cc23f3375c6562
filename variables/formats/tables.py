"""Tables of values or of history. A column of times makes it history."""

from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter

from variables.errors import Refused, quoted
from variables.formats import spreadsheets, workbooks, xlsx
from variables.formats.files import Each, File, Reader
from variables.formats.grids import Grid, Unknown, csv_grid, find_grid
from variables.formats.records import (
    IN_NAME,
    DefinitionRecord,
    HistoryRecord,
    Note,
    Place,
    Record,
    ValueRecord,
)
from variables.formats.settings import Setting, Writer

# Each column's headings, the best first.
HEADINGS = {
    "variable": ("variable", "variable_name", "var_name", "name", "key"),
    "value": ("value", "variable_value", "var_value", "val"),
    "project": ("project", "project_code"),
    "context": ("context", "context_code", "environment", "env"),
    "at": ("at", "changed_at", "timestamp", "datetime", "date_time", "date", "time", "when"),
    "actor": ("actor", "changed_by", "user", "author"),
}
FIELDS = ("type", "persistence", "default", "description", "secret")
EXPORTED = ["project", "variable", "context", "value", "type", "secret", "description", "origin", "stored_at"]
SUFFIXES = ("", ".csv", ".tsv", ".tab", ".txt", ".dat")


def fits(columns: Collection[str]) -> bool:
    return all(any(heading in columns for heading in HEADINGS[role]) for role in ("variable", "value"))


class Layout:
    """Which cell of a row means what."""

    def __init__(self, columns: list[str], header: Place) -> None:
        found = {role: next((h for h in names if h in columns), None) for role, names in HEADINGS.items()}
        used = [heading for heading in (*found.values(), *FIELDS) if heading in columns]
        if twice := [heading for heading in used if columns.count(heading) > 1]:
            raise header.invalid(f"two columns are named {twice[0]}.")
        self.header = header
        self.unused = [name for name in columns if name and name not in used and name not in EXPORTED]
        self.used = [columns.index(heading) for heading in used]
        self.dated = found["at"] is not None
        self.fields = {name: columns.index(name) for name in FIELDS if name in columns}
        self.clock = columns.index("time") if found["at"] == "date" and "time" in columns else None
        self.used += [] if self.clock is None else [self.clock]
        self.needed = [n for n in self.used if columns[n] not in ("description", found["actor"])]
        # A column that is missing reads the None that `records` puts after the last cell.
        self.pick = itemgetter(*(columns.index(heading) if heading else -1 for heading in found.values()))
        self._defined: set[tuple[str | None, ...]] = set()

    def notes(self) -> Iterator[Note]:
        if unused := [name for name in self.unused if name != "time" or self.clock is None]:
            yield Note(self.header, f"These columns are not read: {', '.join(unused)}.")

    def records(self, place: Place, cells: Sequence[str | None]) -> Iterator[Record]:
        name, value, project, context, at, actor = self.pick([*cells, None])
        if not (name := name and name.strip()):
            raise place.invalid("the row names no variable.")
        project = (project and project.strip()) or IN_NAME
        context = (context and context.strip()) or None
        if self.fields:
            yield from self._definition(place, project, name, cells)
        if not self.dated:
            yield ValueRecord(place, project, name, context, value)
        elif at and at.strip():
            at = at if self.clock is None else f"{at} {cells[self.clock] or ''}"
            yield HistoryRecord(place, project, name, context, value, at, "", actor.strip() if actor else "")
        else:
            raise place.invalid("the row has no time.")

    def _definition(
        self, place: Place, project: str, name: str, cells: Sequence[str | None]
    ) -> Iterator[DefinitionRecord]:
        fields = {field: cell for field, index in self.fields.items() if (cell := cells[index])}
        if fields and (said := (project, name, *fields, *fields.values())) not in self._defined:
            self._defined.add(said)
            for choice in fields.keys() & {"type", "persistence"}:
                fields[choice] = fields[choice].strip().lower()
            yield DefinitionRecord(place, project, name, fields)


def _records(grid: Grid, *, guarded: bool = False) -> Iterator[Record]:
    name, unit = grid.file.name, grid.unit
    layout = Layout(grid.columns, Place(name, grid.header_line, unit))
    yield from layout.notes()
    for line, cells in grid.rows(layout.needed):
        if Unknown in map(type, cells) and (unknown := [n for n in layout.used if type(cells[n]) is Unknown]):
            raise Place(name, line, unit).invalid(cells[unknown[0]])
        row = [spreadsheets.unguarded(cell) for cell in cells] if guarded else cells
        yield from layout.records(Place(name, line, unit), row)


def claims_csv(file: File) -> bool:
    return file.suffix in SUFFIXES and csv_grid(file, fits) is not None


def read_csv(file: File) -> Iterator[Record]:
    if (grid := csv_grid(file, fits)) is None:
        raise file.at().invalid("no header with the columns `variable` and `value` was found.")
    # Only in our own export is a leading apostrophe known to be a guard against formulas.
    return _records(grid, guarded=grid.columns == EXPORTED)


def read_workbook(file: File) -> Iterator[Record]:
    for title, rows in workbooks.sheets(file):
        if grid := find_grid(file, rows, fits, unit=f"sheet {title}, row"):
            yield from _records(grid)
        elif any(any(cells) for _, cells in rows()):
            why = "It has no header with the columns `variable` and `value`."
            yield Note(file.at(), why, skipped=f"sheet {title}")


def _rows(settings: Sequence[Setting]) -> Iterator[list[str]]:
    yield EXPORTED
    for one in settings:
        stored_at = one.stored_at.isoformat() if one.stored_at else ""
        about = [one.type, str(one.secret).lower(), one.description, one.origin, stored_at]
        yield [one.project, one.name, one.context, one.value, *about]


def write_csv(settings: Sequence[Setting]) -> bytes:
    return "".join(spreadsheets.csv_lines(_rows(settings))).encode()


def write_workbook(settings: Sequence[Setting]) -> bytes:
    header, *rows = _rows(settings)
    # A value that went on in the next row could not be imported again.
    for row in rows:
        if not all(map(xlsx.fits, row)):
            which = quoted(" ".join(row[:2]))
            raise Refused(
                f"A cell holds at most {xlsx.MAX_CELL:,} characters, and {which} has more. Use the format csv."
            )
    return b"".join(xlsx.streamed_workbook("Values", header, rows))


CSV_READER = Reader("CSV table", claims_csv, Each(read_csv))
XLSX_READER = Reader("Excel workbook", workbooks.is_workbook, Each(read_workbook))
CSV_WRITER = Writer("CSV table", "csv", "text/csv", write_csv)
XLSX_WRITER = Writer("Excel workbook", "xlsx", xlsx.MEDIA_TYPE, write_workbook)
