"""Routes for the audit trail."""

from datetime import UTC
from typing import Any

from django.http import StreamingHttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from variables import lookup
from variables.access import Actor
from variables.api.base import A_FILE, Endpoint, Paged, Serializer, Text, page_of, takes
from variables.downloads import audit_file
from variables.models import Finding
from variables.trail import exports, reading, report
from variables.trail.filters import Filters
from variables.types import parse_end, parse_start

_ZONE = "Without an offset, in the context's zone, or else UTC."
_SINCE = f"A time, or a length of time such as 7 days. {_ZONE}"


class AuditRowSerializer(Serializer):
    at = serializers.DateTimeField()
    actor = Text()
    route = serializers.CharField()
    action = serializers.CharField()
    object = Text()
    project = Text()
    context = Text()
    before = serializers.JSONField(allow_null=True, help_text="A value, or the fields that changed.")
    after = serializers.JSONField(allow_null=True)
    reason = Text()
    run = serializers.IntegerField(allow_null=True)
    imported_at = serializers.DateTimeField(allow_null=True)


class AuditFilters(Serializer):
    people = serializers.BooleanField(
        default=False, help_text="Leave out runs, schedules, mirrors and imported history."
    )
    project = Text(default="")
    context = Text(default="")
    variable = Text(default="")
    actor = Text(default="")
    action = Text(default="", help_text="Such as value.set, or value for all of that kind.")
    since = serializers.CharField(required=False, help_text=_SINCE)
    until = serializers.CharField(required=False, help_text=f"Inclusive: a date takes in its whole day. {_ZONE}")


class AuditQuery(AuditFilters, Paged):
    cursor = Text(default="")


class AuditExportQuery(AuditFilters):
    format = serializers.ChoiceField(list(exports.FORMATS), default="csv")


class ReportQuery(Serializer):
    context = serializers.CharField()
    since = serializers.CharField(help_text=_SINCE)
    until = serializers.CharField(help_text=f"Inclusive. {_ZONE}")
    project = Text(default="")
    against = Text(default="", help_text="The context that drift is measured from.")


class ReportSectionSerializer(Serializer):
    items = serializers.ListField(child=serializers.DictField())
    more = serializers.BooleanField(help_text=f"Whether there are more than these {report.LISTED}.")


class ReportSerializer(Serializer):
    context = serializers.CharField()
    against = serializers.CharField(allow_null=True)
    since = serializers.DateTimeField()
    before = serializers.DateTimeField()
    made_at = serializers.DateTimeField()
    contributions = serializers.ListField(child=serializers.DictField())
    manual = ReportSectionSerializer()
    definitions = ReportSectionSerializer()
    findings = ReportSectionSerializer()
    drift = ReportSectionSerializer()
    gaps = ReportSectionSerializer()


def _filters(actor: Actor, query: dict[str, Any]) -> Filters:
    zone = lookup.context(actor, query["context"]).zone if query["context"] else UTC
    since, until = query.pop("since", None), query.pop("until", None)
    return Filters(**query, since=since and parse_start(since, zone), before=until and parse_end(until, zone))


def _finding(finding: Finding) -> dict[str, Any]:
    named = {"id": finding.pk, "variable": finding.subject, "severity": finding.get_severity_display()}
    return named | {key: getattr(finding, key) for key in ("rule", "message", "state", "opened_at", "closed_at")}


class Audit(Endpoint):
    @takes(AuditQuery, operation_id="audit_list", responses=page_of(AuditRowSerializer))
    def get(self, request: Request) -> Response:
        """The audit trail, newest first."""
        query = self.query
        paging = {key: query.pop(key) for key in ("cursor", "limit")}
        rows, cursor = reading.page(self.actor, _filters(self.actor, query), **paging)
        following = replace_query_param(request.build_absolute_uri(), "cursor", cursor) if cursor else None
        return Response({"results": [exports.record(row) for row in rows], "next": following})


class AuditExport(Endpoint):
    @takes(AuditExportQuery, responses=A_FILE)
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every matching row as a file."""
        query = self.query
        format = query.pop("format")
        return audit_file(exports.export(self.actor, _filters(self.actor, query), format))


class AuditReport(Endpoint):
    @takes(ReportQuery, responses=ReportSerializer)
    def get(self, request: Request) -> Response:
        """For one context and period: who changed it, what was open, what drifted, and what names no actor."""
        query = self.query
        context = lookup.context(self.actor, query["context"])
        period = parse_start(query["since"], context.zone), parse_end(query["until"], context.zone)
        against = lookup.context(self.actor, query["against"]) if query["against"] else None
        made = report.report(self.actor, context, *period, project=query["project"], against=against)
        sections = {
            "manual": made.manual.mapped(exports.record),
            "definitions": made.definitions.mapped(exports.record),
            "findings": made.findings.mapped(_finding),
        }
        places = {"context": context.name, "against": made.against and made.against.name}
        return Response(vars(made) | places | sections)
