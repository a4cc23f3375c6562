"""The home folder: embedded data, sockets, logs and generated keys."""

import base64
import fcntl
import hashlib
import os
import re
import secrets
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from etlvars.errors import Error
from etlvars.home import client_path, home_path

# A socket's whole path must fit in about 100 bytes, and is written unquoted in URLs and server options.
USABLE_SOCKET_FOLDER = re.compile(r"[A-Za-z0-9_./-]{1,70}")


def new_data_key() -> str:
    return base64.urlsafe_b64encode(secrets.token_bytes(64)).decode()


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Write a file that only its owner can read, so that a reader or a crash sees all of it or none."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f".{path.name}.") as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        if replace:
            os.link(draft.name, f"{draft.name}.new")
            os.replace(f"{draft.name}.new", path)
        else:
            os.link(draft.name, path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """A file's new name survives a power cut only once its folder has been written too."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Home:
    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path or home_path())
        self.client_file = Path(client_path(str(self.path)))

    def folder(self, name: str) -> Path:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.path / name).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise Error(f"Cannot use {self.path} as the home: {error.strerror}. Set ETLVARS_HOME.") from error
        return self.path / name

    def log(self, name: str) -> Path:
        return self.folder("logs") / f"{name}.log"

    def secret_key(self) -> str:
        return self._generated("secret-key", lambda: secrets.token_urlsafe(50))

    def data_keys(self) -> str:
        """Comma-separated, newest first."""
        return self._generated("data-keys", new_data_key)

    def saved_key(self, name: str) -> str:
        path = self.path / "keys" / name
        return path.read_text().strip() if path.exists() else ""

    def save_key(self, name: str, value: str) -> None:
        write_private(self.folder("keys") / name, f"{value}\n")

    def _generated(self, name: str, generate: Callable[[], str]) -> str:
        path = self.folder("keys") / name
        if not path.exists():
            # Another part may start at the same moment, and then its key is the one to share.
            with suppress(FileExistsError):
                write_private(path, f"{generate()}\n", replace=False)
        return path.read_text().strip()

    def sockets(self, name: str) -> Path:
        """The folder `name`, under a path that a socket can have: its own, or else a short link to it."""
        folder = self.folder(name)
        if USABLE_SOCKET_FOLDER.fullmatch(str(folder)):
            return folder
        link = _links() / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        with suppress(FileExistsError):  # Named by its target's hash, where only we can write.
            link.symlink_to(folder)
        return link

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Hold the home. The kernel lets go of it however the process ends."""
        with (self.folder("run") / "home.lock").open("a+") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Unlike flock, forks do not inherit it.
            except (BlockingIOError, PermissionError):
                lock.seek(0)
                raise Error(f"etlvars is already running in {self.path} (process {lock.read()}).") from None
            lock.truncate(0)
            lock.write(str(os.getpid()))
            lock.flush()
            yield


def _links() -> Path:
    # Not TMPDIR: it can be long, and differs between the shells that must agree on this path.
    folder = Path(f"/tmp/etlvars-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.geteuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise Error(f"{folder} is not private to this user. Remove it, or set a shorter ETLVARS_HOME.")
    return folder
