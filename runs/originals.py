"""The values that an earlier run had, and which of them a rerun or an outside run repeats."""

from dataclasses import dataclass
from typing import Self

from runs.engine.checkpoints import Checkpoint
from runs.frozen import Frozen
from runs.inputs import Inputs
from runs.models import Run
from variables import types
from variables.reading import Origin, Reading
from variables.records import Definition

Texts = list[str | None]


@dataclass(frozen=True, slots=True)
class Originals:
    """By the variable's id, since it may have been renamed."""

    starting: dict[int, str | None]
    # What its refreshes outside loops gave, or in a rerun were to give.
    refreshed: dict[int, Texts]
    constants: set[int]

    @classmethod
    def of(cls, run: Run) -> Self:
        rows = run.values.filter(variable__isnull=False)
        starting = dict(rows.filter(secret=False).values_list("variable_id", "value"))
        if run.scenario is None:
            return cls(starting, {}, set())
        frozen, given = Frozen.of(run.scenario), Inputs.opened(run.inputs)
        ids = frozen.variable_ids
        if not run.fingerprint:
            # It never started, so it has only what it was given as a rerun.
            starting = {ids[key]: text for key, text in (given.repeated | given.overrides).items()}
        results = Checkpoint.opened(run.checkpoint).refreshed
        for key, planned in given.refreshed.items():
            results[key] = max(results.get(key, []), planned, key=len)
        stored = rows.filter(origin=Origin.STORED).values_list("variable_id", flat=True)
        constants = {id for key, id in ids.items() if frozen.definitions[key].constant} - set(stored)
        return cls(starting, {ids[key]: texts for key, texts in results.items()}, constants)

    def repeats(self, id: int, today: Definition | Reading) -> bool:
        """What anyone could store stays out of a constant, which can be SQL."""
        return not (today.secret or today.watermark) and (id in self.constants or not today.constant)

    def to_repeat(self, id: int, today: Definition | Reading) -> tuple[Texts, Texts]:
        """The starting value, and the results of the refreshes. Either is empty if it is to be taken afresh."""
        if not self.repeats(id, today):
            return [], []
        starting = [self.starting[id]] if id in self.starting else []
        return _fitted(today.type, starting), _fitted(today.type, self.refreshed.get(id, []))


def _fitted(type: str, texts: Texts) -> Texts:
    """Nothing, unless today's type can hold them all."""
    fitted = [None if text is None else types.converted(type, text) for text in texts]
    return fitted if fitted.count(None) == texts.count(None) else []
