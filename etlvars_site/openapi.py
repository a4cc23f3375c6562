"""The OpenAPI description of the API."""

from functools import cache
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from variables.api.base import Endpoint
from variables.api.errors import ErrorSerializer


@cache
def schema() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator

    return dict(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]


def add_errors(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Every route fails in one shape, so it is described here once. It also groups routes by what they act on."""
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for route, methods in result["paths"].items():
        nouns = [part for part in route.split("/")[3:] if part and not part.startswith("{")]
        while len(nouns) > 1 and nouns[0] in ("projects", "contexts"):
            nouns.pop(0)
        for operation in methods.values():
            operation["tags"] = nouns[:1]
            described = "An error, or with 202 a change that awaits a second operator's approval."
            operation["responses"]["default"] = {"description": described, "content": content}
    return result


class Schema(Endpoint):
    @extend_schema(responses={200: OpenApiTypes.OBJECT, "default": ErrorSerializer})
    def get(self, request: Request) -> Response:
        """This description, as OpenAPI 3."""
        return Response(schema())
