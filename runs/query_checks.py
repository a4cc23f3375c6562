"""Checking a refresh query that a person wrote. One that an import or a mirror brings is kept as it is."""

from runs.catalogs import live_catalog
from runs.language.checking import check_query
from runs.language.names import Catalog
from variables.errors import Invalid, Problem
from variables.formats.odi.sql import needs_odi
from variables.models import Project
from variables.records import Definition
from variables.revisions import Change


def check_written(project: Project, changes: list[Change]) -> None:
    """An error carries `variable=` and `field=`."""
    catalog = live_catalog()
    for change in changes:
        if {"refresh_sql", "refresh_source"} & {*change.fields} and not needs_odi(change.after.refresh_sql):
            _check(catalog, project, change.name, change.after)


def _check(catalog: Catalog, project: Project, name: str, definition: Definition) -> None:
    query, source = definition.refresh_sql, definition.refresh_source
    field = "refresh_source"
    try:
        if bool(query) != bool(source):
            raise Invalid("A refresh needs both a source and a query, or neither.")
        if query:
            catalog.source_key(project.code, source)
            field = "refresh_sql"
            check_query(catalog, project.code, query, source)
    except Problem as problem:
        problem.details |= {"variable": name, "field": field}
        raise
