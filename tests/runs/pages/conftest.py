import html
import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.runs.engine.conftest import bench, load_day, mark  # noqa: F401
from tests.visiting import words


class Visitor(Client):
    def read(self, path, status=200):
        """The words on a page."""
        response = self.get(path)
        assert response.status_code == status, words(response)
        return words(response)

    def send(self, path, **typed):
        """Opens a form and sends it with its hidden fields, as a browser does."""
        return self.post(path, hidden(self.get(path)) | typed)


def hidden(response):
    found = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', response.text)
    return {name: html.unescape(value) for name, value in found}


def dialogs(response):
    return {
        html.unescape(url) for url in re.findall(r'href="([^"]+)" data-dialog', response.text.partition("<main")[2])
    }


@pytest.fixture
def visit(db):
    def visitor(actor):
        client = Visitor()
        client.force_login(User.objects.get(pk=actor.user_id))
        return client

    return visitor


@pytest.fixture
def site(visit, admin):
    return visit(admin)
