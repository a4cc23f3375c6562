from django.core.management.base import BaseCommand

from runs import scheduler


class Command(BaseCommand):
    help = "Fires schedules, re-sends lost messages, reclaims silent runs and does the periodic work."
    requires_system_checks: list[str] = []

    def handle(self, *args: object, **options: object) -> None:
        scheduler.main()
