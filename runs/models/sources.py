"""A project's logical databases, and where each one is in each context."""

from django.db import models

from variables.models import Context, Project


class Source(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="sources")
    name = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_source_of_a_name")]

    @property
    def qualified(self) -> str:
        return f"{self.project.code}.{self.name}"


class SourceConnection(models.Model):
    source = models.ForeignKey(Source, models.CASCADE, related_name="connections")
    context = models.ForeignKey(Context, models.CASCADE, related_name="+")
    sealed_url = models.TextField(blank=True)
    # Or the environment variable, on the workers, that holds the URL. Then only they know the rest.
    env = models.CharField(max_length=200, blank=True)
    dialect = models.CharField(max_length=20, blank=True)
    address = models.TextField()  # where it leads, with no password

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "context"], name="one_connection_in_a_context"),
            models.CheckConstraint(
                condition=models.Q(sealed_url="") ^ models.Q(env=""), name="a_url_or_an_environment_variable"
            ),
        ]

    @property
    def outline(self) -> str:
        """What those who are not admins may know of it."""
        return f"${self.env}" if self.env else self.dialect
