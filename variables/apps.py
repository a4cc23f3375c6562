from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


def _create_global(using: str, **_: Any) -> None:
    from variables.models import GLOBAL_ID, Project
    from variables.records import GLOBAL

    described = {"code": GLOBAL, "description": "Variables that every project can read."}
    Project.objects.using(using).get_or_create(pk=GLOBAL_ID, defaults=described)


class VariablesConfig(AppConfig):
    name = "variables"

    def ready(self) -> None:
        post_migrate.connect(_create_global, sender=self)
