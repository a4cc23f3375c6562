"""Bodies that break off, come in chunks, stall or cost too much to parse.

Granian ends a broken body as if it were whole, and waits for a silent client for ever.
Django takes a chunked body for an empty one.
"""

import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from io import BufferedReader, RawIOBase
from typing import Any
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from django.core.exceptions import SuspiciousOperation
from django.http import StreamingHttpResponse

PIECE = 64 * 1024
MAX_CONTENT_TYPE = 500  # Parsing one takes quadratic time, and a real one has under 200 characters.
# Django fails outside all error handling on an encoded parameter, or a charset such as hex.
_STRANGE_PARAMETER = re.compile(
    r';[^;=]*\*\s*=[^;]*|;\s*charset\s*=(?!"?(utf-?8|iso-8859-\d|windows-125\d))[^;]*', re.I
)

_waiting_since: dict[int, float] = {}  # by thread


class Incomplete(SuspiciousOperation):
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
