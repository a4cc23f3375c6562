from datetime import UTC, datetime, timedelta

import pytest

from runs import source_changes
from runs.mirrors import passes, saving
from runs.models import Mirror
from runs.projectfile import applying, exporting
from tests.runs.mirrors.repositories import shop
from tests.visiting import Visitor, words
from variables import lookup
from variables.errors import Forbidden, Invalid, NotFound
from variables.models import Consumer, Variable


def test_the_scheduler_sends_a_due_mirror_once_and_again_if_nothing_came_of_it(work, admin, sales, monkeypatch):
    woken = []
    monkeypatch.setattr(passes, "_wake", woken.append)
    saving.save_mirror(admin, sales, "odi_dev", source="odi_dev", context="DEV", cron="0 0 1 1 *", definitions=True)
    passes.send_due()
    passes.carry_out(work.mirror.pk)
    assert (woken, work.mirror.state) == ([], "new")

    past = datetime.now(UTC) - timedelta(minutes=1)
    Mirror.objects.update(next_at=past)
    passes.send_due()
    passes.send_due()
    Mirror.objects.update(sent_at=past)
    passes.send_due()
    assert len(woken) == 2

    passes.carry_out(work.mirror.pk)
    assert work.mirror.next_at > work.mirror.synced_at
    Mirror.objects.update(next_at=past)
    passes.carry_out(work.mirror.pk)
    assert (work.mirror.state, Consumer.objects.filter(tool="odi").count()) == ("succeeded", 1)
    assert not any(work.mirror.summary.values())
    assert set(Variable.objects.values_list("owner", "orphan")) == {("SALES.odi_dev", False)}


def test_who_may_do_what(execution, api, admin, operator, editor, outsider, sales):
    route = "/api/v1/projects/SALES/mirrors/odi_prod/"
    body = {"source": "odi_prod", "context": "PROD", "cron": "*/10 * * * *"}

    assert [api(actor).put(route, body).status_code for actor in (operator, admin)] == [403, 200]
    assert not saving.save_mirror(editor, sales, "odi_prod", **body)
    assert [api(actor).post(f"{route}sync/").status_code for actor in (outsider, editor, operator)] == [403, 403, 202]
    assert api(editor).get("/api/v1/projects/SALES/mirrors/").json()["results"][0]["state"] == "queued"
    with pytest.raises(Forbidden):
        saving.remove_mirror(operator, execution.mirror)
    with pytest.raises(Invalid):
        saving.save_mirror(admin, sales, "odi_prod", **body | {"cron": "often"})
    assert api(admin).put(route, body | {"map": {"GLOBAL": "PORD"}}).json()["error"].endswith("Did you mean PROD?")
    assert api(admin).delete(route).status_code == 204


def test_the_settings_page(work, admin, viewer):
    work.sync()
    client = Visitor(viewer)
    page = client.get("/settings/mirrors/").text
    assert "4 new" in page
    assert "Read now" not in page
    assert client.get("/settings/mirrors/new/").status_code == 403

    client, edit = Visitor(admin), "/settings/mirrors/SALES/odi_dev/edit/"
    assert "FROM=TO" in client.send(edit, map="QA").text
    assert "mapped twice" in client.send(edit, map="QA=DEV\r\nQA=").text
    client.send(edit, map="QA=", definitions=None)
    assert (work.mirror.mapping, work.mirror.state, shop("REGION").owner) == ({"QA": ""}, "queued", "")


def test_a_mirror_keeps_globals_source_when_its_project_gets_one_of_that_name(admin, sales, dev):
    source_changes.save_connection(admin, lookup.project(admin, "GLOBAL"), "odi", dev, env="SHARED_URL")
    saving.save_mirror(admin, sales, "work", source="odi", context="DEV")
    source_changes.save_connection(admin, sales, "odi", dev, env="OWN_URL")
    site, path = Visitor(admin), "/settings/mirrors/SALES/work/edit/"
    site.send(path, cron="0 3 * * *")
    assert Mirror.objects.values_list("source__project__code", "cron").get() == ("GLOBAL", "0 3 * * *")
    assert saving.settings_of(Mirror.objects.get())["source"] == "GLOBAL.odi"
    site.send(path, source="SALES.odi")
    assert Mirror.objects.get().source.project == sales


def test_saving_a_mirror_undoes_neither_a_request_nor_a_pass_of_that_moment(work, admin, sales, monkeypatch):
    def after_a_pass(_):
        Mirror.objects.update(last_session=7, requested_at=datetime.now(UTC))
        return True

    monkeypatch.setattr(passes, "try_lock", after_a_pass)
    saving.save_mirror(admin, sales, work.name, source=work.name, context="DEV", cron="0 3 * * *")
    assert (work.mirror.last_session, work.mirror.state) == (7, "queued")


def test_a_mirror_is_removed_once(work, admin):
    stale = work.mirror
    saving.remove_mirror(admin, work.mirror)
    with pytest.raises(NotFound):
        saving.remove_mirror(admin, stale)


def test_a_stale_tab_does_not_undo_another_admins_change(work, admin):
    visitor, edit = Visitor(admin), "/settings/mirrors/SALES/odi_dev/edit/"
    stale = visitor.open(edit)
    visitor.send(edit, map="QA=")
    conflict = visitor.send(stale, cron="0 3 * * *")
    assert (work.mirror.mapping, work.mirror.cron) == ({"QA": ""}, "")
    assert "Now map is 'QA='" in words(conflict)
    visitor.send(conflict, map="QA=")
    assert (work.mirror.mapping, work.mirror.cron) == ({"QA": ""}, "0 3 * * *")


def test_applying_the_exported_project_file_leaves_an_orphan_one(work, admin):
    work.sync()
    work.change("DELETE FROM SNP_VAR WHERE VAR_NAME = 'REGION'")
    text = exporting.project_yaml(admin, shop("REGION").project)

    applying.apply(admin, text)
    assert shop("REGION").orphan
    applying.apply(admin, "project: SHOP\nvariables: {REGION: {default: east}}")
    assert not shop("REGION").orphan
