"""What can be told of the Oracle adapter without a server."""

from contextlib import nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from runs.databases import connect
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


@pytest.mark.parametrize(("scale", "refused"), [(None, False), (6, False), (9, True)])
def test_no_watermark_is_read_from_a_column_finer_than_microseconds(monkeypatch, scale, refused):
    driver, mark = MagicMock(), datetime(2023, 1, 6, 12, 0, 0, 123456)
    cursor = driver().cursor().__enter__()
    cursor.description = [("SEEN", oracledb.DB_TYPE_TIMESTAMP, 23, None, 0, scale, True)]
    cursor.fetchmany.side_effect, cursor.rowcount = [[(mark,)], []], 0
    monkeypatch.setattr(oracledb, "connect", driver)
    with connect("oracle://etl@db/dw") as database:
        assert database.value("SELECT MAX(seen) FROM t") == mark
        with pytest.raises(WrongShape, match="load twice") if refused else nullcontext():
            database.check_mark(mark)


@pytest.mark.parametrize(
    ("sql", "kept"),
    [
        ("ALTER TRIGGER t DISABLE;", False),
        ("DROP PROCEDURE p;", False),
        ("CREATE TABLE t (type CHAR);", False),
        ("begin p; end;", True),
        ("<<outer>> BEGIN p; END;", True),
        ("CREATE OR REPLACE EDITIONABLE PROCEDURE p AS BEGIN NULL; END;", True),
        ("CREATE TYPE BODY t AS MEMBER PROCEDURE p IS BEGIN NULL; END; END;", True),
    ],
)
def test_only_a_block_keeps_its_last_semicolon(monkeypatch, sql, kept):
    driver = MagicMock()
    cursor = driver().cursor().__enter__()
    monkeypatch.setattr(oracledb, "connect", driver)
    with connect("oracle://etl@db/dw") as database:
        database._run(sql)
        assert cursor.execute.call_args.args == (sql if kept else sql[:-1],)
