"""Backfills, and the calendar that they fill."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import jobs
from runs.api.runs import IDEMPOTENCY_KEY, RunEndpoint, RunSerializer, Waiting
from runs.daily import backfills, calendars
from runs.language.steps import ON_ERROR
from runs.models import Job
from variables import lookup
from variables.access import Actor
from variables.api.base import Endpoint, Reasoned, Serializer, Text, page_of, takes
from variables.models import Context


class BackfillSerializer(Reasoned):
    job = serializers.CharField()
    context = serializers.CharField()  # type: ignore[assignment]
    to = Text()
    variable = serializers.CharField(default=None, allow_null=True, help_text="The job's `day` by default.")
    by = Text(default=None, allow_null=True)
    only_missing = serializers.BooleanField(default=True)
    match_parameters = serializers.BooleanField(
        default=None, allow_null=True, help_text="Whether a day is done only if it ran with these parameters."
    )
    newest_first = serializers.BooleanField(default=False)
    on_error = serializers.ChoiceField(ON_ERROR, default="stop")
    parallel = serializers.IntegerField(default=1, min_value=1, max_value=backfills.MAX_PARALLEL)
    parameters = serializers.DictField(child=Text(), default=dict)

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"from": Text()}


class BackfillPlanSerializer(Serializer):
    variable = Text()
    days = serializers.ListField(child=Text())
    skipped = serializers.ListField(child=Text())


class CalendarFilter(Serializer):
    context = serializers.CharField()
    to = serializers.DateField()

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"from": serializers.DateField()}


class CalendarDaySerializer(Serializer):
    day = serializers.DateField()
    state = serializers.CharField(help_text="A run's state, `missing`, `early` (before the first day) or `ahead`.")
    run = serializers.IntegerField(source="run_id", allow_null=True)
    at = serializers.DateTimeField(allow_null=True)


def _asked(actor: Actor, body: dict[str, Any]) -> tuple[Job, Context, backfills.Request]:
    job, context = jobs.qualified_job(actor, body["job"]), lookup.context(actor, body["context"])
    options = {name: body[name] for name in body.keys() - {"job", "context", "from", "to", "reason"}}
    return job, context, backfills.Request(body["from"], body["to"], **options)


class Backfills(RunEndpoint):
    @takes(Waiting, request=BackfillSerializer, headers=[IDEMPOTENCY_KEY], responses={201: RunSerializer})
    def post(self, request: Request) -> Response:
        """Starts a backfill: one run of the job for each value of a range."""
        body = self.body(BackfillSerializer)
        run = backfills.backfill(self.actor, *_asked(self.actor, body), reason=body["reason"], key=self.key)
        return self.reply(run, 201)


class BackfillPreview(Endpoint):
    @extend_schema(request=BackfillSerializer, responses=BackfillPlanSerializer)
    def post(self, request: Request) -> Response:
        """The days that a backfill would run, and those that it would leave out."""
        plan = backfills.plan(self.actor, *_asked(self.actor, self.body(BackfillSerializer)))
        return Response(BackfillPlanSerializer.of(plan))


class Calendar(Endpoint):
    @takes(CalendarFilter, responses=page_of(CalendarDaySerializer))
    def get(self, request: Request, project: str, name: str) -> Response:
        """The days that are done, failed and missing in a context."""
        chosen = self.query
        job = jobs.find_job(self.actor, lookup.project(self.actor, project), name)
        context = lookup.context(self.actor, chosen["context"])
        days = calendars.calendar(self.actor, job, context, chosen["from"], chosen["to"])
        return self.whole(map(CalendarDaySerializer.of, days))
