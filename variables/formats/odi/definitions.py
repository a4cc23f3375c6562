"""A variable's definition, from the design and from the copies that scenarios and load plans freeze."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from variables.formats.odi.directory import Directory
from variables.formats.odi.repository import Repository, Row
from variables.formats.odi.sql import needs_odi
from variables.formats.records import DefinitionRecord, Note, Record
from variables.records import Persistence
from variables.types import Type

# ODI's dates carry a time of day.
TYPES = {"A": Type.ALPHANUMERIC, "N": Type.NUMERIC, "D": Type.TIMESTAMP, "T": Type.TEXT}
SECURE = "N"
PERSISTENCES = {
    "S": Persistence.NON_PERSISTENT,
    "L": Persistence.LAST_VALUE,
    "H": Persistence.HISTORIZE,
    SECURE: Persistence.NON_PERSISTENT,
}
CODES: dict[str, dict[str, Any]] = {"ind_store": PERSISTENCES, "var_datatype": TYPES}
_DEFAULT_COLUMNS = {Type.ALPHANUMERIC: "def_v", Type.NUMERIC: "def_n", Type.TIMESTAMP: "def_date"}

Fields = dict[str, Any]


def designed(directory: Directory) -> Iterator[Record]:
    for repository, row in directory.each("snp_var"):
        name, fields = row.name("var_name"), _design_fields(repository, row)
        yield DefinitionRecord(row.place, directory.project_of(repository, row), name, fields, changed_at(row))
        if needs_odi(fields.get("refresh_sql", "")):
            yield Note(row.place, f"The refresh query of {name} calls odiRef, so only ODI can run it.")
        elif row.id("i_txt_var_in") and "refresh_sql" not in fields:
            yield Note(row.place, "Its text is not among the files.", f"The refresh query of {name}")


def frozen_in_scenario(repository: Repository, row: Row) -> Fields:
    return _common_fields(row, row["var_long_value"] or repository.runtime_text(row, "i_txt_def_t"))


def frozen_in_load_plan(repository: Repository, row: Row) -> Fields:
    sql = repository.runtime_text(row, "i_txt_sql") if row.id("i_txt_sql") else row.get("refresh_sql")
    return _common_fields(row, None) | _given(refresh_sql=row["refresh_sql"] or sql)


def changed_at(row: Row) -> datetime | None:
    """It only settles which of two copies is the later, so a time that cannot be read is no error."""
    try:
        return datetime.fromisoformat(row.word("last_date")).replace(tzinfo=None)
    except ValueError:
        return None


def _design_fields(repository: Repository, row: Row) -> Fields:
    sql = repository.design_text(row, "i_txt_var_in")
    return _common_fields(row, repository.design_text(row, "i_txt_var_val_txt")) | _given(
        description=row["var_txt"] or repository.design_text(row, "i_txt_var"),
        refresh_sql=sql and (sql if sql.strip() else ""),
        refresh_source=sql and row.word("lschema_name"),
    )


def _common_fields(row: Row, long_default: str | None) -> Fields:
    fields: Fields = {}
    if store := row.word("ind_store").upper():
        fields["persistence"] = decoded(row, "ind_store").value
    if store == SECURE:
        fields["secret"] = True
    if row.word("var_datatype"):
        type = decoded(row, "var_datatype")
        fields["type"] = type.value
        # The type chooses the column: 10g fills DEF_DATE whatever the type is.
        default = long_default if type == Type.TEXT else row.get(_DEFAULT_COLUMNS[type])
        if default is not None:
            fields["default"] = default or None
    return fields


def decoded(row: Row, column: str) -> Any:
    try:
        return CODES[column][row.word(column).upper()]
    except KeyError:
        raise row.place.invalid(f"{column.upper()} must be one of {', '.join(CODES[column])}.") from None


def _given(**fields: str | None) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}
