"""Finding the servers' programs: the installed ones, or else conda-forge's."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from etlvars.errors import Error

OLDEST_POSTGRES = 14
FETCHED_POSTGRES = 17
# Distributions keep PostgreSQL's server programs off PATH.
POSTGRES_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql@*/bin")


def postgres_programs(major: int | None = None, needed: str = "postgres") -> Path:
    """The folder of PostgreSQL's programs. A data folder needs the major version that made it."""
    installed = {_major(folder / needed): folder for folder in _installed_postgres(needed)}
    if major is None and max(installed, default=0) >= OLDEST_POSTGRES:
        major = max(installed)
    if major in installed:
        return installed[major]
    major = major or FETCHED_POSTGRES
    return _fetched(f"postgresql-{major}", f"postgresql {major}.*", "PostgreSQL", "DATABASE_URL")


def redis_program() -> Path:
    if _may_use_installed() and (found := shutil.which("redis-server") or shutil.which("valkey-server")):
        return Path(found)
    return _fetched("redis", "redis-server >=7", "Redis", "REDIS_URL") / "redis-server"


def _may_use_installed() -> bool:
    return os.environ.get("ETLVARS_SERVERS") != "conda-forge"


def _installed_postgres(needed: str) -> Iterator[Path]:
    if not _may_use_installed():
        return
    folders = [folder for pattern in POSTGRES_FOLDERS for folder in Path("/").glob(pattern)]
    if on_path := shutil.which(needed):
        folders.insert(0, Path(on_path).resolve().parent)
    for folder in folders:
        if (folder / needed).exists() and (os.geteuid() != 0 or _open_to_all(folder)):
            yield folder


def _open_to_all(folder: Path) -> bool:
    return all(part.stat().st_mode & 0o001 for part in (folder, *folder.parents))


def _major(program: Path) -> int:
    # "postgres (PostgreSQL) 15.18 (Debian ...)", or "18beta1"
    version = subprocess.check_output([program, "--version"], text=True).split()[2]
    return int(version[:2].rstrip("."))


def _cache() -> Path:
    if os.geteuid() == 0:  # PostgreSQL will run as another user, who cannot enter root's home folder.
        return Path("/var/cache/etlvars")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "etlvars"


def _fetched(name: str, spec: str, title: str, setting: str) -> Path:
    prefix = _cache() / name
    if (prefix / "complete").exists():
        return prefix / "bin"
    print(f"{title} is not installed; fetching it from conda-forge into {prefix}", file=sys.stderr)
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with prefix.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # In a process of its own, so that the solver's memory and threads end with it.
            fetch = [sys.executable, "-m", "etlvars.servers.conda", spec, str(prefix)]
            result = subprocess.run(fetch, capture_output=True, text=True)
        if result.returncode:
            raise OSError(" ".join(result.stderr.split()))
        (prefix / "complete").touch()
    except OSError as error:
        raise Error(f"Could not fetch {title} ({error}). Install it, or set {setting}.") from error
    finally:
        os.umask(umask)
    return prefix / "bin"
