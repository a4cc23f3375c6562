"""What can be told of the Oracle adapter without a server."""

from types import SimpleNamespace

import pytest

from runs.databases.errors import WrongShape

oracledb = pytest.importorskip("oracledb")


def test_a_column_whose_offset_the_driver_would_drop_is_refused():
    from runs.databases.oracle import _exactly

    with pytest.raises(WrongShape, match="offset of the column SEEN"):
        _exactly(None, SimpleNamespace(name="SEEN", type_code=oracledb.DB_TYPE_TIMESTAMP_TZ))
    assert _exactly(None, SimpleNamespace(name="SEEN", type_code=oracledb.DB_TYPE_TIMESTAMP)) is None
