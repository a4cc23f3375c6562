"""The launch and backfill forms. Each shows what would run, from the same plan that then runs."""

from datetime import timedelta
from functools import cached_property
from itertools import takewhile
from typing import Any

from django import forms
from django.utils import timezone

from runs import launching
from runs.daily import backfills, expectations, pinning
from runs.frozen import Frozen
from runs.pages.job import AboutJob
from runs.pages.planning import PlannedAction, filled, offer_empty, prefilled, value_field, with_boxes
from variables.errors import Invalid, Refused
from variables.pages.forms import ReasonForm, ask_reason
from variables.pages.links import link
from variables.types import Type

DAYS_SHOWN = 62
_GIVEN = "parameter:"


class LaunchForm(ReasonForm):
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    @property
    def parameters(self) -> list[tuple[forms.BoundField, forms.BoundField | None]]:
        return list(with_boxes(self, _GIVEN).values())


class Starting(AboutJob, PlannedAction):
    form_class: type[LaunchForm] = LaunchForm
    verb = ""

    @property
    def title(self) -> str:
        return f"{self.verb} {self.job.qualified}"

    @property
    def submit(self) -> str:
        return f"{self.verb} in {self.place.name}"

    def runnable(self) -> Frozen:
        return launching.runnable(self.actor, self.job, self.place)

    @cached_property
    def outcome(self) -> Frozen | Refused | Invalid:
        try:
            return self.runnable()
        except (Refused, Invalid) as refusal:
            return refusal

    @property
    def frozen(self) -> Frozen:
        if not isinstance(self.outcome, Frozen):
            raise self.outcome
        return self.outcome

    @property
    def refused(self) -> bool:
        return not isinstance(self.outcome, Frozen)

    def initial(self) -> dict[str, Any]:
        return {} if self.refused else {"seen": self.frozen.digest}

    def prepare(self, form: Any) -> None:
        ask_reason(form, self.place)
        for name, key in {} if self.refused else self.frozen.parameters.items():
            definition = self.frozen.definitions[key]
            form.fields[_GIVEN + key] = value_field(
                name, definition.type, secret=definition.secret, placeholder=f"as in {self.place.name}"
            )
            offer_empty(form, _GIVEN + key, definition.type)

    def context(self) -> dict[str, Any]:
        shown = {"job": self.job, "place": self.place, "blocked": self.refused}
        return shown | {"refusal": self.outcome if self.refused else None}


class Launch(Starting):
    template_name = "runs/job/launch.html"
    verb = "Launch"

    def plan(self, data: dict[str, Any]) -> dict[str, Any]:
        values = launching.preview(self.actor, self.frozen, self.place, filled(data, _GIVEN))
        return {"values": values, "stores": self.frozen.assigned}

    def act(self, data: dict[str, Any]) -> str:
        given, seen = filled(data, _GIVEN), data["seen"]
        run = launching.launch(self.actor, self.job, self.place, parameters=given, reason=data["reason"], seen=seen)
        return link("run", run.pk)


class BackfillForm(LaunchForm):
    only_missing = forms.BooleanField(label="Only missing or failed days", required=False, initial=True)
    match_parameters = forms.NullBooleanField(
        required=False,
        label="Earlier runs that count",
        widget=forms.Select(
            choices=[("", "Ask where it matters"), ("true", "Only those with these parameters"), ("false", "All")]
        ),
    )
    order = forms.ChoiceField(choices=[("oldest", "Oldest first"), ("newest", "Newest first")], initial="oldest")
    on_error = forms.ChoiceField(
        label="When a day fails", choices=[("stop", "Stop"), ("continue", "Go on with the rest")], initial="stop"
    )
    parallel = forms.IntegerField(label="Days at once", min_value=1, max_value=backfills.MAX_PARALLEL, initial=1)
    by = forms.CharField(label="Step", required=False, widget=forms.TextInput({"placeholder": "1 day"}))


class Backfill(Starting):
    template_name = "runs/job/backfill.html"
    form_class = BackfillForm
    verb = "Backfill"
    wide = True

    def runnable(self) -> Frozen:
        frozen = super().runnable()
        self._held(frozen)
        return frozen

    @cached_property
    def variable(self) -> str:
        return self._held(self.frozen)

    def _held(self, frozen: Frozen) -> str:
        return pinning.pinnable(frozen, self.request.GET.get("variable") or pinning.suggested(frozen))

    def initial(self) -> dict[str, Any]:
        ends = {"start": self.request.GET.get("from"), "end": self.request.GET.get("to")}
        if self.refused or self.frozen.definitions[self.variable].type != Type.DATE:
            return super().initial() | ends
        expected = expectations.of(self.job, self.place) if self.variable == self.frozen.day else []
        week = [timezone.localdate(timezone=self.place.zone) - timedelta(days=back) for back in range(7, 0, -1)]
        due = [*takewhile(lambda day: not expectations.is_awaited(expected, day), week)] or week
        ends = {"start": ends["start"] or str(due[0]), "end": ends["end"] or str(due[-1])}
        return super().initial() | ends | self._as_scheduled(expected)

    def _as_scheduled(self, expected: list[expectations.Expectation]) -> dict[str, Any]:
        """The parameters on which all its schedules agree."""
        first, *others = expectations.passed(expected, self.frozen) or [{}]
        given: dict[str, Any] = {}
        for key, text in first.items():
            if all(each.get(key) == text for each in others):
                given |= prefilled(_GIVEN + key, text)
        return given

    def prepare(self, form: Any) -> None:
        super().prepare(form)
        if self.refused:
            return
        type = self.frozen.definitions[self.variable].type
        form.fields["start"] = value_field("From", type, required=True)
        form.fields["end"] = value_field("To, inclusive", type, required=True)
        form.fields.pop(_GIVEN + self.variable, None)
        if self.variable != self.frozen.day:
            del form.fields["only_missing"]
        if self.variable != self.frozen.day or not self.frozen.job(self.frozen.root).beside_day:
            del form.fields["match_parameters"]

    def context(self) -> dict[str, Any]:
        if self.refused:
            return super().context()
        others = [key for key in pinning.choices(self.frozen) if key != self.variable]
        return super().context() | {"variable": self.variable, "others": others}

    def _request(self, data: dict[str, Any]) -> backfills.Request:
        return backfills.Request(
            variable=self.variable,  # first, since it raises any refusal, and the form then has no range
            start=data["start"],
            end=data["end"],
            by=data["by"],
            only_missing=data.get("only_missing", False),
            match_parameters=data.get("match_parameters"),
            newest_first=data["order"] == "newest",
            on_error=data["on_error"],
            parallel=data["parallel"],
            parameters=filled(data, _GIVEN),
        )

    def plan(self, data: dict[str, Any]) -> dict[str, Any]:
        plan = backfills.plan(self.actor, self.job, self.place, self._request(data))
        return {"plan": plan, "days": plan.days[:DAYS_SHOWN], "more": max(len(plan.days) - DAYS_SHOWN, 0)}

    def act(self, data: dict[str, Any]) -> str:
        request, seen = self._request(data), data["seen"]
        run = backfills.backfill(self.actor, self.job, self.place, request, reason=data["reason"], seen=seen)
        return link("run", run.pk)
