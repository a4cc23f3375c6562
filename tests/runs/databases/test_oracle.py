"""What can be told of the Oracle adapter without a server."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from runs.databases.connection import samples
from runs.databases.errors import WrongShape

oracledb = pytest.importorskip("oracledb")


@pytest.mark.parametrize("type", [oracledb.DB_TYPE_TIMESTAMP_TZ, oracledb.DB_TYPE_TIMESTAMP_LTZ])
def test_a_column_whose_offset_the_driver_would_drop_is_refused(type):
    from runs.databases.oracle import _exactly

    with pytest.raises(WrongShape, match="offset of the column SEEN"):
        _exactly(None, SimpleNamespace(name="SEEN", type_code=type))
    assert _exactly(None, SimpleNamespace(name="SEEN", type_code=oracledb.DB_TYPE_TIMESTAMP)) is None


def test_a_copied_instant_is_bound_with_its_zone():
    from runs.databases.oracle import _bound_as

    rows = [(None, None, 1), (datetime(2023, 1, 6, tzinfo=UTC), datetime(2023, 1, 6), None)]
    assert list(map(_bound_as, samples(rows))) == [oracledb.DB_TYPE_TIMESTAMP_TZ, oracledb.DB_TYPE_TIMESTAMP, None]
