"""What every API route shares."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db.models import Manager, QuerySet
from django.http import QueryDict
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from variables import types
from variables.access import MAX_REASON, Actor
from variables.errors import Invalid, nearest, quoted

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])
# The responses of a route that exports in the format that it is asked for.
A_FILE: Any = {
    (200, "application/json"): OpenApiTypes.ANY,
    (200, "application/yaml"): OpenApiTypes.OBJECT,
    (200, "*/*"): OpenApiTypes.BINARY,
}


class Serializer(serializers.Serializer[Any]):
    # These are names of our fields too. DRF takes fields off the class, so only the type checker sees a clash.
    context: Any
    source: Any
    label: Any
    parent: Any
    read_only: Any

    @classmethod
    def of(cls, row: Any, /, **given: Any) -> dict[str, Any]:
        """The reply for a row. A field that is not given is the attribute that its name or `source` says."""
        # DRF's `.data` would build the fields again for each row, and convert what the renderer takes as it is.
        return {name: given[name] if name in given else _read(each, row) for name, each in _built(cls).fields.items()}


def _read(field: Any, value: Any) -> Any:
    for name in field.source_attrs:
        if (value := getattr(value, name)) is None:
            return None
    if isinstance(field, serializers.ListSerializer):
        return list(map(field.child.of, value.all() if isinstance(value, Manager) else value))  # type: ignore[union-attr]
    return field.of(value) if isinstance(field, Serializer) else value


class Text(serializers.CharField):
    """Text as it was sent, spaces included. A JSON number or boolean becomes its text."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("allow_blank", True)
        super().__init__(trim_whitespace=False, **options)

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(types.to_text(data) if isinstance(data, bool) else data)


class Id(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=2**63 - 1, **options)


class Reasoned(Serializer):
    reason = serializers.CharField(default="", allow_blank=True, max_length=MAX_REASON)


class Paged(Serializer):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=10_000)


@cache
def page_of(item: type[Serializer]) -> Any:
    """The schema of a list of `item`."""
    fields: Any = {"results": item(many=True), "next": serializers.CharField(allow_null=True)}
    return inline_serializer(f"{item.__name__.removesuffix('Serializer')}Page", fields)


@cache
def _built(kind: type[Serializer]) -> Serializer:
    # Building a serializer costs more than a query, and checking data leaves it unchanged.
    return kind()


def takes(
    query: type[Serializer], headers: Sequence[OpenApiParameter] = (), **schema: Any
) -> Callable[[Method], Method]:
    """`extend_schema` for a method that has parameters in its address. It finds them, checked, in `self.query`."""

    def declare(method: Method) -> Method:
        vars(method)["takes"] = query
        return extend_schema(parameters=[query, *headers], **schema)(method)

    return declare


class Endpoint(APIView):
    """A key or a parameter that a route lacks is refused, since a mistyped `at` or `dry_run` would be ignored."""

    metadata_class = None
    actor: Actor
    query: dict[str, Any]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor = request.auth  # type: ignore[assignment]
        for part in kwargs.values():
            if isinstance(part, str):
                types.storable(part)
        if method := getattr(self, str(request.method).lower(), None):
            self.query = _parameters(_built(getattr(method, "takes", Serializer)), request.query_params)

    def body(self, kind: type[Serializer]) -> dict[str, Any]:
        validator, data = _built(kind), self.request.data
        if not isinstance(data, dict):
            raise Invalid("The body must be a JSON object.")
        _require_fields(validator, data, "field")
        return dict(validator.run_validation(data))

    def page(
        self, rows: Sequence[T] | QuerySet[Any, T], limit: int, shown: Callable[[T], Any], **cursor: Callable[[T], Any]
    ) -> Response:
        """The first `limit` rows. `cursor` gives the next page's parameters from the last row."""
        found = list(rows[: limit + 1])
        following = None
        if len(found) > limit:
            following = self.request.build_absolute_uri()
            for parameter, of in cursor.items():
                following = replace_query_param(following, parameter, str(of(found[limit - 1])))
        return Response({"results": [shown(each) for each in found[:limit]], "next": following})

    def whole(self, results: Any) -> Response:
        """A list that is short enough to need no pages."""
        return Response({"results": list(results), "next": None})


def _parameters(validator: Serializer, given: QueryDict) -> dict[str, Any]:
    _require_fields(validator, given, "parameter")
    lists = (serializers.ListField, serializers.MultipleChoiceField)
    data = {key: given.getlist(key) if isinstance(validator.fields[key], lists) else given[key] for key in given}
    return dict(validator.run_validation(data)) if validator.fields else {}


def _require_fields(validator: Serializer, given: Iterable[str], noun: str) -> None:
    for key in given:
        if key not in validator.fields:
            raise Invalid(f"There is no {noun} {quoted(key)}.{nearest(key, validator.fields)}")
