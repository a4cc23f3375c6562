"""A program that we start, watch and stop, and that never outlives us for long."""

import contextlib
import ctypes
import fcntl
import os
import pwd
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

from etlvars.errors import Error
from etlvars.servers.folder import Home
from etlvars.servers.forks import Fork

PR_SET_PDEATHSIG = 1


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        return connection.connect_ex(str(path)) == 0


def as_account(account: pwd.struct_passwd | None) -> dict[str, Any]:
    """The arguments that make `subprocess` run a program as another user."""
    if account is None:
        return {}
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": [], "cwd": "/"}


@dataclass
class Child:
    """One process group.

    All its processes inherit a lock on a file that holds the group's id. While the lock is held the id
    cannot have been reused, so what a killed `etlvars up` left behind can be ended safely.
    """

    home: Home
    name: str
    # A program with its arguments, or a function for a fork of this process.
    command: Sequence[str | Path] | Callable[[], int | None]
    environment: Mapping[str, str] | None = None
    log: Path | None = None
    stop_signal: signal.Signals = signal.SIGTERM
    patience: float = 5
    account: pwd.struct_passwd | None = None
    descriptors: Sequence[int] = ()
    prepare: Callable[[], None] = lambda: None
    ready: Callable[[], bool] = lambda: True
    process: subprocess.Popen[bytes] | Fork | None = field(default=None, init=False)

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        self.stop()
        with self._lock_file() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            lock.truncate(0)
            self.prepare()
            self.process = self._fork(self.command) if callable(self.command) else self._spawn(self.command, lock)
            lock.write(str(self.process.pid))

    def _spawn(self, arguments: Sequence[str | Path], lock: IO[str]) -> subprocess.Popen[bytes]:
        with self.log.open("ab") if self.log else contextlib.nullcontext() as log:
            return subprocess.Popen(
                arguments,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno(), *self.descriptors],
                start_new_session=True,
                preexec_fn=signal_when_orphaned(self.stop_signal),
                **as_account(self.account),
            )

    def _fork(self, function: Callable[[], int | None]) -> Fork:
        def settle_in() -> None:
            signal_when_orphaned(self.stop_signal)()
            os.environ.update(self.environment or {})

        return Fork(f"etlvars {self.name}", function, settle_in)

    def wait_ready(self, seconds: float = 120) -> None:
        wait_until(lambda: not self.running or self.ready(), seconds)
        if not (self.running and self.ready()):
            raise Error(f"{self.name} did not start{self._last_words()}")

    @contextlib.contextmanager
    def serving(self) -> Iterator[Self]:
        self.start()
        try:
            self.wait_ready()
            yield self
        finally:
            self.stop()

    def ask_to_stop(self) -> None:
        if self.process and self.running:
            self.process.send_signal(self.stop_signal)

    def stop(self) -> None:
        """End the group, be it ours or an earlier owner's: politely, then by force."""
        if not self._gone():
            self._signal_leader(self.stop_signal)
            self.finish()

    def finish(self) -> None:
        # With its leader gone, nobody is left to tell the rest of the group to stop.
        wait_until(lambda: self._gone() or (self.process and not self.running), self.patience)
        self.kill()

    def kill(self) -> None:
        self._signal_group(signal.SIGKILL)
        if not wait_until(self._gone, 30):
            raise Error(f"A process of an earlier {self.name} still holds {self._lock_path}. End it first.")

    def _signal_group(self, number: signal.Signals) -> None:
        if not self._gone() and (group := self._group()):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, number)

    def _signal_leader(self, number: signal.Signals) -> None:
        if group := self._group():
            with contextlib.suppress(ProcessLookupError):
                os.kill(group, number)

    def _group(self) -> int:
        return int(self._lock_path.read_text() or 0)

    def _gone(self) -> bool:
        with self._lock_file() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return not self.running

    @property
    def _lock_path(self) -> Path:
        return self.home.folder("run") / f"{self.name}.lock"

    def _lock_file(self) -> IO[str]:
        return self._lock_path.open("a")

    def _last_words(self) -> str:
        if self.log is None:
            return "."
        lines = self.log.read_text(errors="replace").strip().splitlines()
        return f": {lines[-1] if lines else 'it said nothing'} (see {self.log})"


def signal_when_orphaned(number: signal.Signals) -> Callable[[], None]:
    """What a new process calls in order to get this signal when its parent dies."""
    if sys.platform != "linux":
        return lambda: None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(PR_SET_PDEATHSIG, int(number))
