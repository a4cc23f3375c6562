import base64
import os
import re
from urllib.parse import urlsplit

import pytest
from django.core import serializers

from runs import jobs, releases, source_changes, sources
from runs.databases.errors import Unreachable
from runs.models import SourceConnection
from runs.previews import preview_query
from tests.harness.homes import free_port
from variables import definitions, keys, lookup
from variables.errors import Forbidden, Invalid, Refused
from variables.models import Entry, Event

URL = "postgresql://etl:p%40ss-w0rd@db.example.com/dw"
ROUTE = "/api/v1/projects/SALES/sources/"


def test_a_password_is_stored_sealed_and_shown_nowhere(api, admin, viewer, sales, dev):
    saved = api(admin).put(f"{ROUTE}dw/contexts/DEV/", {"url": URL, "reason": "set-up"})
    assert saved.json()["connections"] == [
        {"context": "DEV", "dialect": "postgresql", "address": "postgresql://etl@db.example.com/dw"}
    ]
    assert api(viewer).get(ROUTE).json()["results"][0]["connections"][0]["address"] is None
    assert "w0rd" not in serializers.serialize("json", [*SourceConnection.objects.all(), *Event.objects.all()])
    assert sources.source_url("SALES", "dw", dev) == URL


def test_changes_are_audited_and_only_for_admins(api, admin, operator, sales, dev):
    assert source_changes.save_connection(admin, sales, "dw", dev, url=URL)
    assert not source_changes.save_connection(admin, sales, "dw", dev, url=URL)
    assert source_changes.save_connection(admin, sales, "dw", dev, url=URL.replace("w0rd", "new"))
    with pytest.raises(Forbidden):
        source_changes.save_connection(operator, sales, "dw", dev, env="DW_URL")
    assert api(operator).post(f"{ROUTE}dw/contexts/DEV/test/").status_code == 403
    assert api(admin).delete(f"{ROUTE}dw/contexts/DEV/").status_code == 204
    assert api(admin).delete(f"{ROUTE}dw/").status_code == 204
    actions = Event.objects.filter(object="SALES.dw", project="SALES").order_by("pk").values_list("action", flat=True)
    assert list(actions) == ["source.create", "source.connect", "source.connect", "source.disconnect", "source.delete"]


def test_the_trail_tells_only_admins_where_a_source_led(api, admin, operator, sales, dev, prod):
    for context in dev, prod:
        source_changes.save_connection(admin, sales, "dw", context, url="postgresql://loader@warehouse.invalid/dw")
    source = sources.find_source(admin, sales, "dw")
    source_changes.remove_connection(admin, source, dev)
    source_changes.remove_source(admin, source)

    seen = api(operator).get("/api/v1/audit/").content.decode()
    assert "source.delete" in seen
    assert "warehouse.invalid" not in seen
    assert "warehouse.invalid" in api(admin).get("/api/v1/audit/").content.decode()


@pytest.mark.parametrize("env", ["DATABASE_URL", "ETLVARS_KEYS", "redis_url", URL])
def test_own_settings_cannot_be_a_source(admin, sales, dev, env):
    with pytest.raises(Invalid) as raised:
        source_changes.save_connection(admin, sales, "dw", dev, env=env)
    assert "w0rd" not in raised.value.message


def test_the_home_cannot_hold_a_sqlite_source(admin, sales, dev, tmp_path, monkeypatch):
    monkeypatch.setenv("ETLVARS_HOME", str(tmp_path))
    monkeypatch.setenv("ERP_URL", f"sqlite:///{tmp_path}/client.json")
    with pytest.raises(Invalid, match="files of etlvars itself"):
        source_changes.save_connection(admin, sales, "erp", dev, url=os.environ["ERP_URL"])
    source_changes.save_connection(admin, sales, "erp", dev, env="ERP_URL")
    with pytest.raises(Invalid, match="files of etlvars itself"):
        sources.open_source("SALES", "erp", dev)


def test_a_projects_source_hides_the_global_one_in_every_context(admin, sales, dev, prod):
    source_changes.save_connection(admin, lookup.project(admin, "GLOBAL"), "dw", prod, url=URL)
    assert sources.source_url("SALES", "dw", prod) == URL
    source_changes.save_connection(admin, sales, "dw", dev, env="UNSET_URL")
    with pytest.raises(Unreachable, match="no connection in PROD"):
        sources.source_url("SALES", "dw", prod)
    with pytest.raises(Unreachable, match="UNSET_URL is not set"):
        sources.source_url("SALES", "dw", dev)


def test_a_source_in_use_stays(admin, sales, dev, define):
    source_changes.save_connection(admin, sales, "dw", dev, url=URL)
    define("X", refresh_source="dw", refresh_sql="SELECT 1")
    with pytest.raises(Refused, match=r"refresh query of SALES\.X"):
        source_changes.remove_source(admin, sources.find_source(admin, sales, "dw"))


@pytest.mark.parametrize("owner", ["SALES", "GLOBAL"])
@pytest.mark.parametrize(
    "step", ["sql: SELECT 1, source: dw", "copy: SELECT 1 AS n, source: erp, target: dw, table: t"]
)
def test_a_source_stays_while_a_job_or_its_release_uses_it(admin, sales, prod, owner, step):
    source_changes.create_source(admin, sales, "erp")
    dw, _ = source_changes.create_source(admin, lookup.project(admin, owner), "dw")
    job = jobs.save_job_text(admin, sales, "LOAD", f"steps: [{{{step}}}]")
    with pytest.raises(Refused, match=r"The job SALES\.LOAD uses dw"):
        source_changes.remove_source(admin, dw)
    releases.release(admin, job, prod, reason="testing")
    jobs.save_job_text(admin, sales, "LOAD", "steps: [log: done]")
    with pytest.raises(Refused, match=r"scenario of SALES\.LOAD that PROD runs"):
        source_changes.remove_source(admin, dw)
    releases.release(admin, job, prod, reason="testing")
    source_changes.remove_source(admin, dw)


def test_a_source_stays_while_a_released_query_uses_it(admin, editor, sales, prod, define):
    dw, _ = source_changes.create_source(admin, sales, "dw")
    source_changes.create_source(admin, sales, "erp")
    definitions.change(editor, define("X", refresh_source="dw", refresh_sql="SELECT 1"), {"refresh_source": "erp"})
    with pytest.raises(Refused, match=r"query of SALES\.X that PROD runs"):
        source_changes.remove_source(admin, dw)


def test_urls_follow_a_new_key(admin, sales, dev, settings):
    source_changes.save_connection(admin, sales, "dw", dev, url=URL)
    newest = base64.urlsafe_b64encode(bytes(range(64))).decode()
    settings.ETLVARS_KEYS = (newest, *settings.ETLVARS_KEYS)
    keys.reseal_all()
    settings.ETLVARS_KEYS = (newest,)
    assert sources.source_url("SALES", "dw", dev) == URL


@pytest.fixture
def dw(admin, sales, dev, prod, source_database):
    url = source_database("CREATE TABLE t AS SELECT 9007199254740993 AS id")
    for context in (dev, prod):
        source_changes.save_connection(admin, sales, "dw", context, url=url)


def test_trying_a_connection_and_a_query(dw, api, admin, editor, dev, define, put):
    assert api(admin).post(f"{ROUTE}dw/contexts/DEV/test/").json()["version"].startswith("PostgreSQL")
    put(define("N", type="numeric"), dev, "5")

    def tried(sql, type="numeric"):
        body = {"source": "dw", "sql": sql, "type": type}
        return api(editor).post("/api/v1/projects/SALES/contexts/DEV/preview-query/", body).json()

    assert tried("SELECT MAX(id) FROM t WHERE id > #N") == {
        "value": "9007199254740993",
        "sql": "SELECT MAX(id) FROM t WHERE id > 5",
        "note": "",
    }
    assert "returned NULL" in tried("SELECT MAX(id) FROM t WHERE id < ${N}")["note"]
    assert "is not a date" in tried("SELECT id FROM t", "date")["error"]
    assert "read-only" in tried("DELETE FROM t")["error"]
    assert Entry.objects.count() == 1


def test_who_may_try_a_query(dw, viewer, editor, operator, sales, dev, prod, define):
    define("KEY", secret=True, default="hunter2-hunter2")
    query = {"source": "dw", "sql": "SELECT reverse(${KEY})"}
    for actor, context in ((viewer, dev), (editor, prod)):
        with pytest.raises(Forbidden):
            preview_query(actor, sales, context, **query, reason="looking")
    with pytest.raises(Invalid, match="give a reason"):
        preview_query(operator, sales, prod, **query)
    preview = preview_query(operator, sales, prod, **query, reason="looking")
    assert (preview.value, preview.sql) == ("••••••", "SELECT reverse('••••••')")
    assert Event.objects.get(action="query.preview").context == "PROD"


@pytest.mark.parametrize("server", ["postgresql", "mariadb", "closed", "sqlite"])
def test_a_failure_to_connect_gives_the_cause_and_not_the_address(request, admin, sales, dev, server, tmp_path):
    if server == "closed":
        port = free_port()
        url, cause = f"postgresql://hidden_user@127.0.0.1:{port}/hidden_db", "refused"
    elif server == "sqlite":
        url, cause = f"sqlite:///{tmp_path}/hidden.db", "no SQLite database"
    else:
        made = urlsplit(request.getfixturevalue("mariadb" if server == "mariadb" else "source_database")())
        url, cause = made._replace(path="/hidden_db").geturl(), "does not exist|Unknown database"
    source_changes.save_connection(admin, sales, "dw", dev, url=url)
    with pytest.raises(Unreachable, match=cause) as raised, sources.open_source("SALES", "dw", dev) as connection:
        connection.version()
    assert not re.search(r"hidden|root|localhost|/tmp|\d", raised.value.message)
