"""Setting up alert channels. The server calls out to their URLs, so only admins may."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from etlvars_site.alerts import sending
from etlvars_site.alerts.news import note_news
from etlvars_site.models import Channel, Topic
from variables import audit, encryption, keys, lookup, sql
from variables.access import Actor
from variables.errors import Conflict, Invalid, NotFound, Refused, nearest, quoted
from variables.types import storable
from variables.wording import MASK

MAX_NAME = 60
MAX_URL = 2_000


def list_channels(actor: Actor) -> QuerySet[Channel]:
    actor.require_admin("manage alert channels")
    return Channel.objects.all()


def find_channel(actor: Actor, name: str) -> Channel:
    channels = {channel.name: channel for channel in list_channels(actor)}
    if name not in channels:
        raise NotFound(f"There is no alert channel {quoted(name)}.{nearest(name, channels)}")
    return channels[name]


@transaction.atomic
def save_channel(
    actor: Actor,
    name: str,
    *,
    url: str = "",
    topics: Sequence[str] = tuple(Topic.values),
    project: str = "",
    context: str = "",
    new: bool = False,
    reason: str = "",
) -> Channel:
    """Creates or changes one. Without `url` it keeps the one that it has."""
    channels = list_channels(actor).select_for_update()
    sql.lock("channels")
    channel, created = channels.get_or_create(name=_checked_name(name), defaults={"topics": []})
    if new and not created:
        raise Conflict(f"There is already a channel {name}.", field="name")
    before = None if created else _described(channel)
    if url or created:
        channel.service = _service(url)
        channel.sealed_url = encryption.seal(url, sending.SCOPE)
        channel.failed_at = None
    if not topics:
        raise Invalid("Choose at least one thing to be told of.", field="topics")
    note_news(channel, due_at=timezone.now())  # What the old settings owe is still sent.
    channel.topics = [topic for topic in Topic.values if topic in topics]
    channel.project = project and lookup.project(actor, project).code
    channel.context = context and lookup.context(actor, context).name
    channel.changed_at = timezone.now()
    channel.save()
    note_news(channel, due_at=None)
    after = _described(channel) | ({"url": MASK} if url else {})
    action = "channel.create" if created else "channel.change"
    audit.record(actor, action, name, before=before, after=after, reason=reason)
    return channel


@transaction.atomic
def delete_channel(actor: Actor, name: str, reason: str = "") -> None:
    actor.require_admin("manage alert channels")
    sql.lock("channels")
    channel = find_channel(actor, name)
    audit.record(actor, "channel.delete", name, before=_described(channel), reason=reason)
    channel.delete()


def try_channel(actor: Actor, name: str) -> None:
    channel = find_channel(actor, name)
    if not sending.send(channel, "etlvars: A test", f"{actor.name} is testing the alert channel {name}."):
        raise Refused(f"{channel.service} did not take the message. Check the URL, and that the server can reach it.")


def reseal() -> int:
    return keys.reseal(Channel.objects.all(), "sealed_url", lambda _: sending.SCOPE)


def _checked_name(name: str) -> str:
    plain = all(letter.isalnum() or letter in "-_" for letter in name)
    if not (plain and 0 < len(name) <= MAX_NAME):
        raise Invalid(f"A name has 1 to {MAX_NAME} letters, digits, hyphens and underscores.", field="name")
    return name


def _service(url: str) -> str:
    import apprise

    plugin = apprise.Apprise.instantiate(storable(url)) if 0 < len(url) <= MAX_URL else None
    if plugin is None:
        raise Invalid("This is not an Apprise URL, such as slack://TOKEN or jsons://host/path.", field="url")
    return str(plugin.service_name)


def _described(channel: Channel) -> dict[str, Any]:
    return {field: getattr(channel, field) for field in ("service", "topics", "project", "context")}
