import socket
import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from django.utils import timezone

from etlvars import ApiError, Client, Unreachable
from runs import outside
from runs.models import Run
from variables import projects
from variables.models import Event


@pytest.fixture
def client(server, sales, dev):
    return Client("SALES", "DEV")


@pytest.fixture
def mark(define, dev, put):
    variable = define("MARK", type="numeric", watermark=True)
    put(variable, dev, "100")
    return variable


def test_values_keep_their_types(client, define):
    values = {
        "numeric": Decimal("9007199254740993.10"),
        "date": date(2023, 1, 6),
        "timestamp": datetime(2024, 1, 31, 18, 30, 0, 1, UTC),
        "boolean": False,
        "text": "O'Brien\n100%",
    }
    for type, value in values.items():
        define(f"a {type}?", type=type)
        client.set(f"a {type}?", value)
        assert client.get(f"a {type}?") == value
    assert client.values() == {f"a {type}?": value for type, value in values.items()}
    with pytest.raises(TypeError, match="not float"):
        client.set("a numeric?", 0.1)


def test_reading_at_an_instant_and_writing_on_a_version(client, mark):
    then = timezone.now()
    assert client.set("MARK", 150, if_version=1) == 2
    assert (client.get("MARK", at=then), client.get("MARK")) == (100, 150)
    with pytest.raises(ApiError) as conflict:
        client.set("MARK", 200, if_version=1)
    assert (conflict.value.code, conflict.value.details["value"]) == ("conflict", "150")


def test_a_run_stores_only_when_its_block_succeeds(client, mark, define):
    define("KEY", secret=True, default="hunter2")

    def load(error=None):
        with client.run("load") as run:
            run.set("MARK", run.get("MARK") + 50)
            assert (run.get("SALES.MARK"), client.get("MARK")) == (150, 100)
            if error:
                raise error(f"refused {run.get('KEY')}")

    with pytest.raises(OSError, match="hunter2"):
        load(OSError)
    failed = Run.objects.get()
    assert (failed.state, failed.error, client.get("MARK")) == ("failed", "OSError: refused ••••••", 100)
    assert list(failed.values.order_by("name").values_list("value", "assigned", "fate")) == [
        (None, None, ""),
        ("100", "150", "not-stored"),
    ]
    assert Event.objects.filter(action="secret.reveal").count() == 1
    load()
    assert client.get("MARK") == 150


def test_a_run_puts_no_secret_where_readers_see_it(client, define):
    define("KEY", secret=True, default="correct horse"), define("PIN", secret=True, default="1")
    define("URL"), define("HEADER", persistence="non-persistent")

    def load():
        with client.run() as run:
            key = client.get("KEY")
            with pytest.raises(ApiError, match="holds a secret"):
                run.set("URL", f"https://shop/?key={key}")
            run.set("URL", "https://shop/1")
            run.set("HEADER", f"Bearer {key}")
            assert run.get("HEADER") == "Bearer correct horse"
            raise OSError(f"refused {key}")

    with pytest.raises(OSError, match="correct horse"):
        load()
    run = Run.objects.get()
    assert run.error == "OSError: refused ••••••"
    assert [row.assigned for row in run.values.order_by("name")] == ["Bearer ••••••", "https://shop/1"]


def test_exec_takes_a_value_back_under_the_name_that_it_gave(client, etlvars, define):
    define("db.host", default="a")
    etlvars("exec", "-p", "SALES", "-c", "DEV", "--", "sh", "-c", 'echo "db_host=$db_host.b" > "$ETLVARS_OUTPUT"')
    assert client.get("db.host") == "a.b"


def test_a_run_sees_the_values_of_its_start_and_yields_to_later_ones(client, define):
    define("X", default="start")
    with client.run() as run:
        client.set("X", "theirs")
        assert run.get("X") == "start"
        run.set("X", "mine")
    assert (client.get("X"), "admin stored 'theirs'" in run.notes[0]) == ("theirs", True)


def test_a_lower_mark_is_refused_before_the_program_goes_on(client, mark):
    with client.run() as run, pytest.raises(ApiError, match="rewind"):
        run.set("MARK", 9)


