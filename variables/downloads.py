"""Files as HTTP replies, which the API and the pages send alike."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain

from django.conf import settings
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from variables import exporting
from variables.outages import Unavailable
from variables.trail import exports

# A socket's buffers take this much at once. More holds a web thread for as long as the client needs.
SMALL = 1024 * 1024

_large: set[object] = set()
_counting = threading.Lock()


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, filename) or ""}


def values_file(export: exporting.Export) -> HttpResponse:
    charset = "; charset=utf-8" * (export.media_type.startswith("text/") and ";" not in export.media_type)
    headers = attachment(export.filename) | {"Etlvars-Notes": json.dumps([note[:300] for note in export.notes])}
    return HttpResponse(export.content, content_type=export.media_type + charset, headers=headers)


def audit_file(export: exports.Export) -> StreamingHttpResponse:
    chunks = _rationed(export.chunks)
    next(chunks)  # A refusal must come before the reply has begun.
    return StreamingHttpResponse(chunks, content_type=export.content_type, headers=attachment(export.name))


def under_way() -> bool:
    """Whether a large file holds one of this process's threads."""
    return bool(_large)


def _rationed(chunks: Iterator[bytes]) -> Iterator[bytes]:
    opening = b""
    while len(opening) <= SMALL and (chunk := next(chunks, None)) is not None:
        opening += chunk
    with _seat() if len(opening) > SMALL else nullcontext():
        yield from chain([b"", opening], chunks)


@contextmanager
def _seat() -> Iterator[None]:
    with _counting:
        if len(_large) >= settings.LARGE_DOWNLOADS:
            raise Unavailable("Another large export is being sent. Try again later, or narrow the filters.")
        _large.add(seat := object())
    try:
        yield
    finally:
        _large.remove(seat)
