from django.contrib.postgres.fields import ArrayField
from django.db import models


class Pulse(models.Model):
    """When a worker or a scheduler was last seen."""

    class Kind(models.TextChoices):
        WORKER = "worker"
        SCHEDULER = "scheduler"

    kind = models.TextField(choices=Kind.choices)
    name = models.TextField()
    queues = ArrayField(models.TextField(), default=list)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "name"], name="one_pulse_a_name")]
