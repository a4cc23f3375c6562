from enum import StrEnum
from typing import Any

from django.db import models

from variables.models.definitions import Variable
from variables.models.projects import Context, Project

# The order of a head's entries, as the index `entry_as_of` holds them: for the ORM, and for SQL.
NEWEST_FIRST = ("-at", "-rank", "-version")
BY_NEWEST = "ORDER BY at DESC, rank DESC, version DESC"
MAX_RANK = 2**63 - 1


class Act(StrEnum):
    """What wrote an entry. It is the entry's action in the audit trail."""

    SET = "set"
    RESTORE = "restore"
    REWIND = "rewind"
    PROMOTE = "promote"
    RUN = "run"
    IMPORT = "import"


class Entry(models.Model):
    """One stored value, and its own audit record. A trigger keeps the table append-only."""

    # Variables and contexts with history are never removed, so the check would only slow each write.
    variable = models.ForeignKey(
        Variable, models.DO_NOTHING, related_name="entries", db_constraint=False, db_index=False
    )
    context = models.ForeignKey(Context, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    # The variable's, copied so that the audit trail can filter on it by index.
    project = models.ForeignKey(Project, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    version = models.IntegerField()
    # When the value took effect. Imported evidence keeps its own time, and arrived at `recorded_at`.
    at = models.DateTimeField()
    recorded_at = models.DateTimeField()
    # Orders evidence of one time as its source does, whichever part of it arrived first.
    rank = models.BigIntegerField(db_default=0)
    # Null only in imported evidence. Read it through `reading.clear_value` or `reading.shown_value`.
    value = models.TextField(null=True)
    sealed = models.BooleanField()
    type = models.TextField()
    # The version that was current just before, for "before" in the audit trail. Null in imported evidence.
    replaces = models.IntegerField(null=True)
    act = models.TextField()
    actor = models.TextField()
    route = models.TextField()
    reason = models.TextField(blank=True)
    run_id = models.BigIntegerField(null=True)
    # Not empty in imported evidence, and only there.
    origin = models.TextField(blank=True)
    source_key = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["variable", "context", "version"], name="one_entry_a_version")]
        indexes = [
            models.Index(fields=["variable", "context", "at", "rank", "version"], name="entry_as_of"),
            models.Index(fields=["project", "context", "route", "act", "actor", "at", "id"], name="entry_by_source"),
        ]


class Head(models.Model):
    """A variable in a context: the row that writers lock, with a copy of the current entry."""

    # Unchecked like an entry's: the check would make every writer lock the same context row.
    variable = models.ForeignKey(Variable, models.PROTECT, related_name="heads", db_constraint=False, db_index=False)
    context = models.ForeignKey(Context, models.PROTECT, related_name="+", db_constraint=False, db_index=False)
    # How many entries have arrived, which is also the greatest version, and how many are unarchived.
    arrivals = models.IntegerField(db_default=0)
    live = models.IntegerField(db_default=0)
    # The current entry: the unarchived one with the greatest (time, rank, version). Version 0 means none.
    version = models.IntegerField(db_default=0)
    at = models.DateTimeField(null=True)
    rank = models.BigIntegerField(db_default=0)
    # Always in today's type, and sealed exactly while the variable is secret.
    value = models.TextField(null=True)
    sealed = models.BooleanField(db_default=False)
    # The value looks like a credential. Judged as it is written, so that no rule has to read every value.
    credential = models.BooleanField(db_default=False)
    actor = models.TextField(db_default="")
    # When a writer last stored or confirmed the value.
    checked_at = models.DateTimeField(null=True)
    # The version of the latest rewind.
    rewound = models.IntegerField(db_default=0)
    # A refresh or an import gave a lower mark, which has not caught up since. A secret's marks are null.
    regressed_at = models.DateTimeField(null=True)
    regressed_from = models.TextField(null=True)
    regressed_to = models.TextField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["variable", "context"], name="one_head_a_context")]


class VersionsField(models.Field):
    """A set of versions as ranges, so a million archived entries take a few bytes."""

    def db_type(self, connection: Any) -> str:
        return "int4multirange"


class Archive(models.Model):
    """Hides the entries that it names from reads at or after `at`, until it is undone."""

    variable = models.ForeignKey(Variable, models.PROTECT, related_name="archives", db_index=False)
    context = models.ForeignKey(Context, models.PROTECT, related_name="+", db_index=False)
    versions = VersionsField()
    count = models.IntegerField()
    at = models.DateTimeField()
    actor = models.TextField()
    reason = models.TextField(blank=True)
    undone_at = models.DateTimeField(null=True)
    undone_by = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["variable", "context"], name="archive_by_head")]
