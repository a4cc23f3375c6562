"""Routes for launchers."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.launchers import commands
from runs.models import Launcher
from variables import lookup
from variables.api.base import Endpoint, Reasoned, Serializer, Text, page_of, takes


class LauncherCommand(Reasoned):
    command = serializers.ListField(
        child=Text(max_length=2000),
        min_length=1,
        max_length=100,
        help_text="A program and its arguments, with {job}, {parameters} and, for ODI, {version}.",
    )


class LauncherSerializer(Serializer):
    context = serializers.CharField(source="context.name")
    tool = serializers.CharField()
    command = serializers.ListField(child=Text())
    allowed = serializers.BooleanField(help_text="Whether this server's ETLVARS_COMMANDS lists the program.")


def _launcher(launcher: Launcher) -> dict[str, Any]:
    return LauncherSerializer.of(launcher, allowed=commands.is_allowed(launcher))


class Launchers(Endpoint):
    @extend_schema(responses=page_of(LauncherSerializer))
    def get(self, request: Request) -> Response:
        """The launchers of every context."""
        return self.whole(map(_launcher, commands.list_launchers(self.actor)))


class OneLauncher(Endpoint):
    @extend_schema(request=LauncherCommand, responses=LauncherSerializer)
    def put(self, request: Request, context: str, tool: str) -> Response:
        """Sets the command with which a context starts odi, kettle, hop or talend."""
        body = self.body(LauncherCommand)
        return Response(
            _launcher(commands.save_launcher(self.actor, lookup.context(self.actor, context), tool, **body))
        )

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, context: str, tool: str) -> Response:
        """Removes a launcher."""
        commands.remove_launcher(self.actor, lookup.context(self.actor, context), tool, **self.query)
        return Response(status=204)
