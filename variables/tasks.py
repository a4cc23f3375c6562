from celery import shared_task

from variables.importing import budget, work


@shared_task(name=work.TASK, soft_time_limit=budget.SECONDS)
def import_upload(id: int) -> None:
    work.on_worker(id)
