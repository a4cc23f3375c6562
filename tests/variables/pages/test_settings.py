import re

import pytest
from django.contrib.auth.models import User

from tests.visiting import Visitor, words
from variables import accounts, projects, tokens
from variables.models import Context, Project


def test_an_admin_sets_up_a_project_and_a_context(admin):
    visitor = Visitor(admin)
    assert "cannot be the name of a project" in words(visitor.send("/settings/projects/new/", name="A.B"))
    visitor.send("/settings/projects/new/", name="HR", title="People")
    visitor.send("/settings/contexts/new/", name="LIVE", protected="on", timezone="Asia/Tokyo")
    assert Project.objects.get(code="HR").name == "People"
    assert Context.objects.values_list("name", "protected", "timezone").get() == ("LIVE", True, "Asia/Tokyo")
    visitor.send("/settings/projects/HR/delete/")
    visitor.send("/settings/contexts/LIVE/delete/")
    assert (Project.objects.get().code, Context.objects.count()) == ("GLOBAL", 0)


def test_a_stale_tab_cannot_silently_unprotect_a_context(admin, dev):
    visitor = Visitor(admin)
    stale = visitor.open("/settings/contexts/DEV/edit/")
    projects.save_context(admin, "DEV", {"protected": True})
    assert "protected is on" in words(visitor.send(stale, queue="slow"))
    assert Context.objects.values_list("protected", "queue").get() == (True, "")


def test_users_and_roles(admin, sales):
    visitor = Visitor(admin)
    assert "too short" in words(visitor.send("/settings/users/new/", username="auditor", password="abc"))
    visitor.send("/settings/users/new/", username="auditor", **{"role-SALES": "viewer"})
    assert "SALES viewer" in visitor.read("/settings/users/")
    visitor.send("/settings/users/auditor/edit/", active=None, **{"role-SALES": ""})
    described = accounts.described(User.objects.get(username="auditor"))
    assert (described["active"], described["roles"]) == (False, {})
    assert "would leave no admin" in words(visitor.send("/settings/users/admin/edit/", admin=None))


def test_settings_are_changed_only_by_admins(operator, dev):
    visitor = Visitor(operator)
    for path in ("users", "users/new", "users/admin/edit", "projects/new", "contexts/DEV/edit", "contexts/DEV/delete"):
        assert visitor.get(f"/settings/{path}/").status_code == 403, path


def test_a_token_is_shown_once_and_can_be_revoked(editor, dev):
    visitor = Visitor(editor)
    shown = visitor.send("/settings/tokens/new/", name="pipeline", context="DEV", read_only="on")
    text = re.search(r"etlvars_[\w-]{40,}", shown.text)[0]
    holder = tokens.actor_of(text, "api")
    assert (holder.name, holder.only_context, holder.read_only) == ("editor", dev.pk, True)
    assert text not in visitor.open("/settings/tokens/").text
    visitor.send(f"/settings/tokens/{tokens.visible(editor).get().pk}/revoke/")
    assert tokens.actor_of(text, "api") is None


@pytest.mark.parametrize("name", [".", "..", "\N{FULLWIDTH LATIN SMALL LETTER A}dmin"])
def test_a_user_name_that_could_not_be_used_is_refused(admin, name):
    assert "cannot be a user name" in words(Visitor(admin).send("/settings/users/new/", username=name))
    assert not User.objects.filter(username=name).exists()
