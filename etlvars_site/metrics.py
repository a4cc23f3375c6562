"""`GET /metrics` for Prometheus. Every figure comes from the database, so all web processes agree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, Min
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from rest_framework.request import Request

from runs.mirrors.saving import list_mirrors
from runs.models import UNFINISHED, Kind, Run, State
from runs.scheduling import pulses
from variables.access import Actor
from variables.api.base import Endpoint
from variables.findings import listing
from variables.models import Head, Severity

WHERE = ("project__code", "context__name")


def gauge(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> GaugeMetricFamily:
    """Each row is its labels and then its figure, which may be a duration."""
    family = GaugeMetricFamily(f"etlvars_{name}", meaning, labels=labels)
    for *values, figure in rows:
        family.add_metric(values, figure.total_seconds() if isinstance(figure, timedelta) else figure)
    return family


@dataclass(eq=False)
class Figures(Collector):
    """What the actor may read, and no more."""

    actor: Actor

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self._runs()
        yield self._findings()
        yield self._watermarks()
        yield self._mirrors()
        seen = [(part, timezone.now() - at) for part, at in pulses.last_seen().items() if at]
        yield gauge("pulse_age_seconds", "Since a worker or a scheduler was last seen.", ["part"], seen)

    def _runs(self) -> Iterator[GaugeMetricFamily]:
        now = timezone.now()
        runs = Run.objects.filter(self.actor.readable(), self.actor.visible())
        due = runs.filter(state=State.QUEUED, due_at__lte=now)
        oldest = dict(due.values_list("context__name").annotate(Min("due_at")))
        ages = [(context.name, now - oldest.get(context.name, now)) for context in self.actor.contexts()]
        yield gauge("queue_age_seconds", "How long the oldest due run has waited.", ["context"], ages)

        runs = runs.exclude(kind=Kind.DAY)
        unfinished = runs.filter(state__in=UNFINISHED).values_list(*WHERE, "state")
        labels = ["project", "context", "state"]
        yield gauge("runs", "Runs that are queued, running or in doubt.", labels, unfinished.annotate(Count("pk")))
        failed = runs.filter(state=State.FAILED, finished_at__gt=now - timedelta(days=1)).values_list(*WHERE)
        meaning = "Runs that failed in the last 24 hours and were not resumed."
        yield gauge("failed_runs", meaning, labels[:2], failed.annotate(Count("pk")))

    def _findings(self) -> GaugeMetricFamily:
        found = listing.visible(self.actor).open().order_by().values_list("project__code", "rule", "severity")
        rows = [(project, rule, Severity(level).label, n) for project, rule, level, n in found.annotate(Count("pk"))]
        return gauge("open_findings", "Neither closed nor acknowledged.", ["project", "rule", "severity"], rows)

    def _watermarks(self) -> GaugeMetricFamily:
        now = timezone.now()
        heads = Head.objects.filter(
            self.actor.readable("variable__project_id"),
            self.actor.visible(),
            variable__watermark=True,
            variable__deleted_at=None,
        ).values_list("variable__project__code", "context__name", "variable__name", "at")
        ages = [(*labels, now - at) for *labels, at in heads if at]
        return gauge("watermark_age_seconds", "Since it last moved.", ["project", "context", "variable"], ages)

    def _mirrors(self) -> GaugeMetricFamily:
        mirrors = list_mirrors(self.actor).values_list(*WHERE, "name", "error")
        rows = [(*labels, 1 if error else 0) for *labels, error in mirrors]
        return gauge("mirror_failed", "1 if its latest pass failed, else 0.", ["project", "context", "mirror"], rows)


class Metrics(Endpoint):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        registry = CollectorRegistry()
        registry.register(Figures(self.actor))
        return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
