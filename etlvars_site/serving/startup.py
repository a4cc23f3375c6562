"""Setting Django up for a server command, and the reasons for which one refuses to start."""

import gc
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import django
from django.core.exceptions import ImproperlyConfigured
from django.db import NotSupportedError, OperationalError, connection, connections
from psycopg.pq import Conninfo

from etlvars.errors import Error
from etlvars.servers.child import signal_when_orphaned
from etlvars.servers.environment import complete_environment
from etlvars.servers.folder import Home
from etlvars.servers.postgres import embedded_database
from variables.errors import Problem

# A table that exists from before a backup is loaded until the restore is complete.
RESTORING = "etlvars_restoring"


@contextmanager
def connected() -> Iterator[None]:
    """Django on a database that answers. What goes wrong inside becomes a one-line reason."""
    complete_environment()
    _refuse_default_address()
    try:
        django.setup()
        yield
    except OperationalError as error:
        cause = " ".join(str(error).partition("\n")[0].split())
        raise Error(f"Cannot use the database ({cause}). Check DATABASE_URL, or start `etlvars up`.") from error
    except (ImproperlyConfigured, NotSupportedError, Problem) as error:
        raise Error(str(error)) from error
    connections.close_all()


def _refuse_default_address() -> None:
    """libpq puts it above the host of every URL, so our data, and the loads of DEV and PROD alike, would go there."""
    for option in Conninfo.get_defaults():
        if option.keyword == b"hostaddr" and option.val:
            raise Error(
                f"PGHOSTADDR or PGSERVICE would send every PostgreSQL connection to {option.val.decode()}. "
                "Unset it, and put hostaddr or service in the URL that needs it."
            )


@contextmanager
def upkeep() -> Iterator[None]:
    """As `connected`, for a command that also works on a home that is stopped."""
    with embedded_database(Home()), connected():
        yield


def refuse_unfinished_restore() -> None:
    """Its schedules are not paused yet, and its runs would go on from where the backup saw them."""
    if RESTORING in connection.introspection.table_names():
        raise Error("A restore into this database failed or was interrupted. Run `etlvars restore-backup` again.")


def require_usable_database() -> None:
    from django.db.migrations.executor import MigrationExecutor

    from variables import keys

    refuse_unfinished_restore()
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Error("The database is not up to date. Run `etlvars migrate`.")
    keys.check()


def get_ready(load: Callable[[], None]) -> None:
    """For a part that runs on its own, and forks once `load` has imported its code."""
    with connected():
        require_usable_database()
        load()
    prepare_to_fork()


def prepare_to_fork() -> None:
    """Forks share this process's memory, and do not outlive it."""
    os.register_at_fork(after_in_child=signal_when_orphaned(signal.SIGKILL))
    calm_collector()


def calm_collector() -> None:
    # The collector writes to every object that it visits, which would copy its page in each fork.
    gc.collect()
    gc.freeze()
    # A whole project's rows are many objects and no cycles. Searching them every 700 took a third of the time.
    gc.set_threshold(20_000)
