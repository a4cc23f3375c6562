"""Every page and API route, from the tables that tests/access holds against the URL configuration."""

import re
from dataclasses import replace
from pathlib import Path

from tests.access.calls import PEOPLE, Call, Callers, table, undone
from tests.bench.figures import Figure, progress, shown
from tests.bench.meters import seconds, typical

PAGE_SECONDS = 0.15
GROWTH = 1.5
NOISE = 0.01  # Two times that are closer than this say nothing about growth.
# Hashing a password is slow on purpose.
HASHING = ("POST /sign-in/", "POST /password/")


def calls():
    """Where a table has both contexts, only PROD, which has the longest history. A form is also just opened."""
    found = {}
    extra = [line.split() for line in Path(__file__).with_name("routes.txt").read_text().splitlines()[1:]]
    for call in [*table(), *(Call(*words, {}) for words in extra)]:
        if "audit/export/" in call.url:  # All ten million rows would take minutes. `bulk` times a million.
            call = replace(call, url=f"{call.url}&variable=SALES.V00001")
        found[str(call), str(call.data)] = call
        if not call.api and call.method == "POST" and "sign-out" not in call.url:
            found[f"GET {call.url}", "{}"] = replace(call, method="GET", data={})
    return found.values()


def name_of(call):
    data = " ".join(f"{key}={value}" for key, value in call.data.items() if key != "reason")
    return re.sub(r"\$c\b", call.context, f"{call} {data}").strip()[:110]


def sender(callers, call):
    """A function that makes the request, undoes it, and returns its seconds."""
    caller = next((name for name in call.who.split(",") if name in PEOPLE), "admin")
    prepared = callers.prepared(call)

    def send():
        reply = callers.send(caller, prepared)
        if reply.status_code >= 400 and (reply.status_code, call.method) != (405, "GET"):
            raise AssertionError(f"{reply.status_code} {re.sub('<.*?>', ' ', reply.body)[-200:]!r}")

    def measure():
        with undone():
            return seconds(send)

    return measure


def is_page(name):
    return name.startswith("GET") and not name.startswith(("GET /api/v1/", "GET /metrics"))


def measure(world, pattern, *, only_pages=False):
    """The seconds of each request whose name matches. One that fails takes for ever."""
    callers, times = Callers(world), {}
    for call in calls():
        if re.search(pattern, name := name_of(call)) and (is_page(name) or not only_pages):
            try:
                times[name] = typical(sender(callers, call))
            except AssertionError as error:
                progress(f"{name} failed: {error}")
                times[name] = float("inf")
    return times


def figures(small, large):
    for name, time in large.items():
        before = small.get(name)
        beside = "" if before is None else f"{shown(before, 's')} with a tenth of the entries"
        limit = PAGE_SECONDS if before is None else min(PAGE_SECONDS, max(before * GROWTH, before + NOISE))
        yield Figure(name, time, "s", None if name.startswith(HASHING) else limit, beside, target=is_page(name))
