"""Schedules. A job's are changed in its text, and can be paused here."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import schedules
from runs.models import Schedule
from variables import lookup
from variables.api.base import Endpoint, Id, Paged, Reasoned, Serializer, Text, page_of


class ScheduleSerializer(Serializer):
    id = serializers.IntegerField()
    job = Text(allow_null=True)
    variable = Text(allow_null=True)
    context = Text()
    timezone = Text()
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
    after = Id(default=0)


_COPIED = ("id", "cron", "day_offset", "parameters", "paused", "next_at", "fired_at", "problem")


def schedule_json(schedule: Schedule) -> dict[str, Any]:
    return {name: getattr(schedule, name) for name in _COPIED} | {
        "job": schedule.job.qualified if schedule.job else None,
        "variable": schedule.variable.qualified if schedule.variable else None,
        "context": schedule.context.name,
        "timezone": schedule.context.timezone,
    }


class Schedules(Endpoint):
    @extend_schema(parameters=[ScheduleFilter], responses=page_of(ScheduleSerializer))
    def get(self, request: Request) -> Response:
        """The schedules of jobs and refreshes."""
        chosen = self.query(ScheduleFilter)
        project = lookup.project(self.actor, chosen["project"]) if "project" in chosen else None
        found = schedules.list_schedules(self.actor, project=project).filter(pk__gt=chosen["after"])
        return self.page(found, chosen["limit"], schedule_json, after=lambda each: each.pk)

    @extend_schema(request=RefreshScheduleSerializer, responses=ScheduleSerializer)
    def post(self, request: Request) -> Response:
        """Schedules a variable's refresh, in place of any schedule that it has in the context."""
        body = self.body(RefreshScheduleSerializer)
        variable = lookup.qualified_variable(self.actor, body["variable"])
        context = lookup.context(self.actor, body["context"])
        return Response(
            schedule_json(schedules.schedule_refresh(self.actor, variable, context, body["cron"], body["reason"]))
        )


class OneSchedule(Endpoint):
    @extend_schema(request=PauseSerializer, responses=ScheduleSerializer)
    def patch(self, request: Request, id: int) -> Response:
        """Pauses or continues a schedule."""
        schedule = schedules.find_schedule(self.actor, id)
        return Response(schedule_json(schedules.pause(self.actor, schedule, **self.body(PauseSerializer))))

    @extend_schema(parameters=[Reasoned], responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Removes a schedule."""
        schedules.remove_schedule(self.actor, schedules.find_schedule(self.actor, id), **self.query(Reasoned))
        return Response(status=204)
