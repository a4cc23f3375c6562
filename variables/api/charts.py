"""The route for a variable's chart."""

from dataclasses import asdict
from datetime import UTC

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from variables import charts, lookup, types
from variables.api.base import Endpoint, Serializer, Text, takes


class ChartQuery(Serializer):
    context = serializers.ListField(child=Text(), default=list, max_length=100, help_text="All, by default.")
    since = serializers.CharField(required=False, help_text="Without an offset, in the one context's zone, or UTC.")
    until = serializers.CharField(required=False)


class PointSerializer(Serializer):
    at = serializers.DateTimeField()
    version = serializers.IntegerField()
    value = Text(allow_null=True, help_text=f"Cut after {charts.MAX_LABEL} characters. A secret is masked.")
    actor = serializers.CharField()


class SeriesSerializer(Serializer):
    context = serializers.CharField()
    protected = serializers.BooleanField()
    thinned = serializers.BooleanField(help_text="Only the lowest, highest and latest of each slice are given.")
    points = PointSerializer(many=True)


class MarkSerializer(Serializer):
    at = serializers.DateTimeField()
    label = serializers.CharField()
    major = serializers.BooleanField()


class ChartSerializer(Serializer):
    kind = serializers.CharField(help_text="`steps` or `spans`.")
    type = serializers.ChoiceField(list(types.Type))
    since = serializers.DateTimeField()
    until = serializers.DateTimeField()
    series = SeriesSerializer(many=True)
    marks = MarkSerializer(many=True)


class Chart(Endpoint):
    @takes(ChartQuery, responses=ChartSerializer)
    def get(self, request: Request, project: str, name: str) -> Response:
        """A variable's history in several contexts, thinned without losing its spikes."""
        query = self.query
        variable = lookup.variable(self.actor, project, name)
        named = [lookup.context(self.actor, each) for each in query.pop("context")]
        contexts, zone = named or list(self.actor.contexts()), named[0].zone if len(named) == 1 else UTC
        period = {key: types.parse_instant(text, zone) for key, text in query.items()}
        return Response(asdict(charts.chart(self.actor, variable, contexts, **period)))
