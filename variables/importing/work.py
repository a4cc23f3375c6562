"""Carrying out an upload's import, in the request or on a worker.

Whoever works on one holds a lock that ends with their transaction, and the outcome commits with the data.
So a killed worker leaves the import as it was, and a message that arrives twice does nothing.
"""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db import OperationalError, connections, transaction
from django.utils import timezone

from variables import audit, broker, sql
from variables.access import Actor
from variables.errors import Conflict, Forbidden, Problem, Refused
from variables.formats.files import File
from variables.importing import budget, planner, uploads
from variables.importing.plans import MAX_LISTED, Options, Plan
from variables.models import Import
from variables.types import made_storable
from variables.wording import shortened

TASK = "variables.tasks.import_upload"
MAX_ATTEMPTS = 3
SILENCE = timedelta(seconds=10)
UPLOAD_KEPT = timedelta(hours=1)
ROW_KEPT = timedelta(days=1)
State = Import.State
WORKING = (State.PLANNING, State.APPLYING)

log = logging.getLogger(__name__)


class Broken(Problem):
    code = "failed"
    status = 500


def claim(id: int) -> bool:
    return sql.try_lock("import", id)


def send(id: int) -> None:
    broker.call(TASK, id)


def carry_out(
    upload: Import, actor: Actor, files: Sequence[File], progress: planner.Progress = planner.quietly
) -> None:
    """Plans or applies, and saves the outcome. Call it in a transaction."""
    options = Options(**upload.options)
    shown = upload.plan if upload.state == State.APPLYING else None
    found = Plan()
    try:
        with transaction.atomic():
            plan = planner.import_files(actor, files, options, progress, found).as_json()
            moved = shown is not None and plan != shown
            transaction.set_rollback(moved)
    except Problem as problem:
        if isinstance(problem, Forbidden):
            audit.record_refusal(actor, f"import {upload.pk}", problem)
        _fail(upload, problem, found.named_contexts)
        return
    upload.plan, upload.revision = plan, upload.revision + 1
    upload.state = State.PLANNED if options.dry_run or moved else State.APPLIED
    if moved:
        upload.error = _as_json(Conflict("Something has changed since the plan was made. Read the new plan."))
    if upload.state == State.APPLIED:
        uploads.remove(upload)
    upload.save()


def _as_json(problem: Problem) -> dict[str, Any]:
    details = {} if isinstance(problem, Forbidden) else problem.details
    details = {key: made_storable(value) if isinstance(value, str) else value for key, value in details.items()}
    return {"error": made_storable(problem.message), "code": problem.code, "status": problem.status, "details": details}


def _fail(upload: Import, problem: Problem, contexts: Sequence[str] = ()) -> None:
    # Someone who began with a plan may put the options right and plan again.
    if upload.state == State.APPLYING and not upload.revision:
        uploads.remove(upload)
    upload.state, upload.error = State.FAILED, _as_json(problem)
    # Mapping or skipping one of them is often the cure.
    upload.error["contexts"] = [made_storable(shortened(name, 200)) for name in contexts[:MAX_LISTED]]
    upload.save()


def on_worker(id: int) -> None:
    # Progress and attempts must show while the import's own transaction is open, and outlive it.
    with closing(connections.create_connection("default")) as aside, transaction.atomic():

        def report(phase: str, done: int, total: int, attempt: int = 0) -> None:
            with aside.cursor() as cursor:
                cursor.execute(
                    "UPDATE variables_import SET phase = %s, done = %s, total = %s, attempts = attempts + %s, "
                    "updated_at = now() WHERE id = %s",
                    [phase, done, total, attempt, id],
                )

        if not claim(id) or not (upload := Import.objects.filter(pk=id, state__in=WORKING).first()):
            return
        if upload.attempts >= MAX_ATTEMPTS:
            _fail(upload, Refused(f"{MAX_ATTEMPTS} attempts at this import broke off. Try it in smaller parts."))
        elif not upload.user.is_active:
            _fail(upload, Forbidden(f"{upload.user.username} can no longer sign in."))
        else:
            report("reading", 0, 0, attempt=1)
            _attempt(upload, report)
    if upload.state == State.APPLIED:
        # Until autovacuum comes round, the planner would take the new histories for empty and read them slowly.
        sql.rows("ANALYZE (SKIP_LOCKED) variables_entry")


def _attempt(upload: Import, progress: planner.Progress) -> None:
    actor = Actor.of(upload.user, upload.route)
    actor = replace(actor, only_project=upload.only_project, only_context=upload.only_context)
    try:
        with transaction.atomic(), budget.enforced():
            carry_out(upload, actor, uploads.kept(upload), progress)
    except Refused as problem:
        _fail(upload, problem)
    except OperationalError:
        raise  # A deadlock or a lost connection. `tend` sends it again.
    except Exception:
        log.exception("Import %s failed.", upload.pk)
        _fail(upload, Broken("The import failed and stored nothing. The worker's log says why."))


def tend() -> None:
    """Sends imports again whose message or worker was lost, and removes what nobody came back for."""
    now = timezone.now()
    for id in Import.objects.filter(state__in=WORKING, updated_at__lt=now - SILENCE).values_list("pk", flat=True):
        send(id)
    idle = Import.objects.exclude(state__in=WORKING).filter(has_upload=True, updated_at__lt=now - UPLOAD_KEPT)
    with transaction.atomic():
        for upload in idle.select_for_update(skip_locked=True).only("pk"):
            uploads.remove(upload)
            upload.save(update_fields=["has_upload"])
    Import.objects.filter(updated_at__lt=now - ROW_KEPT).only("pk").delete()
