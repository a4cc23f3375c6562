from django.db import models


class Submission(models.Model):
    """A form that has been sent. Its key is unique, so a second arrival does nothing."""

    key = models.UUIDField(primary_key=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)
    # Where the first arrival led, once it has finished.
    location = models.TextField(blank=True)
