"""A run's steps, iterations and values."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import journals, listing
from variables.api.base import Endpoint, Id, Paged, Serializer, Text, page_of, takes


class RecordSerializer(Serializer):
    number = serializers.IntegerField()
    state = serializers.CharField()
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    values = serializers.DictField(child=Text(allow_null=True))


class StepSerializer(RecordSerializer):
    iteration = serializers.IntegerField()
    depth = serializers.IntegerField()
    job = Text()
    path = Text()
    kind = Text()
    label = Text()  # type: ignore[assignment]
    text = Text()
    message = Text()


class IterationSerializer(RecordSerializer):
    parent = serializers.IntegerField()  # type: ignore[assignment]
    step = serializers.IntegerField()
    index = serializers.IntegerField()
    error = Text()
    run = serializers.IntegerField(
        source="child_id", allow_null=True, help_text="The run that executes this day of a backfill."
    )


class ResumedValueSerializer(Serializer):
    value = Text(allow_null=True)
    origin = Text()
    version = serializers.IntegerField()


class UsedValueSerializer(Serializer):
    variable = Text(source="name")
    type = Text()
    secret = serializers.BooleanField()
    value = Text(allow_null=True, help_text="What the run started with.")
    origin = Text()
    version = serializers.IntegerField()
    at = serializers.DateTimeField(allow_null=True)
    resumed = ResumedValueSerializer(many=True, help_text="What each resume read in its place, if that differed.")
    assigned = Text(allow_null=True)
    fate = Text(help_text="stored, not-stored or overtaken, or empty if the run assigned nothing.")
    today = Text(allow_null=True)
    changed = serializers.BooleanField()


class StepFilter(Paged):
    after = Id(default=0)
    iteration = Id(required=False, help_text="Only the steps in this iteration, or with 0 those outside any loop.")


class IterationFilter(Paged):
    after = Id(default=0)
    parent = Id(default=0, help_text="The iteration round them, or 0 for the outermost loops.")  # type: ignore[assignment]
    state = serializers.CharField(required=False)


class ValueFilter(Paged):
    after = Text(default="")


def _used_value(used: journals.Used) -> dict[str, Any]:
    return UsedValueSerializer.of(used.row, resumed=used.row.resumed, today=used.today, changed=used.changed)


class Steps(Endpoint):
    @takes(StepFilter, responses=page_of(StepSerializer))
    def get(self, request: Request, id: int) -> Response:
        """A run's steps, with the values in their text."""
        chosen = self.query
        steps = journals.steps(listing.find_run(self.actor, id), chosen.get("iteration"))
        found = steps.filter(number__gt=chosen["after"])
        return self.page(found, chosen["limit"], StepSerializer.of, after=lambda step: step.number)


class Iterations(Endpoint):
    @takes(IterationFilter, responses=page_of(IterationSerializer))
    def get(self, request: Request, id: int) -> Response:
        """The iterations of a run's loops, or the days of a backfill."""
        chosen = self.query
        iterations = journals.iterations(listing.find_run(self.actor, id), chosen["parent"], chosen.get("state"))
        found = iterations.filter(number__gt=chosen["after"])
        return self.page(found, chosen["limit"], IterationSerializer.of, after=lambda iteration: iteration.number)


class Values(Endpoint):
    @takes(ValueFilter, responses=page_of(UsedValueSerializer))
    def get(self, request: Request, id: int) -> Response:
        """The values that a run used, beside today's."""
        chosen = self.query
        values = journals.values(self.actor, listing.find_run(self.actor, id))
        found = [used for used in values if used.row.name > chosen["after"]]
        return self.page(found, chosen["limit"], _used_value, after=lambda used: used.row.name)
