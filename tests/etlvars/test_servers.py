import base64
import os
import stat
import subprocess
import sys

import psycopg
import pytest
import redis

from etlvars.errors import Error
from etlvars.servers import programs
from etlvars.servers.broker import redis_server, redis_url
from etlvars.servers.child import Child, wait_until
from etlvars.servers.environment import complete_environment
from etlvars.servers.folder import Home
from etlvars.servers.postgres import postgres_server, postgres_url
from etlvars_site.celery import broker_url


def test_keys_are_generated_once_and_kept_private(tmp_path):
    first, second = Home(tmp_path / "first"), Home(tmp_path / "second")
    assert first.data_keys() == Home(first.path).data_keys() != second.data_keys()
    assert first.secret_key() == first.secret_key() != second.secret_key()
    assert len(base64.urlsafe_b64decode(first.data_keys())) == 64
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (first.path / "keys").iterdir()}
    assert modes == {"data-keys": 0o600, "secret-key": 0o600}


def test_a_home_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Error, match=r"Cannot use .*file as the home"):
        Home(tmp_path / "file").data_keys()


def test_the_servers_run_in_a_long_odd_path_that_only_its_owner_can_enter(tmp_path):
    tmp_path.chmod(0o700)
    home = Home(tmp_path / "d'été, 100%" / ("x" * 120))
    with postgres_server(home).serving(), redis_server(home).serving():
        with psycopg.connect(postgres_url(home)) as database:
            query = "SELECT current_setting('listen_addresses'), current_setting('fsync'), upper('é')"
            assert database.execute(query).fetchone() == ("", "on", "É")
        with redis.Redis.from_url(redis_url(home)) as broker:
            assert broker.config_get("port") == {"port": "0"}
    assert (home.path / "postgres" / "data" / "PG_VERSION").exists()
    for name in ("postgres", "run"):
        home.sockets(name).unlink()


def test_a_failed_download_gives_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("ETLVARS_SERVERS", "conda-forge")
    monkeypatch.setenv("ETLVARS_CONDA_CHANNEL", (tmp_path / "no-channel").as_uri())
    monkeypatch.setattr(programs, "_cache", lambda: tmp_path)
    with pytest.raises(Error, match=r"^Could not fetch Redis \(.+\)\. Install it, or set REDIS_URL\.$"):
        programs.redis_program()


def test_a_child_that_cannot_start_is_quoted(tmp_path):
    home = Home(tmp_path)
    command = [sys.executable, "-c", "raise SystemExit('no room')"]
    child = Child(home, "server", command, log=home.log("server"), ready=lambda: False)
    with pytest.raises(Error, match="server did not start: no room"), child.serving():
        pass


def test_starting_ends_what_an_earlier_owner_left_behind(tmp_path):
    home = Home(tmp_path)
    stubborn = ["sh", "-c", f"trap '' TERM; touch '{tmp_path}/deaf'; sleep 60"]
    earlier = Child(home, "server", stubborn, ready=(tmp_path / "deaf").exists)
    with earlier.serving(), Child(home, "server", ["sleep", "60"], patience=0.1).serving() as later:
        assert wait_until(lambda: not earlier.running, 10)
        assert later.running


def test_a_process_that_merely_has_the_recorded_id_is_left_alone(tmp_path):
    home = Home(tmp_path)
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as bystander:
        (home.folder("run") / "server.lock").write_text(str(bystander.pid))
        with Child(home, "server", ["sleep", "60"]).serving():
            survived = bystander.poll() is None
        bystander.kill()
    assert survived


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("unix:///run/redis.sock?db=2", "redis+socket:///run/redis.sock?virtual_host=2"),
        ("unix://etl@/run/redis.sock?password=a%40b&db=2", "redis+socket://etl:a%40b@/run/redis.sock?virtual_host=2"),
        ("redis://redis:6379/1", "redis://redis:6379/1"),
        ("redis://:a%2Fb@[::1]:6379?db=1", "redis://:a%2Fb@[::1]:6379/1"),
        ("redis://redis/1?username=etl&password=a", "redis://etl:a@redis/1"),
        ("redis://redis/1?socket_timeout=5&health_check_interval=9", "redis://redis/1"),
        ("rediss://redis/0", "rediss://redis/0?ssl_cert_reqs=required"),
        ("rediss://redis/0?ssl_cert_reqs=none", "rediss://redis/0?ssl_cert_reqs=none"),
    ],
)
def test_redis_urls_in_celerys_spelling(given, expected):
    assert broker_url(given) == expected


@pytest.mark.parametrize("password", ["top/s", "top#s", "top?s", "12/s", "top[s", "top/s==", "top?s=s"])
def test_a_redis_password_that_breaks_its_url_is_refused_and_not_shown(tmp_path, monkeypatch, password):
    monkeypatch.setattr(os, "environ", {"REDIS_URL": f"redis://:{password}@redis/0"})
    with pytest.raises(Error, match="Percent-encode") as refusal:
        complete_environment(Home(tmp_path))
    assert "top" not in str(refusal.value)


def test_the_command_and_the_servers_load_without_django():
    code = (
        "import sys, etlvars.cli.serving, etlvars.servers.environment; print({'django', 'celery'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_source_fixtures_give_working_databases(source_database, mariadb):
    with psycopg.connect(source_database("CREATE TABLE t AS SELECT 7 AS n")) as database:
        assert database.execute("SELECT n FROM t").fetchall() == [(7,)]
    assert mariadb("CREATE TABLE t (n int)") != mariadb("CREATE TABLE t (n int)")
