"""ODI's files: XML exports from 10g to 14c, and repository tables saved as CSV."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from xml.etree.ElementTree import Element

from variables.formats.files import File, Reader
from variables.formats.grids import Grid, column_name, csv_grid
from variables.formats.markup import Node, line_of, read_xml, root_tag
from variables.formats.odi.reading import records
from variables.formats.odi.repository import Repository, Row
from variables.formats.odi.tables import CROSS_REFERENCES, EXPORTED, HISTORY, TABLES
from variables.formats.records import Note, Number, Place, Record

_SAVED_SUFFIXES = (".csv", ".tsv", ".txt", ".dsv")
_NULL_WORDS = {"NULL", "null", "(null)", "[NULL]", "<null>", "\\N"}
_OWNERS = {
    "snp_var_scen": "snp_scen",
    "snp_scen_step": "snp_scen",
    "snp_scen_task": "snp_scen_step",
    "snp_scen_txt": "snp_scen_step",
    "snp_step": "snp_package",
    "snp_line_trt": "snp_trt",
    "snp_lp_var": "snp_load_plan",
    "snp_lp_step": "snp_load_plan",
}


def _squeezed(name: str) -> str:
    """An export's `ITxtVarIn` is the table's `I_TXT_VAR_IN`."""
    return name.replace("_", "").lower()


_CLASSES = {_squeezed(name): name for name in EXPORTED}
_FIELDS = {name: {_squeezed(column): column for column in table.columns} for name, table in EXPORTED.items()}


def _exported(file: File) -> Repository:
    repository = Repository()
    for element in read_xml(file).iter("Object"):
        if table := _CLASSES.get(_squeezed(element.get("class", "").rpartition(".")[2])):
            fields = ((_FIELDS[table].get(_squeezed(field.get("name", ""))), field) for field in element)
            cells = {column: _field_text(field) for column, field in fields if column}
            cells |= {column: Number(cells[column]) for column in ("def_n", "var_n") if cells.get(column)}
            repository.add(table, [Row(file.at(line_of(element)), cells)])
    if CROSS_REFERENCES in repository.tables:
        repository.scope = file.name
    repository.history = repository.tables.pop(HISTORY, [])
    return repository


def _field_text(field: Element) -> str:
    """NULL is a bare `null`. In CDATA it is the word itself, unless the field is no string."""
    is_word = isinstance(field, Node) and field.cdata and field.get("type") == "java.lang.String"
    return "" if field.text == "null" and not is_word else field.text or ""


def _table_with(file: File, columns: Collection[str]) -> str | None:
    """The columns tell which table it is. The file's name settles between tables that look alike."""
    stem = column_name(file.path.stem)
    fitting = [name for name, table in TABLES.items() if all(each in columns for each in table.required)]
    named = [name for name in fitting if name in stem]
    if named or stem.startswith("snp_"):
        return max(named, key=len, default=None)
    return fitting[0] if fitting and fitting[0] != "snp_context" else None


def _grid(file: File) -> Grid | None:
    return csv_grid(file, lambda columns: _table_with(file, columns) is not None)


def _saved_rows(grid: Grid, table: str) -> Iterator[Row]:
    wanted = [(column, grid.columns.index(column)) for column in TABLES[table].columns if column in grid.columns]
    for line, cells in grid.rows([position for _, position in wanted]):
        # A tool that spells NULL out leaves no cell empty. In any other row the word is a value.
        if "" not in cells:
            cells = ["" if cell in _NULL_WORDS else cell for cell in cells]
        yield Row(grid.file.at(line), [(column, cells[position]) for column, position in wanted])


def _is_export(file: File) -> bool:
    return root_tag(file) == "SunopsisExport"


def _claims(file: File) -> bool:
    # Tables that are not read are claimed too, so no other reader takes their passwords for values.
    if file.suffix in _SAVED_SUFFIXES and (file.path.stem.lower().startswith("snp_") or _grid(file)):
        return True
    return _is_export(file)


def _read(files: Sequence[File]) -> Iterator[Record]:
    exports: list[Repository] = []
    folders: dict[str, Repository] = {}
    for file in files:
        if _is_export(file):
            exports.append(_exported(file))
        elif (grid := _grid(file)) and (table := _table_with(file, grid.columns)):
            folder = str(file.path.parent)
            repository = folders.setdefault(folder, Repository(scope=folder))
            if table == HISTORY:
                repository.history = chain(repository.history, _saved_rows(grid, table))
            else:
                repository.add(table, _saved_rows(grid, table))
        else:
            yield _unread(file)
    for repository in folders.values():
        yield from _without_owners(repository)
    yield from records([*exports, *folders.values()])


def _without_owners(repository: Repository) -> Iterator[Note]:
    for table, owner in _OWNERS.items():
        if repository.rows(table) and owner not in repository.tables:
            why = f"Its rows belong to those of {owner.upper()}. Import the two from one folder."
            yield Note(Place(repository.rows(table)[0].place.file), why, table.upper())


def _unread(file: File) -> Note:
    name = column_name(file.path.stem)
    if name in TABLES:
        needed = ", ".join(TABLES[name].required).upper()
        raise file.at().invalid(f"{name.upper()} needs a header row with at least the columns {needed}.")
    return Note(file.at(), "This table says nothing about variables.", file.name)


READER = Reader("Oracle Data Integrator", _claims, _read)
