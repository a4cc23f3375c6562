"""The middleware that bounds the memory that a form takes."""

import re
from codecs import iterdecode
from collections.abc import Callable, Iterator
from urllib.parse import unquote_to_bytes

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.utils.datastructures import MultiValueDict

SMALL_FORM = 64 * 1024  # bytes, which are left to Django
MAX_STRANGERS_FORM = 1024 * 1024
MAX_FORM = 2_000_000  # characters. A page that shows them again can take 50 bytes of memory for each.
_WHOLE_ESCAPES = re.compile(rb".{1,65536}[^%]*", re.DOTALL)


class FormTooLong(RequestDataTooBig):
    pass


def bounded_forms(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if (length := int(request.META.get("CONTENT_LENGTH") or 0)) > SMALL_FORM:
            _read_form(request, length)
        return get_response(request)

    return middleware


def _read_form(request: HttpRequest, length: int) -> None:
    stranger = not request.user.is_authenticated
    if stranger and length > MAX_STRANGERS_FORM and request.content_type != "multipart/form-data":
        raise RequestDataTooBig("A large form came from someone who is not signed in.")
    if request.method == "POST" and request.content_type == "application/x-www-form-urlencoded":
        # Without `_files`, Django would decode the body again.
        vars(request).update(_post=_decoded(request.body), _files=MultiValueDict())
    _require_within_limit(sum(len(text) for name, texts in request.POST.lists() for text in (name, *texts)))


def _require_within_limit(characters: int) -> None:
    if characters > MAX_FORM:
        raise FormTooLong(
            f"A form can hold {MAX_FORM:,} characters at most. Give a longer project file to `etlvars apply`."
        )


def _decoded(body: bytes) -> QueryDict:
    """Python 3.11 takes 240 bytes for each %XX that it decodes in one call, so this gives it a piece at a time."""
    if body.count(b"&") >= settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:
        raise TooManyFieldsSent("The form has too many fields.")
    form, characters = QueryDict(mutable=True), 0

    def pieces(side: bytes) -> Iterator[str]:
        nonlocal characters
        unquoted = (unquote_to_bytes(piece[0]) for piece in _WHOLE_ESCAPES.finditer(side))
        for text in iterdecode(unquoted, "utf-8", "replace"):
            _require_within_limit(characters := characters + len(text))
            yield text

    for field in filter(None, body.replace(b"+", b" ").split(b"&")):
        name, value = ("".join(pieces(side)) for side in field.partition(b"=")[::2])
        form.appendlist(name, value)
    return form
