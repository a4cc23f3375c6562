import socket
import threading
from contextlib import suppress

import pytest

from runs.databases import Outcome, connect, session
from runs.databases.errors import OutcomeUnknown, SourceError, TimedOut, Unreachable
from tests.harness.relays import Relay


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


@pytest.mark.parametrize(("dialect", "driver"), [("oracle", "oracledb"), ("mssql", "pymssql")])
def test_a_listener_that_says_nothing_is_given_up(monkeypatch, dialect, driver):
    pytest.importorskip(driver)
    monkeypatch.setattr(session, "CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Unreachable, match="did not answer"):
        connect(f"{dialect}://u:p@127.0.0.1:{silent.getsockname()[1]}/d")


@pytest.mark.parametrize("url", ["mysql://u:hunter2@%s/d", "postgresql://u:hunter2@%s/d?conninfo=x"])
def test_whatever_a_driver_raises_on_connecting_is_a_refusal(url):
    def greet():
        with suppress(OSError), server.accept()[0] as client:
            client.sendall(b"\x05\x00\x00\x00\x0b\x08\x05\x1a\x00")  # as MySQL's X Protocol port does
            client.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=greet, daemon=True).start()
        with pytest.raises(Unreachable, match="Check the port and the options"):
            connect(url % f"127.0.0.1:{server.getsockname()[1]}")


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


@pytest.mark.parametrize("stop", ["time limit", "cancel"])
def test_a_commit_that_hangs_is_given_up(url_of, opened, monkeypatch, stop):
    monkeypatch.setattr(session, "STOP_SECONDS", 0.1)
    url = url_of("postgresql")
    database = opened(url)
    database.execute_autocommit(
        [
            "CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END'",
            "CREATE CONSTRAINT TRIGGER hang AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hang()",
        ]
    )
    pending = database.execute(["INSERT INTO t VALUES (1, '')"], timeout=1 if stop == "time limit" else None)
    if stop == "cancel":
        threading.Timer(0.5, database.cancel).start()
    with pytest.raises(OutcomeUnknown, match="no answer to the commit"):
        database.commit()
    assert opened(url).outcome(pending.transaction) == Outcome.ABORTED


def test_a_statement_that_a_frozen_server_may_yet_commit_says_so(stack, url_of, opened, monkeypatch):
    database = opened(url_of("postgresql"))
    with pytest.raises(TimedOut) as interrupted:
        database.execute_autocommit(["SELECT pg_sleep(60)"], timeout=0.1)
    monkeypatch.setattr(session, "STOP_SECONDS", 0.1)
    stack.postgres.pause()
    try:
        with pytest.raises(TimedOut) as unanswered:
            database.execute_autocommit(["INSERT INTO t VALUES (1, '')"], timeout=0.1)
    finally:
        stack.postgres.resume()
    assert (interrupted.value.may_have_committed, unanswered.value.may_have_committed) == (False, True)


def test_the_time_limit_holds_when_a_silent_target_is_to_roll_back(url_of, opened, mariadb_socket, monkeypatch):
    monkeypatch.setattr(session, "STOP_SECONDS", 0.1)
    url = url_of("mysql")
    with Relay(mariadb_socket) as relay:
        target = opened(through(relay, url))
        relay.go_silent()
        with pytest.raises(SourceError):
            target.copy(opened(url), "SELECT missing AS id", "t", timeout=1)
    assert not target.usable


def test_a_mariadb_server_that_has_vanished_is_probed_for_soon(url_of, mariadb_socket):
    with Relay(mariadb_socket) as relay, connect(through(relay, url_of("mysql"))) as database:
        assert database._db._sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 30


def through(relay, url):
    return url.replace("localhost", f"127.0.0.1:{relay.port}").partition("?")[0]
