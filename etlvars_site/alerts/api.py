from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from etlvars_site.alerts import channels
from etlvars_site.models import Topic
from variables.api.base import Endpoint, Reasoned, Serializer, page_of, takes


class ChannelSerializer(Serializer):
    name = serializers.CharField()
    service = serializers.CharField(help_text="The URL is never shown again.")
    topics = serializers.ListField(child=serializers.ChoiceField(Topic.choices))
    project = serializers.CharField(allow_blank=True)
    context = serializers.CharField(allow_blank=True)
    sent_at = serializers.DateTimeField(allow_null=True)
    failed_at = serializers.DateTimeField(allow_null=True)


class ChannelChange(Reasoned):
    url = serializers.CharField(default="", allow_blank=True, help_text="An Apprise URL. Empty keeps the old one.")
    topics = serializers.ListField(child=serializers.ChoiceField(Topic.choices), default=Topic.values)
    project = serializers.CharField(default="", allow_blank=True, help_text="Empty means every project.")
    context = serializers.CharField(default="", allow_blank=True, help_text="Empty means every context.")  # type: ignore[assignment]


class Channels(Endpoint):
    @extend_schema(operation_id="channels_list", responses=page_of(ChannelSerializer))
    def get(self, request: Request) -> Response:
        """The alert channels."""
        return self.whole(map(ChannelSerializer.of, channels.list_channels(self.actor)))


class OneChannel(Endpoint):
    @extend_schema(responses=ChannelSerializer)
    def get(self, request: Request, name: str) -> Response:
        """One alert channel."""
        return Response(ChannelSerializer.of(channels.find_channel(self.actor, name)))

    @extend_schema(request=ChannelChange, responses=ChannelSerializer)
    def put(self, request: Request, name: str) -> Response:
        """Create or change an alert channel."""
        return Response(ChannelSerializer.of(channels.save_channel(self.actor, name, **self.body(ChannelChange))))

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Remove an alert channel."""
        channels.delete_channel(self.actor, name, **self.query)
        return Response(status=204)


class ChannelTest(Endpoint):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, name: str) -> Response:
        """Send a test message now."""
        channels.try_channel(self.actor, name)
        return Response(status=204)


urlpatterns = [
    path("channels/", Channels.as_view()),
    path("channels/<str:name>/", OneChannel.as_view()),
    path("channels/<str:name>/test/", ChannelTest.as_view()),
]
