from typing import Self

from django.db import models
from django.utils import timezone

from variables.models.consumers import Use
from variables.models.definitions import Variable
from variables.models.entries import Entry, Head
from variables.models.projects import Context, Project


class Severity(models.IntegerChoices):
    LOW = 1, "low"
    MEDIUM = 2, "medium"
    HIGH = 3, "high"


class Findings(models.QuerySet["Finding"]):
    def unresolved(self) -> Self:
        return self.filter(closed_at=None)

    def open(self) -> Self:
        return self.unresolved().exclude(acknowledged_until__gt=timezone.now())

    def acknowledged(self) -> Self:
        return self.unresolved().filter(acknowledged_until__gt=timezone.now())

    def closed(self) -> Self:
        return self.filter(closed_at__isnull=False)


class Finding(models.Model):
    """A problem that a rule has found. It holds no value: any variable may be marked secret later."""

    rule = models.TextField()
    # Stands for the cause, so that one which returns reopens the same finding.
    key = models.TextField()
    # No constraints: their locks would make an evaluation and a writer wait for each other.
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    variable = models.ForeignKey(Variable, models.CASCADE, null=True, related_name="findings", db_constraint=False)
    context = models.ForeignKey(
        Context, models.CASCADE, null=True, related_name="+", db_constraint=False, db_index=False
    )
    # Where the values in its evidence are read from, each time that it is shown.
    head = models.ForeignKey(Head, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False)
    entry = models.ForeignKey(
        Entry, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    use = models.ForeignKey(Use, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False)
    name = models.TextField(db_collation="C")
    consumer = models.TextField(blank=True)
    severity = models.SmallIntegerField(choices=Severity.choices)
    count = models.IntegerField(null=True)
    message = models.TextField()
    evidence = models.JSONField(default=dict)
    opened_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    acknowledged_until = models.DateTimeField(null=True)
    acknowledged_by = models.TextField(blank=True)
    acknowledged_reason = models.TextField(blank=True)

    objects = Findings.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="one_finding_a_cause")]
        indexes = [
            models.Index(
                fields=["rule", "-severity", "name"],
                condition=models.Q(closed_at=None),
                name="finding_unresolved",
            )
        ]

    @property
    def state(self) -> str:
        if self.closed_at:
            return "closed"
        acknowledged = self.acknowledged_until and self.acknowledged_until > timezone.now()
        return "acknowledged" if acknowledged else "open"

    @property
    def owner(self) -> Project:
        """The variable's project. A consumer's finding may be about a variable in GLOBAL."""
        return self.variable.project if self.variable else self.project

    @property
    def subject(self) -> str:
        """The variable's qualified name, or an unknown reference as it was written."""
        return f"{self.owner.code}.{self.name}" if self.variable_id else self.name


class Spell(models.Model):
    """An earlier time during which a finding was open, before it closed and reopened."""

    finding = models.ForeignKey(Finding, models.CASCADE, related_name="spells")
    opened_at = models.DateTimeField()
    closed_at = models.DateTimeField()


class Evaluation(models.Model):
    """The state of a rule's inputs when it last ran."""

    rule = models.TextField(primary_key=True)
    fingerprint = models.TextField()
