import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import variables.models.entries


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Context",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("timezone", models.TextField(default="UTC")),
                ("protected", models.BooleanField(default=False)),
                ("approval", models.BooleanField(default=False)),
                ("queue", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["protected", "name"],
            },
        ),
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                ("rule", models.TextField(primary_key=True, serialize=False)),
                ("fingerprint", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="KeyCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.TextField(unique=True)),
                ("name", models.TextField(blank=True)),
                ("description", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["code"],
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("key", models.UUIDField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("location", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.IntegerField()),
                ("at", models.DateTimeField()),
                ("recorded_at", models.DateTimeField()),
                ("rank", models.BigIntegerField(db_default=0)),
                ("value", models.TextField(null=True)),
                ("sealed", models.BooleanField()),
                ("type", models.TextField()),
                ("replaces", models.IntegerField(null=True)),
                ("act", models.TextField()),
                ("actor", models.TextField()),
                ("route", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("run_id", models.BigIntegerField(null=True)),
                ("origin", models.TextField(blank=True)),
                ("source_key", models.TextField(blank=True)),
                (
                    "context",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="variables.context",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="variables.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("actor", models.TextField()),
                ("route", models.TextField()),
                ("action", models.TextField()),
                ("object", models.TextField()),
                ("project", models.TextField(blank=True)),
                ("context", models.TextField(blank=True)),
                ("variable_id", models.BigIntegerField(null=True)),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
                ("reason", models.TextField(blank=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["at", "id"], name="event_by_time"),
                    models.Index(
                        fields=["project", "context", "route", "action", "actor", "at", "id"], name="event_by_source"
                    ),
                    models.Index(
                        condition=models.Q(("variable_id__isnull", False)),
                        fields=["variable_id"],
                        name="event_by_variable",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Head",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("arrivals", models.IntegerField(db_default=0)),
                ("live", models.IntegerField(db_default=0)),
                ("version", models.IntegerField(db_default=0)),
                ("at", models.DateTimeField(null=True)),
                ("rank", models.BigIntegerField(db_default=0)),
                ("value", models.TextField(null=True)),
                ("sealed", models.BooleanField(db_default=False)),
                ("credential", models.BooleanField(db_default=False)),
                ("actor", models.TextField(db_default="")),
                ("checked_at", models.DateTimeField(null=True)),
                ("rewound", models.IntegerField(db_default=0)),
                ("regressed_at", models.DateTimeField(null=True)),
                ("regressed_from", models.TextField(null=True)),
                ("regressed_to", models.TextField(null=True)),
                (
                    "context",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="variables.context",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("route", models.TextField()),
                ("only_project", models.BigIntegerField(null=True)),
                ("only_context", models.BigIntegerField(null=True)),
                ("files", models.JSONField()),
                ("large", models.BooleanField()),
                ("has_upload", models.BooleanField(default=True)),
                ("options", models.JSONField()),
                ("state", models.TextField()),
                ("revision", models.IntegerField(default=0)),
                ("plan", models.JSONField(null=True)),
                ("error", models.JSONField(null=True)),
                ("phase", models.TextField(blank=True)),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("attempts", models.IntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rule", models.TextField()),
                ("key", models.TextField()),
                ("name", models.TextField(db_collation="C")),
                ("consumer", models.TextField(blank=True)),
                ("severity", models.SmallIntegerField(choices=[(1, "low"), (2, "medium"), (3, "high")])),
                ("count", models.IntegerField(null=True)),
                ("message", models.TextField()),
                ("evidence", models.JSONField(default=dict)),
                ("opened_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("acknowledged_until", models.DateTimeField(null=True)),
                ("acknowledged_by", models.TextField(blank=True)),
                ("acknowledged_reason", models.TextField(blank=True)),
                (
                    "context",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.context",
                    ),
                ),
                (
                    "entry",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="variables.entry",
                    ),
                ),
                (
                    "head",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="variables.head",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Consumer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tool", models.TextField()),
                ("kind", models.TextField()),
                ("name", models.TextField()),
                ("version", models.TextField(blank=True)),
                ("superseded", models.BooleanField(default=False)),
                ("origin", models.TextField(blank=True)),
                ("details", models.JSONField(default=dict)),
                (
                    "context",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="variables.context"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consumers",
                        to="variables.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("object", models.TextField()),
                ("changes", models.JSONField()),
                ("arguments", models.TextField()),
                ("heads", models.JSONField(default=list)),
                ("reason", models.TextField()),
                ("requested_by", models.TextField()),
                ("requested_at", models.DateTimeField(auto_now_add=True)),
                ("route", models.TextField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("lapsed", "Lapsed"),
                        ],
                        default="pending",
                    ),
                ),
                ("decided_by", models.TextField(blank=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("decision", models.TextField(blank=True)),
                (
                    "requester",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="variables.context"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="variables.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Spell",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("opened_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField()),
                (
                    "finding",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="spells", to="variables.finding"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Stretch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
                ("lowest", models.IntegerField()),
                ("highest", models.IntegerField()),
                ("latest", models.IntegerField()),
                (
                    "head",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.head",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("digest", models.TextField(unique=True)),
                ("read_only", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "context",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="variables.context"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="variables.project"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UploadPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("sealed", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="variables.import",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Use",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("reads", models.BooleanField(default=False)),
                ("assigns", models.BooleanField(default=False)),
                ("reads_first", models.BooleanField(default=False)),
                ("parameter", models.BooleanField(null=True)),
                ("frozen", models.JSONField(default=dict)),
                (
                    "consumer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="uses", to="variables.consumer"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="finding",
            name="use",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="variables.use",
            ),
        ),
        migrations.CreateModel(
            name="Variable",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("type", models.TextField(default="alphanumeric")),
                ("persistence", models.TextField(default="historize")),
                ("default", models.TextField(db_column="default_value", null=True)),
                ("sealed", models.BooleanField(default=False)),
                ("description", models.TextField(blank=True)),
                ("secret", models.BooleanField(default=False)),
                ("constant", models.BooleanField(default=False)),
                ("watermark", models.BooleanField(default=False)),
                ("drift", models.TextField(blank=True)),
                ("max_age", models.DurationField(null=True)),
                ("refresh_source", models.TextField(blank=True)),
                ("refresh_sql", models.TextField(blank=True)),
                ("on_empty", models.TextField(default="fail")),
                ("name", models.TextField(db_collation="C")),
                ("revision", models.IntegerField(default=1)),
                ("created_at", models.DateTimeField()),
                ("changed_at", models.DateTimeField()),
                ("deleted_at", models.DateTimeField(null=True)),
                ("switched_at", models.DateTimeField(null=True)),
                ("owner", models.TextField(blank=True)),
                ("orphan", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="variables",
                        to="variables.project",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="use",
            name="variable",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="uses", to="variables.variable"
            ),
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("type", models.TextField(default="alphanumeric")),
                ("persistence", models.TextField(default="historize")),
                ("default", models.TextField(db_column="default_value", null=True)),
                ("sealed", models.BooleanField(default=False)),
                ("description", models.TextField(blank=True)),
                ("secret", models.BooleanField(default=False)),
                ("constant", models.BooleanField(default=False)),
                ("watermark", models.BooleanField(default=False)),
                ("drift", models.TextField(blank=True)),
                ("max_age", models.DurationField(null=True)),
                ("refresh_source", models.TextField(blank=True)),
                ("refresh_sql", models.TextField(blank=True)),
                ("on_empty", models.TextField(default="fail")),
                ("number", models.IntegerField()),
                ("name", models.TextField()),
                ("deleted", models.BooleanField(default=False)),
                ("at", models.DateTimeField()),
                ("actor", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("query_released", models.BooleanField(default=False)),
                (
                    "variable",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="variables.variable",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Holding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mirror", models.TextField()),
                ("odi_name", models.TextField()),
                ("odi_context", models.TextField()),
                ("origin", models.TextField()),
                ("rows", models.BigIntegerField()),
                ("total", models.DecimalField(decimal_places=0, max_digits=38)),
                ("newest", models.BigIntegerField()),
                (
                    "context",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.context",
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="holdings", to="variables.variable"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="head",
            name="variable",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="heads",
                to="variables.variable",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="variable",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="findings",
                to="variables.variable",
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="variable",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="entries",
                to="variables.variable",
            ),
        ),
        migrations.CreateModel(
            name="Archive",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("versions", variables.models.entries.VersionsField()),
                ("count", models.IntegerField()),
                ("at", models.DateTimeField()),
                ("actor", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("undone_at", models.DateTimeField(null=True)),
                ("undone_by", models.TextField(blank=True)),
                (
                    "context",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="variables.context",
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="archives",
                        to="variables.variable",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Acceptance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("left_version", models.IntegerField()),
                ("right_version", models.IntegerField()),
                ("actor", models.TextField()),
                ("reason", models.TextField()),
                ("at", models.DateTimeField()),
                ("until", models.DateTimeField()),
                (
                    "left",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.context",
                    ),
                ),
                (
                    "right",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.context",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.revision",
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="acceptances", to="variables.variable"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.SmallIntegerField(choices=[(1, "viewer"), (2, "editor"), (3, "operator")])),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="variables.project"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("user", "project"), name="one_role_a_project")],
            },
        ),
        migrations.AddConstraint(
            model_name="consumer",
            constraint=models.UniqueConstraint(
                fields=("project", "tool", "kind", "name", "version", "context"),
                name="one_consumer_an_identity",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="stretch",
            constraint=models.UniqueConstraint(fields=("head", "number"), name="one_stretch_a_number"),
        ),
        migrations.AddConstraint(
            model_name="uploadpart",
            constraint=models.UniqueConstraint(fields=("upload", "number"), name="one_part_a_number"),
        ),
        migrations.AddConstraint(
            model_name="variable",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_variable_a_name"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("variable", "number"), name="one_revision_a_number"),
        ),
        migrations.AddConstraint(
            model_name="holding",
            constraint=models.UniqueConstraint(fields=("mirror", "odi_name", "odi_context"), name="one_holding_a_key"),
        ),
        migrations.AddConstraint(
            model_name="head",
            constraint=models.UniqueConstraint(fields=("variable", "context"), name="one_head_a_context"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("closed_at", None)), fields=["rule", "-severity", "name"], name="finding_unresolved"
            ),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(fields=("key",), name="one_finding_a_cause"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["variable", "context", "at", "rank", "version"], name="entry_as_of"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                fields=["project", "context", "route", "act", "actor", "at", "id"], name="entry_by_source"
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(fields=("variable", "context", "version"), name="one_entry_a_version"),
        ),
        migrations.AddIndex(
            model_name="archive",
            index=models.Index(fields=["variable", "context"], name="archive_by_head"),
        ),
    ]
