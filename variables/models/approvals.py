from django.contrib.auth.models import User
from django.db import models

from variables.models.projects import Context, Project


class Approval(models.Model):
    """A change that waits for a second operator."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        LAPSED = "lapsed"

    kind = models.TextField()  # a key of settings.APPROVALS
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    context = models.ForeignKey(Context, models.CASCADE, related_name="+")
    object = models.TextField()
    # What the approver sees, with secrets masked: a list of {"object", "before", "after"}.
    changes = models.JSONField()
    # Sealed JSON: the arguments of the kind's function, with the state that they were made from.
    arguments = models.TextField()
    # [variable id, context id, version] for each value that it would replace. It lapses when one moves.
    heads = models.JSONField(default=list)
    reason = models.TextField()
    requester = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    requested_by = models.TextField()
    requested_at = models.DateTimeField(auto_now_add=True)
    route = models.TextField()
    state = models.TextField(choices=State.choices, default=State.PENDING.value)
    decided_by = models.TextField(blank=True)
    decided_at = models.DateTimeField(null=True)
    decision = models.TextField(blank=True)  # the decider's reason, or why it lapsed
