"""The values that a run starts with. They are read once and recorded, and secrets are read each time."""

import json
from collections.abc import Collection, Mapping

from django.utils.crypto import salted_hmac

from runs.engine.stops import Failed
from runs.frozen import Frozen
from runs.inputs import Inputs
from runs.language.values import Value
from runs.models import Run, RunValue
from runs.scenarios import outdated
from variables import reading
from variables.access import Actor
from variables.models import Head, Variable
from variables.records import Definition, Persistence


class Start:
    def __init__(self, run: Run, frozen: Frozen, inputs: Inputs) -> None:
        self._run, self._frozen, self._inputs = run, frozen, inputs
        self._today = Variable.objects.in_bulk(frozen.variable_ids.values())
        self.definitions = frozen.guarded(self._today).definitions
        # The days of a backfill share what it read.
        own = RunValue.objects.filter(run_id=run.parent_id or run.pk, variable__isnull=False)
        self.rows = {row.name: row for row in own} if run.fingerprint or run.parent_id else {}

    def read(self) -> str:
        """Records the starting values, and gives their fingerprint."""
        self._require_current()
        self.rows = self._rows(self.definitions)
        RunValue.objects.bulk_create(self.rows.values())
        facts = [{key: row.value for key, row in self.rows.items()}, self._inputs.parameters, self._inputs.pinned]
        facts.append({key: self._run.details.get(key) for key in ("from", "to", "by")})
        return salted_hmac("run", json.dumps(facts, sort_keys=True), algorithm="sha256").hexdigest()

    def read_again(self, assigned: Collection[str]) -> None:
        """What a resume does. A variable that the run has assigned keeps the version that it was read at."""
        self._require_current()
        if moved := moved_watermark(self._run):
            raise Failed(moved, {"action": "rerun"})
        stale = [key for key, each in self.definitions.items() if read_on_resume(each) and key not in assigned]
        for key, today in self._rows(stale).items():
            if today.reading != (row := self.rows[key]).reading:
                row.resumed.append(today.reading)
                row.save(update_fields=["resumed"])

    def values(self) -> dict[str, Value]:
        texts = {key: row.reading["value"] for key, row in self.rows.items()}
        secrets = [key for key, row in self.rows.items() if row.secret or self.definitions[key].secret]
        # These values, and the defaults that a scenario does not keep, are today's, so their types must still hold.
        self._require_current([key for key, own in self._frozen.definitions.items() if own.secret or key in secrets])
        texts |= {key: text for key, (text, _) in self._sources(secrets)[0].items()} | self._inputs.parameters
        return {
            key: Value(self.definitions[key].type, text, self.definitions[key].secret)
            for key, text in texts.items()
            if text is not None
        }

    def _require_current(self, keys: Collection[str] | None = None) -> None:
        if why := outdated(self._frozen, self._today, keys):
            raise Failed(f"The run's scenario is outdated. {' '.join(why)}", {"action": "rerun"})

    def _rows(self, keys: Collection[str]) -> dict[str, RunValue]:
        sources, readings = self._sources(keys)
        return {
            key: RunValue(
                run=self._run,
                variable_id=self._frozen.variable_ids[key],
                name=key,
                type=self.definitions[key].type,
                secret=self.definitions[key].secret,
                value=None if self.definitions[key].secret else text,
                origin=origin,
                version=readings[key].version,
                at=readings[key].at if origin == reading.Origin.STORED else None,
            )
            for key, (text, origin) in sources.items()
        }

    def _sources(
        self, keys: Collection[str]
    ) -> tuple[dict[str, tuple[str | None, str]], Mapping[str, reading.Reading]]:
        """Each variable's value with its origin, and what the context holds for it."""
        by_id = {self._frozen.variable_ids[key]: key for key in keys}
        found = reading.read_many(Actor.system(), by_id, [self._run.context])
        readings = {by_id[each.variable_id]: each for each in found}
        return {key: self._source(key, each) for key, each in readings.items()}, readings

    def _source(self, key: str, today: reading.Reading) -> tuple[str | None, str]:
        text, origin = self._inputs.starting(key, today, self.definitions[key].default)
        return text, "" if text is None else origin


def read_on_resume(definition: Definition) -> bool:
    return (definition.secret or definition.persistence == Persistence.LAST_VALUE) and not definition.watermark


def moved_watermark(run: Run) -> str:
    """Says so if anything else has moved a watermark since the run read it. Going on could load rows twice."""
    marks = {row.variable_id: row for row in run.values.filter(variable__watermark=True)}
    for head in (
        Head.objects.filter(variable_id__in=[id for id in marks if id], context_id=run.context_id) if marks else ()
    ):
        if head.version != marks[head.variable_id].known_version:
            return (
                f"The watermark {marks[head.variable_id].name} has moved since this run read it, "
                "so going on could load rows twice. Rerun it instead."
            )
    return ""
