from typing import Any

from django.core.management.base import BaseCommand, CommandError

from etlvars_site.demo.loading import load
from variables.errors import Problem


class Command(BaseCommand):
    help = "Loads three made-up projects into an empty installation, and runs their jobs. Needs a worker."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.stdout.write(load())
        except Problem as problem:
            raise CommandError(problem.message) from None
