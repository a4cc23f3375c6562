"""Cancelling, resuming and rerunning a run, and settling a doubt."""

from dataclasses import asdict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import control, listing, reruns
from runs.api.runs import IDEMPOTENCY_KEY, RunEndpoint, RunSerializer, Waiting
from runs.inputs import CURRENT, ORIGINAL
from variables.api.base import Endpoint, Reasoned, Serializer, Text, takes


class ResumeSerializer(Reasoned):
    confirm = serializers.BooleanField(default=False, help_text="Resume though a later run has done the same work.")


class DecisionSerializer(Reasoned):
    decision = serializers.ChoiceField(control.DECISIONS)
    confirm = serializers.BooleanField(default=False, help_text="Go on though the run comes from a restored backup.")


class RerunChoiceSerializer(Serializer):
    values = serializers.ChoiceField([ORIGINAL, CURRENT], default=ORIGINAL)
    overrides = serializers.DictField(child=Text(), default=dict)


class RerunSerializer(RerunChoiceSerializer, Reasoned):
    pass


class PlannedValueSerializer(Serializer):
    name = Text()
    then = Text(allow_null=True)
    today = Text(allow_null=True)
    used = Text(allow_null=True)
    origin = Text()
    secret = serializers.BooleanField()
    overridable = serializers.BooleanField()


class RerunPreviewSerializer(Serializer):
    values = PlannedValueSerializer(many=True)
    diff = Text()


class Cancel(RunEndpoint):
    @takes(Waiting, request=Reasoned, responses=RunSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Stops a run."""
        return self.reply(control.cancel(self.actor, listing.find_run(self.actor, id), **self.body(Reasoned)))


class Resume(RunEndpoint):
    @takes(Waiting, request=ResumeSerializer, responses=RunSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Goes on from where a run stopped."""
        return self.reply(control.resume(self.actor, listing.find_run(self.actor, id), **self.body(ResumeSerializer)))


class Decide(RunEndpoint):
    @takes(Waiting, request=DecisionSerializer, responses=RunSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Says whether a step in doubt took effect, and goes on."""
        return self.reply(control.decide(self.actor, listing.find_run(self.actor, id), **self.body(DecisionSerializer)))


class Rerun(RunEndpoint):
    @takes(Waiting, request=RerunSerializer, headers=[IDEMPOTENCY_KEY], responses={201: RunSerializer})
    def post(self, request: Request, id: int) -> Response:
        """Starts a new run from the top, with the original values or today's."""
        run = listing.find_run(self.actor, id)
        return self.reply(reruns.rerun(self.actor, run, key=self.key, **self.body(RerunSerializer)), 201)


class RerunPreview(Endpoint):
    @extend_schema(request=RerunChoiceSerializer, responses=RerunPreviewSerializer)
    def post(self, request: Request, id: int) -> Response:
        """The values that a rerun would start with, and how the job has changed."""
        run = listing.find_run(self.actor, id)
        preview = reruns.preview(self.actor, run, **self.body(RerunChoiceSerializer))
        return Response({"values": list(map(asdict, preview.values)), "diff": preview.diff})
