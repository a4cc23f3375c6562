"""Each request of the tables, spoiled in one place at a time. `FUZZ=1000` tries that many for each."""

import os
import random
from dataclasses import replace
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from django.urls import resolve

from etlvars_site.openapi import schema
from tests.access.calls import PEOPLE, gist, table, undone
from tests.access.world import MARKUP

pytestmark = pytest.mark.django_db


TRIES = int(os.environ.get("FUZZ", 3))
# The server connects to what these hold, so they stay as the world set them.
ADDRESSES = {"url", "env"}
MISSING = object()
TEXTS = [
    "",
    "a\x00b",
    "\ud800",
    f"{MARKUP}\n{{{{ 1 }}}} %s ${{",
    "x" * 70_000,
    "-1",
    "²",
    "9" * 30,
    "9" * 5_000,
    "1e999999999",
    "0001-01-01",
    "9999-12-31",
    "9999-12-31T23:59:59-23:00",
]
JSON = [None, True, 2**70, float("nan"), [], [[{}]], ["\x00"], {"\ud800": {}}, {"\x00": "\x00"}]
BODIES = [b"", b"\xff\xfe{", b"[]", b"null", b"[" * 100_000, b'{"a":' * 900 + b"1" + b"}" * 900, b"a=1&" * 5_000]
TYPES = ["application/json", "application/x-www-form-urlencoded", "multipart/form-data", "text/plain; charset=none"]
HEADERS = ["Idempotency-Key", "Referer", "HX-Current-URL", "HX-Target", "Accept"]
# What pages read from the address besides their filters.
PAGE_QUERY = ["page", "tz", "at", "before", "after", "project", "context", "cursor", "version", "variable"]
PAGE_QUERY += ["iteration", "month", "day", "since", "until", "from", "to"]
CALLS = list({(call.method, call.url.partition("?")[0]): call for call in reversed([*table()])}.values())


def described(call):
    """The query parameters and the fields that the OpenAPI description gives the route."""
    route = "/" + resolve(urlsplit(call.url).path).route
    for converter in ("<str:", "<int:"):
        route = route.replace(converter, "{").replace(">", "}")
    operation = schema()["paths"].get(route, {}).get(call.method.lower(), {})
    bodies = [each["schema"] for each in operation.get("requestBody", {}).get("content", {}).values()]
    components = schema()["components"]["schemas"]
    fields = [name for each in bodies for name in components[each["$ref"].rpartition("/")[2]]["properties"]]
    return [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"], fields


def shown(callers, call):
    """The same for a page."""
    with undone():
        context = callers.send("admin", replace(call, method="GET", data={})).context
    rendered = context if isinstance(context, list) else [context] if context else []
    forms = [value for each in rendered[:1] for value in each.flatten().values()]
    names = [name for form in forms if hasattr(form, "is_bound") for name in form.fields]
    return ([*PAGE_QUERY, *names], []) if call.method == "GET" else (["tz", "at", "version"], [*names, "once", "next"])


def spoiled(call, parameters, fields):
    """Gives the call with one thing wrong, and the options to send it with."""
    path, _, query = call.url.partition("?")
    query = dict(parse_qsl(query))
    for part in map(str, resolve(path).kwargs.values()):
        for text in TEXTS:
            bad = path.replace(f"/{part}/", f"/{quote(text[:5_000], errors='surrogatepass')}/", 1)
            yield replace(call, url=f"{bad}?{urlencode(query)}"), {}
    for name in sorted({*query, *parameters}):
        for text in TEXTS:
            yield replace(call, url=f"{path}?{urlencode(query | {name: text}, errors='surrogatepass')}"), {}
    for name in sorted({*call.data, *fields} - ADDRESSES):
        multipart = "files" in call.data
        for value in [MISSING, *TEXTS, *(JSON if call.api and not multipart else [])]:
            data = {key: each for key, each in (call.data | {name: value}).items() if each is not MISSING}
            if not (multipart and value == "\ud800"):
                yield replace(call, data=data), {}
    if call.method not in ("GET", "DELETE"):
        for number, body in enumerate(BODIES):
            yield call, {"raw": body, "content_type": TYPES[0 if call.api else 1]}
            yield call, {"raw": body, "content_type": TYPES[number % len(TYPES)]}
        for name in HEADERS:
            yield call, {"headers": {name: "http://[\x00" + MARKUP}}


def fault(reply):
    if reply.status_code >= 500:
        return gist(reply)
    if "<xss" in reply.body and "html" in reply["Content-Type"]:
        return "Markup came back as markup."
    return None


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_bad_input_gets_an_answer_and_markup_stays_text(callers, call):
    who, chance = call.who if call.who in PEOPLE else "admin", random.Random(str(call))
    call = callers.prepared(call)
    cases = list(spoiled(call, *(described(call) if call.api else shown(callers, call))))
    faults = {}
    for bad, options in chance.sample(cases, min(TRIES, len(cases))):
        with undone():
            if found := fault(callers.send(who, bad, **options)):
                faults.setdefault(found, f"{bad.url[:150]!r} {ascii(bad.data)[:200]} {ascii(options)[:100]}")
    assert not faults, "\n".join(f"{sent}\n{found}" for found, sent in faults.items())


@pytest.mark.parametrize("url", ["/api/v1/apply/", "/jobs/apply/"])
def test_a_body_past_the_limit_is_refused(callers, settings, url):
    call = next(each for each in CALLS if each.url == url)
    reply = callers.send("admin", replace(call, data={"text": "x" * (settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)}))
    assert reply.status_code == (413 if call.api else 400)


def test_a_body_with_too_many_values_is_refused(callers):
    call = next(each for each in CALLS if (each.method, each.url) == ("POST", "/api/v1/runs/"))
    reply = callers.send("admin", replace(call, data={"parameters": {str(n): [] for n in range(100_001)}}))
    assert (reply.status_code, "100,000 values" in reply.body) == (413, True)
