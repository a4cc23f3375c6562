"""The page of one variable, its chart's data, and one entry in full."""

from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Any

import orjson
from django import forms
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse

from variables import charts, consumers, history, lookup, reading, types, watermarks
from variables.errors import Invalid, NotFound
from variables.findings import evaluation, listing
from variables.findings.rules import RULES
from variables.models import Context, Entry, Head, Revision, Variable
from variables.pages import offers
from variables.pages.base import ActionPage, Page
from variables.pages.field_changes import field_changes
from variables.pages.forms import FilterForm, InstantField
from variables.pages.links import same_page

PAGE = 15
SHOWN = 10  # findings, consumers and revisions, before a link to the rest


class AboutVariable(Page):
    """A page whose address names a variable, and perhaps a `context` and a `version`."""

    section = "variables"

    @cached_property
    def variable(self) -> Variable:
        find = lookup.own_variable if isinstance(self, ActionPage) else lookup.variable
        return find(self.actor, self.kwargs["project"], self.kwargs["name"])

    @cached_property
    def place(self) -> Context:
        return lookup.context(self.actor, self.request.GET.get("context", ""))

    @cached_property
    def current(self) -> reading.Reading:
        return reading.read_all(self.actor, [self.variable.pk], [self.place])[0]

    @cached_property
    def entry(self) -> Entry | None:
        if not (text := self.request.GET.get("version")):
            return None
        version = int(text) if text.isdecimal() and len(text) < 10 else 0
        entry = self.variable.entries.filter(context=self.place, version=version).first()
        if entry is None:
            raise NotFound(f"{self.variable.qualified} has no such version in {self.place.name}.")
        return entry

    @property
    def entry_value(self) -> str | None:
        if (entry := self.entry) is None:
            return None
        return reading.shown_value(entry.variable_id, entry.value, entry.sealed, self.variable.secret)


class HistoryFilter(FilterForm):
    at = InstantField()
    before = forms.IntegerField(min_value=1, max_value=2**31 - 1)
    archived = forms.BooleanField()
    all_uses = forms.BooleanField()


class VariablePage(AboutVariable):
    template_name = "variables/variable/variable.html"

    def context(self) -> dict[str, Any]:
        variable, (form, chosen) = self.variable, self.filters(HistoryFilter)
        for name, errors in form.errors.items():
            raise Invalid(f"`{name}` in the address is wrong. {errors[0]}")
        evaluation.evaluate()
        places = self._places(chosen["at"])
        findings = listing.visible(self.actor).open().filter(variable=variable).select_related("context")
        uses = list(consumers.used_by(self.actor, variable)[: 1000 if chosen["all_uses"] else SHOWN + 1])
        can_define = offers.can_define(self.actor, variable)
        return {
            "variable": variable,
            "contexts": self.contexts,
            "places": places,
            "at": chosen["at"],
            "max_age": variable.max_age and types.format_duration(variable.max_age),
            "findings": [(each, RULES[each.rule].title) for each in findings.order_by("-severity", "pk")[:4]],
            "uses": uses if chosen["all_uses"] else uses[:SHOWN],
            "more_uses": len(uses) > SHOWN and not chosen["all_uses"],
            "revisions": self._revisions(),
            "can_define": can_define,
            "can_remove": can_define and offers.can_reach(self.actor, variable.project_id, self.contexts),
            **(self._history(places, chosen) if places else {}),
        }

    def _places(self, at: datetime | None) -> list[dict[str, Any]]:
        actor, variable, ids = self.actor, self.variable, [self.variable.pk]
        now = {each.context_id: each for each in reading.read_all(actor, ids, self.contexts)}
        then = {each.context_id: each for each in reading.read_many(actor, ids if at else [], self.contexts, at)}
        heads = {head.context_id: head for head in variable.heads.defer("value")}
        standing = variable.archives.filter(undone_at=None).values_list("context").annotate(Sum("count"))
        archived = dict(standing)
        return [
            {
                "context": context,
                "now": now[context.pk],
                "then": then.get(context.pk),
                "live": heads.get(context.pk, Head(live=0)).live,
                "archived": archived.get(context.pk, 0),
                "can_set": offers.can_set(actor, variable, context),
                "can_refresh": offers.can_refresh(actor, variable, context),
                "can_archive": offers.can_archive(actor, variable, context),
                "can_reveal": variable.secret and actor.can_write(variable.project_id, context),
            }
            for context in self.contexts
        ]

    def _history(self, places: list[dict[str, Any]], chosen: dict[str, Any]) -> dict[str, Any]:
        if self.request.GET.get("context"):
            shown = next(each for each in places if each["context"] == self.place)
        else:
            shown = max(places, key=lambda each: (each["live"] > 0, each["context"].protected))
        paging = {"before": chosen["before"], "until": chosen["at"], "archived": bool(chosen["archived"])}
        entries = history.history(self.actor, self.variable, shown["context"], limit=PAGE + 1, **paging)
        return {
            "shown": shown,
            "with_archived": chosen["archived"],
            "entries": [(each, self._goes_back(each, shown["now"])) for each in entries[:PAGE]],
            "older": same_page(self.request, before=entries[PAGE - 1].version) if len(entries) > PAGE else "",
            "newest": same_page(self.request, before=None) if chosen["before"] else "",
        }

    def _goes_back(self, entry: history.Past, now: reading.Reading) -> bool:
        """Whether storing this entry's value again takes a rewind."""
        if not now.watermark or now.secret or entry.value is None or now.clear is None:
            return now.watermark
        return watermarks.moves_back(now.type, entry.value, now.clear)

    def _revisions(self) -> list[tuple[Revision, list[tuple[str, Any, Any]]]]:
        latest = list(self.variable.revisions.order_by("-number")[: SHOWN + 1])
        shown = [(new, field_changes(old, new, self.variable.secret)) for new, old in pairwise(latest)]
        return [*shown, (latest[-1], [])] if latest[-1].number == 1 else shown


class ChartData(AboutVariable):
    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        names = dict.fromkeys(request.GET.getlist("context"))
        contexts = [each for name in names for each in self.contexts if each.name == name] or self.contexts
        period = {key: types.parse_instant(text) for key in ("since", "until") if (text := request.GET.get(key))}
        chart = charts.chart(self.actor, self.variable, contexts, **period)
        return HttpResponse(orjson.dumps(chart), content_type="application/json")


class EntryPage(AboutVariable):
    template_name = "variables/variable/entry.html"

    def context(self) -> dict[str, Any]:
        if self.entry is None:
            return {"text": self.current.value}
        before = self.entry.version
        earlier = history.history(self.actor, self.variable, self.place, before=before, limit=1)
        return {"text": self.entry_value, "entry": self.entry, "earlier": next(iter(earlier), None)}
