from django.db import models

from variables.models.definitions import Variable
from variables.models.projects import Context, Project


class Consumer(models.Model):
    """Anything that uses variables. The fields are those of `ConsumerRecord`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="consumers", db_index=False)
    tool = models.TextField()
    kind = models.TextField()
    name = models.TextField()
    version = models.TextField(blank=True)
    context = models.ForeignKey(Context, models.CASCADE, null=True, related_name="+")
    superseded = models.BooleanField(default=False)
    origin = models.TextField(blank=True)
    details = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "tool", "kind", "name", "version", "context"],
                nulls_distinct=False,
                name="one_consumer_an_identity",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


class Use(models.Model):
    """How a consumer uses one variable. The fields are those of `UseRecord`."""

    consumer = models.ForeignKey(Consumer, models.CASCADE, related_name="uses")
    name = models.TextField()
    # What the name means today. Null where it names no known variable.
    variable = models.ForeignKey(Variable, models.SET_NULL, null=True, related_name="uses")
    reads = models.BooleanField(default=False)
    assigns = models.BooleanField(default=False)
    reads_first = models.BooleanField(default=False)
    parameter = models.BooleanField(null=True)
    # Never holds a secret's default.
    frozen = models.JSONField(default=dict)
