"""Rerunning one of ODI's sessions, through the job that launches its scenario."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from runs import launching
from runs.frozen import Frozen
from runs.inputs import CURRENT, ORIGINAL, OVERRIDE, PARAMETER, Inputs, Planned
from runs.launchers.drafts import Passed, passed_by
from runs.models import Kind, Run, RunValue
from runs.parameters import checked_parameters, checked_value
from variables import reading, types
from variables.access import Actor
from variables.errors import Invalid, Refused
from variables.wording import MASK


class Relaunch:
    """The preview and the launch share this one plan."""

    def __init__(
        self, actor: Actor, run: Run, values: str, overrides: Mapping[str, str], seen: str | None = None
    ) -> None:
        if run.job is None:
            raise Refused(f"Run {run.pk} is a session of ODI. To rerun it from here, make its scenario runnable.")
        self.run = run
        self.frozen = launching.runnable(actor, run.job, run.context, seen)
        self.then: dict[str, str] = {}
        # Each parameter's value and where it comes from, by key. The others take today's.
        self.given = {key: (text, OVERRIDE) for key, text in checked_parameters(self.frozen, overrides).items()}
        passed = passed_by(self.frozen.job(self.frozen.root).parsed)
        for value in run.values.all():
            self._take(value, passed.get(value.name), values)
        inputs = Inputs({key: text for key, (text, _) in self.given.items()})
        columns = {"rerun_of": run, "details": {"values": values}}
        self.launch = launching.Launch(Kind.JOB, run.job, run.context, self.frozen, inputs, columns)

    def _take(self, value: RunValue, passed: Passed | None, values: str) -> None:
        startup = value.origin == PARAMETER
        if startup and passed is None:
            raise Refused(
                f"The session was started with {value.name}, which {self.frozen.root} does not pass. "
                "Add it to the job's parameters and to its command."
            )
        if passed is None or value.value is None:
            return
        key = self.frozen.parameters[passed.reference]
        repeated = startup or (values == ORIGINAL and not self.frozen.definitions[key].watermark)
        used = repeated and key not in self.given
        try:
            self.then[key] = fitted(self.frozen, key, value.value, passed.format)
        except Invalid:
            if used:
                raise
            self.then[key] = value.value  # It is only shown.
        if used:
            self.given[key] = (self.then[key], PARAMETER if startup else ORIGINAL)

    def planned(self) -> list[Planned]:
        ids = {self.frozen.variable_ids[key]: key for key in self.frozen.parameters.values()}
        readings = reading.read_many(Actor.system(), ids, [self.run.context])
        return sorted((self._planned(ids[each.variable_id], each) for each in readings), key=lambda each: each.name)

    def _planned(self, key: str, today: reading.Reading) -> Planned:
        used, origin = self.given.get(key, (today.value, CURRENT))
        planned = Planned(key, self.then.get(key), today.value, used, origin, today.secret, overridable=True)
        return replace(planned, then=MASK, used=used and MASK) if today.secret else planned


def fitted(frozen: Frozen, key: str, text: str, format: str) -> str:
    """The job's day is a date, where ODI may have had `20240131`."""
    type = frozen.definitions[key].type
    if type == types.Type.DATE and format:
        with suppress(ValueError, re.error):  # The second is for a format that repeats a code.
            day = datetime.strptime(text, format)  # noqa: DTZ007 (a day has no zone)
            # `strptime` fills in what the text does not say, such as the year 1900, or 1 January for a week.
            if day.year != 1900 and f"{day:{format}}".casefold() == text.casefold():
                text = day.isoformat()
    return checked_value(frozen, key, text)
