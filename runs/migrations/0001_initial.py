import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("variables", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(db_collation="C")),
                ("text", models.TextField()),
                ("data", models.JSONField()),
                (
                    "calls",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("revision", models.IntegerField(default=1)),
                ("changed_at", models.DateTimeField()),
                ("changed_by", models.TextField()),
                ("deleted_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="jobs", to="variables.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Launcher",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tool", models.TextField()),
                ("command", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                (
                    "context",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="launchers",
                        to="variables.context",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField(choices=[("worker", "Worker"), ("scheduler", "Scheduler")])),
                ("name", models.TextField()),
                (
                    "queues",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "name"), name="one_pulse_a_name")],
            },
        ),
        migrations.CreateModel(
            name="QueryRelease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.IntegerField()),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="variables.context"
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.variable",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("job", "Job"),
                            ("refresh", "Refresh"),
                            ("backfill", "Backfill"),
                            ("day", "Day"),
                            ("outside", "Outside"),
                            ("mirrored", "Mirrored"),
                        ]
                    ),
                ),
                ("name", models.TextField()),
                ("tick", models.DateTimeField(null=True)),
                ("actor", models.TextField()),
                ("route", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("parameters", models.JSONField(default=dict)),
                ("inputs", models.TextField(blank=True)),
                ("details", models.JSONField(default=dict)),
                ("key", models.TextField(null=True, unique=True)),
                ("request", models.TextField(blank=True)),
                ("fingerprint", models.TextField(blank=True)),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("in-doubt", "In Doubt"),
                        ],
                        default="queued",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("offer", models.JSONField(null=True)),
                ("notes", models.JSONField(default=list)),
                ("total", models.IntegerField(default=0)),
                ("succeeded", models.IntegerField(default=0)),
                ("failed", models.IntegerField(default=0)),
                ("due_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("attempt", models.IntegerField(default=0)),
                ("worker", models.TextField(blank=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("stalls", models.IntegerField(default=0)),
                ("cancelled_by", models.TextField(blank=True)),
                ("resuming", models.BooleanField(default=False)),
                (
                    "slots",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("checkpoint", models.TextField(blank=True)),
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
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="runs.job",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="days", to="runs.run"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="variables.project",
                    ),
                ),
                (
                    "rerun_of",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="reruns", to="runs.run"
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="variables.variable",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Iteration",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run_id", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("parent", models.BigIntegerField(default=0)),
                ("step", models.BigIntegerField(default=0)),
                ("index", models.BigIntegerField()),
                ("values", models.JSONField()),
                ("state", models.TextField()),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("checkpoint", models.TextField(blank=True)),
                ("child_id", models.BigIntegerField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="iterations",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DayOutcome",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "job_id",
                        "context_id",
                        "day",
                        "run_id",
                        "variant",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("day", models.DateField()),
                ("variant", models.TextField(blank=True)),
                ("state", models.TextField()),
                ("at", models.DateTimeField()),
                (
                    "context",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="variables.context",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.job",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run_id", "step", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("step", models.BigIntegerField()),
                ("number", models.IntegerField()),
                ("sealed", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunValue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(db_collation="C")),
                ("type", models.TextField()),
                ("secret", models.BooleanField(default=False)),
                ("value", models.TextField(null=True)),
                ("origin", models.TextField(blank=True)),
                ("version", models.IntegerField(default=0)),
                ("at", models.DateTimeField(null=True)),
                ("resumed", models.JSONField(db_default=[], default=list)),
                ("published", models.IntegerField(null=True)),
                ("assigned", models.TextField(null=True)),
                (
                    "fate",
                    models.TextField(
                        blank=True,
                        choices=[("stored", "Stored"), ("not-stored", "Not Stored"), ("overtaken", "Overtaken")],
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="values",
                        to="runs.run",
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="variables.variable",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Scenario",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("digest", models.TextField()),
                ("content", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("created_by", models.TextField()),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scenarios",
                        to="runs.job",
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="variables.variable",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="scenario",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="runs.scenario",
            ),
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("actor", models.TextField()),
                ("reason", models.TextField(blank=True)),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="variables.context"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="releases",
                        to="runs.job",
                    ),
                ),
                (
                    "scenario",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="releases", to="runs.scenario"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cron", models.TextField()),
                ("day_offset", models.IntegerField(null=True)),
                ("parameters", models.JSONField(default=dict)),
                ("paused", models.BooleanField(default=False)),
                ("next_at", models.DateTimeField(db_index=True, null=True)),
                ("fired_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="variables.context"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="schedules", to="runs.job"
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedules",
                        to="variables.variable",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="run",
            name="schedule",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="runs",
                to="runs.schedule",
            ),
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sources", to="variables.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mirror",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("mapping", models.JSONField(default=dict)),
                ("cron", models.TextField(blank=True)),
                ("definitions", models.BooleanField(default=False)),
                ("next_at", models.DateTimeField(null=True)),
                ("requested_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("synced_at", models.DateTimeField(null=True)),
                ("summary", models.JSONField(default=dict)),
                ("schema", models.TextField(blank=True)),
                ("tables", models.JSONField(default=list)),
                ("design_digest", models.TextField(blank=True)),
                ("first_session", models.BigIntegerField(default=0)),
                ("last_session", models.BigIntegerField(null=True)),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="variables.context"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="mirrors",
                        to="variables.project",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="mirrors", to="runs.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SourceConnection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed_url", models.TextField(blank=True)),
                ("env", models.CharField(blank=True, max_length=200)),
                ("dialect", models.CharField(blank=True, max_length=20)),
                ("address", models.TextField()),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="variables.context"
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="connections", to="runs.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run_id", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("iteration", models.BigIntegerField()),
                ("depth", models.SmallIntegerField()),
                ("job", models.TextField()),
                ("path", models.TextField()),
                ("kind", models.TextField()),
                ("label", models.TextField()),
                ("state", models.TextField()),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("text", models.TextField()),
                ("message", models.TextField()),
                ("values", models.JSONField()),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_job_a_name"),
        ),
        migrations.AddConstraint(
            model_name="launcher",
            constraint=models.UniqueConstraint(fields=("context", "tool"), name="one_launcher_a_tool"),
        ),
        migrations.AddConstraint(
            model_name="queryrelease",
            constraint=models.UniqueConstraint(fields=("variable", "context"), name="one_query_a_context"),
        ),
        migrations.AddIndex(
            model_name="iteration",
            index=models.Index(
                condition=models.Q(("state", "succeeded"), _negated=True),
                fields=["run", "state", "number"],
                name="iteration_unfinished",
            ),
        ),
        migrations.AddConstraint(
            model_name="runvalue",
            constraint=models.UniqueConstraint(fields=("run", "name"), name="one_run_value_a_name"),
        ),
        migrations.AddConstraint(
            model_name="scenario",
            constraint=models.UniqueConstraint(fields=("job", "number"), name="one_job_scenario_a_number"),
        ),
        migrations.AddConstraint(
            model_name="scenario",
            constraint=models.UniqueConstraint(fields=("variable", "number"), name="one_refresh_scenario_a_number"),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(fields=("job", "context"), name="one_release_a_context"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["job", "context", "id"], name="run_by_job"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("variable__isnull", False)), fields=["variable", "id"], name="run_by_variable"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "id"], name="run_by_project"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["state", "context", "id"], name="run_by_state"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["created_at"], name="run_by_time"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("schedule", "tick"), name="one_run_a_tick"),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_source_of_a_name"),
        ),
        migrations.AddConstraint(
            model_name="mirror",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_mirror_a_name"),
        ),
        migrations.AddConstraint(
            model_name="sourceconnection",
            constraint=models.UniqueConstraint(fields=("source", "context"), name="one_connection_in_a_context"),
        ),
        migrations.AddConstraint(
            model_name="sourceconnection",
            constraint=models.CheckConstraint(
                condition=models.Q(("sealed_url", ""), ("env", ""), _connector="XOR"),
                name="a_url_or_an_environment_variable",
            ),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(fields=["run", "iteration", "number"], name="step_by_iteration"),
        ),
    ]
