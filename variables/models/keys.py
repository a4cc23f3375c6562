from django.db import models


class KeyCheck(models.Model):
    """A known text, sealed. A start with the wrong key fails on it before it can do harm."""

    sealed = models.TextField()
