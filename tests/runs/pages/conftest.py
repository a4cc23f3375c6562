import html
import re

import pytest

from tests.runs.engine.conftest import bench, load_day, mark  # noqa: F401
from tests.visiting import Visitor, dialogs  # noqa: F401


@pytest.fixture
def site(admin):
    return Visitor(admin)


def hidden(response):
    found = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', response.text)
    return {name: html.unescape(value) for name, value in found}
