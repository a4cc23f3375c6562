"""Routes for comparing two contexts, and for accepting or promoting what differs."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from variables import expiry, lookup
from variables.api.base import Endpoint, Paged, Reasoned, Serializer, Text, page_of, takes
from variables.api.findings import NewTerms, TermsSerializer
from variables.api.values import MAX_VERSION, ValueSerializer
from variables.comparing import accepting, parting, promotion
from variables.comparing.comparison import compare, compare_one
from variables.comparing.sides import Side
from variables.comparing.statuses import Status
from variables.models import Context, Project, Variable
from variables.types import parse_instant

_STATUS = ", ".join(Status)


class DriftSerializer(Serializer):
    variable = serializers.CharField()
    status = serializers.CharField(help_text=_STATUS)
    needs_attention = serializers.BooleanField()
    drift = serializers.CharField(help_text="What the variable expects.")
    left = ValueSerializer(allow_null=True)
    right = ValueSerializer(allow_null=True)
    acceptance = TermsSerializer(allow_null=True)


class PartingSerializer(Serializer):
    at = serializers.DateTimeField()
    context = serializers.CharField()
    actor = serializers.CharField()
    act = serializers.CharField()
    reason = Text()
    run = serializers.IntegerField(allow_null=True)


class HeldSerializer(Serializer):
    value = Text()
    last_at = serializers.DateTimeField()


class OnlySerializer(Serializer):
    total = serializers.IntegerField()
    newest = HeldSerializer(source="values", many=True)


class Differences(Serializer):
    parted = PartingSerializer(allow_null=True)
    apart_since = serializers.DateTimeField(allow_null=True, help_text="They parted at or before this.")
    only_left = OnlySerializer()
    only_right = OnlySerializer()
    complete = serializers.BooleanField(help_text=f"False where only the newest {parting.WINDOW} entries were read.")


class HistoriesSerializer(DriftSerializer, Differences):
    pass


class PromotedSerializer(Serializer):
    variable = serializers.CharField(source="target.variable")
    status = serializers.CharField(help_text=_STATUS)
    before = Text(source="target.value", allow_null=True)
    after = Text(source="source.value")


class LeftOutSerializer(Serializer):
    variable = serializers.CharField()
    status = serializers.CharField(help_text=_STATUS)
    why = serializers.CharField()


class PromotionSerializer(Serializer):
    fingerprint = serializers.CharField()
    changes = PromotedSerializer(source="steps", many=True)
    left_out = LeftOutSerializer(many=True)


class Instants(Serializer):
    at = serializers.CharField(required=False, help_text="For both sides. Without an offset, in RIGHT's zone.")
    left_at = serializers.CharField(required=False, help_text="Without an offset, in LEFT's zone.")
    right_at = serializers.CharField(required=False, help_text="Without an offset, in RIGHT's zone.")


class DriftQuery(Instants, Paged):
    status = serializers.ListField(child=serializers.ChoiceField(list(Status)), default=list)
    after = Text(default="")


class HistoriesQuery(Instants):
    whole = serializers.BooleanField(default=False, help_text="Read every entry, however many there are.")


class NewAcceptance(NewTerms):
    left_version = serializers.IntegerField(required=False, min_value=0, max_value=MAX_VERSION)
    right_version = serializers.IntegerField(required=False, min_value=0, max_value=MAX_VERSION)


class PlanQuery(Serializer):
    variables = serializers.ListField(child=Text(), default=list, help_text="Bare names. None means all.")
    left_at = serializers.CharField(required=False, help_text="Promote what LEFT held then.")


class NewPromotion(PlanQuery, Reasoned):
    fingerprint = serializers.CharField(help_text="From the preview.")


class _Between(Endpoint):
    def places(self) -> tuple[Project, Context, Context]:
        project = lookup.project(self.actor, self.kwargs["project"])
        return (
            project,
            lookup.context(self.actor, self.kwargs["left"]),
            lookup.context(self.actor, self.kwargs["right"]),
        )

    def sides(self, given: dict[str, Any]) -> tuple[Project, Side, Side]:
        project, left, right = self.places()
        both = parse_instant(given["at"], right.zone) if "at" in given else None
        left_at = parse_instant(given["left_at"], left.zone) if "left_at" in given else both
        right_at = parse_instant(given["right_at"], right.zone) if "right_at" in given else both
        return project, Side(left, left_at), Side(right, right_at)


class Drift(_Between):
    @takes(DriftQuery, operation_id="drift_list", responses=page_of(DriftSerializer))
    def get(self, request: Request, **_: str) -> Response:
        """Each of the project's variables on two sides, by name. A side is a context, now or at an instant."""
        query = self.query
        comparison = compare(self.actor, *self.sides(query))
        following = [each for each in comparison.having(query["status"] or list(Status)) if each.name > query["after"]]
        rows = comparison.rows(following[: query["limit"] + 1])
        return self.page(rows, query["limit"], DriftSerializer.of, after=lambda last: last.name)


class VariableDrift(_Between):
    @takes(HistoriesQuery, responses=HistoriesSerializer)
    def get(self, request: Request, name: str, **_: str) -> Response:
        """One variable, with the moment its histories parted and the values that only one side ever held."""
        query = self.query
        project, left, right = self.sides(query)
        row = compare_one(self.actor, project, left, right, name)[1]
        variable = Variable.with_deleted.get(pk=row.variable_id)
        found = parting.histories(self.actor, variable, left, right, whole=query["whole"])
        return Response(DriftSerializer.of(row) | Differences.of(found))


class Acceptance(_Between):
    @extend_schema(request=NewAcceptance, responses=DriftSerializer)
    def put(self, request: Request, name: str, **_: str) -> Response:
        """Accepts the difference until the expiry, or until either value changes. Given versions must be current."""
        project, left, right = self.places()
        body = self.body(NewAcceptance)
        seen, until = (body.get("left_version"), body.get("right_version")), expiry.parse_expiry(body["until"])
        row = accepting.accept(
            self.actor, project, left, right, name, reason=body["reason"], until=until, if_versions=seen
        )
        return Response(DriftSerializer.of(row))

    @takes(Reasoned, responses={200: DriftSerializer})
    def delete(self, request: Request, name: str, **_: str) -> Response:
        """Withdraws the acceptance."""
        return Response(DriftSerializer.of(accepting.withdraw(self.actor, *self.places(), name, **self.query)))


class Promotion(_Between):
    @takes(PlanQuery, responses=PromotionSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """The plan for copying LEFT's values into RIGHT. It changes nothing."""
        query = self.query
        project, left, right = self.sides(query)
        plan = promotion.plan(self.actor, project, left, right.context, query["variables"] or None)
        return Response(PromotionSerializer.of(plan))

    @extend_schema(request=NewPromotion, responses=PromotionSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Applies a previewed plan. The answer is 409 if either side has moved since."""
        body = self.body(NewPromotion)
        project, left, right = self.sides(body)
        terms = {"fingerprint": body["fingerprint"], "reason": body["reason"]}
        plan = promotion.promote(self.actor, project, left, right.context, body["variables"] or None, **terms)
        return Response(PromotionSerializer.of(plan))