def test_two_runs_of_one_job_never_start_from_the_same_mark(client, mark, define):
    define("X", default="x")
    with client.run("load") as late:
        with client.run("load") as first:
            first.set("MARK", first.get("MARK") + 50)
            assert late.get("X") == "x"
            with pytest.raises(ApiError, match=f"Run {first.id} of load overlaps"):
                late.get("MARK")
        with pytest.raises(ApiError, match="overlaps"):
            late.get("MARK")
    with client.run("load") as following:
        assert following.get("MARK") == 150


def test_a_run_says_when_another_job_moved_its_mark(client, mark):
    with client.run("load") as slow:
        slow.set("MARK", 200)
        with client.run("another load") as quick:
            quick.set("MARK", 150)
    assert (client.get("MARK"), quick.notes) == (200, [])
    assert slow.notes == ["admin moved SALES.MARK to 150 during this run, so the same rows may have been loaded twice."]


def test_a_repeat_takes_old_values_and_a_fresh_mark(client, mark, define):
    define("X")
    client.set("X", "old")
    with client.run() as first:
        first.get("X")
    client.set("X", "new"), client.set("MARK", 150)
    with client.run(repeat=first.id) as again:
        assert (again.get("X"), again.get("MARK")) == ("old", 150)
        again.set("X", "repeated"), again.set("MARK", 200)
    assert (client.get("X"), client.get("MARK")) == ("new", 200)


def test_a_repeat_gives_a_constant_only_what_a_constant_held(client, define):
    define("X"), client.set("X", "stored"), define("Y", constant=True, default="old")
    with client.run() as first:
        first.get("X"), first.get("Y")
    define("X", constant=True, default="fixed"), define("Y", constant=True, default="new")
    with client.run(repeat=first.id) as again:
        assert (again.get("X"), again.get("Y")) == ("fixed", "old")


def test_a_repeat_says_which_value_no_longer_fits_its_type(client, define):
    define("X", default="old")
    with client.run() as first:
        first.get("X")
    define("X", type="numeric", default="1")
    with client.run(repeat=first.id) as again:
        assert (again.get("X"), again.get("X")) == (1, 1)
    assert again.notes == [f"SALES.X has today's value, since that of run {first.id} is not of the type numeric."]


def test_a_silent_run_is_marked_and_can_still_finish(client, mark):
    with client.run() as run:
        run.set("MARK", 150)
        Run.objects.update(lease_until=timezone.now())
        outside.mark_silent()
        assert Run.objects.values_list("state", "error").get() == ("failed", outside.SILENT)
    assert (Run.objects.get().state, client.get("MARK")) == ("succeeded", 150)


def test_an_outside_run_is_no_way_round_approval(server, admin, define, prod):
    define("X"), define("MARK", type="numeric", watermark=True)
    projects.save_context(admin, "PROD", {"approval": True})
    with Client("SALES", "PROD").run() as run:
        run.set("MARK", 1)
        with pytest.raises(ApiError, match="need approval"):
            run.set("X", "unapproved")


def test_a_run_outlasts_a_restart_of_the_server(client, server, mark):
    with client.run() as run:
        run.set("MARK", 150)
        server.web.kill()
        server.web.start(wait=False)
    assert client.get("MARK") == 150


def test_a_write_whose_reply_is_lost_is_not_sent_again():
    requests = []
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def hang_up():
            while (request := (peer := listener.accept()[0]).recv(9999)) != b"end":
                requests.append(request.split()[0])
                peer.close()
            peer.close()

        thread = threading.Thread(target=hang_up)
        thread.start()
        client = Client("SALES", "DEV", url=f"http://127.0.0.1:{listener.getsockname()[1]}", token="t")
        for call in (lambda: client.set("X", "v"), lambda: client.get("X")):
            with pytest.raises(Unreachable):
                call()
        with socket.create_connection(listener.getsockname()) as last:
            last.sendall(b"end")
        thread.join()
    assert requests == [b"PUT", b"GET", b"GET", b"GET", b"GET"]


def test_a_redirect_to_https_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def redirect():
            with listener.accept()[0] as peer:
                peer.recv(9999)
                peer.sendall(b"HTTP/1.1 301 Moved\r\nLocation: https://127.0.0.1/\r\nContent-Length: 0\r\n\r\n")

        thread = threading.Thread(target=redirect)
        thread.start()
        with pytest.raises(ApiError, match="Use the public https:// address"):
            Client("SALES", "DEV", url=f"http://127.0.0.1:{listener.getsockname()[1]}", token="t").get("X")
        thread.join()
