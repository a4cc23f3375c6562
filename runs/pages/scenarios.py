"""A job's scenarios with their differences, and releasing one to a protected context."""

from functools import cached_property
from typing import Any

from django import forms

from runs import releases, scenarios, sources
from runs.frozen import Frozen
from runs.models import Release, Scenario
from runs.pages.job import AboutJob, JobTab
from variables import approvals
from variables.errors import Refused
from variables.pages.base import ActionPage
from variables.pages.forms import FilterForm, ReasonForm, ask_reason


class ScenarioFilter(FilterForm):
    number = forms.IntegerField(min_value=1, max_value=2**31 - 1, widget=forms.HiddenInput)
    against = forms.IntegerField(label="Compared with", min_value=1, max_value=2**31 - 1)


class Scenarios(JobTab):
    template_name = "runs/job/scenarios.html"
    tab = "scenarios"

    def context(self) -> dict[str, Any]:
        page = self.paginate(self.job.scenarios.defer("content").order_by("-number"), 20)
        rows = [(each, self._released(each)) for each in page]
        return super().context() | {"page": page, "rows": rows} | (self._compared(page[0].number) if page else {})

    def _released(self, scenario: Scenario) -> list[Any]:
        return [each.context for each in self.standing.contexts if each.release and each.release.scenario == scenario]

    def _compared(self, newest: int) -> dict[str, Any]:
        _, chosen = self.filters(ScenarioFilter)
        scenario = scenarios.find_scenario(self.actor, self.job, chosen["number"] or newest)
        other = self.job.scenarios.filter(number=chosen["against"] or scenario.number - 1).first()
        frozen, released = Frozen.of(scenario), self._released(scenario)
        outdated = scenarios.outdated(frozen)
        return {
            "scenario": scenario,
            "text": frozen.text,
            "other": other,
            "other_text": other and Frozen.of(other).text,
            "outdated": outdated,
            "targets": [each for each in self.writable if each.protected and each not in released and not outdated],
        }


class ReleaseForm(ReasonForm):
    seen = forms.CharField(widget=forms.HiddenInput)


class Releasing(AboutJob, ActionPage):
    template_name = "runs/job/release.html"
    form_class = ReleaseForm
    wide = True
    verb = ""

    @property
    def title(self) -> str:
        return f"{self.verb} {self.job.qualified}"

    @property
    def submit(self) -> str:
        return "Ask for approval" if approvals.needed(self.actor, self.place) else self.verb

    @cached_property
    def released(self) -> Release | None:
        return releases.released(self.job, self.place)

    @cached_property
    def wanted(self) -> Frozen:
        raise NotImplementedError

    def carry_out(self, reason: str, seen: str) -> Release:
        raise NotImplementedError

    def initial(self) -> dict[str, Any]:
        self.actor.require_write(self.job.project_id, self.place, None)
        return {"seen": releases.sides(self.released, self.wanted)}

    def prepare(self, form: ReleaseForm) -> None:
        ask_reason(form, self.place)

    def context(self) -> dict[str, Any]:
        self.actor.require_write(self.job.project_id, self.place, None)
        before = Frozen.of(self.released.scenario) if self.released else None
        same = before is not None and before.digest == self.wanted.digest
        shown = {"place": self.place, "release": self.released, "before": before, "after": self.wanted}
        warnings = sources.unconnected(self.wanted.sources, self.place)
        return shown | {"blocked": same or not self.place.protected, "warnings": warnings}

    def act(self, data: dict[str, Any]) -> None:
        release = self.carry_out(**data)
        self.done(f"{self.place.name} now runs scenario {release.scenario.number} of {self.job.qualified}.")


class ReleaseJob(Releasing):
    verb = "Release"

    @property
    def number(self) -> int | None:
        number: int | None = self.filters(ScenarioFilter)[1]["number"]
        return number

    @cached_property
    def wanted(self) -> Frozen:
        if self.number:
            return Frozen.of(scenarios.find_scenario(self.actor, self.job, self.number))
        return scenarios.current(self.job)

    def carry_out(self, reason: str, seen: str) -> Release:
        return releases.release(self.actor, self.job, self.place, number=self.number, reason=reason, seen=seen)


class RegenerateJob(Releasing):
    verb = "Regenerate"

    @cached_property
    def wanted(self) -> Frozen:
        if self.released is None:
            raise Refused(f"{self.job.qualified} has not been released to {self.place.name}.")
        return scenarios.regenerated(Frozen.of(self.released.scenario))

    def carry_out(self, reason: str, seen: str) -> Release:
        return releases.regenerate(self.actor, self.job, self.place, reason, seen=seen)
