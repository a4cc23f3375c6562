"""Error pages that need neither a session nor the database."""

import sys

from django.core.exceptions import TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from etlvars_site.form_limits import FormTooLong
from variables import outages
from variables.importing.uploads import TOO_MANY_FILES


def _error(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        code = title.lower().replace(" ", "-")
        return JsonResponse({"error": message, "code": code, "details": {}}, status=status)
    if request.headers.get("HX-Target") == "dialog":
        context = {"title": title, "message": message, "frame": "dialog.html", "view": {"in_dialog": True}}
        return HttpResponse(render_to_string("problem.html", context), status=status)
    return HttpResponse(render_to_string("solo.html", {"title": title, "message": message}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request is malformed, incomplete or too large, or its host is not in ETLVARS_ALLOWED_HOSTS."
    if isinstance(exception, FormTooLong):
        message = str(exception)
    elif isinstance(exception, TooManyFilesSent):
        message = TOO_MANY_FILES
    return _error(request, 400, "Bad request", message)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "This form is out of date or came from another site. Nothing was changed. Reload and try again."
    return _error(request, 403, "Form refused", message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, 404, "Not found", "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    if problem := outages.explained(sys.exception()):
        return _error(request, problem.status, problem.code.capitalize(), problem.message)
    return _error(request, 500, "Server error", "Something failed on the server. Its log has the cause.")
