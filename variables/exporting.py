"""A project's values in one context, at any instant, as a file that a tool reads."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings
from django.utils.module_loading import import_string

from variables import audit, reading
from variables.access import Actor
from variables.errors import Invalid, nearest, quoted
from variables.formats.settings import Setting, Writer
from variables.formats.writers import WRITERS
from variables.models import GLOBAL_ID, Context, Project, Variable
from variables.reading import Reading
from variables.wording import abridged

PROJECT_FILE = "yaml"
FORMATS = {name: writer.title for name, writer in WRITERS.items()} | {PROJECT_FILE: "Project file"}
MAX_NAMED = 8


@dataclass(frozen=True)
class Selection:
    """What an export would hold, and what the user should know about it."""

    settings: list[Setting]
    notes: list[str]


@dataclass(frozen=True)
class Export:
    filename: str
    media_type: str
    content: bytes
    notes: list[str]


def export(
    actor: Actor,
    project: Project,
    context: Context,
    format: str,
    *,
    at: datetime | None = None,
    secrets: bool = False,
    reason: str = "",
) -> Export:
    if format == PROJECT_FILE:
        return _project_file(actor, project, at, secrets)
    chosen = select(actor, project, context, format, at=at, secrets=secrets)
    writer = WRITERS[format]
    content = writer.write(chosen.settings)
    if revealed := [setting.name for setting in chosen.settings if setting.secret]:
        after = {"format": format, "variables": revealed, "at": at and at.isoformat()}
        audit.record(actor, "secret.export", project.code, project=project, context=context, after=after, reason=reason)
    # Talend finds a context's file by its name.
    stem = context.name if format == "talend" else f"{project.code}-{context.name}"
    when = f"-{at.astimezone(UTC):%Y%m%dT%H%M%SZ}" if at and format != "talend" else ""
    return Export(f"{stem}{when}.{writer.suffix}", writer.media_type, content, chosen.notes)


def _project_file(actor: Actor, project: Project, at: datetime | None, secrets: bool) -> Export:
    if at or secrets:
        raise Invalid("The project file has today's definitions and no values, so it takes no instant and no secrets.")
    text = import_string(settings.PROJECT_FILE_WRITER)(actor, project)
    return Export(f"{project.code}.yaml", "application/yaml", text.encode(), [])


def select(
    actor: Actor, project: Project, context: Context, format: str, *, at: datetime | None, secrets: bool
) -> Selection:
    """The project's variables and those of GLOBAL that it does not hide, as its jobs would see them."""
    if format not in WRITERS:
        raise Invalid(f"There is no format {quoted(format)}.{nearest(format, FORMATS)}", field="format")
    if secrets:
        actor.require_write(project.pk, context, None)
    owners = Project.objects.filter(pk__in=[GLOBAL_ID, project.pk]).order_by("pk")
    visible = {each.name: each for owner in owners for each in reading.read_project(actor, owner, context, at)}
    described = Variable.with_deleted.filter(project__in=owners).exclude(description="")
    descriptions = dict(described.values_list("pk", "description"))
    remarks: dict[str, list[str]] = {}
    chosen = []
    for name, found in sorted(visible.items()):
        if not (remark := _why_left_out(actor, found, context, secrets)):
            chosen.append(setting := _setting(found, descriptions.get(found.variable_id, "")))
            remark = _caveat(WRITERS[format], setting)
        if remark:
            remarks.setdefault(remark, []).append(name)
    return Selection(chosen, [f"{remark}: {abridged(names, MAX_NAMED)}." for remark, names in remarks.items()])


def _why_left_out(actor: Actor, found: Reading, context: Context, secrets: bool) -> str:
    if found.clear is None:
        return "Left out, having no value"
    if found.secret and not secrets:
        return "Left out as secret"
    if found.secret and not actor.can_write(found.project_id, context):
        return "Left out, as only an admin may reveal the secrets of GLOBAL"
    return ""


def _setting(found: Reading, description: str) -> Setting:
    about = (description, found.secret, found.origin, found.at)
    return Setting(found.project, found.name, found.context, found.type, found.clear or "", *about)


def _caveat(writer: Writer, setting: Setting) -> str:
    if setting.origin == reading.Origin.LAST_VALUE:
        return "Today's value, as a last-value variable has no earlier one"
    return writer.caveat(setting) or ""
