from datetime import date, datetime, timedelta

from django.db import models

from runs.models.jobs import Job
from runs.scheduling import ticks
from variables.models import Context, Variable


class Schedule(models.Model):
    """When a job, or a variable's refresh, runs by itself. The cron is read in the context's zone."""

    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="schedules")
    variable = models.ForeignKey(Variable, models.CASCADE, null=True, related_name="schedules")
    context = models.ForeignKey(Context, models.PROTECT, related_name="+")
    cron = models.TextField()
    day_offset = models.IntegerField(null=True)
    # What the job's text gives under `with`.
    parameters = models.JSONField(default=dict)
    paused = models.BooleanField(default=False)
    next_at = models.DateTimeField(null=True, db_index=True)
    fired_at = models.DateTimeField(null=True)
    # Why the latest tick started no run.
    problem = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    @property
    def target(self) -> Job | Variable:
        target = self.job or self.variable
        assert target is not None
        return target

    def date_of(self, tick: datetime) -> date:
        return ticks.clock_time(self.cron, self.context.zone, tick).date()

    def day_of(self, tick: datetime) -> str | None:
        """The day that the tick passes to its job."""
        return None if self.day_offset is None else str(self.date_of(tick) + timedelta(days=self.day_offset))
