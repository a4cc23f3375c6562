"""Schedules. A job's are changed in its text, and can be paused here."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.scheduling import schedules
from variables import lookup
from variables.api.base import Endpoint, Id, Paged, Reasoned, Serializer, Text, page_of, takes


class ScheduleSerializer(Serializer):
    id = serializers.IntegerField()
    job = Text(source="job.qualified", allow_null=True)
    variable = Text(source="variable.qualified", allow_null=True)
    context = Text(source="context.name")
    timezone = Text(source="context.timezone")
    cron = Text()
    day_offset = serializers.IntegerField(allow_null=True)
    parameters = serializers.DictField(child=Text())
    paused = serializers.BooleanField()
    next_at = serializers.DateTimeField(allow_null=True)
    fired_at = serializers.DateTimeField(allow_null=True)
    problem = Text()


class RefreshScheduleSerializer(Reasoned):
    variable = serializers.CharField()
    context = serializers.CharField()  # type: ignore[assignment]
    cron = serializers.CharField()


class PauseSerializer(Reasoned):
    paused = serializers.BooleanField()


class ScheduleFilter(Paged):
    project = serializers.CharField(required=False)
    context = serializers.CharField(required=False)  # type: ignore[assignment]
    after = Id(default=0)


class Schedules(Endpoint):
    @takes(ScheduleFilter, responses=page_of(ScheduleSerializer))
    def get(self, request: Request) -> Response:
        """The schedules of jobs and refreshes."""
        chosen = self.query
        project = lookup.project(self.actor, chosen["project"]) if "project" in chosen else None
        context = lookup.context(self.actor, chosen["context"]) if "context" in chosen else None
        found = schedules.list_schedules(self.actor, project=project, context=context).filter(pk__gt=chosen["after"])
        return self.page(found, chosen["limit"], ScheduleSerializer.of, after=lambda each: each.pk)

    @extend_schema(request=RefreshScheduleSerializer, responses=ScheduleSerializer)
    def post(self, request: Request) -> Response:
        """Schedules a variable's refresh, in place of any schedule that it has in the context."""
        body = self.body(RefreshScheduleSerializer)
        variable = lookup.qualified_variable(self.actor, body["variable"])
        context = lookup.context(self.actor, body["context"])
        return Response(
            ScheduleSerializer.of(
                schedules.schedule_refresh(self.actor, variable, context, body["cron"], body["reason"])
            )
        )


class OneSchedule(Endpoint):
    @extend_schema(request=PauseSerializer, responses=ScheduleSerializer)
    def patch(self, request: Request, id: int) -> Response:
        """Pauses or continues a schedule."""
        schedule = schedules.find_schedule(self.actor, id)
        return Response(ScheduleSerializer.of(schedules.pause(self.actor, schedule, **self.body(PauseSerializer))))

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Removes a schedule."""
        schedules.remove_schedule(self.actor, schedules.find_schedule(self.actor, id), **self.query)
        return Response(status=204)
