"""Storing a run's values, wherever it executes, and what becomes of each."""

from collections.abc import Sequence

from runs.models import Run, RunValue
from variables import entries
from variables.access import Actor
from variables.models import Act, Route

Fate = RunValue.Fate


def store(run: Run, assigned: Sequence[tuple[RunValue, int, str]]) -> list[str]:
    """Takes each row with its variable's id and value, and gives a note for each value that was not stored.

    The caller saves the rows' `fate` and `published`.
    """
    writes = [entries.Write(id, run.context_id, value, row.known_version) for row, id, value in assigned]
    stored = entries.store(Actor.system(run.actor, Route.RUN), writes, act=Act.RUN, reason=run.reason, run_id=run.pk)
    notes = []
    for row, id, _ in assigned:
        outcome = stored.outcomes[id, run.context_id]
        if outcome.status == entries.Status.NOT_STORED:
            row.fate = Fate.NOT_STORED if outcome.head.version == row.known_version else Fate.OVERTAKEN
            notes.append(f"{row.name} was not stored. {outcome.note}")
        else:
            row.fate, row.published = Fate.STORED, outcome.head.version
    return notes
