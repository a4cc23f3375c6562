from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        from runs import consumers, releases, scrubbing
        from variables import definitions

        definitions.changed.connect(releases.guard_queries)
        definitions.changed.connect(consumers.register_queries)
        definitions.became_secret.connect(scrubbing.hide_variable)
