"""The tables and columns of a repository that are read. Nothing else is, so no connection or password is."""

from typing import NamedTuple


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
EXPORTED = TABLES | {CROSS_REFERENCES: _table("ref_key", "ref_obj_global_id ref_obj_fq_name ref_obj_fq_name_lengths")}
