"""A project as the file that would declare it. Secrets are left out, and applying it leaves them as they are."""

from collections import defaultdict
from typing import Any

from runs import jobs, sources
from runs.databases.addresses import Address
from runs.language.dumping import job_data
from runs.language.nodes import dump
from runs.mirrors.saving import list_mirrors, settings_of
from runs.models import SourceConnection
from runs.projectfile.grammar import IN_REFRESH
from runs.scheduling import schedules
from variables.access import Actor
from variables.models import Context, Project, Variable
from variables.projects import CONTEXT_FIELDS, PROJECT_FIELDS
from variables.records import Definition
from variables.types import to_text

_PLAIN = Definition().to_json()


def project_yaml(actor: Actor, project: Project) -> str:
    actor.require_read(project.pk)
    left_out: list[str] = []
    data = {
        "project": project.code,
        **{key: getattr(project, key) for key in PROJECT_FIELDS},
        "contexts": {context.name: _context(context) for context in actor.contexts()},
        "sources": _sources(actor, project, left_out),
        "mirrors": {each.name: _written(settings_of(each)) for each in list_mirrors(actor, project)},
        "variables": _variables(actor, project, left_out),
        "jobs": {job.name: job_data(job.parsed) for job in jobs.list_jobs(actor, project)},
    }
    notes = "".join(f"# Left out: {each if each.isprintable() else ascii(each)}.\n" for each in left_out)
    return notes + dump({key: value for key, value in data.items() if value})


def _written(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value if isinstance(value, dict) else to_text(value) for key, value in fields.items() if value}


def _context(context: Context) -> dict[str, Any]:
    plain = Context()
    return _written(
        {key: getattr(context, key) for key in CONTEXT_FIELDS if getattr(context, key) != getattr(plain, key)}
    )


def _sources(actor: Actor, project: Project, left_out: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for source in sources.list_sources(actor, project):
        found[source.name] = {}
        for connection in source.connections.all():
            if written := _connection(actor, connection):
                found[source.name][connection.context.name] = written
            else:
                left_out.append(f"the URL of {source.name} in {connection.context.name}")
    return found


def _connection(actor: Actor, connection: SourceConnection) -> dict[str, str] | str | None:
    if connection.env:
        return {"env": connection.env}
    url = sources.stored_url(connection) if actor.is_admin else None
    return None if url is None or any(Address.parse(url).secrets) else url


def _variables(actor: Actor, project: Project, left_out: list[str]) -> dict[str, Any]:
    timed = defaultdict(list)
    for each in schedules.list_schedules(actor, project=project):
        timed[each.variable_id].append({"context": each.context.name, "cron": each.cron})
    found = {}
    for variable in project.variables.order_by("name"):
        if not variable.refresh_sql and variable.pk in timed:
            del timed[variable.pk]
            left_out.append(f"the schedules of {variable.name}, which has no refresh query")
        found[variable.name] = _variable(variable, timed.get(variable.pk))
        if variable.secret and variable.default is not None:
            left_out.append(f"the default of the secret {variable.name}")
    return found


def _variable(variable: Variable, timed: list[dict[str, str]] | None) -> dict[str, Any]:
    fields = {key: to_text(value) for key, value in variable.definition.to_json().items() if value != _PLAIN[key]}
    refresh: dict[str, Any] = {short: fields.pop(key) for key, short in IN_REFRESH.items() if key in fields}
    if timed:
        refresh["schedules"] = timed
    return fields | ({"refresh": refresh} if refresh else {})
