"""Starting, planning again, applying and discarding an upload. A small one is worked on at once."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from django.db import transaction
from django.db.models import QuerySet

from variables.access import Actor
from variables.errors import Conflict, Forbidden, Invalid, NotFound, Refused
from variables.formats import patience
from variables.formats.files import MEGABYTE, File
from variables.formats.workbooks import is_workbook, unpacked_size
from variables.formats.zips import Unpacker
from variables.importing import uploads, work
from variables.importing.plans import Options
from variables.models import Import, Role

SMALL = 2 * MEGABYTE
READING_SECONDS = 5
State = Import.State


def may_import(actor: Actor) -> bool:
    """Whether any import could succeed. Each change is checked when it is made."""
    if actor.read_only:
        return False
    return actor.superuser or any(actor.role(project_id) >= Role.EDITOR for project_id in actor.roles)


def require_importer(actor: Actor) -> None:
    if not may_import(actor):
        raise Forbidden("Importing needs an editor of a project.")


def start(actor: Actor, files: Sequence[File], options: Options) -> Import:
    """With `dry_run`, the files are kept for `apply`."""
    require_importer(actor)
    options.check()
    if not files:
        raise Invalid("Choose at least one file.", field="files")
    uploads.require_within_limit(sum(file.size for file in files))
    large = _is_large(files)
    with transaction.atomic():
        upload = Import.objects.create(
            **_owner(actor),
            route=actor.route,
            files=[{"name": file.name, "size": file.size} for file in files],
            large=large,
            options=asdict(options),
            state=State.PLANNING if options.dry_run else State.APPLYING,
        )
        if not large:
            _try_here(upload, actor, files)
        if upload.large or options.dry_run:
            uploads.keep(upload, files)
    if upload.large:
        work.send(upload.pk)
    return upload


def _try_here(upload: Import, actor: Actor, files: Sequence[File]) -> None:
    """Files that are slow to read count as large, since a worker has limits on time and memory."""
    try:
        with patience.lasting(READING_SECONDS):
            work.carry_out(upload, actor, files)
    except patience.Exhausted:
        upload.large = True
        upload.save()


def _is_large(files: Sequence[File]) -> bool:
    """It stops at the first sign, since the request itself must not unpack much."""
    if (size := sum(file.size for file in files)) > SMALL:
        return True
    with Unpacker() as unpacker:
        for file in unpacker.unpacked(files, until=SMALL):
            size += unpacked_size(file) if is_workbook(file) else 0
        return size + unpacker.size > SMALL


def _owner(actor: Actor) -> dict[str, int | None]:
    return {"user_id": actor.user_id, "only_project": actor.only_project, "only_context": actor.only_context}


def own(actor: Actor) -> QuerySet[Import]:
    """A plan shows values, so only whoever uploaded the files sees it."""
    return Import.objects.filter(**_owner(actor)).order_by("-pk")


def get(actor: Actor, id: int) -> Import:
    if (upload := own(actor).filter(pk=id).first()) is None:
        raise NotFound(f"You have no import {id}. An import is forgotten after a day.")
    return upload


def plan_again(actor: Actor, id: int, options: Options) -> Import:
    options.check()
    with transaction.atomic():
        upload = _idle(actor, id)
        return _resume(actor, upload, State.PLANNING, replace(options, dry_run=True))


def apply(actor: Actor, id: int, *, reason: str = "", if_revision: int | None = None) -> Import:
    """Applies the plan. If it has meanwhile become another, nothing is stored and the new one is shown."""
    with transaction.atomic():
        upload = _idle(actor, id)
        if upload.state != State.PLANNED:
            raise Refused("This import has no plan to apply. Plan it again.")
        if if_revision not in (None, upload.revision):
            raise Conflict("The import has been planned again since you looked. Read the new plan.")
        options = Options(**upload.options)
        options = replace(options, dry_run=False, reason=reason or options.reason)
        options.check()
        return _resume(actor, upload, State.APPLYING, options)


def discard(actor: Actor, id: int) -> None:
    require_importer(actor)
    with transaction.atomic():
        upload = get(actor, id)
        if not work.claim(id):
            raise Conflict("A worker is busy with this import. Wait until it has finished.")
        uploads.remove(upload)
        upload.delete()


def _idle(actor: Actor, id: int) -> Import:
    require_importer(actor)
    get(actor, id)
    claimed = work.claim(id)
    upload = get(actor, id)
    if upload.working or not claimed:
        raise Conflict("This import is being worked on. Wait until it has finished.")
    if upload.state == State.APPLIED:
        raise Conflict("This import has been applied already.")
    if not upload.has_upload:
        raise Refused(uploads.GONE)
    return upload


def _resume(actor: Actor, upload: Import, state: State, options: Options) -> Import:
    upload.state, upload.options, upload.error = state, asdict(options), None
    upload.phase, upload.attempts, upload.done, upload.total = "", 0, 0, 0
    if not upload.large:
        _try_here(upload, actor, uploads.kept(upload))
    if upload.large:
        upload.save()
        transaction.on_commit(lambda: work.send(upload.pk))
    return upload
