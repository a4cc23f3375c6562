"""Routes for the definitions of variables."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from variables import consumers, definitions, effects, lookup, masking
from variables.api.base import Endpoint, Paged, Reasoned, Serializer, Text, page_of, takes
from variables.models import Revision, Variable
from variables.records import Drift, OnEmpty, Persistence
from variables.types import Type


class Fields(Serializer):
    type = serializers.ChoiceField(list(Type), required=False)
    persistence = serializers.ChoiceField(list(Persistence), required=False)
    default = Text(required=False, allow_null=True)
    description = Text(required=False)
    secret = serializers.BooleanField(required=False)
    constant = serializers.BooleanField(required=False)
    watermark = serializers.BooleanField(required=False)
    drift = serializers.ChoiceField(list(Drift), required=False, allow_blank=True)
    max_age = Text(required=False, allow_null=True, help_text="Such as `26 hours`.")
    refresh_source = Text(required=False)
    refresh_sql = Text(required=False)
    on_empty = serializers.ChoiceField(list(OnEmpty), required=False)


class VariableSerializer(Fields):
    variable = serializers.CharField(source="qualified")
    name = serializers.CharField()
    revision = serializers.IntegerField()
    changed_at = serializers.DateTimeField()
    owner = Text(help_text="The mirror that owns the definition.")
    orphan = serializers.BooleanField()


class RevisionSerializer(Fields):
    number = serializers.IntegerField()
    name = serializers.CharField()
    deleted = serializers.BooleanField()
    at = serializers.DateTimeField()
    actor = serializers.CharField()
    reason = Text()


class NewVariable(Fields, Reasoned):
    name = Text()


class Revised(Reasoned):
    if_revision = serializers.IntegerField(required=False, min_value=1)


class VariableChange(Fields, Revised):
    name = Text(required=False, help_text="A new name.")


class Proposal(Fields):
    name = Text(required=False)
    delete = serializers.BooleanField(default=False)


class EffectsSerializer(Serializer):
    variable = serializers.CharField()
    revision = serializers.IntegerField()
    changed = serializers.ListField(source="fields", child=serializers.CharField())
    contexts = serializers.ListField(child=serializers.DictField())
    consumers = serializers.ListField(child=serializers.DictField())


class UseSerializer(Serializer):
    project = serializers.CharField(source="consumer.project.code")
    tool = serializers.CharField(source="consumer.tool")
    kind = serializers.CharField(source="consumer.kind")
    consumer = serializers.CharField(source="consumer.name")
    version = Text(source="consumer.version")
    context = serializers.CharField(source="consumer.context.name", allow_null=True)
    superseded = serializers.BooleanField(source="consumer.superseded")
    reads = serializers.BooleanField()
    assigns = serializers.BooleanField()
    reads_first = serializers.BooleanField()
    parameter = serializers.BooleanField(allow_null=True)


class VariablesQuery(Paged):
    after = Text(default="")


def _variable(variable: Variable) -> dict[str, Any]:
    return VariableSerializer.of(variable, **_spelled(variable, variable.secret))


def _spelled(defined: Variable | Revision, secret: bool) -> dict[str, Any]:
    definition = defined.definition
    return definition.to_json() | {"default": masking.masked(definition.default, secret)}


class Variables(Endpoint):
    @takes(VariablesQuery, operation_id="variables_list", responses=page_of(VariableSerializer))
    def get(self, request: Request, project: str) -> Response:
        """A project's definitions, by name."""
        query = self.query
        found = lookup.project(self.actor, project).variables.filter(name__gt=query["after"]).order_by("name")
        return self.page(found, query["limit"], _variable, after=lambda last: last.name)

    @extend_schema(request=NewVariable, responses={201: VariableSerializer})
    def post(self, request: Request, project: str) -> Response:
        """Defines a new variable."""
        inside, spec = lookup.project(self.actor, project), self.body(NewVariable)
        name, reason = spec.pop("name"), spec.pop("reason")
        return Response(_variable(definitions.create(self.actor, inside, name, spec, reason=reason)), 201)


class OneVariable(Endpoint):
    @extend_schema(responses=VariableSerializer)
    def get(self, request: Request, project: str, name: str) -> Response:
        """Today's definition."""
        return Response(_variable(lookup.variable(self.actor, project, name)))

    @extend_schema(request=VariableChange, responses=VariableSerializer)
    def patch(self, request: Request, project: str, name: str) -> Response:
        """Changes the fields that are given."""
        variable, spec = lookup.own_variable(self.actor, project, name), self.body(VariableChange)
        options = {key: spec.pop(key) for key in ("name", "reason", "if_revision") if key in spec}
        return Response(_variable(definitions.change(self.actor, variable, spec, **options)))

    @takes(Revised, responses={204: None})
    def delete(self, request: Request, project: str, name: str) -> Response:
        """Deletes the variable. Its history is archived, and stays in the audit trail."""
        definitions.delete(self.actor, lookup.own_variable(self.actor, project, name), **self.query)
        return Response(status=204)


class Preview(Endpoint):
    @extend_schema(request=Proposal, responses=EffectsSerializer)
    def post(self, request: Request, project: str, name: str) -> Response:
        """What a change, a rename or a delete would do in each context and to each consumer."""
        variable, spec = lookup.own_variable(self.actor, project, name), self.body(Proposal)
        options = {key: spec.pop(key) for key in ("name", "delete") if key in spec}
        return Response(EffectsSerializer.of(effects.preview(self.actor, variable, spec, **options)))


class Revisions(Endpoint):
    @extend_schema(responses=page_of(RevisionSerializer))
    def get(self, request: Request, project: str, name: str) -> Response:
        """Every definition that the variable has had, newest first."""
        variable = lookup.variable(self.actor, project, name)
        return self.whole(
            RevisionSerializer.of(each, **_spelled(each, variable.secret or each.secret))
            for each in variable.revisions.order_by("-number")
        )


class UsedBy(Endpoint):
    @extend_schema(responses=page_of(UseSerializer))
    def get(self, request: Request, project: str, name: str) -> Response:
        """The consumers that use the variable, and whether each reads it before assigning it."""
        return self.whole(
            map(UseSerializer.of, consumers.used_by(self.actor, lookup.variable(self.actor, project, name)))
        )
