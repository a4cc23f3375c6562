from django.db import models

from variables.models.definitions import Variable
from variables.models.projects import Context


class Holding(models.Model):
    """The history that a mirrored ODI repository holds now for one variable, whatever is archived here."""

    mirror = models.TextField()
    # The key of the rows in SNP_VAR_DATA.
    odi_name = models.TextField()
    odi_context = models.TextField()
    variable = models.ForeignKey(Variable, models.CASCADE, related_name="holdings")
    context = models.ForeignKey(Context, models.CASCADE, related_name="+", db_index=False)
    # The origin of the entries that stand for these rows.
    origin = models.TextField()
    # The count, sum and maximum of I_VAL, by which the next pass sees that rows came or went.
    rows = models.BigIntegerField()
    total = models.DecimalField(max_digits=38, decimal_places=0)
    newest = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["mirror", "odi_name", "odi_context"], name="one_holding_a_key")]
