"""The API needs no session, CSRF check or static file, so its requests skip the middleware below this one."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.template.response import SimpleTemplateResponse
from django.urls import Resolver404, resolve

PREFIX = "/api/v1/"
Handler = Callable[[HttpRequest], HttpResponseBase]


def straight_to_api(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(PREFIX):
            return get_response(request)
        try:
            request.resolver_match = match = resolve(request.path_info)
        except Resolver404:
            hint = "" if request.path_info.endswith("/") else " Paths end in a slash."
            return JsonResponse(
                {"error": f"There is no such route.{hint}", "code": "not-found", "details": {}}, status=404
            )
        response: HttpResponseBase = match.func(request, **match.kwargs)
        if isinstance(response, SimpleTemplateResponse):
            response.render()
            response.headers["Content-Length"] = len(response.content)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware
