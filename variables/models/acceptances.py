from django.db import models

from variables.models.definitions import Revision, Variable
from variables.models.projects import Context


class Acceptance(models.Model):
    """Says that a difference between two contexts is right for now, whichever is compared with which."""

    variable = models.ForeignKey(Variable, models.CASCADE, related_name="acceptances")
    left = models.ForeignKey(Context, models.CASCADE, related_name="+", db_index=False)
    right = models.ForeignKey(Context, models.CASCADE, related_name="+", db_index=False)
    # It points at the accepted values and never copies them: an entry, or with 0 the revision's default.
    left_version = models.IntegerField()
    right_version = models.IntegerField()
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+", db_index=False)
    actor = models.TextField()
    reason = models.TextField()
    at = models.DateTimeField()
    # Withdrawing it moves this to the present, so earlier comparisons stay as they were.
    until = models.DateTimeField()
