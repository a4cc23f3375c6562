from django.db import models

from runs.models.sources import Source
from variables.models import Context, Project


class Mirror(models.Model):
    """A source that is an ODI repository, which is read into etlvars and never written."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="mirrors", db_index=False)
    name = models.TextField()
    source = models.ForeignKey(Source, models.PROTECT, related_name="mirrors")
    # Chooses the source's connection, and is where the repository's scenarios run.
    context = models.ForeignKey(Context, models.PROTECT, related_name="+")
    # From ODI's context codes to ours. An empty name skips the context.
    mapping = models.JSONField(default=dict)
    cron = models.TextField(blank=True)
    # Whether it owns the definitions that the repository's design holds.
    definitions = models.BooleanField(default=False)

    # A pass is wanted once either time has come. `sent_at` is the latest wake-up call.
    next_at = models.DateTimeField(null=True)
    requested_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    # The latest pass, and the latest that succeeded.
    finished_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    synced_at = models.DateTimeField(null=True)
    summary = models.JSONField(default=dict)
    # Where the repository was found, and its main tables. Losing sight of one must not read as a change in ODI.
    schema = models.TextField(blank=True)
    tables = models.JSONField(default=list)
    # What spares the next pass from reading everything again.
    design_digest = models.TextField(blank=True)
    first_session = models.BigIntegerField(default=0)
    last_session = models.BigIntegerField(null=True)

    # What a pass remembers of the repository, and forgets when the mirror is pointed elsewhere.
    MEMORY = ("schema", "tables", "design_digest", "first_session", "last_session")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_mirror_a_name")]

    def __str__(self) -> str:
        return self.qualified

    @property
    def qualified(self) -> str:
        return f"{self.project.code}.{self.name}"

    @property
    def state(self) -> str:
        if self.requested_at:
            return "queued"
        return "failed" if self.error else "succeeded" if self.synced_at else "new"

    def context_for(self, code: str) -> str:
        """The name of our context for one of ODI's; empty to skip it. Every repository has a GLOBAL."""
        mapped: dict[str, str] = {key.upper(): name for key, name in self.mapping.items()}
        return mapped.get(code.upper(), self.context.name if code.upper() == "GLOBAL" else code)
