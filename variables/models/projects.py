from zoneinfo import ZoneInfo

from django.db import models

from variables.records import GLOBAL

# Fixed, so that an access check needs no query to recognise it.
GLOBAL_ID = -1


class Project(models.Model):
    code = models.TextField(unique=True)
    name = models.TextField(blank=True)
    description = models.TextField(blank=True)

    class Meta:
        ordering = ["code"]

    def __str__(self) -> str:
        return self.code

    @property
    def is_global(self) -> bool:
        return self.code == GLOBAL


class Context(models.Model):
    """An environment, shared by all projects."""

    name = models.TextField(unique=True)
    timezone = models.TextField(default="UTC")
    protected = models.BooleanField(default=False)
    # A second operator approves manual writes, promotions and releases.
    approval = models.BooleanField(default=False)
    # The Celery queue of its runs. Empty means the default one.
    queue = models.TextField(blank=True)

    class Meta:
        ordering = ["protected", "name"]

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)
