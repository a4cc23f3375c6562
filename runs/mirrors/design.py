"""Everything in a live repository except its history and its sessions."""

import hashlib
from collections.abc import Iterable

from runs.mirrors.remote import Remote
from runs.mirrors.screening import Screen
from variables.formats.odi.repository import Repository
from variables.formats.odi.tables import HISTORY, TABLES

# Scenarios' commands are most of a repository, and change only when SNP_SCEN does.
_BULKY = ("snp_scen_task", "snp_scen_txt")
# It is in the master repository, and says nothing that the history does not.
_UNREAD = (HISTORY, "snp_context")
# The text tables also hold every mapping and every session's log, so only texts that are pointed to are read.
_DESIGN_TEXTS = {
    "snp_var": ("i_txt_var", "i_txt_var_in", "i_txt_var_val_txt"),
    "snp_step": ("i_txt_action", "i_txt_var_value"),
    "snp_line_trt": ("def_i_txt", "col_i_txt"),
}
_RUNTIME_TEXTS = {
    "snp_var_scen": ("i_txt_var", "i_txt_def_t"),
    "snp_scen_step": ("i_txt_var_value",),
    "snp_lp_var": ("i_txt_sql",),
    HISTORY: ("i_txt_var_t",),
}
_POINTERS = {
    "snp_txt": _DESIGN_TEXTS,
    "snp_txt_header": _DESIGN_TEXTS,
    "snp_exp_txt": _RUNTIME_TEXTS,
    "snp_exp_txt_header": _RUNTIME_TEXTS,
}


def read_outline(remote: Remote, repository: Repository, screen: Screen) -> str:
    """Reads all but the bulky tables, and gives a digest that changes when the design or a scenario does."""
    _read(remote, repository, screen, (table for table in TABLES if table not in (*_BULKY, *_UNREAD)))
    digest = hashlib.sha256()
    for table, rows in repository.tables.items():
        if _POINTERS.get(table) is not _RUNTIME_TEXTS:  # They grow with the history.
            digest.update(repr((table, sorted(tuple(row.values()) for row in rows))).encode())
    return digest.hexdigest()


def read_commands(remote: Remote, repository: Repository, screen: Screen) -> None:
    _read(remote, repository, screen, _BULKY)


def _read(remote: Remote, repository: Repository, screen: Screen, tables: Iterable[str]) -> None:
    for table in tables:
        if remote.has(table, *TABLES[table].required):
            rows = remote.rows(table, TABLES[table].columns, _wanted(remote, table))
            repository.add(table, screen.rows(table, rows))


def _wanted(remote: Remote, table: str) -> str:
    if table not in _POINTERS:
        return "1 = 1"
    pointers = " UNION ".join(
        f"SELECT {remote.column(owner, column)} FROM {remote.table(owner)}"
        for owner, columns in _POINTERS[table].items()
        for column in columns
        if remote.has(owner, column)
    )
    return f"{remote.column(table, 'i_txt')} IN ({pointers})" if pointers else "1 = 0"
