"""What an outside run reads, assigns and stores. Call these with the run's row locked."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from django.db.models import Q

from runs import fates, sealing
from runs.inputs import ORIGINAL
from runs.models import Kind, Run, RunValue, State
from runs.originals import Originals
from variables import entries, heads, lookup, reading, sql, types, values
from variables.access import Actor
from variables.entries import Write
from variables.errors import Conflict, Refused
from variables.masking import TELLING, Masker
from variables.models import GLOBAL_ID, Act, Variable
from variables.reading import Origin, Reading
from variables.records import Persistence
from variables.wording import Why

Fate = RunValue.Fate


def read(actor: Actor, run: Run, names: Collection[str] | None, *, secrets: bool) -> dict[str, Reading]:
    """The values as they stood when the run started, by the names asked for. None asks for all that it can see."""
    wanted, left_out = _visible(actor, run, secrets) if names is None else (_named(actor, run, names), {})
    if secrets and left_out:
        _note(run, f"Secrets that {actor.name} may not reveal were left out: {', '.join(left_out.values())}.")
    elif left_out and (lost := [left_out[id] for id in _last_read(run, left_out)]):
        _note(run, f"The last run of {run.name} read what is now left out as secret: {', '.join(lost)}.")
    found = _at_start(actor, run, wanted.values())
    for each in found.values():
        if each.secret and each.clear is not None:
            values.reveal(actor, each, reason=Why.READ_BY_RUN.naming(run.pk))
    return {name: found[variable.pk] for name, variable in wanted.items()}


def assign(actor: Actor, run: Run, assigned: Mapping[str, str]) -> dict[str, Reading]:
    """Checks the values now, before the program has acted on them, and keeps them until it finishes."""
    wanted = _named(actor, run, assigned)
    found = _at_start(actor, run, wanted.values())
    pending, answers = _pending(run), {}
    for name, variable in wanted.items():
        pending[variable.pk] = _checked(actor, run, found[variable.pk], assigned[name], pending.get(variable.pk))
    mask = Masker(each for each in _secrets(actor, run, pending) if len(each) >= TELLING)
    for name, variable in wanted.items():
        first, value = found[variable.pk], pending[variable.pk]
        shown = None if variable.secret else _shown(first, value, mask)
        run.values.filter(variable=variable).update(assigned=shown, fate=Fate.NOT_STORED)
        answers[name] = replace(first, clear=value, origin="assigned")
    run.checkpoint = sealing.seal({str(id): value for id, value in pending.items()})
    run.save(update_fields=["checkpoint"])
    return answers


def store(run: Run) -> None:
    """Stores what the run has assigned. The caller saves its `notes`."""
    pending = _pending(run)
    rows = run.values.filter(variable_id__in=pending).select_related("variable")
    kept = [
        (row, row.variable.pk)
        for row in rows
        if row.variable and row.variable.persistent and (row.variable.watermark or not run.rerun_of_id)
    ]
    now = heads.lock([(id, run.context_id) for _, id in kept])
    for row, id in kept:
        if (head := now[id, run.context_id]).watermark and head.version != row.version:
            run.notes += [
                f"{head.actor} moved {row.name} to {head.shown(head.value)} during this run, "
                "so the same rows may have been loaded twice."
            ]
    run.notes += fates.store(run, [(row, id, pending[id]) for row, id in kept])
    RunValue.objects.bulk_update([row for row, _ in kept], ["fate", "published"])


def masked(actor: Actor, run: Run, error: str) -> str:
    return Masker(_secrets(actor, run, _pending(run))).in_error(error)


def _note(run: Run, note: str) -> None:
    if note not in run.notes:
        run.notes += [note]
        run.save(update_fields=["notes"])


def _pending(run: Run) -> dict[int, str]:
    return {int(key): value for key, value in sealing.unseal(run.checkpoint).items()}


def _visible(actor: Actor, run: Run, secrets: bool) -> tuple[dict[str, Variable], dict[int, str]]:
    """All that the actor may read, and the qualified names of the secrets that are left out, by id."""
    found = Variable.objects.filter(project_id__in=[run.project_id, GLOBAL_ID]).select_related("project")
    found = found.only("name", "project__code", "secret")
    # GLOBAL sorts first, so the project's own variable takes a name that both have.
    named = {variable.name: variable for variable in found.order_by("project_id")}
    left_out = {
        variable.pk: variable.qualified
        for _, variable in sorted(named.items())
        if variable.secret and not (secrets and actor.can_write(variable.project_id, run.context))
    }
    return {name: variable for name, variable in named.items() if variable.pk not in left_out}, left_out


def _last_read(run: Run, ids: Collection[int]) -> list[int]:
    """Those of the variables that the same program read last time. Any editor may have marked one secret since."""
    same = Run.objects.filter(kind=Kind.OUTSIDE, project=run.project_id, context=run.context_id, name=run.name)
    rows = RunValue.objects.filter(run=same.filter(pk__lt=run.pk).order_by("-pk")[:1], variable__in=ids)
    return list(rows.order_by("name").values_list("variable_id", flat=True))


def _named(actor: Actor, run: Run, names: Collection[str]) -> dict[str, Variable]:
    found = lookup.resolve(run.project.code, map(types.storable, names))
    return {name: found.get(name) or lookup.variable(actor, run.project.code, name) for name in names}


def _at_start(actor: Actor, run: Run, variables: Collection[Variable]) -> dict[int, Reading]:
    """What the run starts with, by variable id. Each is recorded the first time that it is asked for."""
    ids = {variable.pk for variable in variables}
    found = {each.variable_id: each for each in reading.read_many(actor, ids, [run.context], run.started_at)}
    if len(found) < len(ids):
        raise Refused("One of these variables did not exist when the run started.")
    if run.rerun_of:
        _repeat(actor, run, run.rerun_of, found)
    recorded = {row.variable_id: row for row in run.values.filter(variable_id__in=ids)}
    if marks := [id for id, each in found.items() if each.watermark and id not in recorded]:
        _require_alone(run, marks)
    rows = []
    for id, each in found.items():
        if id not in recorded:
            rows.append(_row(run, each))
        elif not (each.secret or recorded[id].secret):
            each.clear = recorded[id].value
    sql.insert(RunValue, rows)
    return found


def _require_alone(run: Run, marks: list[int]) -> None:
    """Two runs of one job that start from the same watermark would load the same rows."""
    sql.lock("outside runs", f"{run.project_id} {run.context_id} {run.name}")
    same = {name: getattr(run, name) for name in ("kind", "name", "fingerprint", "project_id", "context_id")}
    alive = Q(state=State.RUNNING, lease_until__gt=sql.now())
    # One that has ended since this one began has stored a mark that this one does not see.
    others = Run.objects.filter(alive | Q(state=State.SUCCEEDED, finished_at__gt=run.started_at), **same)
    if row := RunValue.objects.filter(run__in=others.exclude(pk=run.pk), variable_id__in=marks).first():
        raise Conflict(
            f"Run {row.run_id} of {run.name} overlaps this one and has read the watermark {row.name}, so both would "
            "load the same rows. Start again when it has ended, or cancel it. If they are different jobs, give each "
            "its own name.",
            run=row.run_id,
        )


def _repeat(actor: Actor, run: Run, earlier: Run, found: dict[int, Reading]) -> None:
    """The program may ask for more than the earlier run did. It gets those as they stood at that run's start."""
    readings = reading.read_many(actor, found.keys(), [earlier.context], earlier.started_at)
    recorded = Originals.of(earlier)
    originals = replace(
        recorded,
        starting={each.variable_id: each.clear for each in readings if not each.secret} | recorded.starting,
        constants={each.variable_id for each in readings if each.constant} | recorded.constants,
    )
    for id, each in found.items():
        starting, results = originals.to_repeat(id, each)
        # It has no refresh step, so it starts with what the first one gave.
        if original := [text for text in results[:1] if text is not None] or starting:
            each.clear, each.origin, each.at = original[0], ORIGINAL, None
        elif id in originals.starting and originals.repeats(id, each):
            why = f"that of run {earlier.pk} is not of the type {each.type}"
            _note(run, f"{each.variable} has today's value, since {why}.")


