"""Checking and rotating the keys that seal secrets."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from variables import approvals, audit, encryption, sealing, sql
from variables.access import Actor
from variables.models import Approval, Entry, Head, KeyCheck, Revision, Variable

_SCOPE = "key-check"


def check() -> None:
    """Raises `WrongKey` unless the keys open this database. The first call ties the database to them."""
    known, _ = KeyCheck.objects.get_or_create(pk=1, defaults={"sealed": encryption.seal("etlvars", _SCOPE)})
    encryption.unseal(known.sealed, _SCOPE)


def reseal(rows: QuerySet[Any], column: str, scope: Callable[[Any], str]) -> int:
    """Seals one column of these rows again with the newest key, and counts them."""
    count = 0
    for row in rows.filter(**{f"{column}__gt": ""}).select_for_update(of=["self"]).iterator():
        fresh = encryption.seal(encryption.unseal(getattr(row, column), scope(row)), scope(row))
        count += rows.filter(pk=row.pk).update(**{column: fresh})
    return count


def reseal_all() -> int:
    """Seals everything again with the newest key, after which the older ones can go."""
    check()
    with transaction.atomic():
        sql.allow_sealing()
        count = reseal(Variable.with_deleted.filter(sealed=True), "default", lambda row: row.scope)
        count += reseal(Revision.objects.filter(sealed=True), "default", lambda row: row.scope)
        count += reseal(
            Head.objects.filter(sealed=True), "value", lambda row: encryption.variable_scope(row.variable_id)
        )
        count += sealing.reseal_entries(Entry.objects.filter(sealed=True))
        count += reseal(Approval.objects.all(), "arguments", lambda _: approvals.SCOPE)
        count += sum(import_string(path)() for path in settings.RESEALERS)
        reseal(KeyCheck.objects.all(), "sealed", lambda _: _SCOPE)
        audit.record(Actor.system(), "keys.rotate", "keys", after={"sealed": count})
    return count
