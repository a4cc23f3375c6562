import pytest

from tests.runs.mirrors.repositories import Mirrored, statements
from tests.variables.formats import odi_fixtures as odi


@pytest.fixture
def work(admin, sales, dev, source_database):
    url = source_database(*statements(odi.design() | odi.runtime()))
    return Mirrored(admin, sales, dev, url, definitions=True)


@pytest.fixture
def execution(admin, sales, prod, source_database):
    return Mirrored(admin, sales, prod, source_database(*statements(odi.runtime())))
