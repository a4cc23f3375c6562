from django.db import models

from variables import encryption
from variables.models.projects import Project
from variables.records import FIELDS, Definition, OnEmpty, Persistence, expected_drift
from variables.types import Type


class Defined(models.Model):
    """The columns of a `Definition`."""

    type = models.TextField(default=Type.ALPHANUMERIC.value)
    persistence = models.TextField(default=Persistence.HISTORIZE.value)
    # Sealed while the variable is secret. Read it through `definition`.
    default = models.TextField(null=True, db_column="default_value")
    sealed = models.BooleanField(default=False)
    description = models.TextField(blank=True)
    secret = models.BooleanField(default=False)
    constant = models.BooleanField(default=False)
    watermark = models.BooleanField(default=False)
    drift = models.TextField(blank=True)
    max_age = models.DurationField(null=True)
    refresh_source = models.TextField(blank=True)
    refresh_sql = models.TextField(blank=True)
    on_empty = models.TextField(default=OnEmpty.FAIL.value)

    class Meta:
        abstract = True

    @property
    def scope(self) -> str:
        raise NotImplementedError

    @property
    def definition(self) -> Definition:
        """The definition, with a secret's default in the clear."""
        values = {name: getattr(self, name) for name in FIELDS}
        if self.sealed and self.default is not None:
            values["default"] = encryption.unseal(self.default, self.scope)
        return Definition(**values)

    @property
    def expected_drift(self) -> str:
        return expected_drift(self.drift, self.watermark, self.secret, bool(self.refresh_sql))

    @property
    def persistent(self) -> bool:
        return self.persistence != Persistence.NON_PERSISTENT


class LiveVariables(models.Manager["Variable"]):
    def get_queryset(self) -> models.QuerySet["Variable"]:
        return super().get_queryset().filter(deleted_at=None)


class Variable(Defined):
    """Today's definition. Deleting only marks it, so its history stays."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="variables", db_index=False)
    # Byte order is the same on every server, and lets one index serve lookups, sorting and paging.
    name = models.TextField(db_collation="C")
    revision = models.IntegerField(default=1)
    created_at = models.DateTimeField()
    changed_at = models.DateTimeField()
    deleted_at = models.DateTimeField(null=True)
    # When it was switched to non-persistent. Null if it is persistent, or arrived non-persistent.
    switched_at = models.DateTimeField(null=True)
    # The mirror that owns the definition, which is then read-only here.
    owner = models.TextField(blank=True)
    # Known only from imported history: the tool that wrote it no longer defines it.
    orphan = models.BooleanField(default=False)

    objects = LiveVariables()
    with_deleted = models.Manager["Variable"]()

    class Meta:
        # A deleted variable keeps its name, and defining that name again brings it back.
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_variable_a_name")]

    def __str__(self) -> str:
        return self.qualified

    @property
    def qualified(self) -> str:
        return f"{self.project.code}.{self.name}"

    @property
    def scope(self) -> str:
        return encryption.variable_scope(self.pk)


class Revision(Defined):
    """A definition as it stood from `at` on. The first also covers all earlier time."""

    variable = models.ForeignKey(Variable, models.PROTECT, related_name="revisions", db_index=False)
    number = models.IntegerField()
    name = models.TextField()
    deleted = models.BooleanField(default=False)
    at = models.DateTimeField()
    actor = models.TextField()
    reason = models.TextField(blank=True)
    # An operator wrote this revision's refresh query, so protected contexts may run it.
    query_released = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["variable", "number"], name="one_revision_a_number")]

    @property
    def scope(self) -> str:
        return encryption.variable_scope(self.variable_id)
