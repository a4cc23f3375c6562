"""Routes by which a program that runs elsewhere reports its run. Each can be repeated without harm."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import outside
from variables import lookup
from variables.api.base import Endpoint, Reasoned, Serializer, Text
from variables.reading import Reading


class OutsideStart(Reasoned):
    project = serializers.CharField()
    context = serializers.CharField()  # type: ignore[assignment]
    name = serializers.CharField(max_length=200)
    host = serializers.CharField(default="", allow_blank=True, max_length=300)
    variant = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="Tells apart different jobs that share a name."
    )
    repeat = serializers.IntegerField(required=False, min_value=1, help_text="An earlier run, to take its values.")


class OutsideRunSerializer(Serializer):
    id = serializers.IntegerField()
    state = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())


class OutsideReads(Serializer):
    names = serializers.ListField(child=Text(), default=None, allow_null=True, help_text="By default, all.")
    secrets = serializers.BooleanField(default=True, help_text="Whether all includes the secrets that you may reveal.")


class OutsideAssignments(Serializer):
    values = serializers.DictField(child=Text())


class OutsideValuesSerializer(Serializer):
    values = serializers.DictField(child=serializers.DictField(), help_text="By name: variable, type, value, origin.")


class OutsideEnd(Serializer):
    error = Text(default=None, allow_null=True, help_text="Leave it out if the program succeeded.")


def _values(found: dict[str, Reading]) -> Response:
    def shown(each: Reading) -> dict[str, Any]:
        return {"variable": each.variable, "type": each.type, "value": each.clear, "origin": each.origin}

    return Response({"values": {name: shown(each) for name, each in found.items()}})


class Start(Endpoint):
    @extend_schema(request=OutsideStart, responses={201: OutsideRunSerializer})
    def post(self, request: Request) -> Response:
        """Starts a run, which must then report at least once a minute. It honours Idempotency-Key."""
        body = self.body(OutsideStart)
        project = lookup.project(self.actor, body.pop("project"))
        context, key = lookup.context(self.actor, body.pop("context")), request.headers.get("Idempotency-Key")
        return Response(OutsideRunSerializer.of(outside.start(self.actor, project, context, key=key, **body)), 201)


class Heartbeat(Endpoint):
    @extend_schema(request=None, responses=OutsideRunSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Says that the program is alive. The answer's state says whether someone has cancelled it."""
        return Response(OutsideRunSerializer.of(outside.heartbeat(self.actor, id)))


class Reads(Endpoint):
    @extend_schema(request=OutsideReads, responses=OutsideValuesSerializer)
    def post(self, request: Request, id: int) -> Response:
        """The values as they stood at the start, secrets in the clear. The run records them."""
        return _values(outside.read(self.actor, id, **self.body(OutsideReads)))


class Assignments(Endpoint):
    @extend_schema(request=OutsideAssignments, responses=OutsideValuesSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Checks new values, and keeps them until the run finishes."""
        return _values(outside.assign(self.actor, id, self.body(OutsideAssignments)["values"]))


class Finish(Endpoint):
    @extend_schema(request=OutsideEnd, responses=OutsideRunSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Ends the run. Without an error, what it assigned is stored."""
        return Response(OutsideRunSerializer.of(outside.finish(self.actor, id, **self.body(OutsideEnd))))
