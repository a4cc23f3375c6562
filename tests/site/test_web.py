"""The real web server, with clients that misbehave and a database that is busy or gone."""

import http.client
import json
import socket
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.http import StreamingHttpResponse

from etlvars.errors import ApiError
from etlvars.transport import Api
from etlvars_site import bodies
from etlvars_site.serving.stalls import drop_unread
from runs import waiting
from runs.models import Run
from tests.harness.homes import fetch, free_port
from tests.visiting import Visitor
from variables import downloads
from variables.models import Entry, Variable

X = "/api/v1/projects/SALES/contexts/DEV/values/X/"
PART = '--b\r\nContent-Disposition: form-data; name="files"; filename="%s.csv"\r\n\r\n'
ROWS = "project,variable,context,value\nSALES,%s,DEV,1234\r\n"


@pytest.fixture
def signed(admin, token_of):
    return {"Authorization": f"Bearer {token_of(admin)}"}


@pytest.fixture
def send(stack, signed):
    """Sends a request's head and whatever is given of its body, and gives the connection."""
    connections = []

    def start(method, path, body, headers):
        connections.append(connection := http.client.HTTPConnection(urlsplit(stack.url).netloc, timeout=60))
        connection.request(method, path, body, signed | headers)
        return connection

    yield start
    for connection in connections:
        connection.close()


def test_its_workers_are_forks_that_share_its_memory(stack):
    server = psutil.Process(stack.web.child.process.pid)
    # A new interpreter would have its libraries at other addresses, and a resource tracker beside it.
    [worker] = server.children()
    first, second = ({(part.path, part.addr) for part in each.memory_maps(grouped=False)} for each in (server, worker))
    assert {part for part in first if "_granian" in part[0]} & second


def test_an_upload_that_breaks_off_imports_nothing(send, sales, dev):
    body = PART % "a" + ROWS % "A" + PART % "b" + (ROWS % "B")[:-4]
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(len(body) + 11)}
    connection = send("POST", "/api/v1/imports/", body, headers)
    connection.sock.shutdown(socket.SHUT_WR)
    assert "ended after" in json.load(connection.getresponse())["error"]
    assert not Variable.objects.exists()


def test_bodies_that_stall_do_not_hold_the_threads(stack, send):
    form = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": f"csrftoken={'a' * 32}"}
    stalled = [send("POST", "/sign-in/", "a=", form | {"Content-Length": "9"}) for _ in range(4)]
    for each in stalled:
        with pytest.raises(ConnectionError):
            each.getresponse()
    stack.wait(lambda: fetch(f"{stack.url}/sign-in/")[0] == 200)


def test_json_may_come_in_chunks_and_nothing_else_passes_for_empty(send, define, dev, read):
    variable = define("X")
    assert (
        send("PUT", X, iter([b'{"value"', b': "7"}']), {"Content-Type": "application/json"}).getresponse().status == 200
    )
    assert read(variable, dev).value == "7"
    upload = send("POST", "/api/v1/imports/", iter([b"--b--"]), {"Content-Type": "multipart/form-data; boundary=b"})
    assert "Content-Length" in json.load(upload.getresponse())["error"]


@pytest.mark.parametrize(("proxies", "elsewhere"), [({}, 200), ({"ETLVARS_PROXIES": "192.0.2.200"}, 429)])
def test_behind_a_known_proxy_wrong_passwords_pause_only_their_sender(stack, admin, proxies, elsewhere):
    port, token = free_port(), "a" * 32
    stack.add("web", "--port", str(port), "--workers", "1", env={"ETLVARS_PUBLIC_URL": "http://localhost"} | proxies)
    stack.wait(lambda: fetch(f"http://127.0.0.1:{port}/sign-in/")[0] == 200)

    def attempt(forwarded):
        form = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": f"csrftoken={token}"}
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            body = f"csrfmiddlewaretoken={token}&username=admin&password=wrong"
            connection.request("POST", "/sign-in/", body, form | {"X-Forwarded-For": forwarded})
            return connection.getresponse().status

    # Only the last address is the proxy's own word.
    assert [attempt(f"198.51.100.{n}, 192.0.2.1") for n in range(6)][-1] == 429
    assert attempt("192.0.2.2") == elsewhere


def test_a_strange_charset_is_ignored(send):
    for kind in ("text/plain; charset=hex", "text/plain; x*=none'en'%ff"):
        assert send("GET", "/api/v1/audit/?actor=%ff", None, {"Content-Type": kind}).getresponse().status == 200


def test_the_client_hears_why_a_large_body_was_refused(stack):
    with pytest.raises(ApiError, match="token is unknown"):
        Api(stack.url, "wrong").open("POST", "imports/", b"x" * 50_000_000)


def test_a_request_gives_up_waiting_for_a_lock(stack, signed, define, put, dev):
    variable = define("X")
    with transaction.atomic():
        put(variable, dev, "1")
        status, text = fetch(stack.url + X, "PUT", {"value": "2"}, signed)
    assert (status, "such as a large import" in text) == (503, True)
    assert Entry.objects.count() == 1


def test_pages_say_that_the_database_is_down_and_come_back(stack, admin, client):
    client.force_login(User.objects.get(username="admin"))
    session = {"Cookie": f"sessionid={client.cookies['sessionid'].value}"}
    stack.postgres.kill()
    status, text = fetch(f"{stack.url}/variables/", headers=session)
    assert (status, "The database did not answer" in text) == (503, True)
    stack.postgres.start()
    assert "Sign out" in fetch(f"{stack.url}/variables/", headers=session)[1]


def test_a_download_counts_as_stalled_only_while_its_client_is_taking_a_piece(db):
    def pieces():
        yield b"a"
        yield str(bodies.stalled_threads(-1)).encode()

    download = bodies.guarded(lambda *_: StreamingHttpResponse(pieces()))({}, None)
    assert (next(download), bodies.stalled_threads(-1), next(download)) == (b"a", 1, b"0")
    download.close()
    assert bodies.stalled_threads(-1) == 0


def test_large_exports_leave_a_thread_for_other_requests(api, admin, sales, dev, define, put):
    put(define("BIG", type="text"), dev, "x" * 999_999)
    put(Variable.objects.get(), dev, "y" * 999_999)
    run = Run.objects.create(project=sales, context=dev, state="running")
    route = "/api/v1/audit/export/?format=csv"
    unread = api(admin).get(route)

    assert "Another large export" in api(admin).get(route).json()["error"]
    assert Visitor(admin).get("/audit/export/").status_code == 503
    assert b"value.set" not in api(admin).get(f"{route}&actor=nobody").getvalue()
    assert not waiting.wait(run.pk, 30)

    assert unread.getvalue().count(b"value.set") == 2
    assert not downloads.under_way()


def test_a_client_that_takes_nothing_is_dropped():
    server = socket.create_server(("127.0.0.1", 0))
    with server, socket.create_connection(server.getsockname()), server.accept()[0] as accepted:
        drop_unread(server.getsockname()[1], 1)
        accepted.settimeout(60)
        with pytest.raises(TimeoutError, match="Connection timed out"):
            accepted.sendall(bytes(50_000_000))


def test_an_endless_content_type_is_cut_before_it_is_parsed():
    environ = {"CONTENT_TYPE": 'text/plain; a="' + ";" * 100_000}
    assert bodies.guarded(lambda given, _: len(given["CONTENT_TYPE"]))(environ, None) == bodies.MAX_CONTENT_TYPE
