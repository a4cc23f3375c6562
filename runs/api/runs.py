"""Launching, listing and reading runs."""

from datetime import UTC
from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import jobs, journals, launching, listing, slots, waiting
from runs.api.journal import StepSerializer
from runs.models import Kind, Run, RunValue, State
from variables import lookup
from variables.api.base import Endpoint, Id, Paged, Reasoned, Serializer, Text, page_of, takes
from variables.errors import Invalid
from variables.types import parse_end, parse_start

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", location=OpenApiParameter.HEADER, description="Sent again, it gives the same run."
)


class IterationCountsSerializer(Serializer):
    total = serializers.IntegerField()
    succeeded = serializers.IntegerField()
    failed = serializers.IntegerField()
    waiting = serializers.IntegerField()


class ListedRunSerializer(Serializer):
    id = serializers.IntegerField()
    kind = serializers.CharField(help_text=", ".join(Kind.values))
    name = Text()
    project = Text(source="project.code")
    context = Text(source="context.name")
    scenario = serializers.IntegerField(source="scenario.number", allow_null=True)
    state = serializers.CharField(help_text=", ".join(State.values))
    error = Text(allow_null=True)
    offer = serializers.DictField(allow_null=True)
    notes = serializers.ListField(child=Text())
    actor = Text()
    route = Text()
    reason = Text()
    parameters = serializers.DictField(child=Text(allow_null=True))
    details = serializers.DictField()
    created_at = serializers.DateTimeField()
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    rerun_of = serializers.IntegerField(source="rerun_of_id", allow_null=True)
    parent = serializers.IntegerField(source="parent_id", allow_null=True)
    iterations = IterationCountsSerializer(source="*")


class RunSerializer(ListedRunSerializer):
    stopped_at = StepSerializer(allow_null=True, help_text="The step that gave the error.")
    blocked_by = serializers.IntegerField(allow_null=True, help_text="The run in doubt that it waits for.")
    protected = serializers.BooleanField(help_text="Its context is protected, so acting on it needs a reason.")


def _listed(run: Run) -> dict[str, Any]:
    return ListedRunSerializer.of(run, error=run.error or None)


def _shown(run: Run) -> dict[str, Any]:
    step = journals.stopped_at(run)
    return _listed(run) | {
        "stopped_at": step and StepSerializer.of(step),
        "blocked_by": slots.blocker(run),
        "protected": run.context.protected,
    }


class Waiting(Serializer):
    wait = serializers.FloatField(
        default=0,
        min_value=0,
        max_value=waiting.MAX_SECONDS,
        help_text="Answer when the run ends, or after so many seconds. A busy server answers early, with Retry-After.",
    )


class RunEndpoint(Endpoint):
    """A route that answers with one run, and can wait for it to end."""

    @property
    def key(self) -> str | None:
        return self.request.headers.get("Idempotency-Key")

    def reply(self, run: Run, status: int = 200) -> Response:
        if not ((seconds := self.query["wait"]) > 0 and run.active):
            return Response(_shown(run), status)
        if not waiting.wait(run.pk, seconds):
            return Response(_shown(run), status, headers={"Retry-After": "1"})
        return Response(_shown(listing.find_run(self.actor, run.pk)), status)


class LaunchSerializer(Reasoned):
    job = serializers.CharField(required=False, help_text="Such as SALES.LOAD_DAY.")
    variable = serializers.CharField(required=False, help_text="In place of a job: the variable to refresh.")
    context = serializers.CharField()  # type: ignore[assignment]
    parameters = serializers.DictField(child=Text(), default=dict)


class LaunchChoiceSerializer(Serializer):
    job = serializers.CharField()
    context = serializers.CharField()
    parameters = serializers.DictField(child=Text(), default=dict)


class StartingValueSerializer(Serializer):
    name = Text()
    value = Text(allow_null=True)
    origin = Text()
    lacking = serializers.BooleanField(help_text="The job needs a value, and there is none.")


