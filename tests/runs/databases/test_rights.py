"""A source's user needs no rights but those on its tables."""

import pytest

from tests.harness.databases import numbers


@pytest.fixture
def reader_url(url_of, opened):
    """reader_url("mysql", *statements) is the URL of a user who may only read t, after the admin's statements."""

    def make(dialect, *statements):
        url = url_of(dialect)
        name = f"reader_{next(numbers)}"
        user = f"{name}@localhost" if dialect == "mysql" else name
        opened(url).execute_autocommit([f"CREATE USER {user}", f"GRANT SELECT ON t TO {user}", *statements])
        return f"{dialect}://{name}@{url.partition('@')[2]}"

    return make


def test_mysql_may_keep_the_number_of_warnings_for_admins(reader_url, opened, monkeypatch):
    # MariaDB lets anyone set it, and refuses this one with the error that MySQL gives.
    monkeypatch.setattr("runs.databases.mysql._KEEP_WARNINGS", "SET SESSION sql_log_bin = 0")
    assert opened(reader_url("mysql")).value("SELECT COUNT(*) FROM t") == 0


def test_postgresql_may_keep_set_config_for_admins(reader_url, opened):
    url = reader_url("postgresql", "REVOKE EXECUTE ON FUNCTION set_config FROM PUBLIC")
    database = opened(f"{url}?options=-c%20synchronous_commit=off")
    assert database.value("SELECT current_setting('synchronous_commit')") == "local"