def _row(run: Run, each: Reading) -> dict[str, Any]:
    # A last-value variable answers with its newest entry. If that came after the start, it is someone else's.
    later = each.at is not None and run.started_at is not None and each.at > run.started_at
    origin = Origin.STORED if each.origin == Origin.LAST_VALUE else each.origin
    return {
        "run_id": run.pk,
        "variable_id": each.variable_id,
        "name": each.variable,
        "type": each.type,
        "secret": each.secret,
        "value": None if each.secret else each.clear,
        "origin": "" if each.clear is None else origin,
        "version": 0 if later else each.version,
        "at": each.at,
        "fate": "",
    }


def _checked(actor: Actor, run: Run, first: Reading, value: str, pending: str | None) -> str:
    actor.require_write(first.project_id, run.context, None)
    if run.context.approval and not first.watermark and first.persistence != Persistence.NON_PERSISTENT:
        raise Refused(f"Values in {run.context.name} need approval, so an outside run can move only watermarks there.")
    [head] = heads.lock([(first.variable_id, run.context_id)]).values()
    # Measured against what the run has. What others stored since is settled when it finishes.
    mark = pending or (first.clear if first.version else None)
    seen = replace(head, persistence=Persistence.HISTORIZE, value=mark)
    return entries.check(seen, Write(first.variable_id, run.context_id, value), Act.RUN)


def _shown(first: Reading, value: str, mask: Masker) -> str:
    """A plain variable's new value for the run's record, which its readers see."""
    if first.type not in (types.Type.ALPHANUMERIC, types.Type.TEXT) or value == first.clear or not mask.finds(value):
        return value
    if first.persistence != Persistence.NON_PERSISTENT:
        raise Refused(f"The value holds a secret, so it cannot be stored in {first.variable}. Mark that secret.")
    return mask(value)


def _secrets(actor: Actor, run: Run, pending: dict[int, str]) -> list[str]:
    """Those that the program may know. It can also have read them outside the run, then or now."""
    used = run.values.filter(variable__secret=True).values("variable_id")
    projects = [id for id in (run.project_id, GLOBAL_ID) if actor.can_write(id, run.context)]
    ids = list(
        Variable.objects.filter(Q(pk__in=used) | Q(project__in=projects), secret=True).values_list("pk", flat=True)
    )
    times = (run.started_at, None) if ids else ()
    read = [each.clear for at in times for each in reading.read_many(Actor.system(), ids, [run.context], at)]
    return [text for text in (*read, *map(pending.get, ids)) if text]
