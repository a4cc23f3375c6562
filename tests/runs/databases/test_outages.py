import pytest

from runs.databases import Outcome, connect, session
from runs.databases.errors import TimedOut


def test_an_answer_survives_a_clean_restart_and_not_a_crash(stack, url_of):
    url = url_of("postgresql")
    with connect(url) as worker:
        transaction = worker.execute(["INSERT INTO t VALUES (1, '')"]).transaction
        worker.commit()
    stack.postgres.stop()
    stack.postgres.start()
    with connect(url) as successor:
        assert successor.outcome(transaction) == Outcome.COMMITTED
    stack.postgres.kill()
    stack.postgres.start()
    with connect(url) as successor:
        assert successor.outcome(transaction) == Outcome.UNKNOWN


def test_the_time_limit_holds_when_the_server_is_frozen(stack, url_of, opened, monkeypatch):
    monkeypatch.setattr(session, "STOP_SECONDS", 0.1)
    database = opened(url_of("postgresql"))
    stack.postgres.pause()
    try:
        with pytest.raises(TimedOut):
            database.value("SELECT pg_sleep(60)", timeout=0.1)
    finally:
        stack.postgres.resume()
    assert not database.usable
