from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate


def _create_global(using: str, **_: Any) -> None:
    from variables.models import GLOBAL_ID, Project
    from variables.records import GLOBAL

    described = {"code": GLOBAL, "description": "Variables that every project can read."}
    Project.objects.using(using).get_or_create(pk=GLOBAL_ID, defaults=described)


def _use_iso_dates(connection: Any, **_: Any) -> None:
    """The driver reads times in no other style, and a server or PGDATESTYLE may choose one."""
    with connection.wrap_database_errors:
        connection.connection.execute("SET DateStyle = ISO")


class VariablesConfig(AppConfig):
    name = "variables"

    def ready(self) -> None:
        post_migrate.connect(_create_global, sender=self)
        connection_created.connect(_use_iso_dates)
