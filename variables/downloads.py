"""Files as HTTP replies, which the API and the pages send alike."""

import json

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from variables import exporting
from variables.trail import exports


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, filename) or ""}


def values_file(export: exporting.Export) -> HttpResponse:
    charset = "; charset=utf-8" * (export.media_type.startswith("text/") and ";" not in export.media_type)
    headers = attachment(export.filename) | {"Etlvars-Notes": json.dumps([note[:300] for note in export.notes])}
    return HttpResponse(export.content, content_type=export.media_type + charset, headers=headers)


def audit_file(export: exports.Export) -> StreamingHttpResponse:
    return StreamingHttpResponse(export.chunks, content_type=export.content_type, headers=attachment(export.name))
