"""The rows of SNP_VAR_DATA as entries."""

from variables.formats.odi.directory import split
from variables.formats.odi.repository import Repository, Row
from variables.formats.records import HistoryRecord
from variables.types import Type

# Saved tables and a mirror share it, so a row that arrives by both roads is one entry.
ORIGIN = "odi"

_VALUE_COLUMNS = (
    ("var_v", Type.ALPHANUMERIC),
    ("var_n", Type.NUMERIC),
    ("var_d", Type.TIMESTAMP),
    ("var_long_value", Type.TEXT),
)


def entry(repository: Repository, row: Row, declared: str | None) -> HistoryRecord:
    """`declared` is the type in the design, if that has the variable. It chooses among filled value columns."""
    name, context, _ = row.name("var_name"), row.name("context_code"), row.name("i_val")
    at = row.word("last_date") or row.word("first_date")
    if not at:
        raise row.place.invalid("the row has no time. Save FIRST_DATE and LAST_DATE too.")
    value, type = _value(repository, row, declared or "")
    return HistoryRecord(
        row.place,
        *split(name),
        context,
        value,
        at,
        source_key=str(row.number("i_val")),
        origin=row["origin"] or ORIGIN,
        orphan_if_unknown=declared is None and bool(repository.rows("snp_var")),
        type=type,
    )


def _value(repository: Repository, row: Row, declared: str) -> tuple[str | None, str]:
    filled: dict[str, str] = {type: row[column] for column, type in _VALUE_COLUMNS if row[column]}
    if row.id("i_txt_var_t") and Type.TEXT not in filled:
        text = repository.runtime_text(row, "i_txt_var_t")
        if text is not None:
            filled[Type.TEXT] = text
        elif not filled:
            raise row.place.invalid(
                "the value is in SNP_EXP_TXT or SNP_EXP_TXT_HEADER. Import that table together with this one."
            )
    type = declared if declared in filled else next(iter(filled), "")
    return filled.get(type), str(type)