class LaunchPreviewSerializer(Serializer):
    values = StartingValueSerializer(many=True)


class RunFilter(Paged):
    project = serializers.CharField(required=False)
    context = serializers.CharField(required=False)  # type: ignore[assignment]
    job = serializers.CharField(required=False)
    variable = serializers.CharField(required=False, help_text="Only its refreshes.")
    used = serializers.CharField(required=False, help_text="A variable: only the runs that used it.")
    version = Id(required=False, help_text="With `used` and `context`: only those that read this version.")
    state = serializers.ChoiceField(State.values, required=False)
    kind = serializers.ChoiceField(Kind.values, required=False)
    name = serializers.CharField(required=False, help_text="Any part of it.")
    since = serializers.CharField(required=False, help_text="A time, or a length of time such as 7 days.")
    until = serializers.CharField(required=False, help_text="Inclusive: a date takes in its whole day.")
    before = Id(required=False, help_text="Only runs with a lower id.")


class Runs(RunEndpoint):
    @takes(RunFilter, operation_id="runs_list", responses=page_of(ListedRunSerializer))
    def get(self, request: Request) -> Response:
        """Runs, newest first."""
        chosen = self.query
        limit, before = chosen.pop("limit"), chosen.pop("before", None)
        used, version = chosen.pop("used", None), chosen.pop("version", None)
        if version is not None and not (used and "context" in chosen):
            raise Invalid("A `version` needs `used` and `context`.")
        finders = {
            "project": lookup.project,
            "context": lookup.context,
            "job": jobs.qualified_job,
            "variable": lookup.qualified_variable,
        }
        chosen |= {name: find(self.actor, chosen[name]) for name, find in finders.items() if name in chosen}
        zone, ends = chosen["context"].zone if "context" in chosen else UTC, {"since": parse_start, "until": parse_end}
        chosen |= {name: parse(chosen[name], zone) for name, parse in ends.items() if name in chosen}
        runs = listing.list_runs(self.actor, **chosen)
        if used:
            runs = runs.filter(pk__in=RunValue.of(lookup.qualified_variable(self.actor, used), version).values("run"))
        found = runs if before is None else runs.filter(pk__lt=before)
        return self.page(found, limit, _listed, before=lambda run: run.pk)

    @takes(Waiting, request=LaunchSerializer, headers=[IDEMPOTENCY_KEY], responses={201: RunSerializer})
    def post(self, request: Request) -> Response:
        """Launches a job, or refreshes a variable."""
        body = self.body(LaunchSerializer)
        if ("job" in body) == ("variable" in body) or ("variable" in body and body["parameters"]):
            raise Invalid("Name a `job` to launch, or a `variable` to refresh, which takes no parameters.")
        context = lookup.context(self.actor, body["context"])
        options = {"reason": body["reason"], "key": self.key}
        if "job" in body:
            job = jobs.qualified_job(self.actor, body["job"])
            run = launching.launch(self.actor, job, context, parameters=body["parameters"], **options)
        else:
            run = launching.refresh(
                self.actor, lookup.qualified_variable(self.actor, body["variable"]), context, **options
            )
        return self.reply(run, 201)


class LaunchPreview(Endpoint):
    @extend_schema(request=LaunchChoiceSerializer, responses=LaunchPreviewSerializer)
    def post(self, request: Request) -> Response:
        """The values that a launch would start with now."""
        body = self.body(LaunchChoiceSerializer)
        context = lookup.context(self.actor, body["context"])
        frozen = launching.runnable(self.actor, jobs.qualified_job(self.actor, body["job"]), context)
        values = launching.preview(self.actor, frozen, context, body["parameters"])
        return Response({"values": list(map(StartingValueSerializer.of, values))})


class OneRun(RunEndpoint):
    @takes(Waiting, responses=RunSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One run."""
        return self.reply(listing.find_run(self.actor, id))
