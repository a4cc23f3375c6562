"""A long history is inserted batch by batch while the next one is prepared."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import DataError, transaction

from variables import entries, sql
from variables.entries import Write
from variables.errors import Invalid
from variables.evidence import Evidence
from variables.models import Act, Entry

FIRST = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.fixture
def keep(admin, dev, define, monkeypatch):
    monkeypatch.setattr(entries, "BATCH", 3)
    variable = define("MARK", type="numeric")

    def keep(days):
        dated = ((value, Evidence(FIRST + timedelta(day), "import")) for day, value in days)
        writes = (Write(variable.pk, dev.pk, str(value), None, evidence) for value, evidence in dated)
        return entries.store(admin, writes, act=Act.IMPORT)

    return keep


def test_a_row_that_repeats_one_of_the_batch_before_is_kept_once(keep):
    keep((day, day) for day in (0, 1, 2, 2, 3, 4, 4, 1, 5))

    assert list(Entry.objects.order_by("version").values_list("value", flat=True)) == [*"012345"]


def test_a_bad_row_undoes_the_batch_that_is_under_way(keep):
    with pytest.raises(Invalid):
        keep(enumerate([0, 1, 2, "three"]))

    assert not Entry.objects.exists()


def test_a_write_that_fails_meanwhile_is_raised(db):
    with pytest.raises(DataError), transaction.atomic(), sql.meanwhile("SELECT 1 / %s", [0]):
        pass
