"""Routes for consumers, and for making an imported one runnable."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import inventory
from runs.launchers import drafts, links, runnable
from runs.models import Job
from variables import lookup
from variables.api.base import Endpoint, Id, Paged, Reasoned, Serializer, Text, page_of, takes
from variables.models import Consumer


class ConsumerFilter(Paged):
    tool = serializers.CharField(default="", allow_blank=True)
    search = serializers.CharField(default="", allow_blank=True, help_text="Part of the name.")
    after = Id(default=0)


class ConsumerUse(Serializer):
    name = serializers.CharField()
    variable = serializers.CharField(
        source="variable.qualified", allow_null=True, help_text="Null where the name means no known variable."
    )
    reads = serializers.BooleanField()
    assigns = serializers.BooleanField()
    reads_first = serializers.BooleanField(help_text="It can be read before the consumer has assigned it.")
    parameter = serializers.BooleanField(allow_null=True)
    frozen = serializers.DictField(child=Text(allow_null=True))


class ConsumerAction(Serializer):
    step = Text()
    action = serializers.CharField()
    variable = serializers.CharField()


class ConsumerSerializer(Serializer):
    id = serializers.IntegerField()
    project = serializers.CharField(source="project.code")
    tool = serializers.CharField()
    kind = serializers.CharField()
    name = Text()
    version = Text()
    context = serializers.CharField(source="context.name", allow_null=True)
    superseded = serializers.BooleanField()
    origin = Text()
    launchable = serializers.BooleanField()
    job = serializers.CharField(allow_null=True, help_text="The job that launches it.")
    uses = ConsumerUse(many=True)
    order = ConsumerAction(many=True)
    loops = serializers.ListField(child=Text())


class RunnableRequest(Reasoned):
    name = serializers.CharField(default="", allow_blank=True, help_text="Of the new job.")
    target = serializers.CharField(default="", allow_blank=True, help_text="What stands for {job}.")
    parameters = serializers.ListField(child=serializers.CharField(), default=None, allow_null=True)
    day = serializers.CharField(default="", allow_blank=True, help_text="The parameter that a backfill sets.")
    day_format = serializers.CharField(default="", allow_blank=True, max_length=100, help_text="Such as %Y%m%d.")


class RunnableJob(Serializer):
    job = serializers.CharField(source="qualified")
    text = serializers.CharField()


def _consumer(consumer: Consumer, jobs: dict[int, Job]) -> dict[str, Any]:
    return ConsumerSerializer.of(
        consumer,
        launchable=drafts.is_launchable(consumer),
        job=jobs[consumer.pk].qualified if consumer.pk in jobs else None,
        order=consumer.details.get("order", []),
        loops=consumer.details.get("loops", []),
    )


class Consumers(Endpoint):
    @takes(ConsumerFilter, responses=page_of(ConsumerSerializer))
    def get(self, request: Request, project: str) -> Response:
        """What reads and assigns the project's variables."""
        query, inside = self.query, lookup.project(self.actor, project)
        consumers = inventory.list_consumers(self.actor, inside, tool=query["tool"], search=query["search"])
        found = list(consumers.filter(pk__gt=query["after"]).order_by("pk")[: query["limit"] + 1])
        jobs = links.jobs_of(inside, found)
        return self.page(found, query["limit"], lambda each: _consumer(each, jobs), after=lambda each: each.pk)


class OneConsumer(Endpoint):
    @extend_schema(responses=ConsumerSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One consumer, with the variables that it uses."""
        consumer = inventory.find_consumer(self.actor, id)
        return Response(_consumer(consumer, links.jobs_of(consumer.project, [consumer])))

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Removes an imported consumer. Its variables, and a job that launches it, stay."""
        inventory.remove_consumer(self.actor, inventory.find_consumer(self.actor, id), **self.query)
        return Response(status=204)


class Runnable(Endpoint):
    @extend_schema(request=RunnableRequest, responses={201: RunnableJob})
    def post(self, request: Request, id: int) -> Response:
        """Writes a job that starts this consumer through its tool's launcher."""
        body = self.body(RunnableRequest)
        name, reason, consumer = body.pop("name"), body.pop("reason"), inventory.find_consumer(self.actor, id)
        job = runnable.make_runnable(self.actor, consumer, drafts.Choices(**body), name=name, reason=reason)
        return Response(RunnableJob.of(job), status=201)
