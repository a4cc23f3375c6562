"""Finding a project's consumers, and removing an imported one."""

from django.db import transaction
from django.db.models import Prefetch, Q, QuerySet

from runs.models import Mirror
from variables import audit, sql
from variables.access import Actor
from variables.errors import NotFound, Refused
from variables.models import Consumer, Project, Use
from variables.records import OURS
from variables.types import storable


def list_consumers(actor: Actor, project: Project, *, tool: str = "", search: str = "") -> QuerySet[Consumer]:
    """A project's consumers with their uses, by name."""
    actor.require_read(project.pk)
    consumers = _visible(actor).filter(project=project, name__icontains=storable(search))
    consumers = consumers.filter(tool=storable(tool)) if tool else consumers
    return consumers.order_by("name", "kind", "superseded", "-version", "pk")


def find_consumer(actor: Actor, id: int) -> Consumer:
    if consumer := _visible(actor).filter(pk=id).first():
        return consumer
    raise NotFound(f"There is no consumer {id}.")


def _visible(actor: Actor) -> QuerySet[Consumer]:
    uses = Use.objects.select_related("variable__project").order_by("pk")
    consumers = Consumer.objects.filter(actor.readable(), actor.visible())
    return consumers.select_related("project", "context").prefetch_related(Prefetch("uses", uses))


def mirrored_consumers() -> QuerySet[Consumer]:
    """Those that a mirror brought and still follows."""
    followed = Q(pk__in=[])
    for mirror in Mirror.objects.select_related("project"):
        followed |= Q(origin=mirror.qualified, context=mirror.context_id)
    return Consumer.objects.filter(followed)


def is_removable(consumer: Consumer) -> bool:
    """Ours go with their job or variable, and a mirror's when ODI loses them."""
    return consumer.tool != OURS and not mirrored_consumers().filter(pk=consumer.pk).exists()


@transaction.atomic
def remove_consumer(actor: Actor, consumer: Consumer, reason: str = "") -> None:
    """For a job that was retired or renamed in its tool, since an import removes nothing."""
    actor.require_admin("remove a consumer")
    sql.lock("consumers", consumer.project_id)
    consumer = find_consumer(actor, consumer.pk)
    if not is_removable(consumer):
        raise Refused(f"{consumer} was not imported from a file, so it goes only with what it describes.")
    project, before = consumer.project, {"tool": consumer.tool, "kind": consumer.kind, "origin": consumer.origin}
    name = f"{project.code}.{consumer}"
    audit.record(
        actor, "consumer.remove", name, project=project, context=consumer.context, before=before, reason=reason
    )
    consumer.delete()
