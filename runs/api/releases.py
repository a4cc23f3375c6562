"""Releasing jobs and refresh queries to protected contexts."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import query_releases, releases, sources
from runs.api.jobs import JobEndpoint
from runs.frozen import Frozen
from runs.models import Job, Release
from variables import lookup
from variables.api.base import Endpoint, Id, Reasoned, Serializer, Text


class RegenerateSerializer(Reasoned):
    context = serializers.CharField()  # type: ignore[assignment]


class JobReleaseSerializer(RegenerateSerializer):
    scenario = Id(default=None, allow_null=True, help_text="An earlier scenario, in place of today's text.")


class NamedReleaseSerializer(RegenerateSerializer):
    name = serializers.CharField(help_text="A job, or else a variable, such as SALES.LOAD_DAY.")


class ReleasedJobSerializer(Serializer):
    job = Text(source="job.qualified")
    context = Text(source="context.name")
    scenario = serializers.IntegerField(source="scenario.number")
    at = serializers.DateTimeField()
    actor = Text()


class NewReleaseSerializer(ReleasedJobSerializer):
    warnings = serializers.ListField(child=Text())


class ReleasedSerializer(Serializer):
    name = Text()
    kind = serializers.CharField(help_text="job or query")
    context = Text()
    scenario = serializers.IntegerField(allow_null=True)
    warnings = serializers.ListField(child=Text())


def _warnings(release: Release) -> dict[str, list[str]]:
    return {"warnings": sources.unconnected(Frozen.of(release.scenario).sources, release.context)}


class ReleaseJob(JobEndpoint):
    @extend_schema(request=JobReleaseSerializer, responses=NewReleaseSerializer)
    def post(self, request: Request, project: str, name: str) -> Response:
        """Releases the job to a context."""
        body = self.body(JobReleaseSerializer)
        job, context = self.job(project, name), lookup.context(self.actor, body["context"])
        made = releases.release(self.actor, job, context, number=body["scenario"], reason=body["reason"])
        return Response(NewReleaseSerializer.of(made, **_warnings(made)))


class Regenerate(JobEndpoint):
    @extend_schema(request=RegenerateSerializer, responses=ReleasedJobSerializer)
    def post(self, request: Request, project: str, name: str) -> Response:
        """Rebuilds what a context runs with today's definitions."""
        body = self.body(RegenerateSerializer)
        job, context = self.job(project, name), lookup.context(self.actor, body["context"])
        return Response(ReleasedJobSerializer.of(releases.regenerate(self.actor, job, context, body["reason"])))


class Releases(Endpoint):
    @extend_schema(request=NamedReleaseSerializer, responses=ReleasedSerializer)
    def post(self, request: Request) -> Response:
        """Releases a job or a refresh query to a context, by name."""
        body = self.body(NamedReleaseSerializer)
        target, context = releases.releasable(self.actor, body["name"]), lookup.context(self.actor, body["context"])
        released = {"name": target.qualified, "context": context.name}
        if isinstance(target, Job):
            made = releases.release(self.actor, target, context, reason=body["reason"])
            return Response(released | {"kind": "job", "scenario": made.scenario.number} | _warnings(made))
        query_releases.release_query(self.actor, target, context, body["reason"])
        warnings = sources.unconnected([(target.project.code, target.refresh_source)], context)
        return Response(released | {"kind": "query", "scenario": None, "warnings": warnings})
