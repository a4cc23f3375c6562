import pytest

from tests.variables.formats.made import file_of
from variables import reading
from variables.importing.planner import import_files
from variables.importing.plans import Options


@pytest.fixture
def load(admin):
    """load({"a.env": "A=1"}, project="SALES") imports the files, and gives the plan."""

    def run(files, by=admin, **options):
        encoded = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
        return import_files(by, [file_of(*each) for each in encoded.items()], Options(**options))

    return run


@pytest.fixture
def get(admin):
    """get("SALES.X", "DEV") gives the Reading."""

    def read(qualified, context, at=None):
        project, _, name = qualified.partition(".")
        return reading.read(admin, project, context, name, at)

    return read
