"""Requests that lose a race with a removal."""

import pytest
from django.contrib.auth.models import User

from variables import entries, tokens
from variables.errors import Conflict
from variables.models import Context


@pytest.mark.django_db(transaction=True)
def test_using_what_was_just_removed_is_a_conflict(api, admin, editor, monkeypatch):
    client, create = api(admin), tokens.create

    def too_late(*arguments, **options):
        User.objects.filter(pk=editor.user_id).delete()
        return create(*arguments, **options)

    monkeypatch.setattr(tokens, "create", too_late)
    reply = client.post("/api/v1/tokens/", {"name": "late", "user": "editor"})
    assert (reply.status_code, reply.json()["code"]) == (409, "conflict")


def test_writing_to_a_context_that_was_just_removed_is_a_conflict(admin, define, dev):
    write = entries.Write(define("X").pk, dev.pk, "1")
    Context.objects.filter(pk=dev.pk).delete()
    with pytest.raises(Conflict, match="has been removed"):
        entries.store(admin, [write])
