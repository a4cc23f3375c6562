"""A backup is one tar file: a dump of the database, and the keys without which its secrets are lost."""

import errno
import io
import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from etlvars.errors import Error
from etlvars.servers.folder import Home, sync_folder
from etlvars.servers.programs import postgres_programs
from etlvars_site.serving.startup import RESTORING, refuse_unfinished_restore, upkeep
from variables.wording import counted

MANIFEST, DUMP = "manifest.json", "database.dump"
FORMAT = 1


def back_up(file: str) -> None:
    target = Path(file).absolute()
    _refuse_existing(target)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)  # so that no draft with the keys is left behind
    with upkeep():
        from variables import keys

        if not connection.introspection.table_names():
            raise Error("The database is empty. Set ETLVARS_HOME or DATABASE_URL to the one that you mean.")
        refuse_unfinished_restore()
        keys.check()
        try:
            # Named only once it is whole, and private from the start.
            with (
                tempfile.TemporaryDirectory(dir=target.parent, prefix=".etlvars-backup-") as folder,
                tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft,
            ):
                _write_archive(draft, target.parent)
                os.fsync(draft.fileno())
                _refuse_existing(target)
                Path(draft.name).rename(target)  # Not a hard link, which many mounts for backups lack.
            sync_folder(target.parent)
        except OSError as error:
            raise Error(f"Cannot write {file}: {error.strerror}.") from error


def _refuse_existing(target: Path) -> None:
    if target.exists():
        raise Error(f"{target} exists already. Choose another name.")


def restore(file: str, *, carry_on: bool) -> str:
    """Says what it did."""
    keys_given = bool(os.environ.get("ETLVARS_KEYS"))
    with tempfile.TemporaryFile() as dump:
        manifest = _read_archive(file, dump)
        with upkeep(), connection.cursor() as cursor:
            from variables import encryption, keys

            loaded = _check_target(manifest)
            try:
                _adopt_keys(manifest, file, keys_given=keys_given)
                if not loaded:
                    _load(manifest, dump)
                call_command("migrate", verbosity=0, interactive=False)
                keys.check()
            except encryption.WrongKey as error:
                raise Error(f"The {MANIFEST} of {file} no longer holds the backup's keys. Put them back.") from error
            with transaction.atomic():
                held = "" if carry_on else _hold_work(manifest["created_at"])
                cursor.execute(f"DROP TABLE {RESTORING}")
            cursor.execute("ANALYZE")
    return f"Restored the backup of {manifest['created_at']}.{held}"


def _check_target(manifest: dict[str, Any]) -> bool:
    """Refuses any content but that of an interrupted restore of this backup, and says whether there is such."""
    tables = set(connection.introspection.table_names())
    if tables <= {RESTORING}:
        return False
    if RESTORING in tables:
        with connection.cursor() as cursor:
            if cursor.execute(f"SELECT made_at FROM {RESTORING}").fetchall() == [(manifest["created_at"],)]:
                return True
    raise Error("The database is not empty. Restore into a new home or a new database.")


