"""A secret's values in the reasons that people give."""

from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction

from tests.variables.days import day
from tests.variables.formats.made import file_of
from variables import approvals, archives, definitions, entries, reasons, values
from variables.access import Actor
from variables.comparing import promotion
from variables.comparing.sides import Side
from variables.errors import AwaitingApproval
from variables.importing.planner import import_files
from variables.importing.plans import Options
from variables.models import Act, Approval, Archive, Context, Entry, Event, Revision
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
    entries.store(Actor.system("editor"), [entries.Write(x.pk, dev.pk, "new")], act=Act.RUN, reason="hunter2?")
    assert {"hunter1 hunter2", "hunter2 hunter3", "hunter2?"} <= kept()


def test_a_value_of_another_context_is_hidden(admin, operator, sales, define, dev, prod, put):
    x = define("X", secret=True, drift="must-match")
    put(x, dev, "hunter2")
    put(x, prod, "other", by=operator, reason="unlike DEV's hunter2")
    Context.objects.filter(pk=prod.pk).update(approval=True)
    prod.refresh_from_db()
    seen = promotion.plan(operator, sales, Side(dev), prod).fingerprint
    with pytest.raises(AwaitingApproval):
        promotion.promote(operator, sales, Side(dev), prod, fingerprint=seen, reason="release")
    approvals.reject(admin, Approval.objects.get().pk, "hunter2 is too weak")
    assert {f"unlike DEV's {MASK}", f"{MASK} is too weak"} <= kept()


def test_older_history_does_not_push_the_current_value_out_of_the_search(define, dev, put, imported):
    x = define("X", secret=True)
    put(x, dev, "hunter2")
    imported(x, dev, {day(1) + timedelta(hours=n): f"old-{n}" for n in range(reasons.RECENT)})
    put(x, dev, "other", reason="hunter2 has leaked")
    assert f"{MASK} has leaked" in kept()


@pytest.mark.parametrize("marked_first", [False, True])
class TestOurOwnWords:
    """Everyone knows what they say, so a mask in them would give the secret away."""

    @pytest.mark.parametrize("file", ["postgres.env", "old postgres.env"])
    def test_the_name_of_an_imported_file_stays(self, admin, define, dev, marked_first, file):
        define("X", secret=marked_first)
        import_files(admin, [file_of(file, b"X=postgres")], Options(project="SALES", context="DEV"))
        define("X", secret=True)
        assert Entry.objects.get().reason == Event.objects.get(action="import.apply").reason

    def test_the_approver_stays(self, admin, operator, define, prod, put, marked_first):
        Context.objects.filter(pk=prod.pk).update(approval=True)
        with pytest.raises(AwaitingApproval):
            put(define("X", secret=marked_first), prod, "admin", by=operator, reason="now admin")
        approvals.approve(admin, Approval.objects.get().pk)
        define("X", secret=True)
        assert Entry.objects.get().reason == f"now {MASK} (approved by admin)"


def test_a_typed_reason_that_begins_like_our_own_is_searched(define, dev, put):
    put(define("X", secret=True), dev, "hunter2", reason="Imported from the vault: hunter2")
    assert f"Imported from the vault: {MASK}" in kept()


@pytest.mark.parametrize("marked_first", [False, True])
def test_the_reason_of_an_import_is_the_same_in_each_copy(admin, define, dev, marked_first):
    define("X", secret=marked_first)
    options = Options(project="SALES", context="DEV", reason="moving to postgres")
    import_files(admin, [file_of("a.env", b"X=postgres\nY=1")], options)
    define("X", secret=True)
    assert set(Entry.objects.values_list("reason", flat=True)) == {"moving to postgres"}
