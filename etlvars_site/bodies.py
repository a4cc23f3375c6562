"""Bodies that break off, come in chunks, stall or cost too much to parse.

Granian ends a broken body as if it were whole, and waits for a silent client for ever.
Django takes a chunked body for an empty one.
"""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from io import BufferedReader, RawIOBase
from typing import Any
from urllib.parse import unquote_to_bytes
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation, TooManyFieldsSent
from django.http import HttpRequest, HttpResponseBase, QueryDict, StreamingHttpResponse
from django.utils.datastructures import MultiValueDict

PIECE = 64 * 1024
MAX_STRANGERS_FORM = 1024 * 1024
MAX_FORM = 2_000_000  # characters. A page that shows them again can take 50 bytes of memory for each.
MAX_CONTENT_TYPE = 500  # Parsing one takes quadratic time, and a real one has under 200 characters.
# Django fails outside all error handling on an encoded parameter, or a charset such as hex.
_STRANGE_PARAMETER = re.compile(
    r';[^;=]*\*\s*=[^;]*|;\s*charset\s*=(?!"?(utf-?8|iso-8859-\d|windows-125\d))[^;]*', re.I
)
_WHOLE_ESCAPES = re.compile(rb".{1,65536}[^%]*", re.DOTALL)

_waiting_since: dict[int, float] = {}  # by thread


class Incomplete(SuspiciousOperation):
    pass


class FormTooLong(RequestDataTooBig):
    pass


def stalled_threads(seconds: float) -> int:
    """How many have waited so long for their client to send, or to take, one piece."""
    return sum(time.monotonic() - since > seconds for since in list(_waiting_since.values()))


@contextmanager
def _waiting() -> Iterator[None]:
    _waiting_since[thread := threading.get_ident()] = time.monotonic()
    try:
        yield
    finally:
        _waiting_since.pop(thread, None)


class _Body(RawIOBase):
    def __init__(self, stream: InputStream, length: int) -> None:
        self.stream, self.length, self.received = stream, length, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _waiting():
            piece = self.stream.read(min(len(buffer), PIECE))
        if not piece and self.received < self.length:
            raise Incomplete(f"The request's body ended after {self.received:,} of its {self.length:,} bytes.")
        self.received += len(piece)
        buffer[: len(piece)] = piece
        return len(piece)


class _Unmeasured(RawIOBase):
    def read(self, size: int = -1) -> bytes:
        raise Incomplete("Only JSON may be sent in chunks. Give this body a Content-Length.")


def _download(response: StreamingHttpResponse) -> Iterator[bytes]:
    with closing(response):
        for chunk in response:
            with _waiting():
                yield chunk


def guarded(application: WSGIApplication) -> WSGIApplication:
    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if ";" in environ.get("CONTENT_TYPE", ""):
            environ["CONTENT_TYPE"] = _STRANGE_PARAMETER.sub("", environ["CONTENT_TYPE"][:MAX_CONTENT_TYPE])
        if length := int(environ.get("CONTENT_LENGTH") or 0):
            environ["wsgi.input"] = BufferedReader(_Body(environ["wsgi.input"], length))
        elif "HTTP_TRANSFER_ENCODING" in environ:
            # JSON shows by itself whether it is whole, and its parser has a limit of its own.
            is_json = environ.get("CONTENT_TYPE", "").startswith("application/json")
            environ["wsgi.input"] = BufferedReader(_Body(environ["wsgi.input"], 0)) if is_json else _Unmeasured()
            environ["CONTENT_LENGTH"] = str(sys.maxsize if is_json else 1)
        response = application(environ, start_response)
        return _download(response) if isinstance(response, StreamingHttpResponse) else response

    return answer


def bounded_forms(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if (length := int(request.META.get("CONTENT_LENGTH") or 0)) > PIECE:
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
    if sum(len(text) for name, texts in request.POST.lists() for text in (name, *texts)) > MAX_FORM:
        raise FormTooLong(
            f"A form can hold {MAX_FORM:,} characters at most. Give a longer project file to `etlvars apply`."
        )


def _decoded(body: bytes) -> QueryDict:
    """Python 3.11 takes 240 bytes for each %XX that it decodes in one call, so this gives it a piece at a time."""
    if body.count(b"&") >= settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:
        raise TooManyFieldsSent("The form has too many fields.")
    form = QueryDict(mutable=True)
    for field in filter(None, body.replace(b"+", b" ").split(b"&")):
        name, value = (
            b"".join(unquote_to_bytes(piece[0]) for piece in _WHOLE_ESCAPES.finditer(side)).decode(errors="replace")
            for side in field.partition(b"=")[::2]
        )
        form.appendlist(name, value)
    return form
