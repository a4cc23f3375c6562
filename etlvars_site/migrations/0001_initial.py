import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("sealed_url", models.TextField()),
                ("service", models.TextField()),
                (
                    "topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(
                            choices=[
                                ("failed-run", "A run failed"),
                                ("in-doubt-run", "A run is in doubt"),
                                ("high-finding", "A high finding opened"),
                                ("failed-mirror", "A mirror began to fail"),
                            ]
                        ),
                        size=None,
                    ),
                ),
                ("project", models.TextField(blank=True)),
                ("context", models.TextField(blank=True)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(null=True)),
                ("failed_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "topic",
                    models.TextField(
                        choices=[
                            ("failed-run", "A run failed"),
                            ("in-doubt-run", "A run is in doubt"),
                            ("high-finding", "A high finding opened"),
                            ("failed-mirror", "A mirror began to fail"),
                        ]
                    ),
                ),
                ("subject", models.BigIntegerField()),
                ("at", models.DateTimeField()),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.SmallIntegerField(default=0)),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="etlvars_site.channel",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="alert_waiting")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("channel", "topic", "subject", "at"), name="one_alert_an_event")
                ],
            },
        ),
    ]
