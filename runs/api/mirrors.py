from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.mirrors import passes, saving
from runs.models import Mirror
from variables import lookup
from variables.api.base import Endpoint, Reasoned, Serializer, page_of, takes


class MirrorSettings(Reasoned):
    source = serializers.CharField()  # type: ignore[assignment]
    context = serializers.CharField(help_text="Chooses the source's connection.")  # type: ignore[assignment]
    map = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        default=dict,
        help_text="From ODI's context codes to contexts here. An empty name skips the context.",
    )
    cron = serializers.CharField(default="", allow_blank=True)
    definitions = serializers.BooleanField(default=False)


class MirrorSummary(Serializer):
    definitions = serializers.IntegerField()
    entries = serializers.IntegerField()
    archived = serializers.IntegerField()
    orphans = serializers.IntegerField()
    consumers = serializers.IntegerField()
    sessions = serializers.IntegerField()
    skipped = serializers.ListField(child=serializers.CharField())


class MirrorSerializer(Serializer):
    mirror = serializers.CharField(source="qualified")
    source = serializers.CharField()
    context = serializers.CharField()
    map = serializers.DictField(child=serializers.CharField(allow_blank=True))
    cron = serializers.CharField(allow_blank=True)
    definitions = serializers.BooleanField()
    state = serializers.CharField(help_text="new, queued, succeeded or failed")
    error = serializers.CharField(allow_blank=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    synced_at = serializers.DateTimeField(allow_null=True)
    next_at = serializers.DateTimeField(allow_null=True)
    changes = MirrorSummary(allow_null=True, help_text="What the latest successful pass changed.")


def _shown(mirror: Mirror) -> dict[str, Any]:
    return MirrorSerializer.of(mirror, **saving.settings_of(mirror), changes=mirror.summary or None)


class MirrorEndpoint(Endpoint):
    def mirror(self) -> Mirror:
        project = lookup.project(self.actor, self.kwargs["project"])
        return saving.find_mirror(self.actor, project, self.kwargs["name"])


class Mirrors(Endpoint):
    @extend_schema(operation_id="mirrors_list", responses=page_of(MirrorSerializer))
    def get(self, request: Request, project: str) -> Response:
        """The project's mirrors."""
        return self.whole(map(_shown, saving.list_mirrors(self.actor, lookup.project(self.actor, project))))


class OneMirror(MirrorEndpoint):
    @extend_schema(responses=MirrorSerializer)
    def get(self, request: Request, project: str, name: str) -> Response:
        """One mirror, and its latest pass."""
        return Response(_shown(self.mirror()))

    @extend_schema(request=MirrorSettings, responses=MirrorSerializer)
    def put(self, request: Request, project: str, name: str) -> Response:
        """Creates or changes a mirror."""
        body = self.body(MirrorSettings)
        mapping = body.pop("map")
        saving.save_mirror(self.actor, lookup.project(self.actor, project), name, mapping=mapping, **body)
        return Response(_shown(self.mirror()))

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, project: str, name: str) -> Response:
        """Removes a mirror."""
        saving.remove_mirror(self.actor, self.mirror(), self.query["reason"])
        return Response(status=204)


class MirrorSync(MirrorEndpoint):
    @extend_schema(request=None, responses={202: MirrorSerializer})
    def post(self, request: Request, project: str, name: str) -> Response:
        """Has a worker read the repository now. The mirror's `state` is `queued` until it has done so."""
        return Response(_shown(passes.request(self.actor, self.mirror())), status=202)
