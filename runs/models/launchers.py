from django.contrib.postgres.fields import ArrayField
from django.db import models

from variables.models import Context


class Launcher(models.Model):
    """The command that starts one tool's jobs in one context."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="launchers", db_index=False)
    tool = models.TextField()
    # A program and its arguments, with the placeholders of `runs.launchers.commands`.
    command = ArrayField(models.TextField())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["context", "tool"], name="one_launcher_a_tool")]
