"""Routes for projects and contexts."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from variables import lookup, projects
from variables.api.base import Endpoint, Reasoned, Serializer, Text, page_of, takes


class ProjectFields(Serializer):
    name = Text(required=False)
    description = Text(required=False)


class ProjectSerializer(ProjectFields):
    code = serializers.CharField()


class ProjectChange(ProjectFields, Reasoned):
    pass


class ContextFields(Serializer):
    timezone = serializers.CharField(required=False)
    protected = serializers.BooleanField(required=False)
    approval = serializers.BooleanField(required=False, help_text="A second operator approves manual changes.")
    queue = Text(required=False, help_text="The Celery queue of its runs.")


class ContextSerializer(ContextFields):
    name = serializers.CharField()


class ContextChange(ContextFields, Reasoned):
    pass


class Projects(Endpoint):
    @extend_schema(operation_id="projects_list", responses=page_of(ProjectSerializer))
    def get(self, request: Request) -> Response:
        """The projects that you can read."""
        return self.whole(map(ProjectSerializer.of, self.actor.projects()))


class OneProject(Endpoint):
    @extend_schema(responses=ProjectSerializer)
    def get(self, request: Request, project: str) -> Response:
        """One project."""
        return Response(ProjectSerializer.of(lookup.project(self.actor, project)))

    @extend_schema(request=ProjectChange, responses={200: ProjectSerializer, 201: ProjectSerializer})
    def put(self, request: Request, project: str) -> Response:
        """Creates the project, or changes the fields that are given."""
        self.actor.require_admin("manage projects")
        fields = self.body(ProjectChange)
        saved, action = projects.save_project(self.actor, project, fields, reason=fields.pop("reason"))
        return Response(ProjectSerializer.of(saved), 201 if action == "created" else 200)

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, project: str) -> Response:
        """Deletes a project that nothing has used."""
        projects.delete(self.actor, lookup.project(self.actor, project), **self.query)
        return Response(status=204)


class Contexts(Endpoint):
    @extend_schema(operation_id="contexts_list", responses=page_of(ContextSerializer))
    def get(self, request: Request) -> Response:
        """The contexts, which all projects share."""
        return self.whole(map(ContextSerializer.of, self.actor.contexts()))


class OneContext(Endpoint):
    @extend_schema(responses=ContextSerializer)
    def get(self, request: Request, context: str) -> Response:
        """One context."""
        return Response(ContextSerializer.of(lookup.context(self.actor, context)))

    @extend_schema(request=ContextChange, responses={200: ContextSerializer, 201: ContextSerializer})
    def put(self, request: Request, context: str) -> Response:
        """Creates the context, or changes the fields that are given."""
        self.actor.require_admin("manage contexts")
        fields = self.body(ContextChange)
        saved, action = projects.save_context(self.actor, context, fields, reason=fields.pop("reason"))
        return Response(ContextSerializer.of(saved), 201 if action == "created" else 200)

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, context: str) -> Response:
        """Deletes a context that nothing has used."""
        projects.delete(self.actor, lookup.context(self.actor, context), **self.query)
        return Response(status=204)
