"""JSON in and out, with no number passing through a float."""

import json
import re
from collections.abc import Mapping
from typing import IO, Any

import orjson
from django.conf import settings
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from variables.errors import Invalid

# A serializer keeps a complaint about each bad one, which for millions takes gigabytes.
MAX_VALUES = 100_000


class TooLarge(Invalid):
    code = "too-large"
    status = 413


class Parser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise TooLarge(f"A request can have {limit // 2**20} MiB at most.")
        try:
            if len(body) > MAX_VALUES and _count_values(body) > MAX_VALUES:
                raise TooLarge(f"A request can have {MAX_VALUES:,} values at most.")
            # A decimal stays as the text that was sent.
            return json.loads(body, parse_float=str, parse_constant=str)
        except RecursionError:
            raise Invalid("The JSON is nested too deeply.") from None
        except ValueError as error:
            raise Invalid(f"The body is not JSON: {error}") from None


def _count_values(body: bytes) -> int:
    """Exact up to the limit, and without building them, which takes thirty times the body's size."""
    unescaped = body.decode(json.detect_encoding(body), "replace").replace("\\\\", "").replace('\\"', "")
    # With more strings than a key and a value for each, the commas before them are already too many.
    bare = re.sub(r'"[^"]*"', "0", unescaped, count=2 * MAX_VALUES + 2).encode().translate(None, b" \t\r\n")
    return sum(map(bare.count, (b",", b"[", b"{"))) - bare.count(b"[]") - bare.count(b"{}")


class Renderer(BaseRenderer):
    """Takes dataclasses, dates and enums as they are. Anything else, such as a Decimal, becomes its text."""

    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        return b"" if data is None else orjson.dumps(data, default=str, option=orjson.OPT_NON_STR_KEYS)


class AlwaysJson(DefaultContentNegotiation):
    """Answers in JSON whatever is accepted, and leaves `?format=` to the routes that export."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
