"""The embedded PostgreSQL: data in the home, and no way in but a socket in a private folder."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode

from etlvars.errors import Error
from etlvars.servers.child import Child, as_account, listening
from etlvars.servers.folder import Home
from etlvars.servers.programs import postgres_programs

USER = DATABASE = "etlvars"
PORT = "5432"
SOCKET = f".s.PGSQL.{PORT}"
# Byte order sorts alike on every system, so an index outlives an upgrade; letter case must know every script.
CTYPE = "UTF-8" if sys.platform == "darwin" else "C.UTF-8"
OPTIONS = {
    "listen_addresses": "",
    "port": PORT,
    "max_connections": "200",
    "jit": "off",
    "timezone": "UTC",
    # A project at a past instant reads an index page for each variable. Buffers take memory only once they are used.
    "shared_buffers": "512MB",
}
# What a URL leaves out, libpq takes from PG* variables. They are meant for other servers, and sources may need them.
_PINNED = {
    "options": "-c search_path=public",
    "channel_binding": "disable",
    "gssencmode": "disable",
    "target_session_attrs": "any",
}


def postgres_url(home: Home, database: str = DATABASE) -> str:
    return f"postgresql://{USER}@{quote(str(home.sockets('postgres')), safe='')}:{PORT}/{database}"


def own_database_url(home: Home) -> str:
    return f"{postgres_url(home)}?{urlencode(_PINNED, quote_via=quote)}"


def postgres_server(home: Home, options: Mapping[str, str] | None = None) -> Child:
    folder = home.folder("postgres")
    version_file = folder / "data" / "PG_VERSION"
    programs = postgres_programs(int(version_file.read_text()) if version_file.exists() else None)
    account = _unprivileged_account()
    path, descriptors = _hand_over(folder, account) if account else (home.sockets("postgres"), [])

    def prepare() -> None:
        if not version_file.exists():
            _create_cluster(programs, folder, path, account, descriptors)
        # The child's own lock has shown that no earlier server is left. These files would only tell
        # PostgreSQL that some process, perhaps an unrelated one, has the id that the last server had.
        (folder / "data" / "postmaster.pid").unlink(missing_ok=True)
        (folder / f"{SOCKET}.lock").unlink(missing_ok=True)

    chosen = {**OPTIONS, "unix_socket_directories": str(path), **(options or {})}
    return Child(
        home,
        "postgres",
        [
            programs / "postgres",
            "-D",
            path / "data",
            *(f"--{name}={value}" for name, value in chosen.items()),
        ],
        environment=_environment(),
        log=home.log("postgres"),
        stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave.
        patience=30,
        account=account,
        descriptors=descriptors,
        prepare=prepare,
        ready=lambda: _accepts_connections(folder),
    )


@contextmanager
def embedded_database(home: Home) -> Iterator[None]:
    """Run the home's PostgreSQL for one command, unless it is running or DATABASE_URL replaces it."""
    if os.environ.get("DATABASE_URL") or listening(home.sockets("postgres") / SOCKET):
        yield
    else:
        with home.exclusive(), postgres_server(home).serving():
            yield


def _environment() -> dict[str, str]:
    # Not ours, which holds the keys, and may hold PG* variables meant for another server.
    return {"PATH": os.defpath, "LC_ALL": "C"}


def _unprivileged_account() -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _hand_over(folder: Path, account: pwd.struct_passwd) -> tuple[Path, list[int]]:
    """Give the account its folder, and a path to it that does not lead through root's private ones."""
    if not Path("/proc/self/fd").exists():
        raise Error("Here the embedded PostgreSQL cannot run for root. Use another user, or set DATABASE_URL.")
    if folder.stat().st_uid != account.pw_uid:
        for path in (*folder.rglob("*"), folder):
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
    descriptor = os.open(folder, os.O_RDONLY)
    return Path(f"/proc/self/fd/{descriptor}"), [descriptor]


def _create_cluster(
    programs: Path, folder: Path, path: Path, account: pwd.struct_passwd | None, descriptors: list[int]
) -> None:
    """Build it under another name, so that an interrupted first start leaves no half of one."""
    shutil.rmtree(folder / "draft", ignore_errors=True)
    initdb: list[str | Path] = [
        programs / "initdb",
        "-U",
        USER,
        "-E",
        "UTF8",
        "--locale=C",
        f"--lc-ctype={CTYPE}",
        "--auth=trust",
    ]
    steps: list[tuple[list[str | Path], str]] = [
        ([*initdb, "-D", path / "draft"], ""),
        (
            [programs / "postgres", "--single", "-D", path / "draft", "postgres"],
            f"CREATE DATABASE {DATABASE}",
        ),
    ]
    for command, text in steps:
        result = subprocess.run(
            command,
            input=text,
            capture_output=True,
            text=True,
            env=_environment(),
            pass_fds=descriptors,
            **as_account(account),
        )
        if result.returncode:
            raise Error(f"Could not create the database in {folder}: {' '.join(result.stderr.split())}")
    (folder / "draft").rename(folder / "data")


def _accepts_connections(folder: Path) -> bool:
    try:  # The line that `pg_ctl --wait` reads.
        return (folder / "data" / "postmaster.pid").read_text().split()[-1:] == ["ready"]
    except FileNotFoundError:
        return False
