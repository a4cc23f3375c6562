import pytest

from runs.engine import lease
from tests.runs.workbench import LOAD_DAY, Workbench


@pytest.fixture
def bench(request, admin, sales, dev, source_database, settings, monkeypatch):
    settings.RETRY_SECONDS = 0
    settings.ETLVARS_COMMANDS = ("sh", "env", "echo")
    if "transactional_db" not in request.fixturenames:
        # The heartbeat has a connection of its own, which cannot see a test that never commits.
        monkeypatch.setattr(lease, "BEAT_SECONDS", 3600)
    return Workbench(admin, sales, dev, source_database)


@pytest.fixture
def load_day(bench, define):
    define("LOAD_DATE", type="date", persistence="non-persistent")
    return bench.job(LOAD_DAY, "LOAD_DAY")


@pytest.fixture
def mark(bench, define):
    """The watermark MAX_ID, which a refresh takes from the table `orders`."""
    assert bench.url
    query = {"refresh_source": "dw", "refresh_sql": "SELECT MAX(id) FROM orders"}
    return define("MAX_ID", type="numeric", watermark=True, **query)


@pytest.fixture
def gate(bench):
    """The step GATE fails until this is called."""
    bench.sql("INSERT INTO broken_days VALUES ('2000-01-01')")
    return lambda: bench.sql("DELETE FROM broken_days")
