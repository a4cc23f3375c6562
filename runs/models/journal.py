"""What a run did. Workers write these rows for every iteration, so foreign keys go unchecked."""

from django.db import models

from runs.models.jobs import Job
from runs.models.runs import Run
from variables.models import Context


class Step(models.Model):
    """One execution of a step. Secrets are masked in every column."""

    pk = models.CompositePrimaryKey("run_id", "number")
    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_constraint=False, db_index=False)
    # In the order in which the steps began.
    number = models.BigIntegerField()
    # The number of the innermost iteration round it, or 0.
    iteration = models.BigIntegerField()
    # How many steps are round it.
    depth = models.SmallIntegerField()
    job = models.TextField()
    path = models.TextField()
    kind = models.TextField()
    label = models.TextField()
    # A run's states, or `skipped`.
    state = models.TextField()
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    # The SQL, command line, test or log text, with the values in it.
    text = models.TextField()
    # What came of it: a count of rows, a command's output, the error.
    message = models.TextField()
    # What it assigned, by name.
    values = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["run", "iteration", "number"], name="step_by_iteration")]


class Iteration(models.Model):
    """One pass of a loop, or one day of a backfill."""

    pk = models.CompositePrimaryKey("run_id", "number")
    run = models.ForeignKey(Run, models.CASCADE, related_name="iterations", db_constraint=False, db_index=False)
    number = models.BigIntegerField()
    # The number of the iteration round it, or 0, and of its loop's step, or 0 in a backfill.
    parent = models.BigIntegerField(default=0)
    step = models.BigIntegerField(default=0)
    # Its place in its loop, from 1.
    index = models.BigIntegerField()
    values = models.JSONField()
    # A run's states. Only a backfill has rows for what is still `waiting`.
    state = models.TextField()
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    # Where it stopped, if it failed and the loop went on. Sealed.
    checkpoint = models.TextField(blank=True)
    # The run that executes this day of a backfill.
    child_id = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["run", "state", "number"],
                condition=~models.Q(state="succeeded"),
                name="iteration_unfinished",
            )
        ]


class Batch(models.Model):
    """Some rows of a `for` query. They are kept until the run succeeds, so a resume sees the same rows."""

    pk = models.CompositePrimaryKey("run_id", "step", "number")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    step = models.BigIntegerField()
    number = models.IntegerField()
    sealed = models.TextField()


class DayOutcome(models.Model):
    """How a job's latest execution for one day ended in one run."""

    pk = models.CompositePrimaryKey("job_id", "context_id", "day", "run_id", "variant")
    job = models.ForeignKey(Job, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    context = models.ForeignKey(Context, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    day = models.DateField()
    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    # Tells apart executions that were given other parameters, as `Frozen.variant` makes it.
    variant = models.TextField(blank=True)
    state = models.TextField()
    at = models.DateTimeField()
