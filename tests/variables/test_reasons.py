"""A secret's values in the reasons that people give."""

import pytest
from django.db import IntegrityError, transaction

from variables import approvals, archives, definitions, values
from variables.errors import AwaitingApproval
from variables.models import Approval, Archive, Context, Entry, Event, Revision
from variables.wording import MASK


def kept():
    rows = [model.objects.values_list("reason", flat=True) for model in (Entry, Event, Revision, Archive, Approval)]
    return {text for each in (*rows, Approval.objects.values_list("decision", flat=True)) for text in each}


@pytest.mark.parametrize("marked_first", [False, True])
def test_no_reason_keeps_a_value(admin, operator, sales, define, dev, prod, put, read, marked_first):
    Context.objects.filter(pk=prod.pk).update(approval=True)
    x = define("X", secret=marked_first)
    put(x, dev, "hunter2", reason="rotated to hunter2")
    put(x, dev, "hunter2-again", reason="from hunter2 to hunter2-again")
    definitions.define(admin, sales, {"X": {"description": "A login"}}, reason="it was hunter2")
    if marked_first:
        values.reveal(admin, read(x, dev), reason="is it hunter2?")
    archives.archive(admin, x, dev, reason="hunter2 has leaked")
    with pytest.raises(AwaitingApproval):
        put(x, prod, "hunter3", by=operator, reason="use hunter3")
    approvals.reject(admin, Approval.objects.get().pk, "not hunter3")
    define("X", secret=True)
    assert [each for each in kept() if "hunter" in each] == []
    assert {f"from {MASK} to {MASK}", f"{MASK} has leaked", f"use {MASK}", f"not {MASK}"} <= kept()


def test_the_rest_of_the_trail_stays(define, dev, put):
    x = define("X")
    put(x, dev, "1", reason="ticket 4107: now 1.")
    put(define("Y"), dev, "2", reason="step 1")
    with pytest.raises(IntegrityError), transaction.atomic():
        Entry.objects.update(reason="")
    define("X", secret=True)
    assert {f"ticket 4107: now {MASK}.", "step 1"} <= kept()


def test_a_reason_confirms_no_guess_at_what_its_writer_may_not_reveal(editor, sales, define, dev, prod, put):
    x = define("X", secret=True)
    put(x, prod, "hunter2")
    put(x, dev, "other", by=editor, reason="hunter1 hunter2")
    definitions.define(editor, sales, {"X": {"description": "A login"}}, reason="hunter2 hunter3")
    assert {"hunter1 hunter2", "hunter2 hunter3"} <= kept()