def _load(manifest: dict[str, Any], dump: IO[bytes]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {RESTORING}")
        cursor.execute(f"CREATE TABLE {RESTORING} AS SELECT %s::text AS made_at", [manifest["created_at"]])
    _run("pg_restore", ["--single-transaction"], stdin=dump)


def _hold_work(made_at: str) -> str:
    """With the backup's watermarks, a run could load again what the targets have got since."""
    from runs import control
    from runs.models import ACTIVE, Kind, Run, Schedule
    from runs.scheduling import schedules
    from variables import audit
    from variables.access import Actor

    actor, reason = Actor.system(), "Restored from a backup"
    audit.record(actor, "backup.restore", "backup", after={"made_at": made_at})
    ticking = list(Schedule.objects.filter(paused=False))
    active = list(Run.objects.filter(state__in=ACTIVE).exclude(kind__in=[Kind.MIRRORED, Kind.OUTSIDE, Kind.DAY]))
    for schedule in ticking:
        schedules.pause(actor, schedule, True, reason)
    for run in active:
        control.cancel(actor, run, reason)
    if not (ticking or active):
        return ""
    return (
        f" Paused {counted(len(ticking), 'schedule')} and told {counted(len(active), 'run')} to stop."
        " Check the watermarks against the targets before they go on."
    )


def _write_archive(output: IO[bytes], scratch: Path) -> None:
    manifest = {
        "format": FORMAT,
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "ETLVARS_KEYS": ",".join(settings.ETLVARS_KEYS),
        "ETLVARS_SECRET_KEY": settings.SECRET_KEY,
    }
    with tempfile.TemporaryFile(dir=scratch) as dump, tarfile.open(fileobj=output, mode="w") as archive:
        _run("pg_dump", ["--format=custom", "--encoding=UTF8"], stdout=dump)
        for name, content in ((MANIFEST, io.BytesIO(json.dumps(manifest, indent=2).encode())), (DUMP, dump)):
            member = tarfile.TarInfo(name)
            member.size, member.mode = content.seek(0, os.SEEK_END), 0o600
            content.seek(0)
            archive.addfile(member, content)
    output.flush()


def _read_archive(file: str, dump: IO[bytes]) -> dict[str, Any]:
    try:
        with tarfile.open(file, "r:") as archive:
            manifest = dict(json.load(archive.extractfile(MANIFEST) or io.BytesIO()))
            shutil.copyfileobj(archive.extractfile(DUMP) or io.BytesIO(), dump)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        work = f"unpack {file} into {tempfile.gettempdir()}" if full else f"read {file}"
        raise Error(f"Cannot {work}: {error.strerror}.") from error
    except (tarfile.TarError, KeyError, TypeError, ValueError) as error:
        raise Error(f"{file} is not a whole etlvars backup. If you compressed it, undo that first.") from error
    if manifest.get("format") != FORMAT:
        raise Error(f"{file} was made by another version of etlvars.")
    if lacking := [name for name in ("created_at", "ETLVARS_KEYS", "ETLVARS_SECRET_KEY") if not manifest.get(name)]:
        raise Error(f"The {MANIFEST} of {file} lacks {lacking[0]}.")
    dump.seek(0)
    return manifest


def _adopt_keys(manifest: dict[str, Any], file: str, *, keys_given: bool) -> None:
    from variables import encryption

    needed = tuple(manifest["ETLVARS_KEYS"].split(","))
    encryption.ciphers(needed)  # What is no key must not reach the home.
    if not keys_given:
        # The home's own stay behind them, in case another database was ever sealed with those.
        settings.ETLVARS_KEYS = tuple(dict.fromkeys([*needed, *settings.ETLVARS_KEYS]))
        Home().save_key("data-keys", ",".join(settings.ETLVARS_KEYS))
        Home().save_key("secret-key", manifest["ETLVARS_SECRET_KEY"])
    elif not set(needed) <= set(settings.ETLVARS_KEYS):
        raise Error(f"ETLVARS_KEYS lacks the backup's keys. `tar -xOf {file} {MANIFEST}` shows them.")


def _run(program: str, options: Sequence[str], **streams: Any) -> None:
    # Of the server's own version: an older one refuses it, and a newer one writes SQL that it does not know.
    folder = postgres_programs(connection.pg_version // 10_000, program)  # type: ignore[attr-defined]
    target = conninfo_to_dict(os.environ["DATABASE_URL"])
    password = target.pop("password", None)  # Arguments are visible to every user of the machine.
    result = subprocess.run(
        [folder / program, *options, "--no-owner", "--no-acl", "--dbname", make_conninfo("", **target)],
        env={**os.environ, **({"PGPASSWORD": str(password)} if password else {})},
        stderr=subprocess.PIPE,
        **streams,
    )
    if result.returncode:
        raise Error(" ".join(result.stderr.decode(errors="replace").split()) or f"{program} was ended by a signal.")
