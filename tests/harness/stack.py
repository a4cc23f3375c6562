"""Real workers, scheduler and web server on the test database, with ways to break each of them."""

import contextlib
import os
import signal
import sys
import time
from dataclasses import replace

import psutil
import psycopg
import pytest
import redis
from django.db import connection, connections

from etlvars.servers.parts import part
from etlvars.servers.postgres import postgres_url
from tests.harness.homes import free_port

COMMANDS = f"{sys.executable},sh,env,echo,true,false,sleep"
WANTED_NEXT = pytest.StashKey[bool]()


class Part:
    def __init__(self, child):
        self.child = child
        self.usual_environment = child.environment
        self.paused = []
        self.log_start = 0

    def pids(self):
        if not self.child.running:
            return []
        leader = psutil.Process(self.child.process.pid)
        return [process.pid for process in (leader, *leader.children(recursive=True))]

    def start(self, env=None, *, wait=True):
        if not self.child.running:
            self.child.environment = {**self.usual_environment, **env} if env else self.usual_environment
            self.child.start()
        if wait:
            self.child.wait_ready()

    def stop(self):
        self.resume()
        self.child.stop()

    def kill(self):
        # One by one, since PostgreSQL's backends leave their leader's group.
        self._signal(self.pids(), signal.SIGKILL)
        self.paused = []
        self.child.kill()

    def restart(self, env=None):
        self.kill()
        self.start(env)

    def pause(self):
        self.paused = self.pids()
        self._signal(self.paused, signal.SIGSTOP)

    def resume(self):
        self._signal(self.paused, signal.SIGCONT)
        self.paused = []

    def output(self):
        """What it has logged during this test."""
        return self.child.log.read_bytes()[self.log_start :].decode(errors="replace")

    def _signal(self, pids, number):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)


class Server(Part):
    def start(self, env=None, *, wait=True):
        if not self.child.running:
            connections.close_all()  # The test's own connection died with the server.
        super().start(env, wait=wait)


class Stack:
    def __init__(self, home, environment, postgres, broker):
        self.home, self.environment = home, environment
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.postgres, self.redis = Server(postgres), Server(broker)
        self.web = self._part("web", ["web", "--port", str(port), "--workers", "1", "--threads", "4"], port)
        self.worker = self._part("worker", ["worker"])
        self.scheduler = self._part("scheduler", ["scheduler"])
        self.added = []

    @property
    def parts(self):
        return [self.web, self.worker, self.scheduler, *self.added]

    def add(self, *arguments, env=None):
        self.added.append(self._part(f"{arguments[0]}-{len(self.added) + 2}", arguments))
        self.added[-1].start(env)
        return self.added[-1]

    def wait(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if time.monotonic() > deadline:
                pytest.fail(f"Still not so after {seconds} s")
            time.sleep(0.05)
        return result

    def begin(self):
        for each in self.parts:
            each.child.log.touch()
            each.log_start = each.child.log.stat().st_size
            each.resume()
            each.start(wait=False)
        for each in self.parts:
            each.child.wait_ready()

    def settle(self):
        """Undo the test's damage, and hold everything still while the database is emptied."""
        servers = [self.postgres, self.redis]
        for server in servers:
            server.resume()
            server.start()
        restarted = [server.child.process.pid for server in servers] != self._server_pids
        while self.added:
            self.added.pop().kill()
        for each in self.parts:
            if restarted or each.child.environment is not each.usual_environment:
                each.kill()
        self.scheduler.pause()
        with redis.Redis.from_url(self.environment["REDIS_URL"]) as broker:
            for queue in broker.scan_iter(_type="list"):
                broker.delete(queue)
        self._end_work_in_progress()

    def remember_servers(self):
        self._server_pids = [self.postgres.child.process.pid, self.redis.child.process.pid]

    def shut_down(self):
        for each in self.parts:
            each.kill()

    def _end_work_in_progress(self):
        with psycopg.connect(self.environment["DATABASE_URL"], autocommit=True) as database:
            if self.worker.paused or database.execute("SELECT 1 FROM runs_run WHERE state = 'running'").rowcount:
                self.worker.kill()
            holding_locks = "SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND state <> 'idle'"
            if database.execute(holding_locks, ["scheduler"]).rowcount:
                self.scheduler.kill()

    def _part(self, name, arguments, port=None):
        child = part(self.home, name, [sys.executable, "-m", "etlvars", *arguments], port)
        environment = {**os.environ, **child.environment, **self.environment, "PGAPPNAME": name}
        return Part(replace(child, environment=environment, log=self.home.log(name)))


@pytest.fixture(scope="session")
def stack_environment(session_home, django_db_setup):
    return {
        "DATABASE_URL": postgres_url(session_home, connection.settings_dict["NAME"]),
        "REDIS_URL": os.environ["REDIS_URL"],
        "ETLVARS_COMMANDS": COMMANDS,
    }


@pytest.fixture(scope="session")
def shared_stack(session_home, stack_environment, postgres_process, redis_process):
    stack = Stack(session_home, stack_environment, postgres_process, redis_process)
    yield stack
    stack.shut_down()


@pytest.fixture
def stack(request, shared_stack, transactional_db, settings):
    settings.ETLVARS_COMMANDS = tuple(COMMANDS.split(","))
    shared_stack.remember_servers()
    shared_stack.begin()
    yield shared_stack
    for each in shared_stack.parts:
        if output := each.output():
            print(f"--- {each.child.name}\n{output}")
    if not request.node.stash[WANTED_NEXT]:
        # Live parts would leave their pulses in the emptied database, and take the next test's runs.
        shared_stack.shut_down()
    shared_stack.settle()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item, nextitem):
    item.stash[WANTED_NEXT] = "stack" in getattr(nextitem, "fixturenames", ())
