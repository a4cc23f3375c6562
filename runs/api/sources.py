"""Routes for sources, and for trying a query on one."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import previews, source_changes, sources
from runs.models import Source
from variables import lookup
from variables.api.base import Endpoint, Reasoned, Serializer, Text, page_of, takes
from variables.types import Type


class ConnectionSerializer(Serializer):
    context = serializers.CharField(source="context.name")
    dialect = Text(help_text="Empty where an environment variable holds the URL.")
    address = serializers.CharField(allow_null=True, help_text="For admins: where it leads, without a password.")


class SourceSerializer(Serializer):
    name = serializers.CharField()
    connections = ConnectionSerializer(many=True)


class ConnectionChange(Reasoned):
    url = Text(default="", help_text="Stored encrypted, and never shown again.")
    env = Text(default="", help_text="Or the environment variable that holds the URL.")


class ConnectionTest(Serializer):
    version = serializers.CharField()


class QueryToTry(Reasoned):
    source = serializers.CharField()  # type: ignore[assignment]
    sql = serializers.CharField(max_length=100_000)
    type = serializers.ChoiceField([each.value for each in Type], default=Type.TEXT.value)
    secret = serializers.BooleanField(default=False)


class QueryPreview(Serializer):
    value = Text(allow_null=True)
    sql = serializers.CharField()
    note = Text()


def _source(source: Source, *, addresses: bool) -> dict[str, Any]:
    hidden = {} if addresses else {"address": None}
    connections = [ConnectionSerializer.of(each, **hidden) for each in source.connections.all()]
    return SourceSerializer.of(source, connections=connections)


class Sources(Endpoint):
    @extend_schema(operation_id="sources_list", responses=page_of(SourceSerializer))
    def get(self, request: Request, project: str) -> Response:
        """A project's sources, and the contexts in which each has a connection."""
        found = sources.list_sources(self.actor, lookup.project(self.actor, project))
        return self.whole(_source(each, addresses=self.actor.is_admin) for each in found)


class OneSource(Endpoint):
    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, project: str, source: str) -> Response:
        """Removes a source with all its connections."""
        found = sources.own_source(self.actor, lookup.project(self.actor, project), source)
        source_changes.remove_source(self.actor, found, **self.query)
        return Response(status=204)


class OneConnection(Endpoint):
    @extend_schema(request=ConnectionChange, responses=SourceSerializer)
    def put(self, request: Request, project: str, source: str, context: str) -> Response:
        """Says where the source leads in this context, and creates the source if it is new."""
        self.actor.require_admin("manage sources")  # `save_connection` lets a project file repeat what is there.
        owner, place = lookup.project(self.actor, project), lookup.context(self.actor, context)
        source_changes.save_connection(self.actor, owner, source, place, **self.body(ConnectionChange))
        return Response(_source(sources.own_source(self.actor, owner, source), addresses=True))

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, project: str, source: str, context: str) -> Response:
        """Removes the source's connection in this context."""
        found = sources.own_source(self.actor, lookup.project(self.actor, project), source)
        source_changes.remove_connection(self.actor, found, lookup.context(self.actor, context), **self.query)
        return Response(status=204)


class TryConnection(Endpoint):
    @extend_schema(request=None, responses=ConnectionTest)
    def post(self, request: Request, project: str, source: str, context: str) -> Response:
        """Connects from the web server, and gives the database's version."""
        found = sources.find_source(self.actor, lookup.project(self.actor, project), source)
        return Response({"version": sources.try_connection(self.actor, found, lookup.context(self.actor, context))})


class TryQuery(Endpoint):
    @extend_schema(request=QueryToTry, responses=QueryPreview)
    def post(self, request: Request, project: str, context: str) -> Response:
        """Runs a refresh query read-only, and stores nothing."""
        owner, place = lookup.project(self.actor, project), lookup.context(self.actor, context)
        return Response(asdict(previews.preview_query(self.actor, owner, place, **self.body(QueryToTry))))
