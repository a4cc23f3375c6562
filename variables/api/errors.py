"""One shape for every error: {"error": message, "code": kind, "details": {...}}."""

from typing import Any

from django.core.exceptions import SuspiciousOperation, TooManyFilesSent
from django.http import Http404
from rest_framework import exceptions, serializers
from rest_framework.response import Response

from variables import audit, outages
from variables.access import Actor
from variables.errors import Forbidden, Problem
from variables.importing.uploads import TOO_MANY_FILES
from variables.types import made_storable
from variables.wording import shortened


class ErrorSerializer(serializers.Serializer[Any]):
    error = serializers.CharField(help_text="A sentence for people.")
    code = serializers.CharField(help_text="The kind of error, for programs.")
    details = serializers.DictField()


def reply(status: int, code: str, message: str, details: Any = None, headers: Any = None) -> Response:
    return Response({"error": made_storable(message), "code": code, "details": details or {}}, status, headers=headers)


def reply_to(error: Exception, context: dict[str, Any]) -> Response | None:
    request = context["request"]
    match error:
        case Forbidden():
            if isinstance(request.auth, Actor):
                audit.record_refusal(request.auth, f"{request.method} {request.path}", error)
            return reply(error.status, error.code, error.message)
        case Problem():
            return reply(error.status, error.code, error.message, error.details)
        case exceptions.ValidationError():
            path, message = _first(error.detail)
            field = made_storable(".".join(path))
            return reply(400, "invalid", f"{field}: {message}" if field else message, field and {"field": field})
        case exceptions.NotAuthenticated() | exceptions.AuthenticationFailed():
            return reply(401, "unauthenticated", str(error.detail), headers={"WWW-Authenticate": "Bearer"})
        case exceptions.MethodNotAllowed():
            taken = " or ".join(each for each in context["view"].allowed_methods if each not in ("HEAD", "OPTIONS"))
            return reply(405, "method-not-allowed", f"This route takes {taken}, not {shortened(request.method)}.")
        case exceptions.APIException():
            return reply(error.status_code, error.default_code.replace("_", "-"), str(error.detail))
        case Http404():
            return reply(404, "not-found", "There is no such thing.")
        case TooManyFilesSent():
            return reply(400, "invalid", TOO_MANY_FILES)
        case SuspiciousOperation():
            return reply(400, "invalid", str(error))
        case _ if problem := outages.explained(error):
            return reply(problem.status, problem.code, problem.message, headers={"Retry-After": "1"})
    return None


def _first(detail: Any) -> tuple[list[str], str]:
    """The path to the first complaint in DRF's nest of them, and its text."""
    if isinstance(detail, dict | list):
        items = detail.items() if isinstance(detail, dict) else (("", each) for each in detail)
        for key, inner in items:
            if inner:
                path, message = _first(inner)
                return ([] if key in ("", "non_field_errors") else [shortened(str(key))]) + path, message
    # DRF quotes a bad choice whole, and gives the cause after it.
    text = str(detail)
    return [], text if len(text) <= 300 else shortened(text) + text[-80:]
