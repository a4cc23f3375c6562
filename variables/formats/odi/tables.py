"""The tables and columns of a repository that are read. Nothing else is, so no connection or password is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from variables.formats import patience
from variables.formats.records import Place


class Table(NamedTuple):
    required: tuple[str, ...]  # They tell a saved table from the others.
    optional: tuple[str, ...]  # Releases differ, and so do users' queries.

    @property
    def columns(self) -> tuple[str, ...]:
        return self.required + self.optional


def _table(required: str, optional: str = "") -> Table:
    return Table(tuple(required.split()), tuple(optional.split()))


_DEFAULTS = "def_v def_n def_date"
_STEP = "step_name var_incr var_op var_value i_txt_var_value ok_next_step ko_next_step"

HISTORY = "snp_var_data"
TABLES = {
    HISTORY: _table("var_name context_code i_val", "var_v var_n var_d var_long_value i_txt_var_t first_date last_date"),
    "snp_var": _table(
        "var_name var_datatype i_var",
        f"i_project var_type ind_store {_DEFAULTS} i_txt_var_val_txt i_txt_var_in lschema_name i_txt_var "
        "var_txt last_date global_id",
    ),
    "snp_project": _table("i_project project_code", "project_name global_id"),
    "snp_folder": _table("i_folder folder_name", "i_project par_i_folder global_id"),
    "snp_context": _table("context_code context_name"),
    "snp_package": _table("i_package pack_name", "i_folder last_date global_id"),
    "snp_step": _table("i_step i_package step_type", f"nno i_var i_trt i_txt_action {_STEP}"),
    "snp_trt": _table("i_trt trt_name", "trt_type i_project i_folder last_date global_id"),
    "snp_line_trt": _table("i_trt ord_trt", "sql_name def_i_txt col_i_txt"),
    "snp_txt": _table("i_txt txt_ord txt", "enc_key"),
    "snp_txt_header": _table("i_txt full_text", "txt enc_key"),
    "snp_exp_txt": _table("i_txt txt_ord txt"),
    "snp_exp_txt_header": _table("i_txt full_txt", "txt"),
    "snp_scen": _table("scen_no scen_name scen_version", "i_package i_trt i_var last_date"),
    "snp_var_scen": _table(
        "scen_no var_name var_datatype",
        f"ind_store {_DEFAULTS} var_long_value i_txt_def_t i_txt_var var_param",
    ),
    "snp_scen_step": _table("scen_no nno step_type", f"var_name var_long_value {_STEP}"),
    "snp_scen_txt": _table("scen_no nno scen_task_no txt_ord txt", "ord_type"),
    "snp_scen_task": _table("scen_no nno scen_task_no", "def_txt col_txt def_lschema_name def_enc_key"),
    "snp_load_plan": _table("i_load_plan load_plan_name", "last_date"),
    "snp_lp_var": _table("i_load_plan var_name var_datatype", "refresh_sql i_txt_sql lschema_name"),
    "snp_lp_step": _table(
        "i_lp_step i_load_plan lp_step_type",
        "par_i_lp_step step_order lp_step_name ind_enabled var_name var_value var_long_value",
    ),
    "snp_lp_step_var": _table("i_lp_step var_name", "var_value var_long_value"),
}
# Only in 12c exports: the GUID and the full name behind each local id.
CROSS_REFERENCES = "snp_fkx_ref"
EXPORTED = TABLES | {
    CROSS_REFERENCES: _table("ref_key", "ref_obj_global_id ref_obj_fq_name ref_obj_fq_type ref_obj_fq_name_lengths")
}


class Row(dict[str, str]):
    """The cells that the source has, by column. NULL is the empty string, as it is in Oracle."""

    __slots__ = ("place",)

    def __init__(self, place: Place, cells: Mapping[str, str] | Iterable[tuple[str, str]] = ()) -> None:
        super().__init__(cells)
        self.place = place

    def __missing__(self, column: str) -> str:
        return ""

    def word(self, column: str) -> str:
        """A code or a name, without the padding of a CHAR column or of a spreadsheet."""
        return self[column].strip()

    def name(self, column: str) -> str:
        if not self.word(column):
            raise self.place.invalid(f"{column.upper()} is empty.")
        return self.word(column)

    def id(self, column: str) -> str:
        """A whole number as plain digits, though a spreadsheet wrote `1,998`, `1998.0` or `1.998E+03`."""
        patience.check()
        text = self.word(column)
        if text.isdecimal() and len(text) < 40:
            return str(int(text))
        if _EXPONENT.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
            return str(int(number))
        return _NOT_DIGITS.sub("", text) if _GROUPED.fullmatch(text) else text

    def number(self, column: str) -> int:
        try:
            return int(self.id(column) or 0)
        except ValueError:
            raise self.place.invalid(f"{column.upper()} must be a whole number.") from None


_EXPONENT = re.compile(r"\d{1,20}([.,]\d{1,20})?[eE]\+?\d{1,2}")
_GROUPED = re.compile(r"-?\d+([\s,.'’]\d{3})*([.,]00?)?")
_NOT_DIGITS = re.compile(r"[.,]00?$|[^\d-]")


class Repository:
    """Rows whose ids refer to one another: one export, one folder of tables or one live repository."""

    def __init__(self, scope: str = "") -> None:
        # Where ids mean nothing outside these rows, a name for them. Exports before 12c share their ids.
        self.scope = scope
        self.context: str | None = None  # Where its scenarios run, if that is known.
        self.tables: dict[str, list[Row]] = {}
        # It can be far too long to hold, so it is read once, as a stream.
        self.history: Iterable[Row] = ()
        self._indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[Row]]] = {}

    def add(self, table: str, rows: Iterable[Row]) -> None:
        self.tables.setdefault(table, []).extend(rows)

    def rows(self, table: str) -> list[Row]:
        return self.tables.get(table, [])

    def where(self, table: str, **ids: str) -> list[Row]:
        index = self._indexes.get((table, *ids))
        if index is None:
            index = self._indexes[table, *ids] = defaultdict(list)
            for row in self.rows(table):
                index[tuple(row.id(column) for column in ids)].append(row)
        return index.get(tuple(ids.values()), []) if all(ids.values()) else []

    def design_text(self, row: Row, column: str) -> str | None:
        """The text that `column` points to: empty for NULL, and None where these rows do not tell."""
        return self._text(row, column, "snp_txt")

    def runtime_text(self, row: Row, column: str) -> str | None:
        return self._text(row, column, "snp_exp_txt")

    def _text(self, row: Row, column: str, table: str) -> str | None:
        if not row.id(column):
            return "" if column in row else None
        for header in self.where(f"{table}_header", i_txt=row.id(column)):
            whole = header["full_text"] or header["full_txt"] or header["txt"]
            if whole or not self.where(table, i_txt=row.id(column)):
                return None if header.word("enc_key") else whole
        pieces = self.where(table, i_txt=row.id(column))
        return None if not pieces or pieces[0].word("enc_key") else joined(pieces)


def joined(pieces: Iterable[Row]) -> str:
    """10g cuts text into pieces of 250 characters, in the middle of a name if need be."""
    by_position = {piece.number("txt_ord"): piece["txt"] for piece in pieces}
    return "".join(by_position[position] for position in sorted(by_position))
