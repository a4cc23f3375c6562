"""The Overview: is a context healthy? Problems come first."""

from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Count, Max, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from runs import listing
from runs.mirrors.saving import list_mirrors
from runs.models import Mirror, Run, State
from runs.scheduling import pulses
from variables import approvals, lookup
from variables.comparing import comparison, sides
from variables.findings import listing as findings
from variables.findings.rules import RULES
from variables.models import Approval, Context, Holding, Severity, Variable
from variables.pages.base import Page
from variables.pages.days import start_of
from variables.pages.deeds import deed
from variables.trail import reading as trail
from variables.trail.filters import Filters

RECENT_DAYS = 7
CHARTED_DAYS = 30
SHOWN = 5
CHANGES_SHOWN = 8
CHANGES_DAYS = 90

_NOT_CHANGES = ("user.sign-", "refused", "query.preview", "secret.", "user.password", "source.address")


class InContext(Page):
    section = "overview"

    @cached_property
    def place(self) -> Context | None:
        """The context in the address, else a protected one. None stands for all of them."""
        if name := self.request.GET.get("context"):
            return lookup.context(self.actor, name)
        protected = (each for each in self.contexts if each.protected)
        return None if "all" in self.request.GET else next(protected, None)


class Overview(InContext):
    template_name = "site/overview.html"

    def context(self) -> dict[str, Any]:
        name = self.place.name if self.place else ""
        runs = listing.list_runs(self.actor, context=self.place)
        seen, alive = pulses.last_seen(), pulses.alive()
        waiting = approvals.requests(self.actor).filter(state=Approval.State.PENDING)
        mirrors = self._failed_mirrors()
        return {
            "contexts": self.contexts,
            "place": self.place,
            "name": name,
            "pulses": [(kind, seen[kind], alive[kind]) for kind in ("worker", "scheduler")],
            "alive": alive,
            "queues": [(each, alive.get(pulses.worker_of(each.queue))) for each in self.contexts if each.queue],
            "approvals": (waiting.filter(context=self.place) if self.place else waiting).count(),
            "changes": self._changes(name),
            "mirrors": mirrors,
            "first_steps": [] if mirrors else self._first_steps(),
            **self._runs(runs),
            **self._findings(name),
        }

    def _runs(self, runs: QuerySet[Run]) -> dict[str, Any]:
        since = timezone.localdate() - timedelta(days=RECENT_DAYS - 1)
        failed = Q(state=State.FAILED, created_at__gte=start_of(since))
        doubtful = Q(state=State.IN_DOUBT)
        # One line for each job, so that one which fails every minute does not hide the others.
        mended = listing.mended(runs.filter(created_at__gte=start_of(since)))
        by_job = runs.filter(failed | doubtful).exclude(pk__in=mended).order_by().values("name", "context", "state")
        counted = by_job.annotate(times=Count("pk"), latest=Max("pk"))
        groups = list(counted.order_by("-context__protected", "-state", "-latest"))
        states_left = {group["state"] for group in groups[SHOWN:]}
        latest = runs.order_by().in_bulk([group["latest"] for group in groups[:SHOWN]])
        days = _per_day(runs)
        return {
            "failed": len(mended) + sum(group["times"] for group in groups if group["state"] == State.FAILED),
            "in_doubt": sum(group["times"] for group in groups if group["state"] == State.IN_DOUBT),
            "since": since,
            "troubled": [
                (latest[group["latest"]], group["times"] - 1) for group in groups[:SHOWN] if group["latest"] in latest
            ],
            "more": len(groups[SHOWN:]),
            # The list of runs filters by one state at most.
            "more_state": states_left.pop() if len(states_left) == 1 else None,
            "days": days,
            "ran": sum(sum(counts) for _, *counts in days),
        }

    def _failed_mirrors(self) -> list[Mirror]:
        """A mirror also counts in the other contexts that it fills, since their values go stale too."""
        failed = list(list_mirrors(self.actor).exclude(error=""))
        if not (failed and self.place):
            return failed
        filling = set(Holding.objects.filter(context=self.place).values_list("mirror", flat=True).distinct())
        return [each for each in failed if each.context == self.place or each.qualified in filling]

    def _findings(self, context: str) -> dict[str, Any]:
        found = findings.current(self.actor, context=context)
        overdue = Q(rule="overdue")
        by_severity = {each.label: Count("pk", filter=Q(severity=each)) for each in Severity}
        others = found.exclude(overdue).exclude(severity=Severity.LOW)
        shown = findings.first(found.filter(overdue), 3) + findings.first(others, SHOWN)
        return {
            "found": found.aggregate(overdue=Count("pk", filter=overdue), all=Count("pk"), **by_severity),
            "findings": [(each, RULES[each.rule].title) for each in sorted(shown, key=lambda f: -f.severity)],
        }

    def _changes(self, context: str) -> list[tuple[trail.Row, str]]:
        since = timezone.now() - timedelta(days=CHANGES_DAYS)
        filters = Filters(people=True, context=context, shared=True, without=_NOT_CHANGES, since=since)
        return [(row, deed(row.action)) for row in trail.page(self.actor, filters, limit=CHANGES_SHOWN).rows]

    def _first_steps(self) -> list[tuple[str, str, str, bool]]:
        """What an admin of a new installation does next. Nothing, once it has variables or runs."""
        if not self.actor.is_admin or Variable.objects.exists() or Run.objects.exists():
            return []
        return [
            ("context-new", "Add a context", "An environment, such as DEV or PROD.", bool(self.contexts)),
            ("project-new", "Create a project", "It owns variables, sources and jobs.", len(self.projects) > 1),
            ("variable-new", "Define a variable", "A watermark, a load date, a host name.", False),
        ]


class Drift(InContext):
    """Fetched after the page, since it compares every variable."""

    template_name = "site/overview_drift.html"

    def context(self) -> dict[str, Any]:
        right = self.place or next(reversed(self.contexts), None)
        left = right and sides.counterpart(self.actor, right)
        counts = comparison.attention(self.actor, left, right) if left and right else {}
        worst = sorted(counts.items(), key=lambda item: -item[1])
        return {"left": left, "right": right, "total": sum(counts.values()), "projects": worst[:SHOWN]}


def _per_day(runs: QuerySet[Run]) -> list[tuple[date, int, int, int]]:
    first = timezone.localdate() - timedelta(days=CHARTED_DAYS - 1)
    days = {first + timedelta(days=offset): [0, 0, 0] for offset in range(CHARTED_DAYS)}
    columns = {State.SUCCEEDED.value: 0, State.FAILED.value: 1, State.IN_DOUBT.value: 1}
    recent = runs.filter(created_at__gte=start_of(first)).order_by()
    for day, state, count in recent.values_list(TruncDate("created_at"), "state").annotate(Count("pk")):
        if day in days:
            days[day][columns.get(state, 2)] += count
    return [(day, good, bad, other) for day, (good, bad, other) in days.items()]
