from django.db import models

from variables.models.entries import Head


class Stretch(models.Model):
    """Which entries matter to a chart among a fixed run of versions, so that it need not read them all.

    Entries never change, so neither does this. It holds no value, since any variable may become secret.
    """

    head = models.ForeignKey(Head, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    number = models.IntegerField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    # Versions.
    lowest = models.IntegerField()
    highest = models.IntegerField()
    latest = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["head", "number"], name="one_stretch_a_number")]
