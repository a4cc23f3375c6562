"""Cron expressions for people: chosen from a list, and read out in words."""

from collections.abc import Iterable
from datetime import datetime, time
from typing import Any, NamedTuple

from cronsim import CronSim
from django import forms
from django.utils import timezone

from runs.jobs import can_save
from runs.models import Schedule
from runs.pages.planning import with_boxes
from runs.scheduling import ticks
from variables.access import Actor
from variables.models import Context
from variables.pages.forms import ReasonForm, mono

TICKS_SHOWN = 3
_REPEATS = {
    "daily": ("Every day", "{at.minute} {at.hour} * * *"),
    "weekdays": ("Monday to Friday", "{at.minute} {at.hour} * * 1-5"),
    "weekly": ("Every Monday", "{at.minute} {at.hour} * * 1"),
    "monthly": ("On the first of each month", "{at.minute} {at.hour} 1 * *"),
    "hourly": ("Every hour", "0 * * * *"),
    "often": ("Every 15 minutes", "*/15 * * * *"),
    "cron": ("By a cron expression", "{cron}"),
}


class CadenceForm(ReasonForm):
    context = forms.ChoiceField()
    repeat = forms.ChoiceField(choices=[(key, label) for key, (label, _) in _REPEATS.items()], initial="daily")
    at = forms.TimeField(required=False, initial=time(2), widget=forms.TimeInput({"type": "time"}, format="%H:%M"))
    cron = forms.CharField(
        label="Cron expression",
        required=False,
        widget=forms.TextInput(mono(placeholder="30 2 * * *")),
    )

    @property
    def parameters(self) -> list[tuple[forms.BoundField, forms.BoundField | None]]:
        return list(with_boxes(self, "with:").values())

    def clean(self) -> None:
        data = self.cleaned_data
        _, pattern = _REPEATS[data.get("repeat", "cron")]
        if "{at." not in pattern or data.get("at") is not None:
            data["cron"] = pattern.format(at=data.get("at"), cron=data.get("cron", ""))
        elif "at" not in self.errors:
            self.add_error("at", "Say at what time.")


class ScheduleRow(NamedTuple):
    schedule: Schedule
    words: str
    can_pause: bool
    can_remove: bool


def schedule_rows(actor: Actor, schedules: Iterable[Schedule]) -> list[ScheduleRow]:
    rows = []
    for each in schedules:
        can_pause = actor.can_write(each.target.project_id, each.context)
        # A job's schedules are in its text.
        can_remove = can_pause and (each.job is None or can_save(actor, each.job))
        rows.append(ScheduleRow(each, in_words(each.cron), can_pause, can_remove))
    return rows


def in_words(cron: str) -> str:
    return CronSim(cron, timezone.now()).explain()


def outlook(cron: str, context: Context) -> dict[str, Any]:
    cron = ticks.checked_cron(cron)
    coming: list[datetime] = [timezone.now()]
    while len(coming) <= TICKS_SHOWN and (tick := ticks.next_tick(cron, context.zone, coming[-1])):
        coming.append(tick)
    return {"cron": cron, "words": in_words(cron), "ticks": coming[1:], "place": context}
