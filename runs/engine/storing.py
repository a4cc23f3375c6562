"""Storing what a run has assigned, and recording what became of each value."""

from collections.abc import Mapping

from runs import fates
from runs.engine.interpreter import Setup
from runs.engine.memory import ROOT, TO_STORE, unpacked
from runs.inputs import Stores
from runs.language.values import Value
from runs.models import RunValue
from variables import entries, watermarks
from variables.models import Entry
from variables.reading import clear_value

Fate = RunValue.Fate


def stores(setup: Setup, key: str) -> bool:
    wanted = setup.inputs.stores
    return wanted == Stores.ALL or (wanted == Stores.WATERMARKS and setup.definitions[key].watermark)


def store(setup: Setup, values: Mapping[str, Value]) -> list[str]:
    """Call it inside the fence. It gives a note for each value that did not become the stored one."""
    run = setup.lease.run
    rows = list(run.values.filter(name__in=values)) if values else []
    if not rows:
        return []
    notes = fates.store(run, [(row, setup.frozen.variable_ids[row.name], values[row.name].text) for row in rows])
    for row in rows:
        row.assigned = _shown(setup, row.name, values[row.name])
        row.save(update_fields=["assigned", "fate", "published"])
    return list(map(setup.mask, notes))


def conclude(setup: Setup, succeeded: bool) -> list[str]:
    """Stores what the run assigned if it has succeeded, and otherwise records it as not stored."""
    run, scopes = setup.lease.run, setup.checkpoint.position.scopes
    pending = {key: unpacked(held) for key, held in scopes[TO_STORE].items() if held}
    local = {key: unpacked(held) for key, held in scopes[ROOT].items() if held}
    if run.parent_id:
        return []
    if run.attempt > 1:
        # An earlier attempt has recorded what it held, and this one may have dropped that or captured NULL over it.
        dropped = run.values.filter(fate=Fate.NOT_STORED).exclude(name__in=[*pending, *local])
        dropped.filter(variable=None).delete()
        dropped.update(assigned=None, fate="")
    if not (pending or local):
        return []
    rows = {row.name: row for row in run.values.all()}
    due = {key: value for key, value in pending.items() if not _published(rows[key], value)}
    storing = {key: value for key, value in due.items() if succeeded and stores(setup, key)}
    left = {key: value for key, value in local.items() if key not in pending} | due
    for key in left.keys() - storing.keys():
        row = rows.get(key) or RunValue(run=run, name=key, type=left[key].type)
        row.assigned, row.fate = _shown(setup, key, left[key]), Fate.NOT_STORED
        row.secret |= row.variable_id is None and left[key].secret
        row.save()
    left_out = sorted(due.keys() - storing.keys()) if succeeded and setup.inputs.stores == Stores.WATERMARKS else ()
    notes = [f"{key} was not stored. A rerun with the original values stores only watermarks." for key in left_out]
    return notes + store(setup, storing)


def note_regression(setup: Setup, key: str, lower: Value) -> None:
    """Tells the findings that a refresh gave a mark below the stored one."""
    if key in setup.stored and watermarks.falls_short(lower.type, lower.text, setup.start[key].text):
        with setup.lease.fenced():
            entries.note_regression(setup.frozen.variable_ids[key], setup.lease.run.context_id, lower.text)


def _published(row: RunValue, value: Value) -> bool:
    if row.fate != Fate.STORED:
        return False
    if not value.secret:
        return row.assigned == value.text
    # The row itself keeps no secret to compare with.
    entry = Entry.objects.get(variable=row.variable, context=row.run.context_id, version=row.known_version)
    return clear_value(entry.variable_id, entry.value, entry.sealed) == value.text


def _shown(setup: Setup, key: str, value: Value) -> str | None:
    definition = setup.definitions.get(key)
    return None if value.secret or (definition and definition.secret) else setup.mask(value.text)
