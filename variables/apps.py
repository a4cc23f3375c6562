from typing import Any

from django.apps import AppConfig
from django.db import NotSupportedError
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from variables.durability import make_commits_durable

# A server, a database, a role or a PG* variable may choose otherwise. Locks guard nothing unless the statement
# after one sees the latest commit, and the driver reads times and intervals in no other style.
_SETTINGS = """
    SET default_transaction_isolation = 'read committed'; SET DateStyle = ISO; SET IntervalStyle = postgres;
    SET standard_conforming_strings = on; SET array_nulls = on;
    SET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = 0
"""


def _create_global(using: str, **_: Any) -> None:
    from variables.models import GLOBAL_ID, Project
    from variables.records import GLOBAL

    described = {"code": GLOBAL, "description": "Variables that every project can read."}
    Project.objects.using(using).get_or_create(pk=GLOBAL_ID, defaults=described)


def _pin_session(connection: Any, **_: Any) -> None:
    if (encoding := connection.connection.info.parameter_status("server_encoding")) != "UTF8":
        raise NotSupportedError(f"The database's encoding is {encoding}. Create it with ENCODING 'UTF8'.")
    with connection.wrap_database_errors:
        connection.connection.execute(_SETTINGS)
        make_commits_durable(connection.connection)


class VariablesConfig(AppConfig):
    name = "variables"

    def ready(self) -> None:
        post_migrate.connect(_create_global, sender=self)
        connection_created.connect(_pin_session)
