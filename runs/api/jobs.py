"""Jobs and their scenarios."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import jobs, scenarios
from runs.frozen import Frozen, diff
from runs.models import Job, Release
from variables import lookup
from variables.api.base import Endpoint, Id, Paged, Reasoned, Serializer, Text, page_of, takes


class JobSerializer(Serializer):
    job = Text(source="qualified")
    name = Text()
    description = Text(source="parsed.description")
    parameters = serializers.ListField(source="parsed.parameters", child=Text())
    day = Text(source="parsed.day", allow_null=True)
    concurrency = serializers.IntegerField(source="parsed.concurrency")
    text = Text()
    revision = serializers.IntegerField()
    changed_at = serializers.DateTimeField()
    changed_by = Text()
    releases = serializers.DictField(child=serializers.IntegerField(), help_text="The scenario of each context.")


class JobTextSerializer(Reasoned):
    text = Text()
    if_revision = Id(default=None, allow_null=True, help_text="The revision that was edited, or 0 for a new job.")


class ScenarioSerializer(Serializer):
    number = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    created_by = Text()


class ScenarioTextSerializer(ScenarioSerializer):
    text = Text()
    diff = Text()
    outdated = serializers.ListField(child=Text())


class JobFilter(Paged):
    after = Text(default="")


class ScenarioFilter(Paged):
    before = Id(required=False)


class Against(Serializer):
    against = Id(required=False, help_text="The scenario to compare with. The previous one by default.")


class JobEndpoint(Endpoint):
    def job(self, project: str, name: str) -> Job:
        return jobs.find_job(self.actor, lookup.project(self.actor, project), name)

    def described(self, found: list[Job]) -> list[dict[str, Any]]:
        releases: dict[int, dict[str, int]] = {job.pk: {} for job in found}
        visible = Release.objects.filter(self.actor.visible(), job__in=found)
        for job_id, context, number in visible.values_list("job_id", "context__name", "scenario__number"):
            releases[job_id][context] = number
        return [JobSerializer.of(job, releases=releases[job.pk]) for job in found]


class Jobs(JobEndpoint):
    @takes(JobFilter, operation_id="jobs_list", responses=page_of(JobSerializer))
    def get(self, request: Request, project: str) -> Response:
        """The project's jobs."""
        chosen = self.query
        found = jobs.list_jobs(self.actor, lookup.project(self.actor, project)).filter(name__gt=chosen["after"])
        described = self.described(list(found[: chosen["limit"] + 1]))
        return self.page(described, chosen["limit"], dict, after=lambda job: job["name"])


class OneJob(JobEndpoint):
    @extend_schema(responses=JobSerializer)
    def get(self, request: Request, project: str, name: str) -> Response:
        """One job."""
        return Response(self.described([self.job(project, name)])[0])

    @extend_schema(request=JobTextSerializer, responses=JobSerializer)
    def put(self, request: Request, project: str, name: str) -> Response:
        """Creates or changes a job."""
        job = jobs.save_job_text(self.actor, lookup.project(self.actor, project), name, **self.body(JobTextSerializer))
        return Response(self.described([job])[0])

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, project: str, name: str) -> Response:
        """Deletes a job."""
        jobs.delete_job(self.actor, self.job(project, name), **self.query)
        return Response(status=204)


class Scenarios(JobEndpoint):
    @takes(ScenarioFilter, operation_id="scenarios_list", responses=page_of(ScenarioSerializer))
    def get(self, request: Request, project: str, name: str) -> Response:
        """The job's scenarios."""
        chosen = self.query
        found = self.job(project, name).scenarios.defer("content").order_by("-number")
        if "before" in chosen:
            found = found.filter(number__lt=chosen["before"])
        return self.page(found, chosen["limit"], ScenarioSerializer.of, before=lambda each: each.number)

    @extend_schema(request=None, responses=ScenarioSerializer)
    def post(self, request: Request, project: str, name: str) -> Response:
        """Freezes today's text, unless a scenario already holds it."""
        return Response(ScenarioSerializer.of(scenarios.freeze(self.actor, self.job(project, name))))


class OneScenario(JobEndpoint):
    @takes(Against, responses=ScenarioTextSerializer)
    def get(self, request: Request, project: str, name: str, number: int) -> Response:
        """One scenario."""
        job = self.job(project, name)
        scenario = scenarios.find_scenario(self.actor, job, number)
        against = self.query.get("against", number - 1)
        frozen = Frozen.of(scenario)
        other = Frozen.of(scenarios.find_scenario(self.actor, job, against)) if against else None
        shown = {"text": frozen.text, "diff": diff(other, frozen), "outdated": scenarios.outdated(frozen)}
        return Response(ScenarioTextSerializer.of(scenario, **shown))
