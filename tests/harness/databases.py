"""The session's servers, and fresh databases on them for tests to use as sources."""

import getpass
import itertools
import os
import shutil
import subprocess
from urllib.parse import quote

import psycopg
import pytest

from etlvars.servers.broker import redis_server
from etlvars.servers.child import Child, listening
from etlvars.servers.postgres import postgres_server, postgres_url
from tests.harness import HOME

numbers = (f"source_{number}" for number in itertools.count(1))


@pytest.fixture(scope="session")
def session_home(pytestconfig):
    return pytestconfig.stash[HOME]


@pytest.fixture(scope="session")
def postgres_process(session_home):
    # Tests kill processes, never the machine, so nothing that they check depends on fsync.
    with postgres_server(session_home, {"fsync": "off"}).serving() as child:
        yield child


@pytest.fixture(scope="session")
def redis_process(session_home):
    with redis_server(session_home).serving() as child:
        yield child


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres_process, redis_process):
    """pytest-django asks for this just before it creates the test database."""


@pytest.fixture
def source_database(session_home, postgres_process):
    """`source_database("CREATE TABLE ...", ...)` makes a PostgreSQL database and gives its URL."""
    names = []

    def administer(statement):
        with psycopg.connect(postgres_url(session_home, "postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def create(*statements):
        names.append(next(numbers))
        administer(f"CREATE DATABASE {names[-1]}")
        url = postgres_url(session_home, names[-1])
        with psycopg.connect(url) as connection:
            for statement in statements:
                connection.execute(statement)
        return url

    yield create
    for name in names:
        administer(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def mariadb_socket(session_home):
    path = f"{os.environ['PATH']}:/usr/sbin"
    server, install = shutil.which("mariadbd", path=path), shutil.which("mariadb-install-db", path=path)
    if not (server and install):
        pytest.skip("MariaDB is not installed (Debian: apt-get install mariadb-server)")
    socket = session_home.sockets("run") / "mariadb.sock"
    options = ["--no-defaults", f"--datadir={session_home.folder('mariadb')}", "--innodb-log-file-size=8M"]
    account = f"--user={getpass.getuser()}"
    subprocess.run(
        [install, *options, "--auth-root-authentication-method=normal", "--skip-test-db"],
        check=True,
        capture_output=True,
    )
    command = [server, *options, account, "--skip-networking", f"--socket={socket}"]
    command += ["--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0"]
    log = session_home.log("mariadb")
    with Child(session_home, "mariadb", command, log=log, ready=lambda: listening(socket)).serving():
        yield str(socket)


@pytest.fixture
def mariadb(mariadb_socket):
    """`mariadb("CREATE TABLE ...", ...)` makes a MariaDB database and gives its URL."""
    import pymysql

    def create(*statements):
        name = next(numbers)
        connection = pymysql.connect(unix_socket=mariadb_socket, user="root", autocommit=True)
        with connection, connection.cursor() as cursor:
            for statement in (f"CREATE DATABASE {name}", f"USE {name}", *statements):
                cursor.execute(statement)
        return f"mariadb://root@localhost/{name}?unix_socket={quote(mariadb_socket)}"

    return create
