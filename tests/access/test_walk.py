"""Every route and method, as every kind of caller."""

from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.db import connection
from django.urls import get_resolver, resolve

from tests.access.calls import PEOPLE, gist, table, undone

pytestmark = pytest.mark.django_db

OPERATORS = {"operator", "admin", "only-sales"}
EDITORS = OPERATORS | {"editor"}
READERS = EDITORS | {"viewer", "read-only"}
USERS = READERS | {"outsider", "only-hr", "only-dev"}
# Who is let through, in DEV and in PROD. Any other word in a table names the callers themselves.
LET_THROUGH = {
    "anyone": (USERS | {"anonymous"},) * 2,
    "users": (USERS, USERS),
    "people": ({*PEOPLE},) * 2,
    "read": (READERS | {"only-dev"}, READERS),
    "compare": (READERS, READERS),
    "edit": (EDITORS, EDITORS),
    "write": (EDITORS | {"only-dev"}, OPERATORS),
    "operate": (OPERATORS, OPERATORS),
}
STRANGERS = {"anonymous", "outsider", "only-hr"}
# Their examples name a project SALES.
MANUALS = ("/api/v1/schema/", "/api/docs/")
# What a refused request may leave behind, besides its record in the audit trail.
TRACES = ("sessions", "axes", "variables.Submission", "variables.Import")


def routes(patterns, prefix=""):
    for each in patterns:
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, f"{prefix}{each.pattern}")
        else:
            view = each.callback.view_class
            for method in {"get", "post", "put", "patch", "delete"} & {*view.http_method_names}:
                if hasattr(view, method):
                    yield method.upper(), f"{prefix}{each.pattern}"


def contents():
    """A digest of each table."""
    kept = [each._meta for each in apps.get_models() if not each._meta.label.startswith(TRACES)]
    digests = [
        f"SELECT '{meta.db_table}', sum(hashtext(t::text)) FROM {meta.db_table} t"
        + (" WHERE action <> 'refused'" if meta.label == "variables.Event" else "")
        for meta in kept
    ]
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(digests))
        return dict(cursor.fetchall())


def verdict(call, reply):
    if reply.status_code in (401, 403, 404) or "/sign-in/?next=" in reply.get("Location", ""):
        return "refused"
    if reply.status_code >= 400:
        return reply.status_code
    form = reply.context and reply.context.get("form")
    # A form offers only what its user may choose, so it takes anything else for a wrong choice.
    return "refused" if form and call.method == "POST" and form.errors else "let through"


def leaks(name, call, reply):
    writers = dict(zip(("DEV", "PROD"), LET_THROUGH["write"], strict=True))
    hidden = [f"the-secret-{context}" for context, names in writers.items() if name not in names]
    if name in STRANGERS:
        hidden += ["confidential", *(["SALES"] if call.who == "users" and call.url not in MANUALS else [])]
    elif name == "only-dev":
        hidden += ["confidential-prod"]
    return [text for text in hidden if text in reply.body]


def test_every_route_is_in_the_tables(world):
    walked = set()
    for call in table():
        route = resolve(urlsplit(call.filled(world.names["DEV"]).url).path).route
        walked |= {(method, route) for method in ([call.method] if call.api else ["GET", call.method])}
    # Django's sign-in view takes PUT for POST.
    assert set(routes(get_resolver().url_patterns)) - walked == {("PUT", "sign-in/")}


@pytest.mark.parametrize("call", list(table()), ids=lambda call: f"{call} in {call.context}")
def test_who_is_refused_and_who_is_let_through(callers, call):
    allowed = LET_THROUGH.get(call.who, [call.who.split(",")] * 2)[call.context == "PROD"]
    call = callers.prepared(call)
    refused = [name for name in callers.names(call) if name not in allowed]
    before, wrong = contents(), {}

    def check(name, expected, reply):
        if (found := verdict(call, reply)) != expected or leaks(name, call, reply):
            wrong[name] = found, leaks(name, call, reply), gist(reply)
        assert "<xss" not in reply.body or "html" not in reply["Content-Type"]

    for name in refused:
        check(name, "refused", callers.send(name, call))
    assert contents() == before, wrong

    for name in (name for name in callers.names(call) if name in allowed):
        with undone():
            check(name, "let through", callers.send(name, call))
    assert not wrong, str(wrong)

    if not call.api and call.method == "POST" and call.who not in ("anyone", "users"):
        opening = replace(call, method="GET", data={})
        for name in STRANGERS.intersection(refused):
            assert not leaks(name, opening, callers.send(name, opening))
