"""A live repository's tables, through a read-only connection. Columns are always named, never `*`."""

from collections.abc import Generator, Iterator, Sequence
from datetime import date
from decimal import Decimal

from runs.databases import Connection
from runs.databases.connection import quoted_names
from runs.language.literals import as_string
from runs.language.tokens import MSSQL, MYSQL, ORACLE, POSTGRESQL, SQLITE
from runs.language.values import Value
from variables.errors import Refused
from variables.formats.odi.repository import Row
from variables.formats.odi.tables import HISTORY
from variables.formats.records import Place
from variables.types import Type

TIMEOUT = 1800
TIMEOUT_WHILE_STORING = 60  # Writers of the same variables are waiting.
MAX_ID = 2**63 - 1  # ODI's columns hold 19 digits, and ours are bigints.

_STANDARD = """
    SELECT table_schema AS s, table_name AS t, column_name AS c, {current} AS own
    FROM information_schema.columns WHERE UPPER(table_name) LIKE 'SNP%'
"""
# Each gives the schema, table and column, and the connection's own schema.
CATALOGS = {
    POSTGRESQL: _STANDARD.format(current="current_schema()"),
    MYSQL: _STANDARD.format(current="DATABASE()"),
    MSSQL: _STANDARD.format(current="SCHEMA_NAME()").replace(
        "information_schema.columns", "INFORMATION_SCHEMA.COLUMNS"
    ),
    ORACLE: """
        SELECT owner AS s, table_name AS t, column_name AS c, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') AS own
        FROM all_tab_columns WHERE table_name LIKE 'SNP%'
    """,
    SQLITE: """
        SELECT 'main' AS s, m.name AS t, p.name AS c, 'main' AS own
        FROM sqlite_master m, pragma_table_info(m.name) p WHERE m.name LIKE 'SNP%'
    """,
}


class Remote:
    """Releases differ in their tables and columns, so it asks the database which there are."""

    def __init__(self, connection: Connection, label: str, last_schema: str) -> None:
        self.connection, self.label, self.timeout = connection, label, TIMEOUT
        catalog = list(self.query(CATALOGS[connection.dialect]))
        self.schema = _schema(catalog, last_schema)
        self._tables: dict[str, str] = {}
        self._columns: dict[tuple[str, str], str] = {}
        for owner, table, column, _ in catalog:
            if owner == self.schema:
                self._tables[table.lower()] = f"{self._quoted(owner)}.{self._quoted(table)}"
                self._columns[table.lower(), column.lower()] = self._quoted(column)

    def has(self, table: str, *columns: str) -> bool:
        return table in self._tables and all((table, column) in self._columns for column in columns)

    def table(self, table: str) -> str:
        return self._tables[table]

    def column(self, table: str, column: str) -> str:
        return self._columns[table, column]

    def number(self, table: str, column: str) -> str:
        """A copy of the tables may hold its numbers as text, where 9 sorts after 10."""
        name = self.column(table, column)
        return name if self.connection.dialect == ORACLE else f"CAST({name} AS DECIMAL(38))"

    def literal(self, text: str) -> str:
        return as_string(Value(Type.TEXT, text), self.connection.dialect)

    def query(self, sql: str) -> Iterator[list[str]]:
        for row in self.connection.rows(sql, timeout=self.timeout):
            yield [_text(cell) for cell in row.values()]

    def rows(
        self, table: str, columns: Sequence[str], where: str = "1 = 1", order: str = ""
    ) -> Generator[Row, None, None]:
        """Those of `columns` that the table has. The connection is busy until the last row is taken."""
        present = [column for column in columns if self.has(table, column)]
        names = ", ".join(self.column(table, column) for column in present)
        sql = f"SELECT {names} FROM {self.table(table)} WHERE {where}" + (order and f" ORDER BY {order}")
        place = Place(f"{table.upper()} of {self.label}")
        for cells in self.query(sql):
            yield Row(place, zip(present, cells, strict=True))

    def _quoted(self, name: str) -> str:
        return quoted_names([name], "`" if self.connection.dialect == MYSQL else '"')


def _schema(catalog: list[list[str]], last: str) -> str:
    schemas = sorted({schema for schema, table, _, _ in catalog if table.lower() == HISTORY})
    if not schemas:
        raise Refused(
            "The source shows no table SNP_VAR_DATA. Point it at a work or execution repository, "
            "as a user who may read the SNP_ tables."
        )
    own = catalog[0][3]
    if own in schemas:
        return own
    if len(schemas) > 1:
        raise Refused(
            f"The source shows several repositories ({', '.join(schemas)}). "
            "Connect as a user who can read only one, or whose default schema is the one to mirror."
        )
    if last not in ("", *schemas):
        raise Refused(
            f"The source no longer shows SNP_VAR_DATA in {last}, only in {schemas[0]}. "
            "If that is the repository now, make it the user's default schema, or remove the mirror and add it again."
        )
    return schemas[0]


def _text(cell: object) -> str:
    """A cell as a saved table would hold it."""
    if isinstance(cell, Decimal | float):
        return format(Decimal(str(cell)), "f")
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if cell is None else str(cell)
