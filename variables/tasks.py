from celery import shared_task

from variables.importing import work


@shared_task(name=work.TASK)
def import_upload(id: int) -> None:
    work.on_worker(id)
