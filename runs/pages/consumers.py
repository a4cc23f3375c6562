"""What uses a project's variables."""

from functools import cached_property
from typing import Any

from django import forms

from runs import inventory
from runs.launchers import drafts, links
from runs.launchers.tools import TOOLS
from variables.models import Consumer
from variables.pages.base import ActionPage, Page
from variables.pages.forms import FilterForm, SearchField
from variables.pages.links import link
from variables.records import OURS

_TITLES = {name: tool.title for name, tool in TOOLS.items()} | {OURS: OURS}
_SHOWN_NAMES = 6


class ConsumerFilter(FilterForm):
    q = SearchField()
    project = forms.ChoiceField()
    tool = forms.ChoiceField()


class Consumers(Page):
    template_name = "runs/consumers/consumers.html"
    section = "consumers"

    def context(self) -> dict[str, Any]:
        project = self.chosen_project()
        form, chosen = self.filters(
            ConsumerFilter, {"project": project.code}, project=self.projects, tool=_TITLES.items()
        )
        found = inventory.list_consumers(self.actor, project, tool=chosen["tool"] or "", search=chosen["q"] or "")
        page = self.paginate(found)
        jobs = links.jobs_of(project, page)
        rows = [_row(each) | {"job": jobs.get(each.pk)} for each in page]
        return {"filters": form, "page": page, "rows": rows, "filtered": chosen["tool"] or chosen["q"]}


def _row(consumer: Consumer) -> dict[str, Any]:
    reads = [use for use in consumer.uses.all() if use.reads]
    assigns = [use for use in consumer.uses.all() if use.assigns]
    return {
        "consumer": consumer,
        "tool": _TITLES.get(consumer.tool, consumer.tool),
        "launchable": drafts.is_launchable(consumer),
        "columns": [(uses[:_SHOWN_NAMES], len(uses[_SHOWN_NAMES:])) for uses in (reads, assigns)],
    }


class OneConsumer(Page):
    template_name = "runs/consumers/consumer.html"
    section = "consumers"

    def context(self) -> dict[str, Any]:
        consumer = inventory.find_consumer(self.actor, self.kwargs["id"])
        return _row(consumer) | {
            "job": links.jobs_of(consumer.project, [consumer]).get(consumer.pk),
            "freezes": any(use.frozen for use in consumer.uses.all()),
            "removable": self.actor.is_admin and inventory.is_removable(consumer),
        }


class ConsumerAction(ActionPage):
    section = "consumers"

    @cached_property
    def consumer(self) -> Consumer:
        return inventory.find_consumer(self.actor, self.kwargs["id"])


class RemoveConsumer(ConsumerAction):
    template_name = "runs/consumers/remove.html"
    title = "Remove the consumer"
    submit = "Remove"
    danger = True

    def context(self) -> dict[str, Any]:
        self.actor.require_admin("remove a consumer")
        return {"consumer": self.consumer}

    def act(self, data: dict[str, Any]) -> str:
        inventory.remove_consumer(self.actor, self.consumer, data["reason"])
        self.done(f"Removed {self.consumer}.")
        return link("consumers", project=self.consumer.project.code)
