from django.contrib.auth.models import User
from django.db import models

from variables.models.projects import Context, Project


class Role(models.IntegerChoices):
    """Each role can do what the lower ones can. An admin is a user with `is_superuser`."""

    VIEWER = 1, "viewer"
    EDITOR = 2, "editor"
    OPERATOR = 3, "operator"


class Membership(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    role = models.SmallIntegerField(choices=Role.choices)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "project"], name="one_role_a_project")]


class Token(models.Model):
    """Acts as its user, perhaps narrowed. Only the SHA-256 of its text is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.TextField()
    digest = models.TextField(unique=True)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    context = models.ForeignKey(Context, models.CASCADE, null=True, related_name="+")
    read_only = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
