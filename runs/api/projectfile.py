"""Routes for the project file."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.projectfile.applying import apply
from runs.projectfile.exporting import project_yaml
from runs.projectfile.grammar import json_schema
from variables import lookup
from variables.api.base import Endpoint, Reasoned, Serializer, Text
from variables.downloads import attachment


class FileToApply(Reasoned):
    text = Text(help_text="The project file, in YAML.")
    dry_run = serializers.BooleanField(default=False)


class AppliedChange(Serializer):
    kind = serializers.CharField()
    name = serializers.CharField()
    action = serializers.CharField(help_text="created or changed.")
    differences = serializers.ListField(
        child=serializers.CharField(), help_text="The fields that change in a project, a context or a variable."
    )


class AppliedFile(Serializer):
    project = serializers.CharField()
    dry_run = serializers.BooleanField()
    changes = AppliedChange(many=True)
    unchanged = serializers.IntegerField()
    effects = serializers.ListField(
        child=serializers.CharField(), help_text="What a new type or persistence does to each context and consumer."
    )
    unreleased = serializers.ListField(
        child=serializers.CharField(),
        help_text="Jobs that are scheduled in a protected context and cannot run until they are released to it.",
    )
    unapproved = serializers.ListField(
        child=serializers.CharField(), help_text="In a dry run, the variables whose change needs a second operator."
    )


class Apply(Endpoint):
    @extend_schema(request=FileToApply, responses=AppliedFile)
    def post(self, request: Request) -> Response:
        """Creates or updates what a project file names, all of it or none, and removes nothing."""
        body = self.body(FileToApply)
        return Response(AppliedFile.of(apply(self.actor, **body), dry_run=body["dry_run"]))


class ProjectFile(Endpoint):
    @extend_schema(responses={(200, "application/yaml"): OpenApiTypes.OBJECT})
    def get(self, request: Request, project: str) -> HttpResponse:
        """The project as a file that `apply` reads, without its secrets."""
        owner = lookup.project(self.actor, project)
        text, headers = project_yaml(self.actor, owner), attachment(f"{owner.code}.yaml")
        return HttpResponse(text, content_type="application/yaml; charset=utf-8", headers=headers)


class ProjectFileSchema(Endpoint):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """The JSON Schema of the project file, for editors."""
        return Response(json_schema())
