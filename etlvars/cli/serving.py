"""The commands that run the server and look after its data. They import late: every command loads this."""

from __future__ import annotations

import argparse
import sys

from etlvars.cli.options import Args, Commands


def add_commands(commands: Commands) -> None:
    _add_parts(commands)
    _add_upkeep(commands)


def _add_parts(commands: Commands) -> None:
    at_once = "jobs that run at once, beside as many refreshes (default: %(default)s)"

    up = commands.add_parser("up", help="run everything, with its own PostgreSQL and Redis")
    up.add_argument("--demo", action="store_true", help="load made-up projects and history")
    up.add_argument("--port", type=_port, default=8000, help="on loopback only (default: %(default)s)")
    up.add_argument("--workers", type=_count, default=4, metavar="N", help=at_once)
    up.set_defaults(run=_up)

    web = commands.add_parser("web", help="run the web server alone")
    web.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    web.add_argument("--port", type=_port, default=8000, help="(default: %(default)s)")
    web.add_argument("--workers", type=_count, default=2, metavar="N", help="processes (default: 2)")
    web.add_argument("--threads", type=_count, default=2, metavar="N", help="in each process (default: 2)")
    web.set_defaults(run=_web)

    worker = commands.add_parser("worker", help="run Celery workers alone")
    queues = worker.add_mutually_exclusive_group()
    queues.add_argument("--queue", action="append", help="a context's queue; repeatable (default: runs)")
    queues.add_argument("--all-queues", action="store_true", help="the default queue and every context's")
    worker.add_argument("--workers", type=_count, default=4, metavar="N", help=at_once)
    worker.set_defaults(run=_worker)

    commands.add_parser("scheduler", help="run the scheduler alone").set_defaults(run=_scheduler)


def _add_upkeep(commands: Commands) -> None:
    migrate = commands.add_parser("migrate", help="create or update the database, and the first admin")
    migrate.set_defaults(run=_migrate)

    reset = commands.add_parser("reset-password", help="on the server: give a user a new password")
    reset.add_argument("user", nargs="?", default="admin")
    reset.set_defaults(run=_reset_password)

    backup = commands.add_parser("backup", help="on the server: save the database and its keys in one file")
    backup.add_argument("file")
    backup.set_defaults(run=_backup)

    # `restore` alone gives a variable an earlier value back.
    restore = commands.add_parser("restore-backup", help="on the server: load a backup into an empty home")
    restore.add_argument("file")
    restore.add_argument("--carry-on", action="store_true", help="do not pause schedules and cancel active runs")
    restore.set_defaults(run=_restore)

    rotate = commands.add_parser("rotate-key", help="on the server: encrypt every secret under a new key")
    rotate.set_defaults(run=_rotate_key)

    new_key = commands.add_parser("new-key", help="print a key for ETLVARS_KEYS or ETLVARS_SECRET_KEY")
    new_key.set_defaults(run=_new_key)


def _count(text: str) -> int:
    return _whole_number(text, 256)


def _port(text: str) -> int:
    return _whole_number(text, 65535)


def _whole_number(text: str, most: int) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= most):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {most}")
    return int(text)


def _up(args: Args) -> None:
    from etlvars_site.serving.up import up

    up(port=args.port, workers=args.workers, demo=args.demo)


def _web(args: Args) -> None:
    from etlvars_site.serving.web import serve

    serve(host=args.host, port=args.port, workers=args.workers, threads=args.threads)


def _worker(args: Args) -> int:
    from etlvars_site.serving.worker import work

    return work(args.queue, processes=args.workers, follow_contexts=args.all_queues)


def _scheduler(args: Args) -> None:
    from etlvars_site.serving.scheduler import schedule

    schedule()


def _migrate(args: Args) -> None:
    from etlvars_site.serving.install import install

    password = install()
    print("The database is up to date.")
    if password:
        print(f"Sign in as admin with the password {password}")


def _reset_password(args: Args) -> None:
    from etlvars_site.serving.install import reset_password

    print(f"Sign in as {args.user} with the password {reset_password(args.user)}")


def _backup(args: Args) -> None:
    from etlvars_site.serving.backups import back_up

    back_up(args.file)
    print(f"Wrote {args.file}. It holds the keys: guard it as you do the secrets.", file=sys.stderr)


def _restore(args: Args) -> None:
    from etlvars_site.serving.backups import restore

    print(restore(args.file, carry_on=args.carry_on))


def _rotate_key(args: Args) -> None:
    from etlvars_site.serving.rotation import rotate_key

    print(rotate_key())


def _new_key(args: Args) -> None:
    from etlvars.servers.folder import new_data_key

    print(new_data_key())
