from enum import StrEnum

from django.conf import settings
from django.db import models


class Import(models.Model):
    """Uploaded files on their way in. A row lives for a day; the audit trail is the lasting record."""

    class State(StrEnum):
        PLANNING = "planning"
        PLANNED = "planned"
        APPLYING = "applying"
        APPLIED = "applied"
        FAILED = "failed"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    route = models.TextField()
    # How the token narrowed its user, which holds on the worker too.
    only_project = models.BigIntegerField(null=True)
    only_context = models.BigIntegerField(null=True)
    files = models.JSONField()  # the name and size of each, in the order of their parts
    large = models.BooleanField()
    has_upload = models.BooleanField(default=True)
    options = models.JSONField()
    state = models.TextField()
    # Counts plans, so that a stale tab cannot apply one that it has not shown.
    revision = models.IntegerField(default=0)
    plan = models.JSONField(null=True)
    error = models.JSONField(null=True)
    phase = models.TextField(blank=True)  # empty while it waits for a worker
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    attempts = models.IntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    @property
    def working(self) -> bool:
        return self.state in (self.State.PLANNING, self.State.APPLYING)


class UploadPart(models.Model):
    """A piece of an upload, encrypted. The database is the one place that web servers and workers share."""

    upload = models.ForeignKey(Import, models.CASCADE, related_name="parts", db_index=False)
    number = models.IntegerField()
    sealed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "number"], name="one_part_a_number")]
