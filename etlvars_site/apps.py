from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "etlvars_site"

    def ready(self) -> None:
        from etlvars_site.celery import app

        # `runs` may not import the site, and reaches the app as Celery's `current_app`, from any thread.
        app.set_default()
