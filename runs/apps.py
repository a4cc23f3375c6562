from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        from runs import consumers, scrubbing
        from runs.scheduling import schedules
        from variables import definitions, projects

        definitions.changed.connect(consumers.register_queries)
        definitions.became_secret.connect(scrubbing.hide_variable)
        projects.zone_changed.connect(schedules.follow_zone)
