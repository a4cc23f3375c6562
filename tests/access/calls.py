"""Reads the tables of routes, and sends their requests as each kind of caller."""

import json
import shlex
import traceback
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http.cookies import SimpleCookie
from pathlib import Path
from string import Template
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.utils.html import strip_tags

from tests.visiting import fields
from variables import tokens

PEOPLE = ("outsider", "viewer", "editor", "operator", "admin")


@dataclass(frozen=True)
class Call:
    who: str
    method: str
    url: str
    data: dict
    context: str = "DEV"

    def __str__(self):
        return f"{self.method} {self.url}"

    @property
    def api(self):
        return self.url.startswith(("/api/v1/", "/metrics"))

    def filled(self, names):
        data = {key: Template(value).substitute(names) for key, value in self.data.items()}
        data |= {key: json.loads(value) for key, value in data.items() if value.startswith(('{"', "["))}
        return replace(self, url=Template(self.url).substitute(names), data=data)


def table():
    """A line that says $c, or names a thing of one context, gives a call for each context."""
    for name, prefix in (("api.txt", "/api/v1/"), ("pages.txt", "/")):
        for line in Path(__file__).with_name(name).read_text().splitlines():
            if words := shlex.split(line, comments=True):
                who, method, url, *pairs = words
                url, data = url if url.startswith("/") else prefix + url, dict(each.split("=", 1) for each in pairs)
                named = {*Template(line).get_identifiers()}
                both = named & {"c", "failed", "doubtful", "queued", "outside", "schedule", "finding"}
                for context in ("DEV", "PROD") if both else ("DEV",):
                    yield Call(who, method, url, data, context)


def gist(reply):
    """For the message of a failed test."""
    if reply.exc_info:
        return "".join(traceback.format_exception(reply.exc_info[1], limit=-3))[-900:]
    if reply.context and (form := reply.context.get("form")) and form.errors:
        return form.errors.as_text()[:300]
    return " ".join(strip_tags(reply.body.partition("<main")[2] or reply.body).split())[:300]


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class Callers:
    """Each role with a session and a token, and an admin's narrowed tokens."""

    def __init__(self, world):
        self.world, self.client = world, Client(raise_request_exception=False)
        narrowed = {
            "read-only": {"read_only": True},
            "only-sales": {"project": world.sales},
            "only-hr": {"project": world.hr},
            "only-dev": {"context": world.dev},
        }
        self.tokens = {name: tokens.create(world.actors[name], "walk")[1] for name in PEOPLE}
        self.tokens |= {name: tokens.create(world.admin, name, **how)[1] for name, how in narrowed.items()}
        self.sessions = {}
        for name in PEOPLE:
            browser = Client()
            browser.force_login(User.objects.get(username=name))
            self.sessions[name] = {"sessionid": browser.cookies["sessionid"].value}

    def names(self, call):
        return ["anonymous", *(self.tokens if call.api else self.sessions)]

    def prepared(self, call):
        """The call with the world's names. A form starts as the page shows it to someone who may send it."""
        call = call.filled(self.world.names[call.context])
        if call.api or call.method != "POST":
            return call
        with undone():
            shown = self.send(call.who if call.who in PEOPLE else "admin", replace(call, method="GET", data={}))
        has_form = shown.status_code == 200 and "csrfmiddlewaretoken" in shown.text.partition("<main")[2]
        untouched = fields(shown) if has_form else {}
        untouched.pop("once", None)  # Several callers send it, and it is no double click.
        return replace(call, data=untouched | {"reason": "walking"} | call.data)

    def send(self, name, call, **options):
        """The reply, with all of its `body` as text."""
        self.client.cookies = SimpleCookie({} if call.api else self.sessions.get(name, {}))
        if call.api and name in self.tokens:
            options["headers"] = {"Authorization": f"Bearer {self.tokens[name]}", **options.get("headers", {})}
        if "raw" in options:
            reply = self.client.generic(call.method, call.url, options.pop("raw"), **options)
        elif "files" in call.data:
            upload = SimpleUploadedFile("a.env", str(call.data["files"]).encode(errors="surrogatepass"))
            reply = self.client.post(call.url, call.data | {"files": upload}, **options)
        elif call.api:
            body = json.dumps(call.data) if call.method in ("POST", "PUT", "PATCH") else ""
            reply = self.client.generic(call.method, call.url, body, "application/json", **options)
        else:
            body = urlencode(call.data, doseq=True, errors="surrogatepass")
            reply = self.client.generic(call.method, call.url, body, "application/x-www-form-urlencoded", **options)
        reply.body = reply.getvalue().decode(errors="replace")
        return reply
