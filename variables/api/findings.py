"""Routes for findings."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from variables import expiry
from variables.access import MAX_REASON, Actor
from variables.api.base import Endpoint, Id, Paged, Reasoned, Serializer, Text, page_of, takes
from variables.findings import acknowledging, listing
from variables.findings.rules import RULES
from variables.models import Finding, Severity


class TermsSerializer(Serializer):
    actor = serializers.CharField()
    reason = serializers.CharField()
    until = serializers.DateTimeField()


class FindingSerializer(Serializer):
    id = serializers.IntegerField()
    rule = serializers.ChoiceField(list(RULES))
    project = serializers.CharField(source="project.code")
    variable = serializers.CharField(
        source="subject", help_text="Qualified. An unknown reference is given as it was written."
    )
    context = serializers.CharField(source="context.name", allow_null=True)
    consumer = serializers.CharField(allow_null=True)
    severity = serializers.ChoiceField(Severity.labels)
    count = serializers.IntegerField(allow_null=True, help_text="Entries, for the rules about history.")
    message = serializers.CharField()
    consequence = serializers.CharField()
    fix = serializers.CharField()
    evidence = serializers.DictField()
    state = serializers.CharField(help_text="open, acknowledged or closed")
    opened_at = serializers.DateTimeField()
    closed_at = serializers.DateTimeField(allow_null=True)
    acknowledgement = TermsSerializer(allow_null=True)


class FindingFilters(Serializer):
    project = Text(default="")
    context = Text(default="", help_text="Also gives the findings that concern every context.")
    variable = Text(default="")
    rule = Text(default="")
    severity = serializers.ChoiceField(Severity.labels, required=False)
    state = serializers.CharField(default="open", help_text=", ".join(listing.STATES))


class FindingsQuery(FindingFilters, Paged):
    after = Id(default=0)


class NewTerms(Serializer):
    reason = serializers.CharField(max_length=MAX_REASON)
    until = serializers.CharField(default="30 days", help_text="A date, a time, or a length of time from now.")


def _shown(actor: Actor, finding: Finding) -> dict[str, Any]:
    shown = listing.show(actor, finding)
    terms = {
        "actor": finding.acknowledged_by,
        "reason": finding.acknowledged_reason,
        "until": finding.acknowledged_until,
    }
    return FindingSerializer.of(
        finding,
        consumer=finding.consumer or None,
        severity=finding.get_severity_display(),
        message=shown.message,
        consequence=shown.rule.consequence,
        fix=shown.rule.remedy,
        evidence=shown.evidence,
        acknowledgement=terms if finding.state == "acknowledged" else None,
    )


class Findings(Endpoint):
    @takes(FindingsQuery, operation_id="findings_list", responses=page_of(FindingSerializer))
    def get(self, request: Request) -> Response:
        """Findings in the order in which they first opened. They take in every change made before this request."""
        query = self.query
        limit, after = query.pop("limit"), query.pop("after")
        found = listing.detailed(listing.current(self.actor, **query)).filter(pk__gt=after).order_by("pk")
        return self.page(found, limit, lambda each: _shown(self.actor, each), after=lambda last: last.pk)


class OneFinding(Endpoint):
    @extend_schema(responses=FindingSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One finding, open or closed."""
        return Response(_shown(self.actor, listing.get(self.actor, id)))


class Acknowledgement(Endpoint):
    @extend_schema(request=NewTerms, responses=FindingSerializer)
    def put(self, request: Request, id: int) -> Response:
        """Sets a finding aside until the expiry, or until it gets worse."""
        finding, body = listing.get(self.actor, id), self.body(NewTerms)
        acknowledging.acknowledge(self.actor, finding, reason=body["reason"], until=expiry.parse_expiry(body["until"]))
        return Response(_shown(self.actor, finding))

    @takes(Reasoned, responses={200: FindingSerializer})
    def delete(self, request: Request, id: int) -> Response:
        """Makes an acknowledged finding open again."""
        finding = listing.get(self.actor, id)
        acknowledging.withdraw(self.actor, finding, **self.query)
        return Response(_shown(self.actor, finding))
