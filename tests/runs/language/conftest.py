import pytest

from runs.language.evaluation import Evaluator
from runs.language.names import Names
from tests.runs.language.catalog import catalog


@pytest.fixture
def evaluator():
    return Evaluator(Names(catalog(), "SALES"))
