import pytest

from tests.runs.engine.conftest import bench, load_day, mark  # noqa: F401
from tests.visiting import Visitor


@pytest.fixture
def site(admin):
    return Visitor(admin)
