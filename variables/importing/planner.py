"""Applies records in one transaction. A dry run does the same work and rolls it back, so its plan is exact."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from django.db import DataError, transaction

from variables import audit
from variables.access import Actor
from variables.errors import Invalid
from variables.formats.detection import read_files
from variables.formats.files import File
from variables.formats.records import Record
from variables.importing import defining, namesakes, registering, subjects
from variables.importing.gathering import Gathered
from variables.importing.plans import Item, Options, Plan
from variables.importing.storing import Storer
from variables.importing.targets import Contexts, Projects
from variables.models import Project
from variables.types import made_storable
from variables.wording import Why, shortened

# The phase, the history rows done, and how many there are (0 while that is unknown).
Progress = Callable[[str, int, int], None]


def quietly(phase: str, done: int, total: int) -> None:
    pass


def import_files(
    actor: Actor, files: Iterable[File], options: Options, progress: Progress = quietly, plan: Plan | None = None
) -> Plan:
    plan = plan or Plan()
    records = read_files(
        files, format=options.format, encoding=options.encoding, found=lambda file, title: plan.formats.update([title])
    )
    return import_records(actor, records, options, progress, plan)


def import_records(
    actor: Actor, records: Iterable[Record], options: Options, progress: Progress = quietly, plan: Plan | None = None
) -> Plan:
    """Stores all of the records or, raising a `Problem` that names the first bad one, none."""
    plan = plan or Plan()
    options.check()
    with Gathered() as gathered:
        gathered.read(records, lambda done: progress("reading", done, 0))
        plan.named_contexts = gathered.context_names()
        if not options.reason.strip():
            options = replace(options, reason=_why(gathered.files))
        try:
            with transaction.atomic():
                _apply(actor, gathered, options, plan, progress)
                transaction.set_rollback(options.dry_run)
        except DataError:
            raise Invalid("The files hold text that cannot be stored, such as a NUL character.") from None
    return plan


def _why(files: set[str]) -> str:
    folder = posixpath.commonpath([name.lstrip("/") for name in files]) if files else ""
    name = made_storable(shortened(posixpath.basename(folder), 200))
    return Why.IMPORTED.naming(name) if name else Why.IMPORTED_MANY.naming(f"{len(files):,}")


def _apply(actor: Actor, gathered: Gathered, options: Options, plan: Plan, progress: Progress) -> None:
    for note in gathered.notes:
        if note.skipped:
            plan.add(Item("skip", "file", note.skipped, detail=note.message, place=str(note.place)))
        else:
            plan.note(note.place, note.message)
    projects = Projects(actor, gathered, options, plan)
    contexts = Contexts(actor, gathered, options, plan)
    variables = subjects.collect(actor, gathered, projects, contexts, plan)
    namesakes.spare_talend_variables(variables, gathered.usages, options.prefer, plan)
    for subject in variables:
        subject.type = defining.choose_type(subject, options)
    spellings = subjects.spellings(variables, options)
    defining.Definer(actor, options, spellings, plan).define(variables)
    storer = Storer(actor, options, spellings, plan)
    storer.history(variables, gathered.history, partial(_storing, progress, gathered.history.count))
    storer.values(variables)
    registering.register(actor, gathered.usages, projects, contexts, spellings, options, plan)
    contexts.report_unused()
    if plan.changes_anything:
        _record(actor, projects, storer, options, plan)


def _storing(progress: Progress, total: int, done: int) -> None:
    progress("storing", done, total)


def _record(actor: Actor, projects: Projects, storer: Storer, options: Options, plan: Plan) -> None:
    """Imported history keeps its own actors and times, so this is what says who brought it."""
    what = ", ".join(plan.formats) or options.owner or options.origin
    rest = {
        f"{kind} {action}": n
        for (action, kind), n in plan.counts.items()
        if action in ("create", "change") and kind not in ("value", "history")
    }
    record = partial(audit.record, actor, "import.apply", what, reason=options.reason)
    for project in list[Project | None](projects.used) or [None]:
        # A context's own trail and report hold only the rows that name it.
        if written := project and storer.written.get(project.pk):
            for context, counts in written.items():
                record(project=project, context=context, after=rest | counts)
        elif rest:
            record(project=project, after=rest)
