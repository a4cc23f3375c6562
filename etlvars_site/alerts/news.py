"""What each topic watches, and how it is put into words. No value of a variable is ever included."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from etlvars_site.models import Alert, Channel, Topic
from runs.models import Kind, Mirror, Run, State
from variables.models import Finding, Severity
from variables.pages.links import link

# Keeps the search short. It matters only after the scheduler was down for longer.
OLDEST_RUN = timedelta(days=7)
NEVER = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Watch:
    # Rows with `happened`, the time that tells one occurrence from the next.
    events: Callable[[Channel], QuerySet[Any]]
    lines: Callable[[Collection[int]], list[str]]


def _runs(state: State, channel: Channel) -> QuerySet[Any]:
    since = max(channel.changed_at, timezone.now() - OLDEST_RUN)
    ended = Run.objects.filter(state=state, finished_at__gte=since).exclude(kind=Kind.DAY)
    return ended.annotate(happened=F("finished_at"))


def _run_lines(outcome: str, ids: Collection[int]) -> list[str]:
    # Not the error, in which a source may have quoted its data.
    runs = Run.objects.filter(pk__in=ids).order_by("pk").values_list("pk", "name", "context__name")
    return [f"Run {id} of {name} in {context} {outcome}.{_address('run', id)}" for id, name, context in runs]


def _findings(channel: Channel) -> QuerySet[Any]:
    # With no limit in time: an old finding that becomes high is news too.
    return Finding.objects.open().filter(severity=Severity.HIGH).annotate(happened=F("opened_at"))


def _finding_lines(ids: Collection[int]) -> list[str]:
    findings = Finding.objects.filter(pk__in=ids).order_by("pk").select_related("project", "variable__project")
    return [f"{each.subject} ({each.rule}): {each.message}{_address('finding', each.pk)}" for each in findings]


def _mirrors(channel: Channel) -> QuerySet[Any]:
    # The passes that fail in a row are one event, known by the success before them.
    return Mirror.objects.exclude(error="").annotate(happened=Coalesce("synced_at", Value(NEVER)))


def _mirror_lines(ids: Collection[int]) -> list[str]:
    mirrors = Mirror.objects.filter(pk__in=ids).order_by("pk").select_related("project", "context")
    return [f"A pass of the mirror {each} in {each.context.name} failed.{_address('mirrors')}" for each in mirrors]


def _address(page: str, *id: int) -> str:
    return f" {settings.PUBLIC_URL}{link(page, *id)}" if settings.PUBLIC_URL else ""


WATCHES: dict[str, Watch] = {
    Topic.FAILED_RUN: Watch(partial(_runs, State.FAILED), partial(_run_lines, "failed")),
    Topic.IN_DOUBT_RUN: Watch(partial(_runs, State.IN_DOUBT), partial(_run_lines, "is in doubt")),
    Topic.HIGH_FINDING: Watch(_findings, _finding_lines),
    Topic.FAILED_MIRROR: Watch(_mirrors, _mirror_lines),
}


def note_news(channel: Channel, *, due_at: datetime | None) -> None:
    """Gives the channel an alert for each event that has none. Without `due_at` they count as told."""
    for topic in channel.topics:
        told = channel.alerts.filter(topic=topic, subject=OuterRef("pk"), at=OuterRef("happened"))
        events = WATCHES[topic].events(channel).filter(_in_scope(channel), ~Exists(told))
        alerts = [
            Alert(channel=channel, topic=topic, subject=subject, at=at, due_at=due_at)
            for subject, at in events.values_list("pk", "happened")
        ]
        Alert.objects.bulk_create(alerts, ignore_conflicts=True, batch_size=2_000)


def _in_scope(channel: Channel) -> Q:
    project = Q(project__code=channel.project) if channel.project else Q()
    # A finding without a context concerns them all.
    return project & (Q(context__name=channel.context) | Q(context=None) if channel.context else Q())
