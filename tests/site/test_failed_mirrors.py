import psycopg

from runs.models import Mirror
from tests.runs.mirrors.repositories import Mirrored, statements
from tests.site.test_monitoring import figures
from tests.variables.formats import odi_fixtures as odi
from tests.visiting import Visitor

GAUGE = ("mirror_failed", "DEV", "SALES", "odi_dev")


def break_repository(mirrored):
    with psycopg.connect(mirrored.url, autocommit=True) as connection:
        connection.execute("ALTER TABLE SNP_VAR RENAME TO GONE")
    assert mirrored.attempt().state == "failed"


def test_a_failed_pass_shows_until_one_succeeds(admin, viewer, outsider, api, sales, dev, prod, source_database):
    mirrored = Mirrored(admin, sales, dev, source_database(*statements(odi.design() | odi.runtime())), definitions=True)
    mirrored.sync()
    visitor = Visitor(viewer)
    assert figures(api(viewer))[GAUGE] == 0

    break_repository(mirrored)
    for path in ("/?context=DEV", "/?all=1"):
        shown = visitor.read(path)
        assert "SALES.odi_dev mirror, last read" in shown
        assert ("no longer shows SNP_VAR" in shown, "No open failures" in shown) == (True, False)
    assert 'href="/settings/mirrors/#SALES.odi_dev"' in visitor.open("/?all=1").text
    assert 'id="SALES.odi_dev"' in visitor.open("/settings/mirrors/").text
    assert "odi_dev mirror" not in visitor.read("/?context=PROD")
    assert "odi_dev" not in Visitor(outsider).read("/?all=1")
    assert (figures(api(viewer))[GAUGE], GAUGE in figures(api(outsider))) == (1, False)

    mirrored.change("ALTER TABLE GONE RENAME TO SNP_VAR")
    assert "odi_dev mirror" not in visitor.read("/?all=1")
    assert figures(api(viewer))[GAUGE] == 0


def test_it_shows_in_another_context_that_the_mirror_fills(admin, viewer, sales, dev, prod, source_database):
    Mirrored(admin, sales, dev, source_database(*statements(odi.runtime())), mapping={"GLOBAL": "PROD"}).sync()
    Mirror.objects.update(error="The password is wrong.")
    assert "The password is wrong." in Visitor(viewer).read("/?context=PROD")


def test_the_first_steps_do_not_hide_a_mirror_that_was_never_read(admin, sales, dev, source_database):
    break_repository(Mirrored(admin, sales, dev, source_database(*statements(odi.design())), definitions=True))
    assert "SALES.odi_dev mirror, never read" in Visitor(admin).read("/")
