"""Registers jobs, released scenarios and refresh queries as consumers of their variables."""

from typing import Any

from runs import catalogs
from runs.frozen import Frozen
from runs.language.names import Catalog, Names
from runs.language.references import RAW, candidates
from runs.language.usage import sql_reads
from runs.models import Job, Release
from variables import consumers
from variables.errors import Invalid
from variables.models import Project, Variable
from variables.records import COPIED_FIELDS, OURS, ConsumerRecord, UseRecord
from variables.revisions import Change


def register_job(job: Job, frozen: Frozen) -> None:
    """Today's text. Each launch freezes it afresh, so it holds no copy that could be outdated."""
    uses = tuple(_use(each, {}) for each in frozen.content["variables"])
    details = {"calls": sorted(frozen.job_ids.keys() - {job.qualified}), "scheduled": bool(job.parsed.schedules)}
    consumers.register(job.project, [ConsumerRecord(OURS, "job", job.name, uses=uses, details=details)])


def register_release(release: Release) -> None:
    job, version = release.job, str(release.scenario.number)
    frozen = Frozen.of(release.scenario)
    # An older scenario may know a variable by a name that it no longer has.
    today = Variable.with_deleted.select_related("project").in_bulk(frozen.variable_ids.values())
    uses = tuple(
        _use(each | {"key": today[each["id"]].qualified}, _copy(frozen, each)) for each in frozen.content["variables"]
    )
    job.project.consumers.filter(tool=OURS, kind="scenario", name=job.name, context=release.context).delete()
    consumers.register(job.project, [ConsumerRecord(OURS, "scenario", job.name, version, release.context.name, uses)])


def forget_job(job: Job) -> None:
    job.project.consumers.filter(tool=OURS, kind__in=["job", "scenario"], name=job.name).delete()


def _copy(frozen: Frozen, variable: dict[str, Any]) -> dict[str, str | None]:
    definition = variable["definition"]
    copy = {name: definition[name] for name in COPIED_FIELDS}
    # A constant that stops being one matters only where it is inserted as SQL.
    if not definition["constant"] or RAW in frozen.formats(variable["key"]):
        copy["constant"] = "yes" if definition["constant"] else "no"
    return copy


def _use(variable: dict[str, Any], copy: dict[str, str | None]) -> UseRecord:
    # What is read only after a `with` has given it a value counts as assigned.
    given = variable["reads"] and not (variable["reads_first"] or variable["parameter"])
    return UseRecord(
        variable["key"],
        reads=variable["reads"],
        assigns=variable["assigns"] or given,
        reads_first=variable["reads_first"],
        parameter=variable["parameter"],
        frozen=copy,
    )


def register_queries(project: Project, changes: list[Change], **_: object) -> None:
    """Follows `definitions.changed`."""
    gone = [each.old.name for each in changes if each.old and each.before and each.before.refresh_sql]
    if gone:
        project.consumers.filter(tool=OURS, kind="refresh", name__in=gone).delete()
    names = Names(Catalog(catalogs.live_definitions()), project.code)
    records = [
        ConsumerRecord(OURS, "refresh", each.name, uses=uses)
        for each in changes
        if each.after.refresh_sql and not each.deleted and (uses := query_uses(each.after.refresh_sql, names))
    ]
    consumers.register(project, records)


def query_uses(sql: str, names: Names) -> tuple[UseRecord, ...]:
    try:
        keys = sql_reads(sql, "", names) if any(candidates(sql, names, colons=True)) else set()
    except Invalid:
        return ()  # An imported query may be beyond our reading. Its refresh will say why.
    return tuple(UseRecord(key, reads=True, reads_first=True) for key in sorted(keys))
