"""Which days of a backfill's range are missing. It refuses where only a person can know."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from runs.daily import calendars, expectations
from runs.daily.expectations import Expectation
from runs.frozen import Frozen
from runs.models import ACTIVE, DayOutcome, Job, Kind
from variables.errors import Invalid, quoted
from variables.models import Context
from variables.wording import counted

_CHOOSE = "whether only runs with this backfill's parameters count."


@dataclass(frozen=True)
class Gaps:
    job: Job
    context: Context
    frozen: Frozen
    parameters: Mapping[str, str]
    # Whether a day is done only if it ran with these parameters. None is refused where that decides a day.
    match: bool | None

    @cached_property
    def variant(self) -> str | None:
        """That of the runs which count, or None if all do."""
        root = self.frozen.job(self.frozen.root)
        return self.frozen.variant(root, self.parameters) if root.beside_day and self.match is not False else None

    @cached_property
    def expected(self) -> list[Expectation]:
        return expectations.of(self.job, self.context)

    def loaded(self, days: Collection[str]) -> dict[str, bool]:
        return calendars.loaded(self.job, self.context, days, self.variant)

    def done(self, days: list[str]) -> set[str]:
        """The days to leave out."""
        self._refuse_loading_in_odi(days)
        loaded = self.loaded(days)
        if self.match is None and self.variant is not None:
            self._refuse_other_parameters(days, loaded)
        # The run that failed may have emptied the day, or have left it alone.
        if unclear := {day for day, done in loaded.items() if not done}:
            raise Invalid(
                f"{self.job.qualified} succeeded and later failed for {_some(unclear)}. To load such a day again, "
                "backfill all days and not only the missing ones. Otherwise leave it out of the range.",
                field="only_missing",
            )
        self._refuse_awaited(sorted(set(days) - loaded.keys()))
        return set(loaded)

    def require_scheduled_parameters(self) -> None:
        """A parameter that was forgotten would fill the gap with other data than the schedule's."""
        passed = expectations.passed(self.expected, self.frozen)
        if not self.match and passed and not any(each.keys() <= self.parameters.keys() for each in passed):
            key = min(passed[0].keys() - self.parameters.keys())
            values = " or ".join(sorted({quoted(each[key]) for each in passed if key in each}))
            raise Invalid(
                f"{self.job.qualified} is scheduled in {self.context.name} with {key} set to {values}. "
                "Give this backfill that parameter too.",
                field="parameters",
            )

    def _refuse_other_parameters(self, days: list[str], loaded: dict[str, bool]) -> None:
        name = self.job.qualified
        with_any = calendars.loaded(self.job, self.context, days, None)
        if unclear := {day for day, done in with_any.items() if loaded.get(day) != done}:
            message = f"{name} last ran with other parameters for {_some(unclear)}. Say {_CHOOSE}"
        elif not self.parameters and (unclear := calendars.only_with_parameters(self.job, self.context, days)):
            message = f"{name} was tried with parameters for {_some(unclear)}. Give them again, or say {_CHOOSE}"
        else:
            return
        raise Invalid(message, field="match_parameters")

    def _refuse_loading_in_odi(self, days: list[str]) -> None:
        """A run of ours holds the job's slot, and the backfill waits for it. A session holds none."""
        rows = DayOutcome.objects.filter(job=self.job, context=self.context, run__kind=Kind.MIRRORED, state__in=ACTIVE)
        rows = rows if self.variant is None else rows.filter(variant=self.variant)
        if busy := next((each for each in rows.order_by("day") if each.day.isoformat() in days), None):
            raise Invalid(f"ODI is loading {busy.day} in run {busy.run_id}. Wait for its end, or leave that day out.")

    def _refuse_awaited(self, days: list[str]) -> None:
        expected = self.expected
        if self.variant is not None:
            # Parameters that no schedule has may be the same work, unless the person says that they set it apart.
            expected = expectations.by_variant(expected, self.frozen).get(self.variant, [] if self.match else expected)
        if first := next((day for day in days if expectations.is_awaited(expected, date.fromisoformat(day))), None):
            day = date.fromisoformat(first)
            schedule = next(each.schedule for each in expected if expectations.is_awaited([each], day))
            which = "A schedule of another project"  # The actor may not be able to read that one.
            if (target := schedule.target).project_id == self.job.project_id:
                which = f"{'Paused schedule' if schedule.paused else 'Schedule'} {schedule.pk} of {target.qualified}"
            raise Invalid(
                f"{which} has yet to load {first}, so that day would be loaded twice. "
                "End the range before it, or backfill all days and not only the missing ones.",
                field="only_missing",
            )


def _some(days: set[str]) -> str:
    return f"{counted(len(days), 'day')} of this range, the first being {min(days)}"
