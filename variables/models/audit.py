from enum import StrEnum

from django.db import models


class Route(StrEnum):
    """The way by which a change came."""

    PAGE = "page"
    API = "api"
    COMMAND = "command"
    RUN = "run"
    SCHEDULE = "schedule"
    MIRROR = "mirror"
    IMPORT = "import"  # imported evidence, whoever brought it
    SYSTEM = "system"


PEOPLE = [Route.PAGE.value, Route.API.value, Route.COMMAND.value]


class Event(models.Model):
    """An audit record of anything but a stored value. It copies names, so it outlives what it names."""

    at = models.DateTimeField()
    actor = models.TextField()
    route = models.TextField()
    action = models.TextField()  # such as variable.change
    object = models.TextField()
    # Codes and names never change. An event without a project is for admins and its own actor,
    # except `context.change`.
    project = models.TextField(blank=True)
    context = models.TextField(blank=True)
    variable_id = models.BigIntegerField(null=True)
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)
    reason = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["at", "id"], name="event_by_time"),
            models.Index(fields=["project", "context", "route", "action", "actor", "at", "id"], name="event_by_source"),
            models.Index(
                fields=["variable_id"],
                condition=models.Q(variable_id__isnull=False),
                name="event_by_variable",
            ),
        ]
