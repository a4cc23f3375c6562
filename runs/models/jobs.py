from functools import cached_property

from django.contrib.postgres.fields import ArrayField
from django.db import models

from runs.language import steps
from runs.language.parsing import parse_job
from variables.models import Context, Project, Variable


class Job(models.Model):
    """Today's text of a job. Deleting only marks it, so its runs stay."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="jobs")
    name = models.TextField(db_collation="C")
    # The YAML as its author wrote it, and what it means, as `dumping.job_data` gives it.
    text = models.TextField()
    data = models.JSONField()
    # Every job that it reaches through calls, by qualified name.
    calls = ArrayField(models.TextField(), default=list)
    revision = models.IntegerField(default=1)
    changed_at = models.DateTimeField()
    changed_by = models.TextField()
    deleted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_job_a_name")]

    def __str__(self) -> str:
        return self.qualified

    @property
    def qualified(self) -> str:
        return f"{self.project.code}.{self.name}"

    @cached_property
    def parsed(self) -> steps.Job:
        return parse_job(self.data)


class Scenario(models.Model):
    """A frozen job, or a variable's frozen refresh. Read `content` through `runs.frozen.Frozen`."""

    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="scenarios", db_index=False)
    variable = models.ForeignKey(Variable, models.PROTECT, null=True, related_name="+", db_index=False)
    number = models.IntegerField()
    digest = models.TextField()
    content = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    created_by = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["job", "number"], name="one_job_scenario_a_number"),
            models.UniqueConstraint(fields=["variable", "number"], name="one_refresh_scenario_a_number"),
        ]


class Release(models.Model):
    """The scenario that a protected context runs for a job. Earlier releases are in the audit trail."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="releases", db_index=False)
    context = models.ForeignKey(Context, models.CASCADE, related_name="+")
    scenario = models.ForeignKey(Scenario, models.PROTECT, related_name="releases")
    at = models.DateTimeField()
    actor = models.TextField()
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "context"], name="one_release_a_context")]


class QueryRelease(models.Model):
    """The revision of a refresh query that an operator has released without having written it."""

    variable = models.ForeignKey(Variable, models.CASCADE, related_name="+", db_index=False)
    context = models.ForeignKey(Context, models.CASCADE, related_name="+")
    revision = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["variable", "context"], name="one_query_a_context")]
