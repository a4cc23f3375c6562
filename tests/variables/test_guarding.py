from dataclasses import replace

import pytest

from runs.projectfile.applying import apply
from variables import approvals, archives, definitions, guarding, lookup, projects
from variables.errors import AwaitingApproval, Conflict, Forbidden
from variables.models import Approval, Event


@pytest.fixture
def size(define, admin, prod):
    variable = define("SIZE", type="numeric", default="500")
    define("YEAR", lookup.project(admin, "GLOBAL"), default="2024")
    projects.save_context(admin, "PROD", {"approval": True})
    return variable


def asked(change):
    with pytest.raises(AwaitingApproval) as waiting:
        change()
    return Approval.objects.get(pk=waiting.value.details["approval"])


def test_a_new_default_reaches_prod_only_once_it_is_approved(size, operator, admin, read, prod):
    request = asked(lambda: definitions.change(operator, size, {"default": "9"}, reason="smaller"))
    assert request.changes == [{"object": "SALES.SIZE", "before": "default: 500", "after": "default: 9"}]
    assert read(size, prod).value == "500"

    approvals.approve(admin, request.pk)
    assert read(size, prod).value == "9"
    event = Event.objects.get(action="variable.change")
    assert (event.actor, event.reason) == ("operator", "smaller (approved by admin)")


@pytest.mark.parametrize(
    "change",
    [
        lambda by, size: definitions.change(by, size, {"persistence": "non-persistent"}),
        lambda by, size: definitions.change(by, size, {"watermark": True, "max_age": "26 hours"}),
        lambda by, size: definitions.change(by, size, {"constant": True}),
        lambda by, size: definitions.change(by, size, {}, name="OTHER"),
        lambda by, size: definitions.delete(by, size),
        lambda by, size: definitions.create(by, size.project, "YEAR", {"default": "1999"}),
    ],
)
def test_no_other_change_of_definition_is_a_way_round(size, admin, operator, sales, change):
    def standing():
        return [(each.name, each.definition) for each in sales.variables.all()]

    before = standing()
    request = asked(lambda: change(admin, size))
    assert standing() == before
    approvals.approve(operator, request.pk)
    assert standing() != before


def test_what_does_not_reach_prod_needs_no_approval(size, editor, sales):
    assert definitions.change(editor, size, {"description": "Rows"}).description == "Rows"
    assert definitions.create(editor, sales, "NEW", {"default": "1"}).revision == 1
    with pytest.raises(Forbidden):
        definitions.change(editor, size, {"watermark": True})


def test_a_request_lapses_when_the_definition_moves_and_shows_no_secret(size, operator, admin):
    request = asked(lambda: definitions.change(operator, size, {"secret": True, "default": "31337"}))
    assert "31337" not in f"{request.changes}{request.arguments}"
    definitions.change(admin, size, {"description": "Rows"})
    with pytest.raises(Conflict, match="lapsed"):
        approvals.approve(admin, request.pk)


def test_a_token_for_one_context_cannot_approve_what_reaches_them_all(size, operator, admin, prod):
    request = asked(lambda: definitions.change(operator, size, {"default": "9"}))
    with pytest.raises(Forbidden, match="every context"):
        approvals.approve(replace(admin, only_context=prod.pk), request.pk)
    assert approvals.approve(admin, request.pk).state == "approved"


def test_an_import_cannot_change_a_default(size, admin, sales):
    with pytest.raises(guarding.Unapproved, match="default of SIZE reaches PROD"):
        definitions.define(admin, sales, {"SIZE": {"default": "9"}})


def test_a_project_file_asks_and_applies_nothing_meanwhile(size, admin, operator, sales):
    file = "project: SALES\nvariables: {SIZE: {default: 9}, NEW: {}}"
    assert apply(operator, file, dry_run=True).unapproved == ["SIZE"]
    assert not Approval.objects.exists()
    request = asked(lambda: apply(operator, file))
    assert not sales.variables.filter(name="NEW").exists()

    approvals.approve(admin, request.pk)
    assert [change.name for change in apply(operator, file).changes] == ["NEW"]


def test_a_file_that_sets_a_project_or_approval_up_needs_none(size, admin):
    assert apply(admin, "project: HR\nvariables: {YEAR: {default: 1999}}").changes
    projects.save_context(admin, "PROD", {"approval": False})
    assert apply(admin, "project: SALES\ncontexts: {PROD: {approval: true}}\nvariables: {SIZE: {default: 9}}").changes


def test_no_approval_is_asked_for_archiving_more_than_the_requester_saw(size, operator, put, prod):
    for value in "12":
        put(size, prod, value, by=replace(operator, trusted=True))
    approving = lookup.context(operator, "PROD")
    with pytest.raises(Conflict, match="now has 2 entries"):
        archives.archive(operator, size, approving, reason="tidying", if_count=1)
    assert not Approval.objects.exists()


def test_a_refused_rename_names_the_variable_as_it_is(size, editor):
    with pytest.raises(Forbidden, match=r"^Deleting or renaming SIZE reaches"):
        definitions.change(editor, size, {}, name="OTHER")


def test_a_request_to_rename_is_audited_under_the_name_that_the_variable_has(size, operator):
    request = asked(lambda: definitions.change(operator, size, {}, name="OTHER"))
    assert request.object == Event.objects.get(action="approval.request").object == "SALES.SIZE"
