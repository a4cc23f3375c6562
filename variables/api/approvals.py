"""Routes for requests that wait for a second operator."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from variables import approvals
from variables.api.base import Endpoint, Paged, Reasoned, Serializer, Text, page_of, takes
from variables.models import Approval


class ApprovalSerializer(Serializer):
    id = serializers.IntegerField()
    kind = serializers.CharField()
    project = serializers.CharField(source="project.code")
    context = serializers.CharField(source="context.name")
    object = serializers.CharField()
    changes = serializers.ListField(child=serializers.DictField())
    reason = Text()
    state = serializers.CharField(help_text="pending, approved, rejected or lapsed")
    requested_by = serializers.CharField()
    requested_at = serializers.DateTimeField()
    decided_by = Text()
    decided_at = serializers.DateTimeField(allow_null=True)
    decision = Text()


class ApprovalsQuery(Paged):
    state = serializers.ChoiceField(Approval.State.values, required=False)
    before = serializers.IntegerField(required=False, source="id__lt")


class Approvals(Endpoint):
    @takes(ApprovalsQuery, operation_id="approvals_list", responses=page_of(ApprovalSerializer))
    def get(self, request: Request) -> Response:
        """Requests, newest first."""
        query = self.query
        limit = query.pop("limit")
        found = approvals.requests(self.actor).filter(**query)
        return self.page(found, limit, ApprovalSerializer.of, before=lambda last: last.pk)


class OneApproval(Endpoint):
    @extend_schema(responses=ApprovalSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One request, with each value before and after."""
        return Response(ApprovalSerializer.of(approvals.get(self.actor, id)))


class Approve(Endpoint):
    @extend_schema(request=Reasoned, responses=ApprovalSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Carries out another operator's request. The answer is 409 if its target has moved."""
        return Response(ApprovalSerializer.of(approvals.approve(self.actor, id, **self.body(Reasoned))))


class Reject(Endpoint):
    @extend_schema(request=Reasoned, responses=ApprovalSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Rejects a request, or withdraws your own."""
        return Response(ApprovalSerializer.of(approvals.reject(self.actor, id, **self.body(Reasoned))))
