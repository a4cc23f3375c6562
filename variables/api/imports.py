from dataclasses import fields
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from variables.api.base import Endpoint, Reasoned, Serializer, page_of
from variables.api.errors import ErrorSerializer, reply
from variables.formats.files import CODE_PAGES
from variables.formats.readers import NAMED
from variables.importing import imports, uploads
from variables.importing.plans import DATE_ORDERS, DECIMAL_MARKS, Options, parse_mapping
from variables.models import Import


def _optional(help: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, max_length=500, help_text=help)


def _names(help: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(max_length=500), required=False, help_text=help)


class ImportOptionsSerializer(Reasoned):
    project = _optional("For files that name no project.")
    context = _optional("For files that name no context.")  # type: ignore[assignment]
    map = _names("FROM=TO renames a context of the files, and FROM= skips it.")
    timezone = _optional("The zone of new contexts, and of times that have none.")
    protect = _names("New contexts to make protected.")
    prefer = _optional("Part of the path of the file that wins where files disagree.")
    dates = serializers.ChoiceField(list(DATE_ORDERS), required=False, allow_blank=True)
    decimal = serializers.ChoiceField(list(DECIMAL_MARKS), required=False, allow_blank=True)
    format = serializers.ChoiceField(list(NAMED), required=False, allow_blank=True)
    encoding = serializers.ChoiceField(
        list(CODE_PAGES),
        required=False,
        allow_blank=True,
        help_text="Of text files that are not Unicode.",
        error_messages={"invalid_choice": f"Choose from {', '.join(CODE_PAGES)}."},
    )


@extend_schema_field(OpenApiTypes.BINARY)
class _File(serializers.FileField):
    pass


class ImportUploadSerializer(ImportOptionsSerializer):
    files = serializers.ListField(child=_File(allow_empty_file=True), min_length=1)
    dry_run = serializers.BooleanField(default=False, help_text="Only plan, and keep the files for an hour.")


class ImportApplySerializer(Reasoned):
    if_revision = serializers.IntegerField(required=False, help_text="The revision of the plan that you read.")


class PlanItemSerializer(Serializer):
    action = serializers.CharField(help_text="create, change or skip")
    kind = serializers.CharField()
    name = serializers.CharField(allow_blank=True)
    context = serializers.CharField(allow_blank=True)
    detail = serializers.CharField(allow_blank=True)
    place = serializers.CharField(allow_blank=True)
    count = serializers.IntegerField()


class ImportPlanSerializer(Serializer):
    changes_anything = serializers.BooleanField()
    counts = serializers.DictField(child=serializers.DictField(child=serializers.IntegerField()))
    formats = serializers.DictField(child=serializers.IntegerField())
    contexts = serializers.ListField(child=serializers.DictField())
    items = PlanItemSerializer(many=True)
    conflicts = serializers.ListField(child=serializers.DictField())
    notes = serializers.ListField(child=serializers.DictField())
    unlisted = serializers.IntegerField(help_text="Lines that the counts include and the lists do not.")


class ImportSerializer(Serializer):
    id = serializers.IntegerField()
    state = serializers.CharField(help_text=", ".join(Import.State))
    revision = serializers.IntegerField()
    phase = serializers.CharField(allow_blank=True, help_text="reading or storing; empty before a worker has it")
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    plan = ImportPlanSerializer(allow_null=True)
    error = ErrorSerializer(allow_null=True)


OUTCOMES = {200: ImportSerializer, 202: ImportSerializer}


def _options(data: dict[str, Any]) -> Options:
    given = {field.name: data[field.name] for field in fields(Options) if data.get(field.name)}
    return Options(**given, mapping=parse_mapping(data.get("map", [])))


def _shown(upload: Import) -> dict[str, Any]:
    error = upload.error and {key: upload.error[key] for key in ("error", "code", "details")}
    return ImportSerializer.of(upload, plan=upload.plan, error=error)


def _outcome(upload: Import) -> Response:
    if error := upload.error:
        return reply(error["status"], error["code"], error["error"], error["details"] | {"import": upload.pk})
    return Response(_shown(upload), 202 if upload.working else 200)


class Imports(Endpoint):
    parser_classes = [MultiPartParser]

    @extend_schema(operation_id="imports_list", responses=page_of(ImportSerializer))
    def get(self, request: Request) -> Response:
        """Your latest imports of the past day."""
        return self.whole(map(_shown, imports.own(self.actor)[:20]))

    @extend_schema(request=ImportUploadSerializer, responses=OUTCOMES)
    def post(self, request: Request) -> Response:
        """Imports files and zips. A large import answers 202, and goes on in a worker."""
        imports.require_importer(self.actor)
        uploads.require_within_limit(int(request.META.get("CONTENT_LENGTH") or 0))
        data = self.body(ImportUploadSerializer)
        files = [uploads.received(file.name, file.size, file) for file in data["files"]]
        return _outcome(imports.start(self.actor, files, _options(data)))


class OneImport(Endpoint):
    @extend_schema(responses=ImportSerializer)
    def get(self, request: Request, id: int) -> Response:
        """Its progress, its plan, or why it failed."""
        return Response(_shown(imports.get(self.actor, id)))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Removes its files and its plan. What it has imported stays."""
        imports.discard(self.actor, id)
        return Response(status=204)


class PlanImport(Endpoint):
    @extend_schema(request=ImportOptionsSerializer, responses=OUTCOMES)
    def post(self, request: Request, id: int) -> Response:
        """Plans the same files with other options."""
        return _outcome(imports.plan_again(self.actor, id, _options(self.body(ImportOptionsSerializer))))


class ApplyImport(Endpoint):
    @extend_schema(request=ImportApplySerializer, responses=OUTCOMES)
    def post(self, request: Request, id: int) -> Response:
        """Applies a dry run's plan, unless it has become another."""
        return _outcome(imports.apply(self.actor, id, **self.body(ImportApplySerializer)))
