import pytest

from tests.visiting import Visitor


@pytest.fixture
def site(admin):
    return Visitor(admin)
