"""Using the pages over HTTP as a browser would, without one."""

import html
import re
from html.parser import HTMLParser

from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags


class _Fields(HTMLParser):
    """What the page's action form would send untouched."""

    def __init__(self, markup):
        super().__init__()
        self.sent, self.select, self.textarea = {}, None, None
        self.feed(markup[markup.index('name="csrfmiddlewaretoken"', markup.index("<main")) - 21 :])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = None if "disabled" in attrs else attrs.get("name")
        if tag == "input" and name and (attrs["type"] != "checkbox" or "checked" in attrs):
            self.sent[name] = attrs.get("value", "on" if "checked" in attrs else "")
        elif tag == "select":
            self.select = name
        elif tag == "option" and self.select and ("selected" in attrs or self.select not in self.sent):
            self.sent[self.select] = attrs["value"]
        self.textarea = name if tag == "textarea" else None

    def handle_data(self, data):
        if self.textarea:
            self.sent[self.textarea] = data.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")
            self.textarea = None


class Visitor(Client):
    def __init__(self, actor):
        super().__init__(enforce_csrf_checks=True)
        self.force_login(User.objects.get(pk=actor.user_id))

    def open(self, url, status=200):
        response = self.get(url)
        assert response.status_code == status, words(response)
        return response

    def read(self, url, status=200):
        return words(self.open(url, status))

    def send(self, shown, **typed):
        """Sends the form of a page, given by its address or as a reply. None unticks a checkbox."""
        shown = self.open(shown) if isinstance(shown, str) else shown
        data = {name: value for name, value in (fields(shown) | typed).items() if value is not None}
        return self.post(shown.wsgi_request.get_full_path(), data)

    def press(self, url, **data):
        """Posts without opening a form. It has the CSRF token, so a 403 is for lack of rights."""
        self.open("/password/")
        return self.post(url, data, headers={"X-CSRFToken": self.cookies["csrftoken"].value})

    def queries(self, url):
        self.open(url)  # The first visit may bring findings up to date.
        with CaptureQueriesContext(connection) as captured:
            self.open(url)
        return len(captured)


def fields(response):
    return _Fields(response.text).sent


def dialogs(response):
    """The addresses of the dialogs that a page offers."""
    found = re.findall(r'href="([^"]+)"[^>]* data-dialog', response.text.partition("<main")[2])
    return set(map(html.unescape, found))


def words(response):
    return " ".join(html.unescape(strip_tags(response.text.replace("><", "> <"))).split())
