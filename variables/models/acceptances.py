from django.db import models

from variables.models.definitions import Variable
from variables.models.projects import Context


class Acceptance(models.Model):
    """Says that a difference between two contexts is right for now, whichever is compared with which."""

    variable = models.ForeignKey(Variable, models.CASCADE, related_name="acceptances")
    left = models.ForeignKey(Context, models.CASCADE, related_name="+", db_index=False)
    right = models.ForeignKey(Context, models.CASCADE, related_name="+", db_index=False)
    # Which entry or default each side showed. It lapses once either shows another.
    left_mark = models.TextField()
    right_mark = models.TextField()
    actor = models.TextField()
    reason = models.TextField()
    at = models.DateTimeField()
    # Withdrawing it moves this to the present, so earlier comparisons stay as they were.
    until = models.DateTimeField()
