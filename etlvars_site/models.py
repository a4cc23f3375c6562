from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone


class Topic(models.TextChoices):
    FAILED_RUN = "failed-run", "A run failed"
    IN_DOUBT_RUN = "in-doubt-run", "A run is in doubt"
    HIGH_FINDING = "high-finding", "A high finding opened"
    FAILED_MIRROR = "failed-mirror", "A mirror began to fail"


class Channel(models.Model):
    """Where alerts go, and which."""

    name = models.TextField(unique=True)
    # An Apprise URL, which holds credentials. `service` is all that is ever shown of it.
    sealed_url = models.TextField()
    service = models.TextField()
    topics = ArrayField(models.TextField(choices=Topic.choices))
    # A project's code and a context's name, neither of which ever changes. Empty means every one.
    project = models.TextField(blank=True)
    context = models.TextField(blank=True)
    # Nothing that happened before this is news.
    changed_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    # Set while the latest attempt is one that failed.
    failed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["name"]

    @property
    def topic_labels(self) -> list[str]:
        return [Topic(topic).label for topic in self.topics]


class Alert(models.Model):
    """One piece of news for one channel. The row stays after it is sent, so that it is not told again."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="alerts", db_index=False)
    topic = models.TextField(choices=Topic.choices)
    # The id of the run, finding or mirror. Each can be news again, at a later `at`.
    subject = models.BigIntegerField()
    at = models.DateTimeField()
    # Set while it waits to be sent.
    due_at = models.DateTimeField(null=True)
    attempts = models.SmallIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "topic", "subject", "at"], name="one_alert_an_event")]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="alert_waiting")]
