"""The API's reference page, drawn from its OpenAPI description."""

from collections import defaultdict
from typing import Any

from django.http import HttpRequest, HttpResponseBase, JsonResponse

from etlvars_site.openapi import schema
from variables.pages.base import Page

Json = dict[str, Any]


def _resolved(node: Json) -> Json:
    while inner := node.get("allOf") or node.get("oneOf") or ("$ref" in node and [node]):
        name = inner[0].get("$ref", "").rpartition("/")[2]
        rest = {key: value for key, value in node.items() if key not in ("allOf", "oneOf", "$ref")}
        node = (schema()["components"]["schemas"][name] | {"description": ""} if name else inner[0]) | rest
    return node


def _row(name: str, node: Json, required: bool) -> Json:
    node = _resolved(node)
    kind = " | ".join(map(str, node.get("enum", []))) or node.get("format") or node.get("type", "any")
    return {"name": name, "type": kind, "required": required, "help": "" if "enum" in node else node.get("description")}


def _fields(message: Json) -> list[Json]:
    node = _resolved(next((each["schema"] for each in message.get("content", {}).values()), {}))
    properties, prefix = node.get("properties", {}), ""
    if properties.keys() == {"results", "next"}:
        node, prefix = _resolved(properties["results"]["items"]), "results[]."
    return [
        _row(prefix + name, each, name in node.get("required", [])) for name, each in node.get("properties", {}).items()
    ]


def _parts(operation: Json) -> dict[str, list[Json]]:
    query = [each for each in operation.get("parameters", []) if each["in"] != "path"]
    return {
        "Parameters": [_row(each["name"], each["schema"] | each, each.get("required", False)) for each in query],
        "Body": _fields(operation.get("requestBody", {})),
        "Reply": _fields(next(iter(operation["responses"].values()))),
    }


class Reference(Page):
    template_name = "site/reference.html"
    section = "settings"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if "download" in request.GET:
            return JsonResponse(
                schema(), headers={"Content-Disposition": 'attachment; filename="etlvars-openapi.json"'}
            )
        return super().get(request, *args, **kwargs)

    def context(self) -> dict[str, Any]:
        groups = defaultdict(list)
        for route, methods in schema()["paths"].items():
            for method, operation in methods.items():
                shown = {"method": method.upper(), "route": route.removeprefix("/api/v1/"), "parts": _parts(operation)}
                groups[operation["tags"][0]].append(shown | {"help": operation.get("description", "")})
        return {"groups": sorted(groups.items())}
