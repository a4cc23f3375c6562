import copy
from datetime import timedelta
from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from runs.models.jobs import Job, Scenario
from runs.models.schedules import Schedule
from variables.models import Context, Project, Variable
from variables.wording import MASK


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    IN_DOUBT = "in-doubt"


class Kind(models.TextChoices):
    JOB = "job"
    REFRESH = "refresh"
    BACKFILL = "backfill"
    DAY = "day"  # one day of a backfill, which is its parent
    # These two execute elsewhere: they have no scenario and are never due.
    OUTSIDE = "outside"
    MIRRORED = "mirrored"


ACTIVE = [State.QUEUED.value, State.RUNNING.value]
UNFINISHED = [*ACTIVE, State.IN_DOUBT.value]
RESUMABLE = [State.FAILED.value, State.CANCELLED.value]


class Run(models.Model):
    kind = models.TextField(choices=Kind.choices)
    # The qualified name of the job or variable, or what a run from elsewhere calls itself.
    name = models.TextField()
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    context = models.ForeignKey(Context, models.PROTECT, related_name="+", db_index=False)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="runs", db_index=False)
    variable = models.ForeignKey(Variable, models.PROTECT, null=True, related_name="runs", db_index=False)
    scenario = models.ForeignKey(Scenario, models.PROTECT, null=True, related_name="+", db_index=False)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="days")
    rerun_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="reruns")
    schedule = models.ForeignKey(Schedule, models.SET_NULL, null=True, related_name="runs", db_index=False)
    tick = models.DateTimeField(null=True)
    actor = models.TextField()
    route = models.TextField()
    reason = models.TextField(blank=True)
    # For show, with secrets masked. The worker reads `inputs`, a sealed `runs.inputs.Inputs`.
    parameters = models.JSONField(default=dict)
    inputs = models.TextField(blank=True)
    # What only one kind has: a backfill's range and options, a rerun's `values`, a session's number.
    # A tick's run has its `cron` and the `day` that it passes. An outside run's `reads_all` guards definitions.
    details = models.JSONField(default=dict)
    # What makes a second request for the same run find the first: an Idempotency-Key, a session's number.
    key = models.TextField(null=True, unique=True)
    # A digest of the request that first used an Idempotency-Key.
    request = models.TextField(blank=True)
    # Equal for runs with the same starting values and parameters. Empty until the values are read.
    fingerprint = models.TextField(blank=True)

    state = models.TextField(choices=State.choices, default=State.QUEUED.value)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    # What would put the error right: {"action": "rewind", "variable": ..., "value": ...}.
    offer = models.JSONField(null=True)
    notes = models.JSONField(default=list)
    # The iterations of the outermost loops, or the days of a backfill.
    total = models.IntegerField(default=0)
    succeeded = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)

    # Set while the run wants a worker, and says from when. `sent_at` is its latest wake-up call.
    due_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    # Every write of a worker names the attempt that it claimed, so one that lost the run changes nothing.
    attempt = models.IntegerField(default=0)
    worker = models.TextField(blank=True)
    lease_until = models.DateTimeField(null=True)
    # Attempts in a row that died without finishing a step.
    stalls = models.IntegerField(default=0)
    cancelled_by = models.TextField(blank=True)
    # A person has set it going again, so the worker that claims it must first look at today's values.
    resuming = models.BooleanField(default=False)
    # The keys of `Frozen.slots`, which it holds while it is running or in doubt.
    slots = ArrayField(models.BigIntegerField(), default=list)
    # A sealed `runs.engine.checkpoints.Checkpoint`.
    checkpoint = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "tick"], name="one_run_a_tick")]
        # No index names a column that the journal changes, so its updates stay cheap.
        indexes = [
            models.Index(fields=["job", "context", "id"], name="run_by_job"),
            models.Index(fields=["variable", "id"], condition=Q(variable__isnull=False), name="run_by_variable"),
            models.Index(fields=["project", "id"], name="run_by_project"),
            models.Index(fields=["state", "context", "id"], name="run_by_state"),
            models.Index(fields=["created_at"], name="run_by_time"),
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def waiting(self) -> int:
        """The iterations that have not ended."""
        return max(self.total - self.succeeded - self.failed, 0)

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def held(self) -> str | None:
        """The key of the variable that a backfill sets for each day."""
        return self.details["variable"] if self.kind == Kind.BACKFILL else None

    @property
    def duration(self) -> timedelta | None:
        return (self.finished_at or timezone.now()) - self.started_at if self.started_at else None


class RunValue(models.Model):
    """What a run started with for one variable, and what it made of it. A secret's values are not kept."""

    class Fate(models.TextChoices):
        STORED = "stored"
        NOT_STORED = "not-stored"
        OVERTAKEN = "overtaken"  # someone else stored a value meanwhile, and theirs stays

    run = models.ForeignKey(Run, models.CASCADE, related_name="values", db_index=False)
    # Null for a run variable.
    variable = models.ForeignKey(Variable, models.PROTECT, null=True, related_name="+")
    name = models.TextField(db_collation="C")
    type = models.TextField()
    secret = models.BooleanField(default=False)
    value = models.TextField(null=True)
    # stored, default, parameter, original (repeated by a rerun), override, or empty where it had no value.
    origin = models.TextField(blank=True)
    # The stored version at the start. 0 means none.
    version = models.IntegerField(default=0)
    at = models.DateTimeField(null=True)
    # What each resume read in its place, if that differed: a `value`, an `origin` and a `version`.
    resumed = models.JSONField(default=list, db_default=[])
    # The version that the run last stored.
    published = models.IntegerField(null=True)
    # The last value that the run assigned. `fate` is empty where it assigned none.
    assigned = models.TextField(null=True)
    fate = models.TextField(choices=Fate.choices, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="one_run_value_a_name")]

    @classmethod
    def of(cls, variable: Variable, version: int | None = None) -> models.QuerySet[Self]:
        """The variable's rows, or those of the runs that read one stored version of it."""
        rows = cls.objects.filter(variable=variable)
        if version is None:
            return rows
        # Only a value that came from an entry has a time. A parameter may have stood in for it.
        at_start = Q(version=version, at__isnull=False)
        return rows.filter(at_start | Q(resumed__contains=[{"version": version, "origin": "stored"}]))

    def masked(self) -> Self:
        """For people. A worker may have written the row before it heard that the variable is secret."""
        if not (self.secret or (self.variable and self.variable.secret)):
            return self
        shown = copy.copy(self)
        shown.secret, shown.value, shown.assigned = True, MASK if self.origin else None, MASK if self.fate else None
        shown.resumed = [each | {"value": MASK if each["origin"] else None} for each in self.resumed]
        return shown

    @property
    def reading(self) -> dict[str, Any]:
        """What the run read last."""
        start = {"value": self.value, "origin": self.origin, "version": self.version}
        return self.resumed[-1] if self.resumed else start

    @property
    def known_version(self) -> int:
        """The stored version that the run last read or wrote."""
        return max(self.published or 0, int(self.reading["version"]))
