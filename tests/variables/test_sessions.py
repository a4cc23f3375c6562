"""What a server, a database or a role may have chosen for our own connections."""

from contextlib import closing

import pytest
from django.db import NotSupportedError, OperationalError, connection

from variables import outages

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("name", "chosen", "used"),
    [
        ("default_transaction_isolation", "serializable", "read committed"),
        ("IntervalStyle", "iso_8601", "postgres"),
        ("idle_session_timeout", "1min", "0"),
        ("idle_in_transaction_session_timeout", "1min", "0"),
        ("synchronous_commit", "off", "local"),
        ("synchronous_commit", "remote_apply", "remote_apply"),
    ],
)
def test_a_session_has_the_settings_that_the_code_relies_on(name, chosen, used):
    with closing(connection.copy()) as other:
        other.settings_dict["OPTIONS"]["options"] = f"-c {name}={chosen}"
        with other.cursor() as cursor:
            cursor.execute(f"SHOW {name}")
            assert cursor.fetchone() == (used,)


def test_a_statement_timeout_is_named():
    with closing(connection.copy()) as other, other.cursor() as cursor, pytest.raises(OperationalError) as caught:
        cursor.execute("SET LOCAL statement_timeout = 1; SELECT pg_sleep(5)")
    problem = outages.explained(caught.value)
    assert (problem.status, "statement_timeout" in problem.message) == (503, True)


def test_a_database_that_cannot_hold_every_script_is_refused():
    with closing(connection.copy()) as admin, closing(connection.copy()) as other, admin.cursor() as cursor:
        cursor.execute("CREATE DATABASE western ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
        other.settings_dict["NAME"] = "western"
        with pytest.raises(NotSupportedError, match="encoding is LATIN1"):
            other.connect()
        cursor.execute("DROP DATABASE western WITH (FORCE)")
