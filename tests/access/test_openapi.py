"""The OpenAPI description is exact: valid requests and generated ones get the replies that it describes."""

import io
import os
from urllib.parse import urlsplit

import pytest
import schemathesis
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from etlvars_site import openapi
from tests.access.calls import PEOPLE, table, undone

pytestmark = pytest.mark.django_db

EXAMPLES = int(os.environ.get("FUZZ", 3))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
CALLS = [call for call in table() if call.url.startswith("/api/v1/") and call.context == "DEV"]


@pytest.fixture(scope="module")
def described(world):
    schema = schemathesis.openapi.from_dict(openapi.schema())
    schema.app = get_wsgi_application()
    # As Django's test client does: ending a request would close the connection that holds the world.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield schema
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_the_description_is_valid_and_made_without_warnings():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())


@pytest.mark.parametrize("call", {(call.method, call.url): call for call in CALLS}.values(), ids=str)
def test_replies_are_as_described(described, callers, call):
    call = callers.prepared(call)
    url, who = urlsplit(call.url), call.who if call.who in PEOPLE else "admin"
    operation = described.find_operation_by_path(call.method, url.path)
    parts = zip(operation.path.split("/"), url.path.split("/"), strict=True)
    known = {name.strip("{}"): part for name, part in parts if name.startswith("{")}
    headers = {"Authorization": f"Bearer {callers.tokens[who]}"}

    def send(case):
        with undone():
            return case.call_and_validate(headers=headers, checks=CHECKS)

    if "files" not in call.data:
        body = {"body": call.data, "media_type": "application/json"} if operation.body else {}
        query = dict(each.split("=") for each in url.query.split("&") if each)
        assert send(operation.Case(path_parameters=known, query=query, **body)).status_code < 300

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(operation.as_strategy(GenerationMode.POSITIVE, path_parameters=known))
    def generated(case):
        # The server connects to what these hold, so they stay as the world set them.
        if isinstance(case.body, dict):
            case.body = {key: value for key, value in case.body.items() if key not in ("url", "env")}
            case.body |= {"url": call.data["url"]} if "url" in call.data else {}
        if "wait" in (case.query or {}):
            case.query["wait"] = 0
        send(case)

    generated()
