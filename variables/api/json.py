"""JSON in and out, with no number passing through a float."""

import json
from collections.abc import Mapping
from typing import IO, Any

import orjson
from django.conf import settings
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from variables.errors import Invalid
from variables.formats.documents import levels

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
            # A decimal stays as the text that was sent.
            data = json.loads(body, parse_float=str, parse_constant=str)
        except RecursionError:
            raise Invalid("The JSON is nested too deeply.") from None
        except ValueError as error:
            raise Invalid(f"The body is not JSON: {error}") from None
        if len(body) > MAX_VALUES and sum(map(len, levels(data))) > MAX_VALUES:
            raise TooLarge(f"A request can have {MAX_VALUES:,} values at most.")
        return data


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
